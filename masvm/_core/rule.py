"""A fitted linear classifier on arrays: scores in the data's units, and classes."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from masvm._core.problem import Problem
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints

# Discrete data put many rows exactly on the boundary. Rounding must not choose their class.
_ROUNDING = 1e-10
# A standardised slope this small is a 0 that a solver left with rounding error.
_NO_SLOPE = 1e-13


def settle(scores: Floats, clipped: bool = False) -> Floats:
    """Set scores that are 0 but for rounding to 0, and clip them to [-1, 1] if asked, in place."""
    scores[np.abs(scores) < _ROUNDING] = 0.0
    return np.clip(scores, -1, 1, out=scores) if clipped else scores


class NonlinearPart(Protocol):
    """What a candidate adds to its linear score. It is a saved record.

    Its methods take a row for each case, with the values of `columns` in the data's units.
    """

    @property
    def columns(self) -> Ints:
        """The design columns that it reads, ascending."""

    @property
    def holds_rows(self) -> bool:
        """Whether it is made of training rows, which a file must not hold unasked."""

    def score(self, values: Floats) -> Floats:
        """Return what it adds to each row's score."""

    def by_column(self, values: Floats) -> Floats | None:
        """Split `score` into a function of each column, or return None if it is no such sum."""


@record("linear_rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """score = level + (x - centre) @ slopes, on the design columns whose slope is not 0.

    Attributes
    ----------
    columns : ndarray
        Those design columns, ascending.
    slopes, centre, scale : ndarray
        Their slopes in the data's units, means and SDs.
    level : float
        The score at the means.
    threshold : float
        A row is positive if its score is larger.
    clipped : bool
        Whether scores are clipped to [-1, 1], as MS-SVM's are.
    """

    columns: Ints
    slopes: Floats
    centre: Floats
    scale: Floats
    level: float
    threshold: float = 0.0
    clipped: bool = False

    @classmethod
    def from_standardised(
        cls, problem: Problem, coefs: Floats, columns: Ints, clipped: bool = False
    ) -> Self:
        """Build the rule from a standardised intercept and the slopes of `columns`."""
        used = (np.abs(coefs[1:]) > _NO_SLOPE) & (problem.scale[columns] > 0)
        columns = columns[used]
        scale = problem.scale[columns]
        slopes = coefs[1:][used] / scale
        return cls(columns, slopes, problem.centre[columns], scale, float(coefs[0]), 0.0, clipped)

    @property
    def intercept(self) -> float:
        """The score where every column is 0."""
        return float(self.level - self.centre @ self.slopes)

    def params(self, p: int) -> Floats:
        """Return the intercept and the slopes of all `p` design columns, in the data's units."""
        params = np.zeros(1 + p)
        params[0] = self.intercept
        params[1 + self.columns] = self.slopes
        return params

    def score(self, values: Floats) -> Floats:
        """Score rows, given their values of `columns`. A row with a NaN scores NaN."""
        return settle(self.level + (values - self.centre) @ self.slopes, self.clipped)

    def training_scores(self, problem: Problem) -> Floats:
        """Score the rows of `problem`, without copying its columns."""
        slopes = np.zeros(len(problem.scale))
        slopes[self.columns] = self.slopes * self.scale
        return settle(self.level + problem.Z @ slopes, self.clipped)

    def is_positive(self, scores: Floats) -> NDArray[np.bool_]:
        """Return the class of each score."""
        return scores > self.threshold

    def is_constant(self, scores: Floats, weight: Floats) -> bool:
        """Say whether every row that has weight gets the same class."""
        positive = self.is_positive(scores[weight > 0])
        return bool(positive.all() or not positive.any())
