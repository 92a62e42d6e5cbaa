"""What each standardised column is multiplied by before its slope is penalised."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from masvm._core.problem import Problem
from masvm._families import constants
from masvm._util.arrays import Floats


def is_like_text(departing: Floats, n: float) -> bool:
    """Whether there are many columns, and nearly all cells hold their column's mode."""
    p = np.count_nonzero(departing)
    return bool(p > min(n, constants.TEXT_COLUMNS) and departing.sum() < constants.TEXT_DENSITY * p)


def rarity(departing: Floats) -> Floats:
    """Return the SD of a column that is 2 for these shares of the cases, and else 0."""
    return np.sqrt(np.where(departing > 0, 4 * departing * (1 - departing), 1))


def entry_sizes(problem: Problem, departing: Floats) -> Floats:
    """Return the size of each sparse column's entries over the median column's."""
    sparse, sizes = (departing > 0) & (departing < 0.5), np.ones(len(departing))
    typical = problem.scale[sparse] / rarity(departing[sparse])
    sizes[sparse] = np.minimum(typical / np.median(typical), constants.LARGEST_ENTRY)
    return sizes


def column_scales(problem: Problem, departing: Floats) -> Floats:
    """Return the scales that keep rare values from being inflated."""
    powers = np.full(len(departing), constants.RARITY_POWER)
    # Most columns may have an indicator, which mostly flags a row or two, and seldom matters.
    powers[np.asarray(problem.indicators, dtype=np.intp)] = 1
    return rarity(departing) ** powers


def relative_spreads(problems: Sequence[Problem]) -> list[Floats]:
    """Return each pair's SDs over those of all the pairs together.

    A column that hardly varies within a pair is then not inflated to the size of the others.
    """
    centre = sum(problem.centre / len(problems) for problem in problems)
    spread = reduce(np.hypot, (np.hypot(own.scale, own.centre - centre) for own in problems))
    spread = np.where(spread > 0, spread / np.sqrt(len(problems)), 1)
    return [np.maximum(own.scale / spread, constants.LEAST_SPREAD) for own in problems]
