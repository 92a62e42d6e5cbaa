"""Order the terms, best first."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from masvm._core.problem import Problem
from masvm._families.nested.screening import filter_scores
from masvm._families.wide_terms import width_factors
from masvm._solvers._path import L1Solver, column_spread
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers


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
    free = problem.free_terms(keep)
    if len(free) < 2:
        return [free] * len(weights)
    n, p = problem.Z.shape
    widths = np.diff(problem.starts)
    allowance = width_factors(widths)

    def mean_differences(weight: Floats, spread: Floats) -> Floats:
        gap = _mean_difference(problem, weight) / np.where(spread > 0, spread, np.inf)
        # Rounding error must not order terms that are level.
        return (np.maximum.reduceat(gap, problem.starts[:-1]) / allowance).round(11)

    if method != "l1":
        orders = []
        for weight, scores in zip(
            weights, filter_scores(problem, method, weights, workers), strict=True
        ):
            gaps = mean_differences(weight, _spread(problem, weight))
            orders.append(free[np.lexsort((-gaps[free], -scores[free]))])
        return orders

    term_of = np.repeat(np.arange(len(widths)), widths)
    penalised = allowance.copy()
    penalised[list(keep)] = 0
    penalised = penalised[term_of]

    def by_entry(position: int, guess: float) -> tuple[Ints, float]:
        weight = weights[position]
        # Scaling the penalty by the SD standardises the columns on these rows alone.
        spread = _spread(problem, weight)
        factors = np.where(spread > 0, penalised * spread, np.inf)
        solver = L1Solver(problem.Z.dense(), problem.y, weight, workers.poll)
        entered, top = solver.entry_order(
            factors, spread, term_of, min(enough, len(free) - 1), guess
        )
        if position and len(entered) >= enough:
            return entered, top
        waiting = np.ones(len(widths), dtype=bool)
        waiting[entered] = False
        rest = free[waiting[free]]
        gaps = mean_differences(weight, spread)[rest]
        return np.concatenate([entered, rest[np.argsort(-gaps, kind="stable")]]), top

    work = len(weights) * n * (20.0 * p + 100.0 * enough**2)
    # With a rare class, finding lambda_max is most of the work, and the folds' are near the first.
    ((first, top),) = workers.map(partial(by_entry, guess=0), [0], "Ordering terms", 0)
    others = workers.map(
        partial(by_entry, guess=top), range(1, len(weights)), "Ordering folds", work
    )
    return [first, *(order for order, _ in others)]


def _mean_difference(problem: Problem, weight: Floats) -> Floats:
    """Return |difference between the class means| of each column."""
    positive = problem.y > 0
    totals = np.bincount(positive, weight, minlength=2)
    contrast = weight * problem.y / np.where(totals > 0, totals, np.inf)[positive.astype(np.intp)]
    return np.abs(np.einsum("i,ij->j", contrast, problem.Z.dense()))


def _spread(problem: Problem, weight: Floats) -> Floats:
    """Return each column's SD over the rows that have weight."""
    return column_spread(problem.Z.dense(), problem.sample_weight * (weight > 0))
