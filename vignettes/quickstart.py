# %% [markdown]
# # Quick start
#
# Who voted for Dole (1) rather than Clinton (0) in 1996? The data are 944 respondents to the
# American National Election Study, as bundled with statsmodels. `PID` is party identification,
# from strong Democrat (0) to strong Republican (6). `selfLR`, `ClinLR` and `DoleLR` place the
# respondent and the two candidates on a scale from left (1) to right (7).
#
# We keep every fourth row aside, to test on later.

# %%
from statsmodels.datasets import anes96

import masvm

data = anes96.load_pandas().data.astype({"vote": int})
test = data.iloc[::4]
train = data.drop(test.index)

# %% [markdown]
# ## Fit
#
# `.` stands for every other column. `popul` goes, since its logarithm is there too. There is
# nothing to tune: masvm orders the terms, fits a linear SVM to the first 1, 2, ... of them, and
# averages those candidates with the weights that have the least leave-one-out hinge loss.

# %%
res = masvm.MASVM.from_formula("vote ~ . - popul", train).fit()
print(res.summary())

# %% [markdown]
# Read the summary from the top.
#
# - **The CV hinge loss** is far below the intercept-only loss, so the covariates say a lot about
#   the vote. The CV error is the share of rows that a fit without them gets wrong.
# - **Each candidate** adds a term to the one above it. Party identification alone does most of
#   the work, and the left-right placements add a little. A weight of 0 is usual: that candidate
#   did not improve the average.
# - **The averaged coefficients** are one linear score, and a score above the threshold predicts
#   the positive class. `coef per SD` compares terms: `PID` matters most. Seeing Clinton as further
#   to the right makes a vote for him more likely, so `ClinLR` has a negative slope.
#
# ## Predict
#
# Predictions use the data's own labels and index. The probabilities are calibrated on the
# held-out scores.

# %%
first = test.head()
print(
    first[["PID", "vote"]].assign(
        predicted=res.predict(first),
        score=res.predict(first, which="score").round(2),
        prob=res.predict(first, which="prob").round(3),
    )
)

# %% [markdown]
# ## Evaluate
#
# The fit has never seen the test rows. There are few, so their error rate has a standard error of
# about two points, and may well differ from the CV error by a few. An AUC near 1 says that the
# score ranks almost every Dole voter above almost every Clinton voter.

# %%
figures = res.evaluate(test)
print(
    f"\nOn {len(test)} new rows: error {figures['error']:.1%} (CV estimate {res.cv_error:.1%}), "
    f"AUC {figures['auc']:.3f}"
)

# %% [markdown]
# ## Next
#
# - `res.diagnostics` gives the rates and conditions of the paper's theorems.
# - `res.bootstrap(200).conf_int()` gives intervals that allow for the ordering and the weighting.
# - `res.plot_cv()` and the other four plots need matplotlib.
# - `res.save("vote.masvm")` writes the fit, and `masvm.load` reads it back.
#
# docs/results.md lists every argument and result.
