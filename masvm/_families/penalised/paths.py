"""The penalised paths: which fits each makes, on which columns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masvm._core.problem import Problem
from masvm._families import constants
from masvm._families.penalised.axes import principal_axes, worth_rotating
from masvm._families.penalised.sample import SortedRows
from masvm._families.wide_terms import width_factors
from masvm._solvers._columns import Columns
from masvm._solvers._smooth_path import Path
from masvm._util.arrays import Floats, Ints


class PathRecipe(NamedTuple):
    """A path of `steps` fits on the columns `Z`, whose slopes are penalised over their `scale`.

    Attributes
    ----------
    follow : callable
        Takes a `Path` through the steps.
    to_slopes : callable
        Turns slopes of `Z` into slopes of the design's columns.
    """

    name: str
    Z: Columns
    scale: Floats
    steps: int
    follow: Callable[[Path], tuple[Ints, Floats]]
    to_slopes: Callable[[Floats], Floats] = np.asarray


def column_scales(problem: Problem, departing: Floats) -> Floats:
    """Return what each standardised column is multiplied by before its slope is penalised."""
    variance = np.where(departing > 0, 4 * departing * (1 - departing), 1)
    scale = variance**constants.RARITY_POWER
    # Most columns may have an indicator, which mostly flags a row or two, and seldom matters.
    indicators = np.asarray(problem.indicators, dtype=np.intp)
    scale[indicators] = np.sqrt(variance[indicators])
    return scale


def selecting_paths(
    problem: Problem, Z: Columns, scale: Floats, keep: tuple[int, ...], n: float
) -> list[PathRecipe]:
    """Return the paths that bring in whole terms, sparsest first."""
    free, widths = problem.free_terms(keep), np.diff(problem.starts)
    widths[problem.starts.searchsorted(problem.indicators, side="right") - 1] -= 1
    widths = widths[free]
    # An L1 penalty on a factor's columns would split the term.
    bears_l1 = (widths == 1).view(np.uint8)
    terms = (problem.starts, np.array(keep, np.intp), free, width_factors(widths), bears_l1)

    reach = int(constants.FORWARD_REACH * math.sqrt(n))
    forward = _sizes(min(len(free), reach), constants.FORWARD_GROWTH)
    screened = _sizes(min(len(free), int(n)), constants.SCREENED_GROWTH)
    depth = constants.NET_DEPTH_WIDE if widths.sum() > n else constants.NET_DEPTH
    fractions = depth ** (np.arange(1, constants.NET_STEPS + 1) / constants.NET_STEPS)
    light, heavy, ratio = constants.FORWARD_L2 / n, constants.SCREENED_L2, constants.NET_RATIO
    paths = [
        ("forward", len(forward), lambda path: path.stepwise(terms, forward, light, True)),
        ("screened", len(screened), lambda path: path.stepwise(terms, screened, heavy, False)),
        ("elastic net", len(fractions), lambda path: path.net(terms, fractions, ratio, heavy)),
    ]
    return [PathRecipe(name, Z, scale, steps, follow) for name, steps, follow in paths]


def ridge_path(
    problem: Problem, sample: SortedRows, Z: Columns, scale: Floats, poll: Callable[[], None]
) -> PathRecipe:
    """Return the path that lowers the penalty on all the columns."""
    varying, n = np.flatnonzero(Z.departing), sample.counts.sum()
    bottom = min(constants.RIDGE_BOTTOM, constants.RIDGE_BOTTOM_TIMES_N / n)
    fall = (bottom / constants.RIDGE_TOP) ** (1 / (constants.RIDGE_STEPS - 1))
    top = constants.RIDGE_TOP * max(1, scale[varying] @ scale[varying] / n)
    penalties = top * fall ** np.arange(constants.RIDGE_STEPS)
    if n >= 4 * len(varying):
        penalties = np.append(penalties, np.divide(constants.RIDGE_TAIL, n))
    steps = len(penalties)
    if not worth_rotating(Z.departing[varying], n):
        # Loops over columns of equal length are easy for the processor to predict.
        columns = varying[np.argsort(Z.departing[varying], kind="stable")]
        return PathRecipe("ridge", Z, scale, steps, lambda path: path.ridge(columns, penalties))

    axes, rotate_back = principal_axes(problem.Z, sample, varying, scale[varying], poll)
    every = np.arange(len(axes.base))

    def to_slopes(on_axes: Floats) -> Floats:
        slopes = np.zeros(len(scale))
        slopes[varying] = rotate_back(on_axes)
        return slopes

    unscaled = np.ones(len(every))
    return PathRecipe(
        "ridge", axes, unscaled, steps, lambda path: path.ridge(every, penalties), to_slopes
    )


def _sizes(largest: int, growth: float) -> Ints:
    sizes = [min(1, largest)]
    while sizes[-1] < largest:
        sizes.append(min(max(sizes[-1] + 1, int(sizes[-1] * growth)), largest))
    return np.array(sizes, dtype=np.intp)
