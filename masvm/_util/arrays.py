"""Names for the array types that pass between the steps of a fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def as_dense(values: Any) -> Floats:
    """Return an array as it is, and a sparse matrix as an array."""
    return values if isinstance(values, np.ndarray) else values.toarray()


def owners(starts: Ints, columns: Ints) -> Ints:
    """Return the term that each design column belongs to."""
    return np.searchsorted(starts, columns, side="right") - 1
