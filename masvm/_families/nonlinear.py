"""What the non-linear libraries settle before any fit: that there is room, and their folds."""

from dataclasses import replace

import numpy as np

from masvm._core.copies import find_copies
from masvm._core.folds import Folds
from masvm._core.matrix import SparseMatrix
from masvm._core.problem import Problem
from masvm._families.additive.family import additive_bytes
from masvm._families.linear import repeated_folds
from masvm._families.settings import Settings
from masvm._util.memory import require_memory

# Curves and distances are dense. Past this size, a sparse design would lose all that it saves.
_MOST_SPARSE_CELLS = 2e7


def nonlinear_folds(problem: Problem, settings: Settings, pairs: int = 1) -> Folds:
    """Return the default's folds, but with copies of a row in one fold unless the user chose them.

    A flexible fit remembers a row, so a copy in another fold would flatter its held-out score.
    """
    _require_room(problem, settings.library)
    if settings.groups is not None or isinstance(settings.cv, np.ndarray):
        return repeated_folds(problem, settings, pairs)
    used = problem.weight > 0
    numbers = find_copies(problem.Z.rows(used).dense(np.flatnonzero(problem.scale)))
    if numbers is None:
        return repeated_folds(problem, settings, pairs)
    copies = np.zeros(len(used), dtype=np.intp)
    copies[used] = numbers
    folds = repeated_folds(problem, replace(settings, groups=copies), pairs)
    return replace(folds, left_out=None) if folds.left_out is copies else folds


def _require_room(problem: Problem, library: str) -> None:
    n, p = len(problem.y), np.count_nonzero(problem.scale)
    job = f'library="{library}" on {n:,} rows and {p:,} columns'
    if isinstance(problem.Z, SparseMatrix) and n * p > _MOST_SPARSE_CELLS:
        raise ValueError(
            f"{job} would make the sparse matrix dense, and does so only up to "
            f'{_MOST_SPARSE_CELLS:,.0f} cells. Use library="extended", which keeps it sparse.'
        )
    advice = 'Use library="extended", or fewer rows or columns.'
    require_memory(additive_bytes(problem), job, advice)
