"""The synthetic study that the ROC tests share, and ROC figures by their definitions."""

from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from sklearn.metrics import roc_curve

from masvm.roc import ROCRegression

FOLDER = Path(__file__).parents[1] / "data" / "roc"
DATA, NEW = pd.read_csv(FOLDER / "data.csv"), pd.read_csv(FOLDER / "newdata.csv")


def model(data=DATA, formula="y ~ .", **options):
    return ROCRegression.from_formula(formula, data, status="status", **options)


def markers_at(row, formula, data=DATA, weight="1"):
    """Every subject's marker, moved by statsmodels' regressions to one row of covariate values."""
    moved = []
    for _, part in data.groupby("status"):
        fit = smf.wls(formula, part, weights=part.eval(weight)).fit()
        moved.append(fit.resid + fit.predict(row).iloc[0])
    return pd.concat(moved).loc[data.index]


def polygon_area(status, marker, low=0, high=1, weight=None):
    """The area under scikit-learn's curve between two false positive rates."""
    fpr, tpr, _ = roc_curve(status, marker, sample_weight=weight)
    area = 0
    for x0, x1, y0, y1 in zip(fpr, fpr[1:], tpr, tpr[1:], strict=False):
        left, right = max(x0, low), min(x1, high)
        if left < right:
            area += (right - left) * np.interp((left + right) / 2, [x0, x1], [y0, y1])
    return area
