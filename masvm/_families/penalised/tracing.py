"""Run paths through the folds, on threads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masvm._families.blending import calibrate
from masvm._families.penalised.recipe import Fits, PathRecipe
from masvm._families.penalised.sorted_rows import SortedRows, by_fold
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers

# A small problem's folds go together too, as a call then costs as much as a fit.
_FOLDS_AT_ONCE, _FEW_CELLS = 10, 50_000


class Trace(NamedTuple):
    """A path's fits.

    Attributes
    ----------
    scores : ndarray, shape (steps, n)
        Held-out scores, averaged over the repeats.
    lines : ndarray
        Their calibrations, from `calibrate`.
    orders : list of ndarray
        Each fold's ordering of the terms, if the path is forward selection.
    combine : callable
        Takes a multiplier for each step, and returns the sum's intercept and slopes.
    """

    name: str
    scores: Floats
    lines: Floats
    orders: list[Ints]
    combine: Callable[[Floats], Floats]


def trace_paths(
    sample: SortedRows, recipes: list[PathRecipe], workers: Workers, work: float
) -> list[Trace]:
    """Follow each path in every fold, which takes about `work` multiplications in all."""
    n, repeats = len(sample.y), len(sample.splits)
    splits = [
        (by_fold(split), np.append(0, np.bincount(split).cumsum())) for split in sample.splits
    ]
    folds = sum(len(bounds) - 1 for _, bounds in splits)
    scores = [np.empty((repeats, recipe.steps, n)) for recipe in recipes]

    def follow(task: tuple[int, int, Ints, Ints]) -> Fits:
        k, repeat, rows, bounds = task
        return recipes[k].follow(rows, bounds, scores[k][repeat])

    tasks = []
    for k, recipe in enumerate(recipes):
        size = _FOLDS_AT_ONCE if recipe.together or n * recipe.width < _FEW_CELLS else 1
        if recipe.refit:
            tasks.append((k, 0, np.empty(0, np.intp), np.zeros(2, np.intp)))
        for repeat, (rows, bounds) in enumerate(splits):
            starts = range(0, len(bounds) - 1, size)
            tasks += [(k, repeat, rows, bounds[first : first + size + 1]) for first in starts]
    # The densest path comes last and takes longest. Starting with it keeps every thread busy.
    done = workers.map(follow, tasks[::-1], "Fitting paths", work)[::-1]

    def finish(k: int) -> Trace:
        recipe, fits = recipes[k], [fit for (j, *_), fit in zip(tasks, done, strict=True) if j == k]
        mean = scores[k].sum(axis=0) / repeats if repeats > 1 else scores[k][0]
        lines = calibrate(mean, sample.y, sample.cases, sample.splits[0], workers.poll)
        orders = [order for fit in fits for order in fit.orders]
        fits, count = (fits[:1], 1) if recipe.refit else (fits, folds)
        combine = _combiner(fits, count, recipe.width, recipe.to_slopes)
        return Trace(recipe.name, mean, lines, orders, combine)

    return workers.map(finish, range(len(recipes)), "Calibrating", 5e3 * n)


def _combiner(
    fits: list[Fits], count: int, width: int, to_slopes: Callable[[Floats], Floats]
) -> Callable[[Floats], Floats]:
    def combine(multipliers: Floats) -> Floats:
        intercept, slopes = 0.0, np.zeros(width)
        for columns, coefs, _ in fits:
            own = multipliers @ coefs
            intercept += own[0]
            slopes[columns] += own[1:]
        return np.append(intercept, to_slopes(slopes)) / count

    return combine
