"""The columns of a penalised fit, held in the form that suits their values."""

from dataclasses import replace

import numpy as np

from masvm._core.matrix import DenseMatrix, Matrix, SparseMatrix
from masvm._core.problem import Problem
from masvm._util.arrays import Floats, Ints

MANY_COLUMNS = 50

# The sparse solvers win while no more than this share of many columns' cells is nonzero.
_SPARSE = 1 / 8
_ROUNDING = 1e-14


def working_problem(problem: Problem, seek_zeros: bool) -> tuple[Problem, Ints]:
    """Return the problem for the solvers, with a term to each column, and those design columns.

    It is sparse if few cells are nonzero, and then it omits the constant columns. A dense design
    is examined only under `seek_zeros`.
    """
    Z: Matrix | None = problem.Z
    varying, n = np.flatnonzero(problem.scale), len(problem.y)
    many = len(varying) > MANY_COLUMNS
    if isinstance(Z, SparseMatrix):
        varying = varying if len(varying) else np.zeros(1, np.intp)
        few_cells = many and Z.size <= _SPARSE * n * len(varying)
        Z = Z.take(varying) if few_cells else DenseMatrix(Z.dense(varying))
    else:
        Z = _without_zeros(problem, varying) if many and seek_zeros else None
    if Z is None:
        Z, varying = problem.Z, np.arange(len(problem.scale))
    centre, scale, starts = (
        problem.centre[varying],
        problem.scale[varying],
        np.arange(len(varying) + 1),
    )
    return replace(problem, Z=Z, centre=centre, scale=scale, starts=starts), varying


def _without_zeros(problem: Problem, varying: Ints) -> SparseMatrix | None:
    """Return a dense design's varying columns as a sparse matrix, unless few cells were 0."""
    offset = problem.centre[varying] / problem.scale[varying]
    offset[np.abs(offset) > 1] = 0

    def cells(rows: Floats) -> Floats:
        values = rows[:, varying] + offset
        values[np.abs(values) < _ROUNDING] = 0
        return values

    values = problem.Z.dense()
    if (cells(values[:: 1 + len(values) // 16]) != 0).mean() > 3 * _SPARSE:
        return None
    from scipy.sparse import csr_array, vstack

    blocks = np.array_split(values, min(len(values), 1 + values.size // 2**20))
    Z = SparseMatrix(vstack([csr_array(cells(rows)) for rows in blocks]).tocsc(), offset)
    return Z if Z.size <= _SPARSE * len(values) * len(varying) else None
