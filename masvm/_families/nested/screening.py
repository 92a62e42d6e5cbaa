"""Marginal filters that rank terms: Kolmogorov, mean-variance index and information gain.

All three compare a column's distribution in the two classes, and depend only on its ranks.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from masvm._core.matrix import SparseMatrix
from masvm._core.problem import Problem
from masvm._solvers import _screen
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers

FILTERS = ("kolmogorov", "mean_variance", "information_gain")

_SLICES = 4
_CELLS_AT_ONCE = 2**17
# Scores that are equal on paper must compare equal, whatever the order of the rows.
_DECIMALS = 13


def filter_scores(
    problem: Problem, method: str, weights: Sequence[Floats], workers: Workers | None = None
) -> Floats:
    """Score every term under each vector of row weights. A larger score ranks earlier.

    A term of one column gets the filter's own statistic. A wider term, whose rows have no one
    order, is tested as a whole, and gets the score of a single column that is as significant.
    An indicator of missing values is scored apart, and its term gets the larger score.

    Parameters
    ----------
    problem : Problem
    method : {"kolmogorov", "mean_variance", "information_gain"}
    weights : sequence of ndarray
        Row weights. A weight of 0 leaves a row out; if that leaves one class, every score is 0.
    workers : Workers, optional

    Returns
    -------
    ndarray, shape (len(weights), terms)
    """
    if method not in FILTERS:
        raise ValueError(f"the filter must be one of {FILTERS}, not {method!r}")
    if len(problem.indicators):
        starts = np.union1d(problem.starts, problem.indicators)
        apart = replace(problem, starts=starts, indicators=())
        firsts = np.searchsorted(starts, problem.starts[:-1])
        return np.maximum.reduceat(filter_scores(apart, method, weights, workers), firsts, axis=1)
    Z, widths = problem.Z, np.diff(problem.starts)
    scores = np.zeros((len(weights), len(widths)))
    mixed = [k for k, weight in enumerate(weights) if np.bincount(problem.y > 0, weight).all()]
    if not mixed:
        return scores
    steps, positive = _steps(problem.y, [weights[k] for k in mixed])

    cells, total = widths * len(problem.y), steps.sum(axis=0)
    if isinstance(Z, SparseMatrix):
        cells = np.where(widths == 1, np.diff(Z.by_column.indptr[problem.starts]), cells)

    def score(terms: Ints) -> Floats:
        columns = problem.starts[terms, None] + np.arange(widths[terms[0]])
        if isinstance(Z, SparseMatrix) and columns.shape[1] == 1:
            return _column_scores(method, *_pool_zeros(Z, columns[:, 0], steps, total), positive)
        values = np.ascontiguousarray(Z.dense(columns).transpose(1, 2, 0))
        if values.shape[1] == 1:
            return _column_scores(method, values[:, 0], steps, positive)
        return _wide_scores(method, values, steps, positive)

    blocks = []
    by_size = np.argsort(cells, kind="stable")
    for terms in np.split(by_size, np.flatnonzero(np.diff(cells[by_size], prepend=0)))[1:]:
        size = max(1, _CELLS_AT_ONCE // cells[terms[0]])
        blocks += np.split(terms, range(size, len(terms), size))
    work = problem.Z.size * (50 + 5 * len(weights))
    results = (workers or Workers()).map(score, blocks, "Screening", work)
    for terms, result in zip(blocks, results, strict=True):
        scores[np.c_[mixed], terms] = result.T
    return scores.round(_DECIMALS)


def _steps(y: Floats, weights: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return what each row adds to F+ - F- and to F, (n, 2, weights); and the positive share."""
    share = np.column_stack(weights).astype(float, copy=False)
    share /= share.sum(axis=0)
    positive, negative = (y > 0) @ share, (y < 0) @ share
    steps = np.empty((len(y), 2, len(weights)))
    np.divide(share, np.where(y[:, None] > 0, positive, -negative), out=steps[:, 0])
    steps[:, 1] = share
    return steps, positive


def _pool_zeros(
    Z: SparseMatrix, columns: Ints, steps: Floats, total: Floats
) -> tuple[Floats, Floats]:
    """Return the values and steps of columns that store equally many cells, and of one zero each.

    Tied rows count together, so that zero stands for all the rows that are not stored.
    """
    block = Z.by_column[:, columns]
    values = np.pad(block.data.reshape(len(columns), -1), [(0, 0), (0, 1)])
    stored = steps[block.indices.reshape(len(columns), -1)]
    zeros = total - stored.sum(axis=1, keepdims=True)
    return values, np.concatenate([stored, zeros], axis=1).reshape(-1, *total.shape)


def _column_scores(method: str, values: Floats, steps: Floats, positive: Floats) -> Floats:
    order = np.argsort(values, axis=1)
    negative = 1 - positive
    if method == "kolmogorov":
        return _screen.largest_gap(values, order, steps)
    if method == "mean_variance":
        return positive * negative * _screen.squared_gap(values, order, steps)
    gap, mass = np.moveaxis(_screen.slice_totals(values, order, steps, _SLICES), 2, 0)
    return (
        _entropy(mass)
        - positive * _entropy(mass + negative * gap)
        - negative * _entropy(mass - positive * gap)
    )


def _entropy(shares: Floats) -> Floats:
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


def _wide_scores(method: str, values: Floats, steps: Floats, positive: Floats) -> Floats:
    """Score terms of equal width, (terms, width, n), by the score test of equal class means.

    For a factor that is Pearson's chi-square, so its coding does not matter.
    """
    scores = np.zeros((len(values), steps.shape[2]))
    for k, (gap, share) in enumerate(np.ascontiguousarray(steps.T)):
        centred = values - (values @ share)[..., None]
        difference = centred @ gap
        centred *= np.sqrt(share)
        spread, axes = np.linalg.eigh(centred @ centred.swapaxes(1, 2))
        varies = spread > 1e-10 * values.shape[1]
        distance = np.einsum("tj,tjk->tk", difference, axes) ** 2 / np.where(varies, spread, np.inf)
        noise, df = gap @ gap, varies.sum(axis=1)
        # Fisher's approximation: the root of a chi-square, less sqrt(df - 1/2), is free of df.
        z = np.sqrt(distance.sum(axis=1) / noise) - np.sqrt(np.maximum(df, 1) - 0.5) + np.sqrt(0.5)
        equivalent = _as_filter(method, np.maximum(z, 0), noise, positive[k] * (1 - positive[k]))
        scores[:, k] = np.where(df > 0, equivalent, 0)
    return scores


def _as_filter(method: str, z: Floats, noise: float, balance: float) -> Floats:
    """Return the filter's value for a continuous column that is as significant as a |z|.

    The slope in z^2 matches the tail of the filter's null law, and the constant its mean.
    """
    if method == "kolmogorov":
        return np.sqrt(noise * ((z**2 - 1) / 4 + np.pi**2 / 12))
    if method == "mean_variance":
        return balance * noise * ((z**2 - 1) / np.pi**2 + 1 / 6)
    return balance * noise * (z**2 - 1 + _SLICES - 1) / 2
