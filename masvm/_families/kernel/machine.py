"""A least-squares SVM: its fit, its scores, and how much each coordinate moves them.

The score f(x) = sum_j a_j K(x, c_j) minimises sum_i w_i (t_i - f(x_i))^2 + ridge a'K(c, c)a, where
t is the labels less their mean. The centres c are all the rows, or some of them: the landmarks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from masvm._core.chunks import chunks
from masvm._core.polylines import Polylines
from masvm._families.kernel import constants
from masvm._families.kernel.gaussians import Gaussians
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints

# Landmarks that are close together make their equations singular to rounding.
_JITTER = 1e-12


@record("kernel_machine")
@dataclass(frozen=True, eq=False)
class Machine:
    """A sum of kernels.

    Attributes
    ----------
    centres : ndarray, shape (m, p)
        The coordinates of training rows.
    multipliers : ndarray, shape (m,)
    heights : tuple
        Those of the kernel's Gaussians.
    """

    centres: Floats
    multipliers: Floats
    heights: tuple[float, ...] = constants.HEIGHTS

    @classmethod
    def fit(
        cls,
        rows: Floats,
        y: Floats,
        cases: Floats,
        landmarks: Ints | None,
        poll: Callable[[], None],
    ) -> Self:
        """Fit to rows with positive weights, `cases`. `landmarks` are positions among them."""
        from scipy.linalg import cho_factor, cho_solve

        centres = rows if landmarks is None else rows[landmarks]
        kernel, m, target = Gaussians(centres), len(centres), y - cases @ y / cases.sum()
        # Only the lower triangle is read.
        system = np.zeros((m, m))
        for block in kernel.chunks(m, poll):
            system[block, : block.stop] = kernel(centres[block], constants.HEIGHTS, block.stop)
        if landmarks is None:
            system.flat[:: m + 1] += constants.RIDGE / cases
            right = target
        else:
            system *= constants.RIDGE
            right = _add_rows(system, kernel, rows, target, np.sqrt(cases), poll)
            system.flat[:: m + 1] += _JITTER * system.trace()
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        return cls(centres, cho_solve(factor, right, check_finite=False))

    def score(self, rows: Floats, poll: Callable[[], None] | None = None) -> Floats:
        """Return f at each row."""
        kernel, scores = Gaussians(self.centres), np.empty(len(rows))
        for block in kernel.chunks(len(rows), poll):
            scores[block] = kernel(rows[block], self.heights) @ self.multipliers
        return scores

    def squared_gradients(self, rows: Floats, cases: Floats, poll: Callable[[], None]) -> Floats:
        """Return the weighted sum over `rows` of f's squared derivative in each coordinate."""
        kernel, total = Gaussians(self.centres), np.zeros(rows.shape[1])
        slopes = [2 * 4**k * height for k, height in enumerate(self.heights)]
        for block in kernel.chunks(len(rows), poll):
            pulls = kernel(rows[block], slopes) * self.multipliers
            gradients = pulls @ self.centres - pulls.sum(axis=1)[:, None] * rows[block]
            total += cases[block] @ gradients**2
        return total


def _add_rows(
    system: Floats,
    kernel: Gaussians,
    rows: Floats,
    target: Floats,
    root: Floats,
    poll: Callable[[], None],
) -> Floats:
    """Add the rows' normal equations to `system`, and return their right-hand side."""
    m = len(system)
    right = np.zeros(m)
    for batch in chunks(len(rows), m, least=2 * m):
        own = rows[batch]
        design = np.vstack(
            [kernel(own[b], constants.HEIGHTS) for b in kernel.chunks(len(own), poll)]
        )
        design *= root[batch, None]
        system += design.T @ design
        right += (root[batch] * target[batch]) @ design
    return right


@record("kernel_surface")
@dataclass(frozen=True, eq=False)
class Surface:
    """A candidate's machine, with the lines that turn design columns into its coordinates."""

    coordinates: Polylines
    machine: Machine

    holds_rows = True

    @property
    def columns(self) -> Ints:
        """The design columns that it reads, ascending."""
        return self.coordinates.columns

    def score(self, values: Floats) -> Floats:
        """Return the machine's score of each row."""
        return self.machine.score(self.coordinates(values))

    def by_column(self, values: Floats) -> None:
        """Return None, as the columns act together."""
