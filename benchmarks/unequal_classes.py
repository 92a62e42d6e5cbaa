"""class_weight="auto" against no class weights, in the nested library and LinearSVM.

Usage: python benchmarks/unequal_classes.py [DATA_FOLDER]

The folder holds winequality-red.original.csv, from the UCI Wine Quality data.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import header, row

import masvm

REPS = 40
COLUMNS = ["Nested", "Nested, `None`", "`LinearSVM`", "`LinearSVM`, `None`", "Logistic"]


def simulated(share, shift, n, rare_flag=False):
    """Ten normal covariates, of which three move by `shift` in the positive class."""

    def split(seed):
        rng = np.random.default_rng(seed)
        y = rng.random(n + 20_000) < share
        X = rng.standard_normal((len(y), 10))
        X[y, :3] += shift
        if rare_flag:
            X[:, -1] = rng.random(len(y)) < np.where(y, 0.04, 0.002)
        return X[:n], X[n:], y[:n], y[n:]

    return split


def red_wine(folder):
    wine = pd.read_csv(Path(folder) / "winequality-red.original.csv", sep=";")
    y, X = wine.pop("quality").to_numpy() >= 7, wine.to_numpy()
    return lambda seed: train_test_split(X, y, test_size=0.5, stratify=y, random_state=seed)


def figures(X, X_test, y, y_test):
    """The test error and AUC of each of `COLUMNS`, and the error of a constant."""
    models = [(masvm.MASVM, {"library": "nested"}), (masvm.LinearSVM, {})]
    found = []
    for (model, options), class_weight in itertools.product(models, ("auto", None)):
        fit = model(y, X, class_weight=class_weight).fit(n_jobs=1, **options)
        test = fit.evaluate(X_test, y_test)
        found += [100 * test["error"], test["auc"]]
    logistic = make_pipeline(StandardScaler(), LogisticRegression(C=1e6)).fit(X, y)
    area = roc_auc_score(y_test, logistic.decision_function(X_test))
    return [*found, 100 * (1 - logistic.score(X_test, y_test)), area, 100 * y_test.mean()]


problems = {
    "20% positive, n = 200": simulated(0.2, 0.55, 200),
    "20% positive, n = 1000": simulated(0.2, 0.55, 1000),
    "The same, with a rare flag": simulated(0.2, 0.55, 1000, rare_flag=True),
    "5% positive, n = 1000": simulated(0.05, 0.55, 1000),
    "20% positive, pure noise, n = 200": simulated(0.2, 0.0, 200),
}
if len(sys.argv) > 1:
    problems["Red wine, quality >= 7, half splits"] = red_wine(sys.argv[1])

header("Test error in % / AUC", *COLUMNS, "Constant")
for name, split in problems.items():
    means = np.mean([figures(*split(seed)) for seed in range(REPS)], axis=0)
    pairs = [f"{error:.1f} / {area:.3f}" for error, area in means[:-1].reshape(-1, 2)]
    row(name, *pairs, f"{means[-1]:.1f}")
