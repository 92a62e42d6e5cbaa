"""The method of multipliers for the L2 SVM.

With row shares s_i that sum to 1 and shortfalls r_i = 1 - y_i (b0 + x_i'b),

    primal:  minimise |b|^2 / 2 + sum(s_i * max(r_i, 0)) / alpha
    dual:    b = sum(s_i a_i y_i x_i), with sum(s_i a_i y_i) = 0 and 0 <= a_i <= 1 / alpha.

Each round rounds off the hinge's corner, by taking a_i = clip(last a_i + stiffness * r_i), and
minimises the piecewise quadratic that results, exactly, by Newton's method. It ends when the
multipliers stand still, which is the optimality condition. Only rows within the corner enter a
Newton system, whose size is the smaller of their number and the number of columns. Repeated rows
and collinear columns need no care.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from masvm._solvers._corner import Levels
from masvm._util.arrays import Floats, Ints

# The answer is the exact optimum for margins that must reach 1, give or take this.
TOLERANCE = 1e-10

_MAX_ROUNDS = 200
_MAX_STEPS = 2000


class Point(NamedTuple):
    """Coefficients, and the multiplier of each row."""

    intercept: float
    slopes: Floats
    dual: Floats


@dataclass(frozen=True)
class RidgeProblem:
    """The problem above, with `bound` = 1 / alpha and, optionally, the Gram matrix of `X`."""

    X: Floats
    gram: Floats | None
    y: Floats
    share: Floats
    bound: float
    poll: Callable[[], None]

    def shortfall(self, point: Point) -> Floats:
        """Return 1 minus each row's margin."""
        return 1 - self.y * (self.X @ point.slopes + point.intercept)

    def solve(self, start: Point) -> Point:
        """Return the optimum."""
        point, shortfall = start, self.shortfall(start)
        # Stiffness is measured against the multipliers, which on separable data stay far below
        # their bound.
        stiffness = 3 * point.dual.max() or min(self.bound, len(self.y) / self.X.shape[1])
        for _ in range(_MAX_ROUNDS):
            point, steps = self._round(point, shortfall, stiffness)
            if np.abs(point.dual - start.dual).max() <= TOLERANCE * stiffness:
                return point
            start = point
            # One step means that no row changed sides, so a narrow corner is safe.
            stiffness *= 300 if steps == 1 else 5
            # Any stiffer, and rounding would swamp the multipliers or the penalty's curvature.
            largest = point.dual.max() or self.bound
            stiffness = min(stiffness, 1e7 * largest, max(1e12, 100 * largest))
        raise RuntimeError(f"the L2 SVM did not converge at alpha={1 / self.bound:g}")

    def _round(self, point: Point, shortfall: Floats, stiffness: float) -> tuple[Point, int]:
        """Return the smoothed problem's optimum and the Newton steps taken. Updates `shortfall`."""
        intercept, slopes, dual = point
        level = dual + stiffness * shortfall * (self.share > 0)
        rows = Levels(self.X, self.y, self.share, level, shortfall, self.bound, stiffness)
        for steps in range(1, _MAX_STEPS):
            self.poll()
            gradient = slopes.copy()
            imbalance, total, corner = rows.pull(gradient)
            if len(corner):
                shift, direction = self._newton(corner, stiffness, imbalance, gradient)
            else:
                # The objective is flat or linear in the intercept, so the search sets its step.
                flat = abs(imbalance) <= 1e-13 * total
                shift, direction = 0 if flat else imbalance / total, -gradient
            rate = float(gradient @ direction) - imbalance * shift
            done = rate >= 0
            if not done:
                newton = len(corner) > 0 or shift == 0
                length, moved, exact = rows.advance(shift, direction, rate, newton)
                intercept, slopes = intercept + length * shift, slopes + length * direction
                done = exact or moved <= 1e-4 * TOLERANCE
            if done:
                return Point(intercept, slopes, level.clip(0, self.bound)), steps
        raise RuntimeError(f"the L2 SVM did not converge at alpha={1 / self.bound:g}")

    def _newton(
        self, corner: Ints, stiffness: float, imbalance: float, gradient: Floats
    ) -> tuple[float, Floats]:
        """Return the Newton step of the intercept and of the slopes."""
        rows, curvature = self.X.take(corner, axis=0), stiffness * self.share[corner]
        if len(corner) > len(gradient):
            centre = curvature @ rows / curvature.sum()
            rows -= centre
            rows *= np.sqrt(curvature)[:, None]
            direction = -_solve(rows.T @ rows, 1.0, gradient + imbalance * centre)
            return imbalance / curvature.sum() - centre @ direction, direction
        gram = rows @ rows.T if self.gram is None else self.gram[corner].take(corner, axis=1)
        sides = np.array([rows @ gradient, np.ones(len(corner))])
        forced, even = _solve(gram, 1 / curvature, sides.T).T
        shift = (imbalance + forced.sum()) / even.sum()
        return shift, (forced - shift * even) @ rows - gradient


def _solve(matrix: Floats, ridge: Floats | float, sides: Floats) -> Floats:
    """Solve (matrix + diag(ridge)) x = sides for a semidefinite matrix, which is overwritten."""
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal += np.maximum(ridge, 1e-13 * diagonal)
    _, solution, failed = lapack.dposv(matrix.T, sides, lower=True, overwrite_a=True)
    if failed:
        raise RuntimeError("the L2 SVM met a singular Newton system")
    return solution
