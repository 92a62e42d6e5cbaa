"""Fits of one linear SVM along a falling sequence of penalties."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from masvm._core.matrix import DenseMatrix
from masvm._core.problem import Problem
from masvm._families.nested.crossval import fit_candidate
from masvm._solvers._path import L1Solver
from masvm._solvers.intercept import shift_to_middle
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers

if TYPE_CHECKING:
    from masvm._solvers.l2_path import L2Solver

PENALTIES = ("l1", "l2", "scad", "mcp")
MANY_COLUMNS = 50

# Multiples of the alpha at which slopes appear. With few columns, little changes past a tenth.
_FINE_GRID = np.logspace(0, -3, 55)
_COARSE_GRID = np.concatenate([_FINE_GRID[:18], _FINE_GRID[18::3]])
_RIDGE_GRID = np.logspace(2 / 3, -5, 18)
_MAX_REWEIGHTINGS = 1000


class Step(NamedTuple):
    """One fit: its columns, their standardised coefficients after the intercept, and all scores."""

    columns: Ints
    coefs: Floats
    scores: Floats


@record("slope_penalty")
@dataclass(frozen=True)
class SlopePenalty:
    """A penalty's name, or None for none, and the concavity of SCAD or MCP."""

    name: str | None
    gamma: float | None = None

    def value(self, slopes: Floats, alpha: float) -> float:
        """Return the penalty on standardised slopes."""
        size, gamma = np.abs(slopes), self.gamma
        if gamma is None:
            return alpha * float(size @ size / 2 if self.name == "l2" else size.sum())
        size = np.minimum(size, gamma * alpha)
        if self.name == "mcp":
            return float((alpha * size - size**2 / (2 * gamma)).sum())
        return float((alpha * size - np.maximum(size - alpha, 0) ** 2 / (2 * gamma - 2)).sum())

    def derivative(self, slopes: Floats, alpha: float) -> Floats:
        """Return the derivative of SCAD or MCP in each |slope|."""
        assert self.gamma is not None
        run = self.gamma if self.name == "mcp" else self.gamma - 1
        return ((self.gamma * alpha - np.abs(slopes)) / run).clip(0, alpha)


class Tracer:
    """Traces one penalty's path on one problem, under any row weights and from any thread."""

    def __init__(self, problem: Problem, penalty: SlopePenalty, workers: Workers) -> None:
        self.problem, self.penalty, self.workers = problem, penalty, workers

    def grid(self) -> Floats:
        """Return alphas that fall from a nearly constant fit to a nearly unpenalised one."""
        Z, y, weight = self.problem.Z, self.problem.y, self.problem.weight
        if self.penalty.name == "l2":
            # For a large alpha and equal classes, the slopes are these divided by alpha.
            totals = np.bincount(y > 0, weight)
            slopes = (y * weight / (2 * totals[(y > 0).astype(np.intp)])) @ Z
            top, grid = 2 * np.sqrt(np.average((Z @ slopes) ** 2, weights=weight)), _RIDGE_GRID
        else:
            # At lambda_max itself, fits with and without a slope tie.
            top = self._l1(weight).lambda_max(np.ones(Z.shape[1])) * (1 + 1e-6)
            grid = _FINE_GRID if Z.shape[1] > MANY_COLUMNS else _COARSE_GRID
        return top * grid if top > 1e-6 else np.ones(1)

    def trace(self, weight: Floats, alphas: Floats) -> Iterator[Step]:
        """Yield the fit at each alpha: all positive, or a single 0 for the unpenalised fit.

        A row of weight 0 is left out of the fit, and is scored all the same.
        """
        y, p = self.problem.y, self.problem.Z.shape[1]
        if not np.bincount(y > 0, weight).all():
            yield from [self._step(np.r_[np.sign(weight @ y), np.zeros(p)])] * len(alphas)
        elif not alphas.any():
            yield self._step(self._unpenalised(weight))
        elif self.penalty.name == "l2":
            yield from map(self._step, self._ridge.path(weight, alphas))
        else:
            lasso, share = self._l1(weight), weight / weight.sum()
            descent = None if self.penalty.name == "l1" else _Descent(self, weight)
            for alpha in alphas:
                coefs = lasso.solve(np.full(p, alpha))
                step = self._step(descent.run(coefs, alpha) if descent else coefs)
                shift = shift_to_middle(step.scores, y, share)
                step.coefs[0] += shift
                yield step._replace(scores=step.scores + shift)

    @cached_property
    def _ridge(self) -> "L2Solver":
        from masvm._solvers.l2_path import L2Solver

        return L2Solver(self.problem.Z.dense(), self.problem.y, self.workers.poll)

    def _l1(self, weight: Floats) -> L1Solver:
        return L1Solver(self.problem.Z.dense(), self.problem.y, weight, self.workers.poll)

    def _unpenalised(self, weight: Floats) -> Floats:
        problem, (n, p) = self.problem, self.problem.Z.shape
        if p <= n or not (span := self._ridge.span):
            return fit_candidate(problem, np.arange(p), self.workers, weight)
        # An L2 fit without loss has the largest margin, which is the tie rule's choice.
        (coefs,) = self._ridge.path((weight > 0).astype(float), [1e-4 / n])
        if (problem.y * self._step(coefs).scores)[weight > 0].min() > 1 - 1e-9:
            return coefs
        narrow, columns = replace(problem, Z=DenseMatrix(span.root)), np.arange(span.root.shape[1])
        return span.expand(fit_candidate(narrow, columns, self.workers, weight)[None])[0]

    def _step(self, coefs: Floats) -> Step:
        Z, columns = self.problem.Z, np.flatnonzero(coefs[1:])
        slopes = coefs[1:][columns]
        scores = Z.dense(columns) @ slopes if 10 * len(columns) < Z.shape[1] else Z @ coefs[1:]
        return Step(columns, np.concatenate([coefs[:1], slopes]), scores + coefs[0])


class _Descent:
    """SCAD and MCP as a sequence of weighted L1 fits: the local linear approximation."""

    def __init__(self, tracer: Tracer, weight: Floats) -> None:
        self._tracer, self._weight, self._solver = tracer, weight, tracer._l1(weight)
        self._free_fits: dict[bytes, Floats] = {}

    def run(self, coefs: Floats, alpha: float) -> Floats:
        """Descend from the L1 fit `coefs` to a fixed point.

        Starting each alpha from its own L1 fit makes the answer independent of the grid.
        """
        penalty, last = self._tracer.penalty, np.full(len(coefs) - 1, alpha)
        for _ in range(_MAX_REWEIGHTINGS):
            levels = penalty.derivative(coefs[1:], alpha)
            if np.abs(levels - last).max() <= 1e-9 * alpha:
                return coefs
            coefs, last = self._solver.solve(levels), levels
            if not coefs[1:][levels > 0].any():
                # This is an unpenalised fit, often of separable rows, so it takes the tie rule.
                free = np.flatnonzero(levels == 0)
                coefs[np.append(0, 1 + free)] = self._free_fit(free)
        raise RuntimeError(f"the {penalty.name} fit did not settle at alpha={alpha:g}")

    def _free_fit(self, columns: Ints) -> Floats:
        tracer, key = self._tracer, columns.tobytes()
        if key not in self._free_fits:
            fit = fit_candidate(tracer.problem, columns, tracer.workers, self._weight)
            self._free_fits[key] = fit
        return self._free_fits[key]
