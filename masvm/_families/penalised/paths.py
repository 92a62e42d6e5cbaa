"""The four paths of the extended library.

A path takes the fits of a few folds through the same steps, and yields after each. They move
together so that one product with the design finds the gradients of them all.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from masvm._core.problem import Problem
from masvm._families.wide_terms import width_factors
from masvm._solvers.smooth_fit import SmoothFit
from masvm._util.arrays import Floats, Ints

# Past this size an eigendecomposition is too slow to wait for, and cannot be interrupted.
_MOST_AXES = 2000
_WORK_BETWEEN_POLLS = 2e9


@dataclass(frozen=True)
class PathRecipe:
    """A path, and the coordinates that its fits use.

    Attributes
    ----------
    Zt : ndarray, shape (coordinates, n)
    to_slopes : callable
        Turns slopes in those coordinates into slopes of the design's columns.
    """

    name: str
    path: Callable[[list[SmoothFit]], Iterator[None]]
    Zt: Floats
    to_slopes: Callable[[Floats], Floats] = np.asarray


def make_paths(
    problem: Problem, keep: tuple[int, ...], poll: Callable[[], None]
) -> list[PathRecipe]:
    """Return the paths, sparsest first."""
    n, p = problem.Z.shape
    terms, Zt = _Terms(problem, keep), np.empty((p, n))
    for rows in _blocks(n, 1000 * p, poll):
        Zt[:, rows] = problem.Z.dense()[rows].T
    forward = _sizes(min(terms.count, int(2 * math.sqrt(n))), 1.25)
    screened = _sizes(min(terms.count, n), 1.5)
    axes, to_slopes = _principal_axes(Zt, poll) if min(n, p) <= _MOST_AXES else (Zt, np.asarray)
    return [
        PathRecipe("forward", partial(_forward, terms, forward, 0.1 / n), Zt),
        PathRecipe("screened", partial(_screened, terms, screened, 0.1), Zt),
        PathRecipe("elastic net", partial(_elastic_net, terms, 0.02 if p > n else 0.005), Zt),
        PathRecipe("ridge", partial(_ridge, len(axes), n, p), axes, to_slopes),
    ]


class _Terms:
    """Brings whole terms into fits, by the size of their gradients."""

    def __init__(self, problem: Problem, keep: tuple[int, ...]) -> None:
        self._problem, self._keep = problem, keep
        widths, free = np.diff(problem.starts), problem.free_terms(keep)
        self.count = len(free)
        self._term_of = np.repeat(np.arange(len(widths)), widths)
        self._allowance = np.full(len(widths), np.inf)
        self._allowance[free] = width_factors(widths[free])
        # An L1 penalty on a factor's columns would split the term.
        self.bears_l1 = (self._allowance == 1)[self._term_of]

    def start(self, fits: list[SmoothFit], l2: float) -> None:
        """Fit the kept terms."""
        for fit in fits:
            self.add(fit, np.array(self._keep, dtype=np.intp))
            fit.solve(l2)

    def add(self, fit: SmoothFit, terms: Ints) -> None:
        """Let `terms` into the fit. Their order is kept, so that the design's does not matter."""
        if len(self._term_of) > len(self._allowance) and len(terms):
            terms = np.concatenate([self._problem.columns_of([term]) for term in terms])
        fit.add(terms)

    def gradients(self, fits: list[SmoothFit]) -> Floats:
        """Return each term's largest |gradient| in each fit, or -1 if it cannot enter."""
        sizes = np.abs(np.array([fit.pulls for fit in fits]) @ self._problem.Z)
        if len(self._term_of) > len(self._allowance):
            sizes = np.maximum.reduceat(sizes, self._problem.starts[:-1], axis=1)
        # Rounding keeps the ties of discrete columns from being broken by their units.
        sizes = (sizes / self._allowance).round(10)
        sizes[:, np.isinf(self._allowance)] = -1
        for size, fit in zip(sizes, fits, strict=True):
            size[self._term_of[fit.columns]] = -1
        return sizes


def _forward(terms: _Terms, sizes: list[int], l2: float, fits: list[SmoothFit]) -> Iterator[None]:
    """Add the terms that would do most for the present fit."""
    terms.start(fits, l2)
    for count in np.diff(sizes, prepend=0).tolist():
        for fit, gradient in zip(fits, terms.gradients(fits), strict=True):
            terms.add(fit, _largest(gradient, count))
            fit.solve(l2)
        yield


def _screened(terms: _Terms, sizes: list[int], l2: float, fits: list[SmoothFit]) -> Iterator[None]:
    """Add terms in the order of their mean differences."""
    terms.start(fits, l2)
    orders = [_largest(gradient, sizes[-1]) for gradient in terms.gradients(fits)]
    for start, stop in zip([0, *sizes], sizes, strict=False):
        for fit, order in zip(fits, orders, strict=True):
            terms.add(fit, order[start:stop])
            fit.solve(l2)
        yield


def _elastic_net(terms: _Terms, depth: float, fits: list[SmoothFit]) -> Iterator[None]:
    """Lower each fit's penalty to `depth` times the one at which its first term enters."""
    terms.start(fits, 0.1)
    gradients = terms.gradients(fits)
    tops = gradients.max(axis=1).clip(1e-3)
    for fraction in np.geomspace(1, depth, 11)[1:]:
        penalties, unsettled = fraction * tops, np.arange(len(fits))
        while len(unsettled):
            for k in unsettled:
                fit, gradient, penalty = fits[k], gradients[k], penalties[k]
                terms.add(fit, _largest(gradient, int((gradient > penalty).sum())))
                fit.solve(2 * penalty, penalty * terms.bears_l1[fit.columns])
            gradients[unsettled] = terms.gradients([fits[k] for k in unsettled])
            unsettled = np.flatnonzero(gradients.max(axis=1) > penalties)
        yield


def _ridge(axes: int, n: int, p: int, fits: list[SmoothFit]) -> Iterator[None]:
    """Lower the penalty on all the columns, from near the mean difference to near none."""
    for fit in fits:
        fit.add(np.arange(axes))
    penalties = max(1, p / n) * np.geomspace(5, min(5e-4, 0.05 / n), 8)
    if n >= 4 * p:
        # Heavy tails, and contrasts of nearly equal columns, need large standardised slopes.
        penalties = np.concatenate([penalties, [2e-3 / n, 1e-4 / n]])
    for l2 in penalties:
        for fit in fits:
            fit.solve(l2)
        yield


def _sizes(largest: int, growth: float) -> list[int]:
    sizes = [min(1, largest)]
    while sizes[-1] < largest:
        sizes.append(min(max(sizes[-1] + 1, int(sizes[-1] * growth)), largest))
    return sizes


def _largest(values: Floats, count: int) -> Ints:
    """Return the positions of the `count` largest values, largest first and earliest on ties."""
    if count == 0:
        return np.empty(0, dtype=np.intp)
    chosen = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return chosen[np.argsort(-values[chosen], kind="stable")[:count]]


def _principal_axes(
    Zt: Floats, poll: Callable[[], None]
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Return the rows' coordinates on the principal axes, and the way back for slopes.

    A rotation changes no ridge fit. It leaves at most n coordinates, and uncorrelated ones.
    """
    wide = Zt.shape[0] > Zt.shape[1]
    long = Zt if wide else Zt.T
    length, size = long.shape
    gram = np.zeros((size, size))
    for block in _blocks(length, size**2, poll):
        gram += long[block].T @ long[block]
    values, vectors = np.linalg.eigh(gram)
    spanning = np.flatnonzero(values > 1e-12 * values[-1])[::-1]
    lengths, vectors = np.sqrt(values[spanning]), vectors[:, spanning]
    if wide:
        return np.ascontiguousarray((vectors * lengths).T), lambda b: Zt @ (vectors @ (b / lengths))
    axes = np.empty((len(spanning), length))
    for block in _blocks(length, size**2, poll):
        axes[:, block] = vectors.T @ Zt[:, block]
    return axes, lambda b: vectors @ b


def _blocks(length: int, work_each: float, poll: Callable[[], None]) -> Iterator[slice]:
    """Cut a long job into pieces, between which it can be interrupted."""
    step = max(16, int(_WORK_BETWEEN_POLLS / work_each))
    for start in range(0, length, step):
        poll()
        yield slice(start, start + step)
