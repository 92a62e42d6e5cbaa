"""The penalised families: each path's fits, blended into one candidate."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from masvm._core.folds import Folds, describe_folds
from masvm._core.problem import Problem
from masvm._families.blending import blend_lines, borrowed_losses
from masvm._families.interface import Candidates, each_pair
from masvm._families.penalised.paths import make_paths
from masvm._families.penalised.scales import relative_spreads
from masvm._families.penalised.sorted_rows import SortedRows
from masvm._families.penalised.tracing import Trace, trace_paths
from masvm._families.settings import Settings
from masvm._util.arrays import Floats, Ints
from masvm._util.memory import require_memory
from masvm._util.workers import Workers

# With more rows than this, only one path's held-out scores are in memory at a time.
_MANY_ROWS = 300_000


class _Blended(NamedTuple):
    name: str
    coefs: Floats
    held_out: Floats
    log_odds: float
    orders: list[Ints]


def penalised_family(
    problem: Problem, folds: Folds, settings: Settings, workers: Workers
) -> Candidates:
    """Return a candidate for each path, with margins from blends that did not see the row.

    Its `fold_orders` are the orderings of forward selection in each fold that has any weight.
    """
    return penalised_pairs([problem], [folds], settings.keep, workers)[0]


def penalised_pairs(
    problems: Sequence[Problem], folds: Sequence[Folds], keep: tuple[int, ...], workers: Workers
) -> list[Candidates]:
    """Return `penalised_family` for each pair of classes, each of which learns from the others."""
    (n, p), pairs = problems[0].Z.shape, range(len(problems))
    require_memory(
        8.0 * sum(problem.Z.size + 40 * len(problem.y) for problem in problems),
        f"The penalised families on {n:,} rows and {p:,} columns",
        'Use library="nested", or fewer rows or columns.',
    )
    samples = [SortedRows.of(problems[i], folds[i].splits) for i in pairs]
    spreads = relative_spreads(problems)
    paths = [make_paths(problems[i], samples[i], keep, spreads[i], workers) for i in pairs]
    work = [100.0 * problems[i].Z.size * sum(s.max() for s in samples[i].splits) for i in pairs]
    at_once = 1 if max(len(sample.y) for sample in samples) > _MANY_ROWS else None

    def trace(i: int) -> list[Trace]:
        recipes = [*islice(paths[i], at_once)]
        return trace_paths(samples[i], recipes, workers, work[i]) if recipes else []

    blended: list[list[_Blended]] = [[] for _ in pairs]
    while any(traces := each_pair(trace, len(pairs), workers, sum(work))):
        for i, own in _blend(samples, traces, workers):
            blended[i].append(own)
        del traces
    return [_collect(problems[i], folds[i], keep, samples[i].rows, blended[i]) for i in pairs]


def _blend(
    samples: list[SortedRows], traces: list[list[Trace]], workers: Workers
) -> list[tuple[int, _Blended]]:
    """Blend each path of each pair, and return it with its pair's number."""
    tasks = [(i, trace) for i, own in enumerate(traces) for trace in own]
    borrowed = {
        name: borrowed_losses({i: trace.lines for i, trace in tasks if trace.name == name})
        for name in {trace.name for _, trace in tasks}
    }

    def one(task: tuple[int, Trace]) -> tuple[int, _Blended]:
        i, trace = task
        sample, others = samples[i], borrowed[trace.name][i]
        blend = blend_lines(trace.scores, trace.lines, sample.cases, sample.splits[0], others)
        coefs = trace.combine(blend.multipliers)
        coefs[0] += blend.intercept
        return i, _Blended(trace.name, coefs, blend.held_out, blend.log_odds, trace.orders)

    return workers.map(one, tasks, "Blending", 500.0 * max(len(sample.y) for sample in samples))


def _collect(
    problem: Problem, folds: Folds, keep: tuple[int, ...], rows: Ints, blended: list[_Blended]
) -> Candidates:
    n, K = len(problem.y), len(blended)
    coefs, scores = np.array([own.coefs for own in blended]), np.empty((n, K))
    scores[rows] = np.array([own.held_out for own in blended]).T
    if len(rows) < n:
        unused = problem.weight == 0
        scores[unused] = coefs[:, 0] + problem.Z.rows(unused) @ coefs[:, 1:].T
    scores *= problem.y[:, None]
    order, terms, columns = _terms(problem, keep, coefs[:, 1:])
    return Candidates(
        order=order,
        terms=terms,
        families=[own.name for own in blended],
        exact=[False] * K,
        validation=[describe_folds(folds.splits[0], None)] * K,
        columns=columns,
        coefs=coefs[:, np.append(0, 1 + columns)],
        margins=scores,
        fold_orders=blended[0].orders,
        log_odds=[own.log_odds for own in blended],
    )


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
