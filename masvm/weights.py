"""Turn held-out margins into candidate weights."""

from collections.abc import Callable

import numpy as np

from masvm._mix import simplex_weights
from masvm.arrays import Floats


def mean_hinge(margins: Floats, weight: Floats) -> Floats:
    """Return the weighted mean hinge loss of a vector of margins, or of each column of a matrix."""
    columns = margins.reshape(len(weight), -1).T
    losses = np.array([np.einsum("i,i", weight, np.maximum(1 - column, 0)) for column in columns])
    return losses.reshape(margins.shape[1:]) / weight.sum()


def null_loss(y: Floats, weight: Floats) -> float:
    """Return the least mean hinge loss of a constant score."""
    return float(1 - abs(np.einsum("i,i", weight, y)) / weight.sum())


def best_weights(margins: Floats, weight: Floats, poll: Callable[[], None] | None = None) -> Floats:
    """Return the weights on the simplex with the least hinge loss. Ties go to earlier columns."""
    return simplex_weights(np.ascontiguousarray(margins), np.ascontiguousarray(weight), poll)


def choose_weights(
    weighting: str, margins: Floats, weight: Floats, poll: Callable[[], None] | None = None
) -> Floats:
    """Return the weights of MA-SVM ("cv"), MS-SVM ("select"), "aew" or "equal"."""
    if weighting == "cv":
        return best_weights(margins, weight, poll)
    weights = np.ones(margins.shape[1])
    if weighting == "select":
        losses = np.array([mean_hinge(column.clip(-1, 1), weight) for column in margins.T])
        weights = np.eye(1, len(losses), int(np.argmax(losses <= losses.min() + 1e-12)))[0]
    elif weighting == "aew":
        # Temperature 1 on the summed loss, with weights rescaled to a mean of 1.
        losses = np.count_nonzero(weight) * mean_hinge(margins, weight)
        weights = np.exp(losses.min() - losses)
    return weights / weights.sum()
