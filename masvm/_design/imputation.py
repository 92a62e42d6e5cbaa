"""What fills a missing cell, and which columns get an indicator of being missing."""

import sys
import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from masvm._design.blocks import Gaps
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints
from masvm._util.text import examples

# An indicator's slope rests on its missing rows and its known rows, so it needs some of each.
_FEWEST_ROWS = 5
# So many indicators cost little. More would bury a wide matrix in noise, unless each is of a
# sizeable share of the rows, and there are rows enough to estimate them all.
_FEW_INDICATORS = 20
_SIZEABLE_SHARE = 0.05
_ROWS_FOR_EACH = 10


class ImputationWarning(UserWarning):
    """New data had missing cells or levels of a kind that the training rows lacked."""


@record("imputation")
@dataclass(frozen=True, eq=False)
class Imputation:
    """What the training rows say about missing cells. Other terms' variables hold their own fills.

    Attributes
    ----------
    terms, medians : ndarray
        The terms that are numeric columns whose median is not 0, and those medians.
    indicators : dict
        By term, the data columns whose indicators follow its own design columns.
    incomplete : list of str
        The data columns that had missing cells.
    """

    terms: Ints
    medians: Floats
    indicators: dict[int, list[str]]
    incomplete: list[str]

    def fills(self, n_terms: int) -> Floats:
        """Return the fill of each term that is a numeric column."""
        return np.bincount(self.terms, self.medians, n_terms).astype(float)

    def warn(self, filled: Collection[str], unseen: Collection[str]) -> None:
        """Name the columns that were `filled` but complete in training, or had `unseen` levels."""
        incomplete = set(self.incomplete)
        cases = [f"new levels in {examples(unseen)}"] if unseen else []
        if novel := [name for name in filled if name not in incomplete]:
            cases.insert(0, f"missing cells in {examples(novel)}")
        if not cases:
            return
        frame, depth = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "masvm":
            frame, depth = frame.f_back, depth + 1
        warnings.warn(
            f"The new data has {', and '.join(cases)}, which the training rows did not. They "
            "were filled with typical training values.",
            ImputationWarning,
            stacklevel=depth,
        )


def choose_indicated(gaps: Gaps, weight: Floats) -> set[str]:
    """Choose the columns that get an indicator, without looking at the labels.

    Columns that are missing in the same rows share the first one's, as copies would be collinear.
    """
    used = weight > 0
    n = int(used.sum())
    patterns: dict[bytes, tuple[int, str]] = {}
    for name, rows in gaps.items():
        if len(rows) >= _FEWEST_ROWS:
            own = rows[used[rows]].astype(np.intp)
            patterns.setdefault(own.tobytes(), (min(len(own), n - len(own)), name))
    ranked = sorted(patterns.values(), key=lambda pattern: -pattern[0])
    return {
        name
        for rank, (size, name) in enumerate(ranked)
        if size >= _FEWEST_ROWS
        and (rank < _FEW_INDICATORS or (size >= _SIZEABLE_SHARE * n and rank < n / _ROWS_FOR_EACH))
    }
