# %% [markdown]
# # A risk model, from a messy frame to a threshold
#
# A lender wants to flag the loans that will default. We simulate its records, with the usual
# troubles: text columns, skewed amounts, missing cells, a rare outcome, and customers who appear
# more than once. Two facts are planted for the fit to find. Those who withhold their income default
# more often, and region does not matter.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

import masvm

rng = np.random.default_rng(1)


def draw_loans(customers):
    people = pd.DataFrame(
        {
            "age": rng.integers(20, 70, customers),
            "income": rng.lognormal(10.5, 0.5, customers).round(-2),
            "housing": rng.choice(["own", "rent", "with family"], customers),
            "region": rng.choice(["east", "north", "south", "west"], customers),
            "withheld": rng.random(customers) < 0.12,
            "unobserved": rng.normal(0, 0.7, customers),
        }
    )
    loans = people.loc[people.index.repeat(rng.integers(1, 4, customers))]
    loans = loans.reset_index(names="customer")
    loans["amount"] = rng.lognormal(9, 0.6, len(loans)).round(-1)
    loans["arrears"] = rng.poisson(0.7, len(loans))
    log_odds = (
        -0.8
        + 1.1 * np.log(loans["amount"] / loans["income"])
        + 0.9 * loans["arrears"]
        - 0.03 * loans["age"]
        + 0.8 * (loans["housing"] == "rent")
        + 1.5 * loans["withheld"]
        + loans.pop("unobserved")
    )
    loans["outcome"] = np.where(rng.random(len(loans)) < expit(log_odds), "default", "repaid")
    loans["income"] = loans["income"].mask(loans.pop("withheld"))
    loans["housing"] = loans["housing"].mask(rng.random(len(loans)) < 0.04)
    return loans


loans = draw_loans(1000)
print(loans.head(8))

# %% [markdown]
# ## Fit
#
# The frame goes in as it is. `positive` names the event, which would otherwise be the later label,
# "repaid". `groups` holds out a customer's loans together, since they share risks that no column
# records.

# %%
formula = "outcome ~ log(income) + log(amount) + arrears + age + housing + region"
model = masvm.MASVM.from_formula(formula, loans, positive="default")
res = model.fit(groups="customer")
print(res.summary(max_rows=None))

# %% [markdown]
# No row was dropped. The notes name the columns that were filled, and each has gained an indicator,
# such as `income[missing]`. That one has a large slope, which is the first planted fact. The slopes
# of `region` are small, which is the second.
#
# Judge this fit by its AUC and its log loss. Few loans are more likely to default than not, so the
# error is hardly below the intercept's. For the same reason the hinge loss is least for a constant,
# which is what the nested candidates have found. The weight has gone to the families that rank the
# loans.

# %%
res.plot_terms()
plt.show()

# %% [markdown]
# Each plot shows what one term adds to the score, beyond its mean, so a higher value is a higher
# risk. The plots share their vertical scale, and the ticks along the bottom are the data.
#
# ## How good is it?
#
# The summary's CV figures lean to the good side, since the same held-out scores chose the weights.
# `validate` repeats everything from the raw rows, fills included, in five outer folds.

# %%
checked = model.validate(groups="customer")
print(checked.summary())

# %% [markdown]
# The AUC is the chance that a loan that defaults scores above one that is repaid. The intervals
# allow for the repeated customers. Do all these columns beat a rule that uses arrears alone? A
# second validation on the same folds gives paired differences.

# %%
simple = masvm.MASVM.from_formula("outcome ~ arrears", loans, positive="default")
gain = checked.compare(simple.validate(groups="customer"))
print(gain.round(3))

# %% [markdown]
# They do: the interval for the gain in AUC is above 0, and those for the Brier score and the log
# loss, where less is better, are below it.

# %%
figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
checked.plot_calibration(axes[0])
checked.plot_precision_recall(axes[1])
plt.show()

# %% [markdown]
# On the left the points follow the diagonal, so the probabilities can be taken at face value. The
# right shows the choice that remains. The more of the defaults we catch (recall), the smaller the
# share of flagged loans that do default (precision).
#
# ## Where to cut
#
# As fitted, a loan is flagged if it is more likely to default than not. But say that a missed
# default costs five times as much as a false alarm, or that policy is to catch 90% of defaults.
# `with_threshold` moves the cut-off without a refit.
#
# A cut-off needs testing too, on rows that did not choose it. Here we can draw next year's loans.

# %%
rules = {
    "one half": res,
    "cost ratio 5": res.with_threshold(cost_ratio=5),
    "sensitivity 0.9": res.with_threshold(sensitivity=0.9),
}
later = draw_loans(10_000)
tested = pd.DataFrame({name: rule.evaluate(later) for name, rule in rules.items()}).T
tested["cost"] = (5 * tested["false_negatives"] + tested["false_positives"]) / len(later)
print(tested[["sensitivity", "specificity", "ppv", "error", "cost", "auc"]].round(3))

# %% [markdown]
# The first rule makes the fewest errors, yet misses most defaults. The second makes more errors, of
# the cheap kind, and costs much less for each loan. The third catches close to the 90% that we
# asked for. The AUC does not depend on the cut-off, and it lies in the interval from `validate`.
#
# Without new rows, use the validation's held-out probabilities. A cost ratio of 5 is a cut at a
# probability of 1 / 6.

# %%
held_out = checked.predictions
flagged = (held_out["prob"] > 1 / 6).groupby(held_out["observed"]).mean()
print(flagged.rename("share flagged").round(3).to_frame())

# %% [markdown]
# These are the sensitivity and one minus the specificity, and they agree with next year's.
#
# ## Why was this loan flagged?

# %%
applicant = {
    "income": None,
    "amount": 25_000,
    "arrears": 0,
    "age": 55,
    "housing": "own",
    "region": "west",
}
chosen = rules["cost ratio 5"]
reasons = chosen.predict(applicant, which="terms").iloc[0]
print(reasons.round(2).to_string())
print(f"Score {reasons.sum():.2f}, against a threshold of {chosen.threshold:.2f}")

# %% [markdown]
# The intercept is the score of an average loan, and the terms add up to this one's. The withheld
# income and the large amount count against the applicant, and the clean record counts in favour.
# `chosen.save(path)` keeps the rule with its fills and its threshold.
