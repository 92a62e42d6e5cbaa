"""Paths of the L2 SVM, with the true hinge loss and an unpenalised intercept.

The method of multipliers solves any such problem. This module spares it work: wide data is first
given to coordinate ascent, and tall data is cut down to the rows near the margin.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from masvm._solvers._ascent import ascend
from masvm._solvers.intercept import shift_to_middle
from masvm._solvers.multipliers import TOLERANCE, Point, RidgeProblem
from masvm._solvers.rowspan import RowSpan
from masvm._util.arrays import Floats, Ints

_SWEEPS_AT_ONCE = 16
_FEWEST_KEPT = 600


class L2Solver:
    """Minimises weighted mean hinge + alpha / 2 * |slopes|^2 on one matrix.

    Make one for all folds, as they share the work done here. It keeps no state between calls,
    so threads can share it too.

    Parameters
    ----------
    Z : ndarray, shape (n, p)
    y : ndarray, shape (n,)
        +1 or -1.
    poll : callable, optional
        Called often; it may raise to stop the work.
    """

    def __init__(self, Z: Floats, y: Floats, poll: Callable[[], None] = lambda: None) -> None:
        self._y, self._poll = y, poll
        self.span = RowSpan(Z) if Z.shape[1] > len(Z) and Z.any() else None
        self._X = self.span.root if self.span else np.ascontiguousarray(Z)
        if self.span:
            # Visiting the rows in one fixed order can take twenty times as many sweeps.
            rows = np.tile(np.arange(len(Z)), (_SWEEPS_AT_ONCE, 1))
            self._sweeps = np.random.default_rng(0).permuted(rows, axis=1)

    def path(self, weight: Floats, alphas: Sequence[float] | Floats) -> Floats:
        """Return (intercept, slopes) for each alpha, each fit starting from the one before.

        Where several intercepts are optimal, the middle one is returned.

        Parameters
        ----------
        weight : ndarray, shape (n,)
            Row weights, with some weight in each class. A weight of 0 leaves a row out.
        alphas : sequence of float
            Positive, and quickest when falling.

        Returns
        -------
        ndarray, shape (len(alphas), 1 + p)
        """
        X, y, share = self._X, self._y, weight / weight.sum()
        gram = self.span.gram if self.span else None
        point, bound = Point(0.0, np.zeros(X.shape[1]), np.zeros(len(y))), np.inf
        coefs = np.zeros((len(alphas), 1 + X.shape[1]))
        for fit, alpha in zip(coefs, alphas, strict=True):
            point.dual[point.dual >= min(bound, 1 / alpha)] = bound = 1 / alpha
            problem = RidgeProblem(X, gram, y, share, bound, self._poll)
            if gram is None:
                point = _solve_tall(problem, point)
            else:
                point = _solve_wide(problem, gram, point, self._sweeps)
            # With unequal classes the optimum is often a constant. Rounding must not rank rows.
            if np.abs(point.slopes).max(initial=0) * max(alpha, 1) > 100 * TOLERANCE:
                fit[0], fit[1:] = point.intercept, point.slopes
            fit[0] += shift_to_middle(fit[0] + X @ fit[1:], y, share)
        return self.span.expand(coefs) if self.span else coefs


def _solve_wide(problem: RidgeProblem, gram: Floats, start: Point, sweeps: Ints) -> Point:
    """Try coordinate ascent for about as long as the method of multipliers would take."""
    y, share = problem.y, problem.share
    dual, bounds, intercept = share * start.dual, share * problem.bound, start.intercept
    penalty = 0.1 * gram.trace() / len(y)
    for _ in range(60):
        problem.poll()
        # Running scores gather rounding error, so only a sweep from fresh ones is believed.
        scores = gram @ (y * dual)
        intercept, converged = ascend(
            gram, y, bounds, sweeps, dual, scores, intercept, penalty, 0.1 * TOLERANCE
        )
        if converged:
            break
    per_share = np.divide(dual, share, out=np.zeros(len(y)), where=share > 0)
    per_share[(dual == bounds) & (share > 0)] = problem.bound
    point = Point(intercept, (y * dual) @ problem.X, per_share)
    return point if converged else problem.solve(point)


def _solve_tall(problem: RidgeProblem, start: Point) -> Point:
    """Solve on the rows near the margin and verify on the rest (Portnoy and Koenker)."""
    n, p = problem.X.shape
    size = max(_FEWEST_KEPT, 4 * p, int(np.sqrt(n * p)), n // 32)
    if 3 * size > n:
        return problem.solve(start)
    if not start.dual.any():
        start = _subsample_start(problem, start)
    shortfall = problem.shortfall(start)
    used = problem.share > 0
    distance, inside = np.where(used, np.abs(shortfall), np.inf), used & (shortfall > 0)
    while 3 * size <= n:
        kept = used & (distance <= max(np.partition(distance, size)[size], 1e-6))
        for _ in range(4):
            point = _solve_kept(problem, start, np.flatnonzero(kept), inside & ~kept)
            shortfall = problem.shortfall(point)
            crossed = used & ~kept & (np.where(inside, -shortfall, shortfall) > TOLERANCE)
            if not crossed.any():
                return point
            if crossed.sum() > size:
                break
            kept |= crossed
            start = point
        size *= 3
    return problem.solve(start)


def _subsample_start(problem: RidgeProblem, zero: Point) -> Point:
    """Fit an eighth of each class, with the class's whole weight."""
    classes = [np.flatnonzero((problem.y == sign) & (problem.share > 0)) for sign in (-1, 1)]
    parts = [rows[:: 1 if len(rows) < len(problem.y) // 16 else 8] for rows in classes]
    share = [
        problem.share[part] * (problem.share[rows].sum() / problem.share[part].sum())
        for rows, part in zip(classes, parts, strict=True)
    ]
    rows = np.concatenate(parts)
    small = replace(problem, X=problem.X[rows], y=problem.y[rows], share=np.concatenate(share))
    point = _solve_tall(small, zero._replace(dual=zero.dual[rows]))
    inside = (problem.shortfall(point) > 0) & (problem.share > 0)
    return point._replace(dual=point.dual.max() * inside)


def _solve_kept(problem: RidgeProblem, start: Point, kept: Ints, inside: np.ndarray) -> Point:
    """Solve with each class's `inside` rows pooled into their mean, and the others dropped."""
    signs = np.array([-1.0, 1.0])
    pools = (problem.y == signs[:, None]) * (problem.share * inside)
    totals = pools.sum(axis=1)
    means = pools @ problem.X / np.where(totals > 0, totals, 1)[:, None]
    small = replace(
        problem,
        X=np.vstack([means, problem.X[kept]]),
        y=np.concatenate([signs, problem.y[kept]]),
        share=np.concatenate([totals, problem.share[kept]]),
    )
    pooled = start.dual.max() * (totals > 0)
    point = small.solve(start._replace(dual=np.concatenate([pooled, start.dual[kept]])))
    dual = point.dual[(problem.y > 0).astype(np.intp)] * inside
    dual[kept] = point.dual[2:]
    return point._replace(dual=dual)
