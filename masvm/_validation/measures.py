"""Each measure of the predictions, and what each row or group adds to its sampling error."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masvm._core import metrics
from masvm._design import Design
from masvm._util.arrays import Floats, Ints
from masvm._validation.predictions import Scored

# A bad miss gives its own class this probability.
_BAD_MISS = 0.1


@dataclass(frozen=True, eq=False)
class Truth:
    """Each row's class, sample weight and unit: its group, or else the row itself."""

    codes: Ints
    weight: Floats
    units: Ints

    @classmethod
    def of(cls, design: Design) -> Self:
        """Read a design's."""
        units = np.arange(len(design.codes)) if design.groups is None else design.groups
        return cls(design.codes, design.sample_weight, units)

    def counts(self, tests: Scored) -> NDArray[np.bool_]:
        """Say which tests have both a prediction and a weight."""
        return (tests.predicted >= 0) & (self.weight[tests.row] > 0)


@dataclass(frozen=True, eq=False)
class HeldOutMeasure:
    """An estimate.

    Attributes
    ----------
    value : float
    influence : ndarray
        Each tested unit's term in the estimate's error, to first order.
    miss : float
        About how far one badly predicted row, with its likes in its group, would move the estimate.
    best, worst : float
        The ends of its range.
    """

    value: float
    influence: Floats
    miss: float
    best: float
    worst: float


def measure(tests: Scored, truth: Truth) -> dict[str, HeldOutMeasure]:
    """Return the weighted measures of tests that all count."""
    codes, weight = truth.codes[tests.row], truth.weight[tests.row]
    units = np.unique(truth.units[tests.row], return_inverse=True)[1]
    share, most = weight / weight.sum(), 1 if tests.probs.shape[1] == 2 else 2
    log_losses = metrics.log_losses(tests.probs, codes)
    alike = _design_effect(share * (log_losses - np.einsum("i,i", share, log_losses)), tests, units)

    def one_case(among: Any) -> float:
        """Return one over the effective number of independent cases among some tests."""
        part = share[among] / share[among].sum()
        row, unit = (_squares(part, keys[among]) for keys in (tests.row, units))
        return min(row * alike, unit)

    one = one_case(slice(None))
    of_rarest = max(one_case(codes == k) for k in np.unique(codes))

    def mean(losses: Floats, miss: float, worst: float) -> HeldOutMeasure:
        value = min(float(np.einsum("i,i", share, losses)), worst)
        influence = np.bincount(units, share * (losses - value)).astype(float)
        return HeldOutMeasure(value, influence, miss * one, 0, worst)

    return {
        "error": mean(1.0 * (tests.predicted != codes), 1, 1),
        "auc": _auc(tests, codes, weight, units, of_rarest),
        "brier": mean(metrics.brier_losses(tests.probs, codes), most * (1 - _BAD_MISS) ** 2, most),
        "log_loss": mean(log_losses, -np.log(_BAD_MISS), np.inf),
    }


def _squares(terms: Floats, keys: Ints) -> float:
    return float((np.bincount(keys, terms) ** 2).sum())


def _design_effect(influence: Floats, tests: Scored, units: Ints) -> float:
    """Return Kish's: how many rows of a group count as one."""
    by_row = _squares(influence, tests.row)
    return max(1, _squares(influence, units) / by_row) if by_row else np.inf


def _auc(tests: Scored, codes: Ints, weight: Floats, units: Ints, one: float) -> HeldOutMeasure:
    """Average the area over the splits, and over ordered pairs of classes (Hand and Till).

    If some split tests only one class of a pair, their rows are compared across the splits.
    """
    members = {k: np.flatnonzero(codes == k) for k in np.unique(codes)}
    areas, influence = [], np.zeros(units.max() + 1)
    for first, second in permutations(members, 2):
        own, other = members[first], members[second]
        together = np.array_equal(np.unique(tests.split[own]), np.unique(tests.split[other]))
        rows = np.concatenate([own, other])
        block = np.unique(tests.split[rows] * together, return_inverse=True)[1]
        scores = (tests.scores if together else tests.standardised)[rows, first]
        area, terms = _area(scores, codes[rows] == first, weight[rows], block, units[rows])
        areas.append(area)
        influence += np.bincount(units[rows], terms, len(influence))
    if not areas:
        return HeldOutMeasure(np.nan, influence, np.nan, 1, 0)
    return HeldOutMeasure(float(np.mean(areas)), influence / len(areas), one / len(members), 1, 0)


def _area(
    scores: Floats, positive: NDArray[np.bool_], weight: Floats, block: Ints, units: Ints
) -> tuple[float, Floats]:
    """Return the blocks' mean AUC, by their weight, and each row's influence (DeLong's)."""
    side = 2 * block + positive
    of_class = weight / np.bincount(side, weight)[side]

    def totals(keys: Ints) -> tuple[Ints, list[np.ndarray]]:
        cell = np.unique(block * (keys.max() + 1) + keys, return_inverse=True)[1]
        return cell, [np.bincount(cell, of_class * rows) for rows in (~positive, positive)]

    place, tied = totals(metrics.score_ranks(scores))
    # The share of each class that scores higher. Every earlier block adds 1 to the running sum.
    above = [(ties.cumsum() - ties / 2)[place] - block for ties in tied]
    concordance = np.where(positive, 1 - above[0], above[1])
    share = of_class * np.bincount(block, weight)[block] / weight.sum()
    area = float(np.clip(np.einsum("i,i", share, concordance) / 2, 0, 1))
    # A pair of rows within one group must count once, and not for each of its rows.
    unit, (minus, plus) = totals(units)
    return area, share * (concordance - area) * (1 - minus * plus / (minus + plus))[unit]
