"""Penalised fits of the smooth hinge, each starting from the one before."""

import math
from collections.abc import Callable

import numpy as np

from masvm._solvers._smooth import SmoothSolver
from masvm._util.arrays import Floats, Ints


def smooth_hinge(margins: Floats) -> Floats:
    """Return the hyperbola that has a hinge's two slopes, and near 0 the logistic loss's shape."""
    return (np.sqrt(4 + margins**2) - margins) / 2


class SmoothFit:
    """A fit on a growing set of columns. It starts as the best constant.

    Parameters
    ----------
    Zt : ndarray, shape (p, n)
        A row for each column of the design.
    y : ndarray, shape (n,)
    weight : ndarray, shape (n,)
        A weight of 0 leaves a row out. With a whole class left out, the fit stays a constant.
    poll : callable

    Attributes
    ----------
    columns : ndarray
        In order of entry.
    coefs : ndarray, shape (1 + len(columns),)
    null : float
        The best constant score.
    scores, pulls : ndarray, shape (n,)
        Each row's score, and minus the derivative of the mean loss in that score.
    """

    def __init__(self, Zt: Floats, y: Floats, weight: Floats, poll: Callable[[], None]) -> None:
        share = weight / weight.sum()
        negative, positive = np.bincount(y > 0, share, minlength=2)
        self._both_classes = min(negative, positive) > 0
        self.null = (positive - negative) / (math.sqrt(negative * positive) or 1)
        self._solver = SmoothSolver(Zt, y, share, poll)
        self.scores, self.pulls = self._solver.scores, self._solver.pulls
        self.scores[:] = self.null
        self.columns: Ints = np.empty(0, dtype=np.intp)
        self.coefs = np.array([self.null])

    def add(self, columns: Ints) -> None:
        """Let these columns into the next fit."""
        self.columns = np.concatenate([self.columns, columns])
        self.coefs = np.concatenate([self.coefs, np.zeros(len(columns))])

    def solve(self, l2: float, l1: Floats | None = None) -> None:
        """Minimise the mean loss + l2 / 2 * |slopes|^2 + l1 . |slopes|, with `l1` by `columns`."""
        if self._both_classes:
            self._solver.solve(self.columns, l1, l2, self.coefs)
