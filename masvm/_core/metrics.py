"""How well scores classify: hinge loss, error, confusion counts, the ROC curve and its area."""

import numpy as np
from numpy.typing import NDArray

from masvm._util.arrays import Floats


def mean_hinge(margins: Floats, weight: Floats) -> Floats:
    """Return the weighted mean hinge loss of a vector of margins, or of each column of a matrix."""
    columns = margins.reshape(len(weight), -1).T
    losses = np.array([np.einsum("i,i", weight, np.maximum(1 - column, 0)) for column in columns])
    return losses.reshape(margins.shape[1:]) / weight.sum()


def null_loss(y: Floats, weight: Floats) -> float:
    """Return the least mean hinge loss of a constant score."""
    return float(1 - abs(np.einsum("i,i", weight, y)) / weight.sum())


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
