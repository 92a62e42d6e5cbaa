"""Trace each family through the folds, and turn it into a candidate with held-out margins."""

from typing import NamedTuple

import numpy as np

from masvm._core.folds import Folds, assign_folds, describe_folds
from masvm._core.problem import Problem
from masvm._families.interface import Candidates
from masvm._families.penalised.blending import blend
from masvm._families.penalised.paths import PathRecipe, make_paths
from masvm._families.settings import Settings
from masvm._solvers.smooth_fit import SmoothFit
from masvm._util.arrays import Floats, Ints
from masvm._util.memory import require_memory
from masvm._util.workers import Workers

_MANY_ROWS = 5000
_FOLDS_AT_ONCE = 5


class _Member(NamedTuple):
    """One step of a path in one fold. Its intercept and scores are net of the best constant."""

    intercept: float
    columns: Ints
    slopes: Floats
    held_out: Floats


def penalised_family(
    problem: Problem, folds: Folds, settings: Settings, workers: Workers
) -> Candidates:
    """Return a candidate for each path, with margins from blends that did not see the row."""
    used = problem.weight > 0
    sample, splits = problem.rows(used), [split[used] for split in folds.splits]
    held_out = [np.flatnonzero(split == fold) for split in splits for fold in np.unique(split)]
    n, p = sample.Z.shape
    require_memory(
        8.0 * n * (2 * p + 100),
        f"The extended library on {n:,} rows and {p:,} columns",
        'Use library="nested", or fewer rows or columns.',
    )
    families = make_paths(sample, settings.keep, workers.poll)

    size = _FOLDS_AT_ONCE if n < _MANY_ROWS else 1
    batches = [held_out[start : start + size] for start in range(0, len(held_out), size)]
    tasks = [(family, batch) for family in families for batch in batches]
    work = 20.0 * n * p * len(held_out) if n * p > 1e6 else 0
    traced = workers.map(lambda task: _trace(sample, *task, workers), tasks, "Fitting paths", work)

    def finish(k: int) -> tuple[Floats, Floats]:
        own = traced[k * len(batches) : (k + 1) * len(batches)]
        paths = [path for batch in own for path in batch]
        return _candidate(sample, families[k], paths, held_out, splits, workers)

    fitted = workers.map(finish, range(len(families)), "Blending", work if n >= _MANY_ROWS else 0)
    coefs = np.array([coefs for coefs, _ in fitted])
    coefs[:, 1:][:, problem.scale == 0] = 0
    scores = np.empty((len(used), len(families)))
    scores[used] = np.column_stack([scores for _, scores in fitted])
    scores[~used] = coefs[:, 0] + problem.Z.rows(~used) @ coefs[:, 1:].T
    names = [family.name for family in families]
    margins, validation = problem.y[:, None] * scores, describe_folds(folds.splits[0], None)
    return _collect(problem, settings.keep, names, validation, coefs, margins)


def repeated_folds(problem: Problem, settings: Settings) -> Folds:
    """Return folds that are repeated in small samples, and fewer in large ones."""
    cv, n = settings.cv, np.count_nonzero(problem.weight)
    if isinstance(cv, np.ndarray):
        return Folds([cv], cv)
    count = (10 if n < _MANY_ROWS else 5) if isinstance(cv, str) else cv
    repeats = 3 if n < 150 else 2 if n < 900 else 1
    seeds = np.random.default_rng(settings.random_state).integers(2**32, size=repeats)
    y, weight, groups = problem.y, problem.sample_weight, settings.groups
    splits = [assign_folds(y, weight, count, groups, seed) for seed in seeds]
    return Folds(splits, groups if isinstance(cv, str) else splits[0])


def _without(weight: Floats, rows: Ints) -> Floats:
    weight = weight.copy()
    weight[rows] = 0
    return weight


def _trace(
    problem: Problem, family: PathRecipe, held_out: list[Ints], workers: Workers
) -> list[list[_Member]]:
    """Return the family's path without each set of rows."""
    weights = [_without(problem.weight, rows) for rows in held_out]
    fits = [SmoothFit(family.Zt, problem.y, weight, workers.poll) for weight in weights]
    paths: list[list[_Member]] = [[] for _ in fits]
    for _ in family.path(fits):
        workers.poll()
        for path, fit, rows in zip(paths, fits, held_out, strict=True):
            # A fold's class balance runs against that of the rows that it leaves out.
            intercept, scores = fit.coefs[0] - fit.null, fit.scores[rows] - fit.null
            path.append(_Member(intercept, fit.columns, fit.coefs[1:].copy(), scores))
    return paths


def _candidate(
    problem: Problem,
    family: PathRecipe,
    paths: list[list[_Member]],
    held_out: list[Ints],
    splits: list[Ints],
    workers: Workers,
) -> tuple[Floats, Floats]:
    """Return the coefficients of the family's blend, averaged over folds, and held-out scores."""
    y, weight = problem.y, problem.weight
    scores = np.zeros((len(paths[0]), len(y)))
    for path, rows in zip(paths, held_out, strict=True):
        scores[:, rows] += [member.held_out / len(splits) for member in path]

    honest = np.empty(len(y))
    for rows in held_out[: len(np.unique(splits[0]))]:
        honest[rows] = blend(scores, y, _without(weight, rows), workers.poll)(scores[:, rows])

    intercept, multipliers = blend(scores, y, weight, workers.poll)
    slopes = np.zeros(len(family.Zt))
    for path in paths:
        for member, multiplier in zip(path, multipliers / len(paths), strict=True):
            intercept += multiplier * member.intercept
            slopes[member.columns] += multiplier * member.slopes
    return np.concatenate([[intercept], family.to_slopes(slopes)]), honest


def _collect(
    problem: Problem,
    keep: tuple[int, ...],
    names: list[str],
    validation: str,
    coefs: Floats,
    margins: Floats,
) -> Candidates:
    """Name each candidate's terms, and order the terms by their largest slopes."""
    sizes = np.maximum.reduceat(np.abs(coefs[:, 1:]), problem.starts[:-1], axis=1)
    free = problem.free_terms(keep)
    order = free[np.argsort(-sizes.sum(axis=0)[free].round(10), kind="stable")]
    terms = [(*keep, *order[size[order] > 0].tolist()) for size in sizes]
    columns = problem.columns_of(tuple(set().union(*terms)))
    coefs, K = coefs[:, np.r_[0, 1 + columns]], len(names)
    return Candidates(
        order, terms, names, [False] * K, [validation] * K, columns, coefs, margins, []
    )
