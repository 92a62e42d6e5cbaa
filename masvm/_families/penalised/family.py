"""Trace each penalised path through the folds, and blend it into a candidate."""

from typing import NamedTuple

import numpy as np

from masvm._core.folds import Folds, describe_folds
from masvm._core.problem import Problem
from masvm._families import constants
from masvm._families.blending import blend
from masvm._families.interface import Candidates
from masvm._families.penalised.paths import PathRecipe, column_scales, ridge_path, selecting_paths
from masvm._families.penalised.sample import SortedRows, by_fold
from masvm._families.settings import Settings
from masvm._solvers._smooth_path import Path
from masvm._util.arrays import Floats, Ints
from masvm._util.memory import require_memory
from masvm._util.workers import Workers

# Folds that move together share each pass over the matrix, while their rows stay in the cache.
_ROWS_AT_ONCE, _MOST_FOLDS_AT_ONCE = 6000, 10


class _Trace(NamedTuple):
    """A path's held-out scores, and each batch of folds' columns and share of the coefficients."""

    scores: Floats
    coefs: list[tuple[Ints, Floats]]
    orders: list[Ints]


def penalised_family(
    problem: Problem, folds: Folds, settings: Settings, workers: Workers
) -> Candidates:
    """Return a candidate for each path, with margins from blends that did not see the row.

    Its `fold_orders` are the first terms of forward selection in each fold that has any weight.
    """
    sample, (n, p) = SortedRows.of(problem, folds.splits), problem.Z.shape
    require_memory(
        8.0 * (2 * problem.Z.size + 60 * n),
        f"The penalised families on {n:,} rows and {p:,} columns",
        'Use library="nested", or fewer rows or columns.',
    )
    Z = sample.columns(problem.Z)
    scale = column_scales(problem, Z.departing)
    recipes = selecting_paths(problem, Z, scale, settings.keep, sample.counts.sum())
    recipes.append(ridge_path(problem, sample, Z, scale, workers.poll))
    work = 100.0 * problem.Z.size * sum(split.max() for split in sample.splits)
    traces = _trace(sample, recipes, workers, work)

    coefs, scores = np.zeros((len(recipes), 1 + p)), np.empty((n, len(recipes)))

    def finish(k: int) -> float:
        blended = blend(traces[k].scores, sample.y, sample.cases, sample.splits[0], workers.poll)
        intercept, slopes = blended.intercept, np.zeros(len(recipes[k].scale))
        for columns, steps in traces[k].coefs:
            own = blended.multipliers @ steps
            intercept += own[0]
            slopes[columns] += own[1:]
        coefs[k, 0], coefs[k, 1:] = intercept, recipes[k].to_slopes(slopes)
        scores[sample.rows, k] = blended.held_out
        return blended.log_odds

    log_odds = workers.map(finish, range(len(recipes)), "Blending", 5e3 * n)
    if len(sample.rows) < n:
        unused = problem.weight == 0
        scores[unused] = coefs[:, 0] + problem.Z.rows(unused) @ coefs[:, 1:].T
    scores *= problem.y[:, None]
    order, terms, columns = _terms(problem, settings.keep, coefs[:, 1:])
    return Candidates(
        order=order,
        terms=terms,
        families=[recipe.name for recipe in recipes],
        exact=[False] * len(recipes),
        validation=[describe_folds(folds.splits[0], None)] * len(recipes),
        columns=columns,
        coefs=coefs[:, np.append(0, 1 + columns)],
        margins=scores,
        fold_orders=traces[0].orders,
        log_odds=[*log_odds],
    )


def _trace(
    sample: SortedRows, recipes: list[PathRecipe], workers: Workers, work: float
) -> list[_Trace]:
    """Follow each path in every fold. Scores are means over the repeats."""
    n, repeats = len(sample.y), len(sample.splits)
    tolerance = min(constants.TOLERANCE, constants.TOLERANCE_TIMES_N / sample.counts.sum())
    size = min(max(_ROWS_AT_ONCE // n, 1), _MOST_FOLDS_AT_ONCE)
    batches = []
    for repeat, split in enumerate(sample.splits):
        rows, bounds = by_fold(split), np.append(0, np.bincount(split).cumsum())
        batches += [
            (repeat, rows, bounds[k : k + size + 1]) for k in range(0, split.max() + 1, size)
        ]
    fits = sum(len(bounds) - 1 for *_, bounds in batches)
    scores = [np.empty((repeats, recipe.steps, n)) for recipe in recipes]

    def follow(task: tuple[int, int]) -> tuple[Ints, Floats, Ints]:
        recipe, (repeat, rows, bounds) = recipes[task[0]], batches[task[1]]
        held_out, data = scores[task[0]][repeat], (recipe.Z, sample.y, sample.cases)
        path = Path(*data, rows, bounds, recipe.scale, held_out, tolerance, workers.poll)
        columns, coefs = recipe.follow(path)
        coefs /= fits
        return columns, coefs, path.orders()

    # The last paths are the slowest, so they start first.
    tasks = [(k, batch) for k in reversed(range(len(recipes))) for batch in range(len(batches))]
    done = dict(zip(tasks, workers.map(follow, tasks, "Fitting paths", work), strict=True))
    traces = []
    for k, held_out in enumerate(scores):
        own = [done[k, batch] for batch in range(len(batches))]
        mean = held_out.sum(axis=0) / repeats if repeats > 1 else held_out[0]
        orders = [order for *_, orders in own for order in orders]
        traces.append(_Trace(mean, [fit[:2] for fit in own], orders))
    return traces


def _terms(
    problem: Problem, keep: tuple[int, ...], slopes: Floats
) -> tuple[Ints, list[tuple[int, ...]], Ints]:
    """Return the terms in order of their slopes, each candidate's terms, and all their columns."""
    sizes, free = np.abs(slopes), problem.free_terms(keep)
    if len(problem.starts) <= slopes.shape[1]:
        sizes = np.maximum.reduceat(sizes, problem.starts[:-1], axis=1)
    total = sizes.sum(axis=0)
    order = free[np.argsort(-total[free].round(10), kind="stable")]
    numbers = order.astype(object)  # The candidates share these, as there may be a million.
    terms = [(*keep, *numbers[size[order] > 0].tolist()) for size in sizes]
    total[list(keep)] = 1
    return order, terms, np.flatnonzero(np.repeat(total > 0, np.diff(problem.starts)))
