"""What each standardised column is multiplied by before its slope is penalised."""

from collections.abc import Sequence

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
    """Return each pair's SDs over their means in all the pairs.

    A column that hardly varies within a pair is then not inflated to the size of the others.
    """
    mean = sum(problem.scale for problem in problems) / len(problems)
    return [
        np.divide(problem.scale, mean, out=np.ones(len(problem.scale)), where=problem.scale > 0)
        for problem in problems
    ]
