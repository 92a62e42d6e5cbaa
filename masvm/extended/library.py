"""Trace each family through the folds, and turn it into a candidate with held-out margins."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from masvm.arrays import Floats, Ints
from masvm.averaging import Library, Settings
from masvm.candidates import columns_of, free_terms
from masvm.extended.blending import blend
from masvm.extended.families import Family, make_families
from masvm.extended.smooth import SmoothFit
from masvm.folds import assign_folds
from masvm.memory import require_memory
from masvm.problem import Problem
from masvm.workers import Workers

_MANY_ROWS = 5000
_FOLDS_AT_ONCE = 5


class _Member(NamedTuple):
    """One step of a path in one fold. Its intercept and scores are net of the best constant."""

    intercept: float
    columns: Ints
    slopes: Floats
    held_out: Floats


def extended_library(problem: Problem, settings: Settings, workers: Workers) -> Library:
    """Return a candidate for each family, with margins from blends that did not see the row."""
    _refuse_nested_settings(settings)
    used = problem.weight > 0
    sample, splits = _rows(problem, used), _splits(problem, settings, used)
    held_out = [np.flatnonzero(split == fold) for split in splits for fold in np.unique(split)]
    n, p = sample.Z.shape
    require_memory(
        8.0 * n * (2 * p + 100),
        f"The extended library on {n:,} rows and {p:,} columns",
        'Use library="nested", or fewer rows or columns.',
    )
    families = make_families(sample, settings.keep, workers.poll)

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
    scores[~used] = coefs[:, 0] + problem.Z[~used] @ coefs[:, 1:].T
    names = [family.name for family in families]
    return _library(problem, settings.keep, names, coefs, problem.y[:, None] * scores)


def _refuse_nested_settings(settings: Settings) -> None:
    for name in ("order", "n_models", "candidates", "order_folds"):
        if getattr(settings, name) != getattr(Settings, name):
            advice = "Set the folds with cv=" if name == "order_folds" else "Leave it out"
            raise ValueError(
                f'{name} has no meaning with library="extended", which builds its own candidates '
                f'within each fold. {advice}, or use library="nested".'
            )


def _rows(problem: Problem, used: np.ndarray) -> Problem:
    if used.all():
        return problem
    fields = ("Z", "y", "sample_weight", "weight")
    return replace(problem, **{name: getattr(problem, name)[used] for name in fields})


def _splits(problem: Problem, settings: Settings, used: np.ndarray) -> list[Ints]:
    """Return the used rows' folds in each repeat of the cross-validation."""
    cv, n = settings.cv, np.count_nonzero(used)
    if isinstance(cv, np.ndarray):
        splits = [cv[used]]
    else:
        count = (10 if n < _MANY_ROWS else 5) if isinstance(cv, str) else cv
        repeats = 3 if n < 150 else 2 if n < 900 else 1
        seeds = np.random.default_rng(settings.random_state).integers(2**32, size=repeats)
        splits = [assign_folds(problem, count, settings.groups, seed)[used] for seed in seeds]
    if any(np.ptp(split) == 0 for split in splits):
        raise ValueError("every row is in one group or fold, so nothing can be left out")
    return splits


def _without(weight: Floats, rows: Ints) -> Floats:
    weight = weight.copy()
    weight[rows] = 0
    return weight


def _trace(
    problem: Problem, family: Family, held_out: list[Ints], workers: Workers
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
    family: Family,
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


def _library(
    problem: Problem, keep: tuple[int, ...], names: list[str], coefs: Floats, margins: Floats
) -> Library:
    """Name each candidate's terms, and order the terms by their largest slopes."""
    sizes = np.maximum.reduceat(np.abs(coefs[:, 1:]), problem.starts[:-1], axis=1)
    free = free_terms(problem, keep)
    order = free[np.argsort(-sizes.sum(axis=0)[free].round(10), kind="stable")]
    terms = [(*keep, *order[size[order] > 0].tolist()) for size in sizes]
    columns = columns_of(problem, tuple(set().union(*terms)))
    return Library(order, terms, names, columns, coefs[:, np.r_[0, 1 + columns]], margins, [])
