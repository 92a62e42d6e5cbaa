# %% [markdown]
# # For whom does a score work?
#
# A classifier's AUC is one number for everybody. ROC regression asks how it depends on who the
# patient is. Here an MA-SVM turns 40 simulated assays into a score. The disease raises four of the
# assays, and more so in older patients. Smoking raises them too, in sick and healthy alike.
# Sex, body mass and the clinic have no effect.

# %%
import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm

import masvm
from masvm.roc import ROCRegression

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--reps", type=int, default=300, help="samples in each simulation")
reps = parser.parse_known_args()[0].reps

rng, n = np.random.default_rng(1), 1000
patients = pd.DataFrame(
    {
        "disease": rng.choice(["no", "yes"], n),
        "age": rng.uniform(40, 80, n),
        "smoker": rng.choice(["no", "yes"], n),
        "sex": rng.choice(["female", "male"], n),
        "bmi": rng.normal(26, 4, n),
        "clinic": rng.choice(["north", "south", "west"], n),
    }
)
rise = (patients.disease == "yes") * (patients.age - 35) / 32 + 0.5 * (patients.smoker == "yes")
assays = pd.DataFrame(rng.normal(size=(n, 40)) + np.outer(rise, np.arange(40) < 4))

# %% [markdown]
# ## A score as the marker
#
# The marker must be out of sample: on its own training rows a score looks better than it is.
# So we train on 400 patients and study the other 600.

# %%
svm = masvm.MASVM(patients.disease[:400], assays[:400]).fit()
study = patients[400:].assign(score=svm.predict(assays[400:], which="score"))
roc = ROCRegression.from_formula("score ~ .", study, status="disease").fit()
print(roc.summary())

# %% [markdown]
# BIC keeps age and smoking. Read the `Difference` column: age moves the cases away from the
# controls, so it changes the AUC. Smoking moves both classes alike: smokers need a higher
# threshold, but the score separates them no better or worse. The covariate-adjusted AUC is the
# average performance when each patient has such a threshold of their own.

# %%
typical = {"smoker": "no", "sex": "female", "bmi": 26, "clinic": "north"}
three = pd.DataFrame({"age": [45, 60, 75], **typical}, index=["Age 45", "Age 60", "Age 75"])
print(roc.auc(three).round(3))

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
roc.plot_roc(three, ax=left)
roc.plot_auc(pd.DataFrame({"age": np.linspace(40, 80, 41), **typical}), "age", ax=right)
plt.show()

# %% [markdown]
# The score is weak at 45 and excellent at 75. The estimates are the selected model's, but the
# limits are those of the model with every term. The last section shows why. The bootstrap repeats
# the selection, and shows how firm it is:

# %%
print(roc.bootstrap(reps).selection_frequency.round(2).to_string())

# %% [markdown]
# ## BIC finds the strong terms, and only those
#
# Now ten correlated covariates: three strong, four useless, and three weak ones whose slopes are
# delta / sqrt(n), so that no sample size makes them plain.


# %%
def simulate(n, delta):
    correlation = 0.5 ** np.abs(np.subtract.outer(range(10), range(10)))
    X, case = rng.multivariate_normal(np.zeros(10), correlation, n), np.arange(n) % 2
    weak = [delta / np.sqrt(n)] * 3
    slopes = np.array([[0.5, 0.5, 0.5, *np.negative(weak)], [1, 0.5, 0.75, *weak]])
    marker = case + (X[:, :6] * slopes[case]).sum(axis=1) + rng.normal(0, 1 + case / 2)
    return marker, X, case


for n in (100, 400, 1600):
    chosen = [ROCRegression(*simulate(n, delta=1)).fit().selected for _ in range(reps)]
    share = np.mean([terms == ["x1", "x2", "x3"] for terms in chosen])
    print(f"n = {n:4}: exactly the strong terms in {share:.0%} of samples")

# %% [markdown]
# The share climbs to 1. That is selection consistency, and it has a price: BIC drops the weak
# terms although they are real.
#
# ## Where FIC wins and loses
#
# Suppose that we want the AUC of patients who are one SD high on all three weak covariates. The
# focused information criterion starts from BIC's terms, and adds those that lower the estimated
# squared error of that one number.

# %%
focus, rows = np.array([[0, 0, 0, 1, 1, 1, 0, 0, 0, 0]]), []
for delta in (0, 1.5, 3):
    truth = norm.cdf((1 + 6 * delta / np.sqrt(400)) / np.hypot(1, 1.5))
    for _ in range(reps):
        marker, X, case = simulate(400, delta)
        model = ROCRegression(marker, X, case)
        bic = model.fit()
        fits = {"BIC": bic, "FIC": model.fit(criterion="fic", focus=focus), "full": model.fit(None)}
        row = {name: 1000 * (fit.auc(focus).auc[0] - truth) ** 2 for name, fit in fits.items()}
        # The usual interval pretends that BIC's terms had been chosen before seeing the data.
        used = [int(term[1:]) - 1 for term in bic.selected]
        usual = ROCRegression(marker, X[:, used], case).fit(None).auc(focus[:, used])
        for name, table in {"usual covers": usual, "default covers": bic.auc(focus)}.items():
            row[name] = table.lower[0] <= truth <= table.upper[0]
        rows.append({"delta": delta, **row})
print("1000 x mean squared error of the AUC, and coverage of 95% intervals after BIC")
print(pd.DataFrame(rows).groupby("delta").mean().round(2))

# %% [markdown]
# - At delta = 0 the weak terms are useless. BIC is best, and FIC pays for sometimes adding them.
# - At delta = 1.5 BIC drops terms that matter at the focus, and its error is more than twice
#   FIC's. Its usual interval covers the truth less than half of the time.
# - At delta = 3 the terms are easier to see. FIC still beats BIC, and the full model beats both.
#
# So FIC is insurance: never the best of the three here, and never the worst. The default
# interval holds its level throughout, because it does not depend on what was selected.
