"""How well scores classify: weighted error, confusion counts, the ROC curve and its area."""

import numpy as np
from numpy.typing import NDArray

from masvm.arrays import Floats


def confusion(predicted: NDArray[np.bool_], y: Floats, weight: Floats) -> Floats:
    """Return the weight of true negatives, false positives, false negatives and true positives."""
    return np.bincount(2 * (y > 0) + predicted, weight, minlength=4).astype(float)


def error_rate(predicted: NDArray[np.bool_], y: Floats, weight: Floats) -> float:
    """Return the weighted share of rows in the wrong class."""
    return float(weight @ (predicted != (y > 0)) / weight.sum())


def roc_curve(scores: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return the false and true positive rates, from (0, 0) to (1, 1), at each distinct score."""
    # Scores that differ by rounding alone are ties.
    rank = np.unique(-scores.round(10), return_inverse=True)[1]
    false, true = (np.bincount(rank + 1, weight * (y == sign)).cumsum() for sign in (-1, 1))
    return false / false[-1], true / true[-1]


def auc(scores: Floats, y: Floats, weight: Floats) -> float:
    """Return the area under the ROC curve, with ties counting half, or NaN for one class."""
    if not (weight @ (y > 0) and weight @ (y < 0)):
        return np.nan
    false, true = roc_curve(scores, y, weight)
    return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)
