"""Principal axes, in which ridge fits are quick.

A rotation changes no ridge fit. It leaves at most n coordinates, and uncorrelated ones.
"""

from collections.abc import Callable

import numpy as np

from masvm._core.matrix import Matrix
from masvm._families.penalised.sample import SortedRows, blocks
from masvm._solvers._columns import COST_OF_A_LISTED_CELL, Columns
from masvm._util.arrays import Floats, Ints

# Past this many axes, an eigendecomposition costs more than it saves, and Ctrl-C would wait for it.
_MOST_AXES = 1200


def worth_rotating(departing: Floats, n: float) -> bool:
    """Whether columns with these shares of uncommon values are better fitted on their axes."""
    axes = min(n, len(departing))
    cost = np.minimum(COST_OF_A_LISTED_CELL * departing, 1).sum()
    # The axes are full columns, and must be found, but a fit on them takes half as many passes.
    return bool(1 < axes <= _MOST_AXES and axes * (1 + axes / 500) <= 2.1 * cost)


def principal_axes(
    Z: Matrix, sample: SortedRows, columns: Ints, scale: Floats, poll: Callable[[], None]
) -> tuple[Columns, Callable[[Floats], Floats]]:
    """Rotate some `columns`, times their `scale`. Return the axes, and the way back for slopes."""
    n, p, root = len(sample.rows), len(columns), np.sqrt(sample.counts)
    values = Z.dense() if p == Z.shape[1] else Z.dense(columns)
    if p <= n:
        gram = np.zeros((p, p))
        for block in blocks(n, p, poll):
            part = values[sample.rows[block]] * root[block, None]
            gram += part.T @ part
        gram *= np.outer(scale, scale)
        # A balanced design has equal eigenvalues, among whose axes rounding must not choose.
        gram.flat[:: p + 1] *= 1 + 1e-8 * np.sin(np.arange(p))
        rotation = scale[:, None] * np.linalg.eigh(gram)[1]
        axes = Columns(sample.counts, p)
        cells = axes.blank()
        for block in blocks(n, p, poll):
            cells[:, block] = rotation.T @ values[sample.rows[block]].T
        return axes, lambda slopes: rotation @ slopes

    gram = np.zeros((n, n))
    for block in blocks(p, n, poll):
        part = values[sample.rows, block]
        part *= scale[block]
        gram += part @ part.T
    squares, vectors = np.linalg.eigh(gram * np.outer(root, root))
    spanning = squares > 1e-12 * squares[-1]
    lengths, vectors = np.sqrt(squares[spanning]), vectors[:, spanning]
    axes = Columns(sample.counts, len(lengths))
    axes.blank()[:] = (vectors * lengths).T / root

    def to_slopes(slopes: Floats) -> Floats:
        by_row = np.zeros(len(values))
        by_row[sample.rows] = root * (vectors @ (slopes / lengths))
        return scale**2 * (by_row @ values)

    return axes, to_slopes
