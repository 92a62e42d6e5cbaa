"""A family: a problem and shared folds in; candidates and their held-out margins out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Any, Protocol, TypeVar

import numpy as np

from masvm._core.folds import Folds
from masvm._core.problem import Problem
from masvm._core.rule import NonlinearPart
from masvm._families.settings import Settings
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers

Result = TypeVar("Result")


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
    log_odds : list
        The multiple of each candidate's score that is its log-odds, or None if the weighting is
        to find one. Empty if none is known.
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
    log_odds: list[float | None] = field(default_factory=list)


def join(groups: Sequence[Candidates]) -> Candidates:
    """Return all the candidates of some groups, with the first group's orderings."""
    if len(groups) == 1:
        return groups[0]
    used = np.bincount(np.concatenate([group.columns for group in groups])) > 0
    place, sizes = np.cumsum(used), [len(group.terms) for group in groups]
    coefs = np.zeros((sum(sizes), 1 + used.sum()))
    for group, last in zip(groups, accumulate(sizes), strict=True):
        coefs[last - len(group.terms) : last, np.append(0, place[group.columns])] = group.coefs

    def listed(name: str) -> list[Any]:
        lists = (getattr(group, name) or [None] * len(group.terms) for group in groups)
        return [*chain.from_iterable(lists)]

    return replace(
        groups[0],
        terms=listed("terms"),
        families=listed("families"),
        exact=listed("exact"),
        validation=listed("validation"),
        log_odds=listed("log_odds"),
        columns=np.flatnonzero(used),
        coefs=coefs,
        margins=np.hstack([group.margins for group in groups]),
        parts=listed("parts") if any(group.parts for group in groups) else [],
    )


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


def each_pair(
    function: Callable[[int], Result], pairs: int, workers: Workers, work: float
) -> list[Result]:
    """Return ``function(i)`` for each pair of classes. A lone pair shows its own progress."""
    if pairs == 1:
        return [function(0)]
    return workers.map(function, range(pairs), "Pairs of classes", work)
