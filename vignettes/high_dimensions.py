# %% [markdown]
# # More covariates than rows
#
# Two things go wrong when p is much larger than n, and both make a CV loss look better than it is.
# This vignette shows each, and what `library="nested"` does about it.

# %%
import argparse

import numpy as np
import pandas as pd

import masvm
from masvm.simulate import compare, probit

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--reps", type=int, default=30)
reps = parser.parse_known_args()[0].reps

# %% [markdown]
# ## Why the ordering is cross-fitted
#
# Take 100 rows of 400 covariates, and labels that are coin tosses. No rule has an expected hinge
# loss below 1. The paper orders the covariates on all rows and then leaves rows out
# (`order_folds=None`). By default masvm scores each row under an ordering made without it.

# %%
noise = probit(p=400, beta=[])
records = []
for rep in range(reps):
    model = masvm.MASVM(*noise.sample(100, seed=rep), class_weight=None)
    for name, folds in [("ordered on all rows", None), ("cross-fitted", 10)]:
        fit = model.fit(library="nested", order_folds=folds)
        records.append((name, fit.cv_loss, noise.hinge_risk(fit.params), fit.cv_error))
table = pd.DataFrame(records, columns=["ordering", "CV loss", "true loss", "CV error"])
print(table.groupby("ordering", sort=False).mean().round(2))

# %% [markdown]
# The first row claims to predict coin tosses. Among 400 covariates some match the labels by luck,
# and a held-out row has already helped to pick them. Cross-fitting reports a loss near 1.
#
# With a real signal, the honest loss also gives better weights:

# %%
design = probit(p=800)
print(compare(design, n=200, reps=reps, methods=["MA-SVM", "MA-SVM (paper)"]).summary())

# %% [markdown]
# ## What separable candidates do
#
# A few well-chosen covariates can separate 100 rows perfectly. Such a candidate has a training
# loss of 0, and so have infinitely many fits. We take the one with the widest margin.

# %%
y, X = design.sample(100, seed=0)
fit = masvm.MASVM(y, X).fit(n_models=15, order_folds=None)

coefs = fit.model_params.reindex(columns=design.names, fill_value=0).to_numpy()
margins = y[:, None] * (coefs[:, 0] + X @ coefs[:, 1:].T)
candidates = {
    "separable": fit.diagnostics.separable,
    "training loss": np.maximum(1 - margins, 0).mean(axis=0),
    "CV loss": fit.model_cv_loss,
    "true loss": design.hinge_risk(fit.model_params),
    "weight": fit.weights,
    "cross-fitted weight": masvm.MASVM(y, X).fit(n_models=15).weights,
}
print(pd.DataFrame(candidates).round(2).to_string())

# %% [markdown]
# On new rows the separable candidates do worse than much smaller ones. Yet their fit still has a
# loss of 0 when a row is deleted, so a solver that merely starts from it would keep it, and report
# a CV loss of 0. Here every refit finds the widest margin of the remaining rows.
#
# Their CV loss is still far below their true loss, because this ordering saw every row, and so they
# take most of the weight. Cross-fitting moves it to the small candidates.
