# %% [markdown]
# # A biomarker study
#
# A new blood assay is meant to replace an old one. How well does it detect the disease, is it
# better than the old assay, for whom does it work, and where should it be cut?
#
# We simulate 600 patients, so that the answers are known. The disease raises the new assay more in
# older patients. Smoking raises it too, in sick and healthy alike. Sex and body mass do nothing.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from masvm.roc import ROCRegression

rng, n = np.random.default_rng(1), 600
study = pd.DataFrame(
    {
        "disease": rng.choice(["no", "yes"], n),
        "age": rng.uniform(40, 80, n),
        "smoker": rng.choice(["no", "yes"], n),
        "sex": rng.choice(["female", "male"], n),
        "bmi": rng.normal(26, 4, n),
    }
)
ill, shared = study.disease == "yes", rng.normal(size=n)
rise = ill * (study.age - 35) / 16 + (study.smoker == "yes")
study["new"] = 10 * np.exp((rise + shared) / 2)
study["old"] = 10 * np.exp((0.9 * ill + 0.6 * shared + 0.8 * rng.normal(size=n)) / 2)

# %% [markdown]
# ## How well does it detect the disease?
#
# With `~ 1` there are no covariates, and the result is the ordinary ROC curve. It uses only the
# order of the values, so the assay's skewness does not matter.

# %%
new = ROCRegression.from_formula("new ~ 1", study, status="disease").fit()
print(new.summary())

# %% [markdown]
# The area under the curve (AUC) is 0.83: that is how often a patient with the disease has a higher
# value than one without. Youden's cut-off, which counts both kinds of mistake alike, is 20.8. Its
# limits are wide, because many thresholds do almost equally well.
#
# ## Is it better than the old assay?
#
# Both were measured on the same patients, so the comparison is paired. A screening test is used at
# few false positives, so we also compare the areas up to a false positive rate of 0.2.

# %%
old = ROCRegression.from_formula("old ~ 1", study, status="disease").fit()
gains = pd.DataFrame({"whole": new.compare(old), "partial": new.compare(old, fpr=(0, 0.2))}).T
print(gains.round(3))

ax = new.plot_roc(label="New assay")
old.plot_roc(ax=ax, label="Old assay")
plt.show()

# %% [markdown]
# The new assay's AUC is higher by 0.10, and the interval excludes 0. The partial area can be at
# most 0.2, and there it gains 0.04.
#
# ## For whom does it work?
#
# ROC regression models the marker's mean in each class, and selects the covariates that matter.
# Now the scale does matter: effects on a concentration multiply, so we take its logarithm.

# %%
formula = "np.log(new) ~ age + smoker + sex + bmi"
roc = ROCRegression.from_formula(formula, study, status="disease").fit()
print(roc.summary())

# %% [markdown]
# It keeps age and smoking, as it should. Read the `Difference` column. Age moves the cases away
# from the controls, so it changes the AUC. Smoking moves both classes about equally: smokers need
# a higher threshold, but are told apart no better or worse. The covariate-adjusted AUC, 0.83,
# is the average when each kind of patient has a threshold of their own. It is close to the plain
# AUC, so the assay's success is not an artefact of age or smoking.

# %%
typical = {"smoker": "no", "sex": "female", "bmi": 26}
ages = pd.DataFrame({"age": [45, 60, 75], **typical})
by_age = roc.auc(ages).set_axis(ages.age)
print(by_age.round(2))

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
roc.plot_roc(ages, ax=left)
roc.plot_auc(pd.DataFrame({"age": np.linspace(40, 80, 41), **typical}), "age", ax=right)
plt.show()

# %% [markdown]
# The assay is weak at 45, with an AUC of 0.59, and excellent at 75, with 0.97. The true values are
# 0.67 and 0.96. The first is at the very edge of its interval, which misses one time in twenty.
#
# ## Where should it be cut?
#
# Suppose that we accept one false positive in ten. The thresholds are on the scale of the
# formula's left side, so we undo the logarithm.

# %%
patients = pd.DataFrame({**typical, "age": 60, "smoker": ["no", "yes"]})
cuts = roc.cutoff(patients, specificity=0.9).set_axis(patients.smoker)
thresholds = np.exp(cuts.filter(like="threshold"))
print(thresholds.round(1), cuts.filter(like="sensitivity").round(2), sep="\n")

# %% [markdown]
# At 60, call a non-smoker positive above 20.1 and a smoker above 29.0. The true thresholds are 19.0
# and 31.3. These find 58% and 67% of the cases, a difference that is well within the limits.
#
# ## How firm is the selection?
#
# The bootstrap repeats the whole fit on resamples of the patients.

# %%
frequency = roc.bootstrap(200).selection_frequency
print(frequency.round(2).to_string())

# %% [markdown]
# Age and smoking are selected every time, and the other two seldom. The intervals above do not
# rely on that: they come from the model with every term.
