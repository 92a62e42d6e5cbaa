"""Intervals for what the fit to all the rows achieves on new ones, and for differences in it.

The tests are not independent, as each row also trains the other splits' fits. So the variance over
rows, or groups, has Nadeau and Bengio's (2003) correction. And those fits had fewer rows than the
full fit, so an interval reaches further on the side of their expected shortfall.
"""

from dataclasses import dataclass

import numpy as np

from masvm._util.arrays import Floats
from masvm._validation.measures import HeldOutMeasure


@dataclass(frozen=True)
class Sizes:
    """The numbers of rows: in all, in the mean training set, and ever tested."""

    rows: int
    trained: float
    tested: int

    def variance(self, influence: Floats) -> float:
        """Return an estimate's variance, from the influence of two or more units."""
        return float(len(influence) * influence.var(ddof=1) * (1 + self.tested / self.trained))

    def gain(self, optimism: float) -> float:
        """Return what the full fit gains, if held-out rows exceed training rows by `optimism`.

        As in Akaike's criterion, half of that is the cost of estimation, which falls as 1 / n.
        """
        return -optimism / 2 * max(0, 1 - self.trained / self.rows)


def limits(found: HeldOutMeasure, optimism: float, sizes: Sizes, alpha: float) -> Floats:
    """Return a score interval, which is Wilson's for an error rate.

    The variance is taken to shrink in proportion to the distance from each end of the range. Its
    scale allows for one more bad miss, as a sample may happen to hold none.
    """
    if len(found.influence) < 2:
        return np.full(2, np.nan)
    loss, span, miss = abs(found.value - found.best), abs(found.worst - found.best), found.miss
    near = min(min(loss, span - loss) + miss, span / 2)
    scale = (sizes.variance(found.influence) + miss**2) / (near * (1 - near / span))
    k = _quantile(found, alpha) ** 2 * scale
    reach = np.sqrt(k * loss * (1 - loss / span) + k**2 / 4)
    ends = (loss + k / 2 + np.array([-reach, reach])) / (1 + k / span)
    ends = np.sort(found.best + np.sign(found.worst - found.best) * ends)
    return _stretched(ends, sizes.gain(optimism)).clip(0, span)


def difference_limits(
    first: HeldOutMeasure, second: HeldOutMeasure, optimism: float, sizes: Sizes, alpha: float
) -> Floats:
    """Return a t interval for the first less the second, on the same tests."""
    if len(first.influence) < 2:
        return np.full(2, np.nan)
    variance = sizes.variance(first.influence - second.influence) + first.miss * second.miss
    reach, span = _quantile(first, alpha) * np.sqrt(variance), abs(first.worst - first.best)
    ends = first.value - second.value + np.array([-reach, reach])
    return _stretched(ends, sizes.gain(optimism)).clip(-span, span)


def _quantile(found: HeldOutMeasure, alpha: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(len(found.influence) - 1, 1 - alpha / 2))


def _stretched(ends: Floats, by: float) -> Floats:
    return ends + np.array([min(by, 0), max(by, 0)])
