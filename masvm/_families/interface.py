"""A family: a problem and shared folds in; candidates and their held-out margins out."""

from dataclasses import dataclass, field
from typing import Protocol

from masvm._core.folds import Folds
from masvm._core.problem import Problem
from masvm._core.rule import NonlinearPart
from masvm._families.settings import Settings
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers


@record("candidates")
@dataclass(frozen=True)
class Candidates:
    """K fitted candidates and their held-out margins.

    Attributes
    ----------
    order : ndarray
        Terms as ordered on all rows, best first.
    terms : list of tuple
        The terms of each candidate.
    families : list of str
        The family that each comes from, such as "nested" or "ridge".
    exact : list of bool
        Whether each is one of the paper's: an unpenalised fit with exact refits.
    validation : list of str
        How rows were held out from each, as a summary words it.
    columns : ndarray
        The design columns that any candidate uses, ascending.
    coefs : ndarray, shape (K, 1 + len(columns))
        Standardised intercept and slopes.
    margins : ndarray, shape (n, K)
        y times the held-out score.
    fold_orders : list of ndarray
        The ordering made without each fold. Empty unless the ordering was cross-fitted.
    parts : list
        What each candidate adds to its linear score, or None. Empty if all are linear.
    """

    order: Ints
    terms: list[tuple[int, ...]]
    families: list[str]
    exact: list[bool]
    validation: list[str]
    columns: Ints
    coefs: Floats
    margins: Floats
    fold_orders: list[Ints]
    parts: list[NonlinearPart | None] = field(default_factory=list)


class Family(Protocol):
    """A way to make candidates."""

    def __call__(
        self, problem: Problem, folds: Folds, settings: Settings, workers: Workers
    ) -> Candidates:
        """Fit the candidates, and score each row by fits that did not see it."""


@record("average")
@dataclass(frozen=True)
class Average:
    """Candidates, and the weight of each.

    Attributes
    ----------
    log_odds : float or None
        The multiple of the averaged score that is the log-odds under the problem's weights, if
        the weighting found one.
    """

    candidates: Candidates
    weights: Floats
    log_odds: float | None = None
