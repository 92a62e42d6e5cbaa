"""The columns of a penalised fit, held in the form that suits their values."""

from dataclasses import replace

import numpy as np

from masvm._core.matrix import DenseMatrix, Matrix, SparseMatrix
from masvm._core.problem import Problem
from masvm._util.arrays import Floats, Ints

# What the sparse solvers spend on a nonzero cell and on a row, in cells of a dense matrix.
_PER_NONZERO, _PER_ROW = 8, 100
_ROUNDING = 1e-14


def working_problem(problem: Problem, seek_zeros: bool) -> tuple[Problem, Ints]:
    """Return the problem for the solvers, with a term to each column, and those design columns.

    It is sparse if few cells are nonzero, and then it omits the constant columns. A dense design
    is examined only under `seek_zeros`.
    """
    Z: Matrix = problem.Z
    columns = np.flatnonzero(problem.scale) if problem.scale.any() else np.zeros(1, np.intp)
    most_per_row = (len(columns) - _PER_ROW) / _PER_NONZERO
    if isinstance(Z, SparseMatrix):
        few = Z.size <= most_per_row * len(problem.y)
        Z = Z.take(columns) if few else DenseMatrix(Z.dense(columns))
    elif seek_zeros and (stored := _without_zeros(problem, columns, most_per_row)):
        Z = stored
    else:
        columns = np.arange(len(problem.scale))
    centre, scale = problem.centre[columns], problem.scale[columns]
    starts = np.arange(len(columns) + 1)
    return replace(problem, Z=Z, centre=centre, scale=scale, starts=starts), columns


def _without_zeros(problem: Problem, columns: Ints, most_per_row: float) -> SparseMatrix | None:
    """Return some columns of a dense design as a sparse matrix, unless too few cells were 0."""
    if most_per_row <= 0:
        return None
    offset = problem.centre[columns] / problem.scale[columns]
    offset[np.abs(offset) > 1] = 0

    def cells(rows: Floats) -> Floats:
        values = rows[:, columns] + offset
        values[np.abs(values) < _ROUNDING] = 0
        return values

    values = problem.Z.dense()
    if (cells(values[:: 1 + len(values) // 16]) != 0).mean() > 0.5:
        return None
    from scipy.sparse import csr_array, vstack

    blocks = np.array_split(values, min(len(values), 1 + values.size // 2**20))
    Z = SparseMatrix(vstack([csr_array(cells(rows)) for rows in blocks]).tocsc(), offset)
    return Z if Z.size <= most_per_row * len(values) else None
