"""Which sets of terms are candidates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from masvm._core.problem import Problem
from masvm._util.arrays import Ints

EVERY_SIZE_UP_TO = 50
_GROWTH = 1.15


@dataclass(frozen=True)
class NestedPlan:
    """How far the nested candidates reach along an ordering.

    Attributes
    ----------
    terms : ndarray
        The terms that may be added.
    widths : ndarray
        The columns in each term of the design.
    most_terms, most_columns : int
        Terms are added until either is reached.
    thinned : bool
        Whether large sizes are spaced out.
    """

    terms: Ints
    widths: Ints
    most_terms: int
    most_columns: int
    thinned: bool

    @classmethod
    def make(
        cls, problem: Problem, listed: Sequence[int] | None, keep: Sequence[int], count: int | None
    ) -> Self:
        """Plan `count` candidates, or the default number, from `listed` or from every term."""
        widths = np.diff(problem.starts)
        if listed is None:
            terms, p, available = problem.free_terms(keep), widths.sum(), len(widths) - len(keep)
        else:
            terms = np.array([term for term in listed if term not in keep], dtype=np.intp)
            p, available = widths[terms].sum(), len(terms)
        if count is not None:
            if count > max(available, 1):
                raise ValueError(
                    f"n_models is {count}, but there are only {available} terms to add"
                )
            return cls(terms, widths, min(count, len(terms)), p, thinned=False)
        n = int(problem.counts.sum())
        columns = p if p <= min(50, n / 5) else math.isqrt(n)
        return cls(terms, widths, min(columns, len(terms)), columns, thinned=True)

    def sizes(self, order: Ints) -> list[int]:
        """Return how many terms of `order` each candidate adds."""
        widths = self.widths[order[: self.most_terms]]
        # Wide factors that come first must leave room for other terms.
        widths[:2] = np.minimum(widths[:2], max(self.most_columns // 3, 1))
        largest = min(int(np.searchsorted(widths.cumsum(), self.most_columns)) + 1, self.most_terms)
        sizes = [min(1, largest)]
        while sizes[-1] < largest:
            sparse = self.thinned and sizes[-1] >= EVERY_SIZE_UP_TO
            sizes.append(min(math.ceil(sizes[-1] * _GROWTH), largest) if sparse else sizes[-1] + 1)
        return sizes


def nested(order: Ints, keep: Sequence[int], sizes: list[int]) -> list[tuple[int, ...]]:
    """Return the kept terms with the first `size` terms of `order`, for each size."""
    terms = (*keep, *order[: sizes[-1]].tolist())
    return [terms[: len(keep) + size] for size in sizes]
