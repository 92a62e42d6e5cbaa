"""Order the terms, best first."""

from collections.abc import Sequence

import numpy as np

from masvm._path import L1Solver, column_spread
from masvm.arrays import Floats, Ints
from masvm.candidates import free_terms, width_factors
from masvm.problem import Problem
from masvm.workers import Workers


def order_terms(
    problem: Problem,
    method: str,
    weights: Sequence[Floats],
    keep: Sequence[int],
    enough: int,
    workers: Workers,
) -> list[Ints]:
    """Return an ordering of the terms for each vector of row weights.

    Kept and constant terms are left out. The first ordering lists all the rest; the others list at
    least `enough` of them.
    """
    free = free_terms(problem, keep)
    if len(free) < 2:
        return [free] * len(weights)
    if method != "l1":
        from masvm.screening import filter_scores

        return [_ranked(free, scores) for scores in filter_scores(problem, method, weights)]

    n, p = problem.Z.shape
    widths = np.diff(problem.starts)
    term_of = np.repeat(np.arange(len(widths)), widths)
    handicap = width_factors(widths)
    penalised = handicap.copy()
    penalised[list(keep)] = 0
    penalised = penalised[term_of]

    def by_entry(position: int) -> Ints:
        weight = weights[position]
        # Scaling the penalty by the SD standardises the columns on these rows alone.
        spread = column_spread(problem.Z, problem.sample_weight * (weight > 0))
        factors = np.where(spread > 0, penalised * spread, np.inf)
        solver = L1Solver(problem.Z, problem.y, weight, workers.poll)
        entered = solver.entry_order(factors, spread, term_of, min(enough, len(free) - 1))
        if position and len(entered) >= enough:
            return entered
        rest = np.ones(len(widths), dtype=bool)
        rest[entered] = False
        gap = _mean_difference(problem, weight) / np.where(spread > 0, spread, np.inf)
        scores = np.maximum.reduceat(gap, problem.starts[:-1]) / handicap
        return np.concatenate([entered, _ranked(free[rest[free]], scores)])

    work = len(weights) * n * (20.0 * p + 100.0 * enough**2)
    return workers.map(by_entry, range(len(weights)), "Ordering terms", work)


def _mean_difference(problem: Problem, weight: Floats) -> Floats:
    """Return |difference between the class means| of each column."""
    positive = problem.y > 0
    totals = np.bincount(positive, weight, minlength=2)
    contrast = weight * problem.y / np.where(totals > 0, totals, np.inf)[positive.astype(np.intp)]
    return np.abs(np.einsum("i,ij->j", contrast, problem.Z))


def _ranked(terms: Ints, scores: Floats) -> Ints:
    """Sort terms by falling score. Scores equal but for rounding go by position."""
    return terms[np.argsort(-scores[terms].round(11), kind="stable")]
