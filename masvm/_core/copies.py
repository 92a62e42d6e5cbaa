"""Find the rows that are copies of one another, as after oversampling or a careless join."""

import numpy as np

from masvm._util.arrays import Floats, Ints

# Fewer distinct rows than this are the cells of a table, however its columns are related.
_FEWEST_DISTINCT = 30


def find_copies(values: Floats) -> Ints | None:
    """Return a number for each row that only its copies share, or None if there are no copies.

    Equal rows are not copies if chance explains them: if independent columns with these
    frequencies would be expected to make two rows equal.
    """
    n, p = values.shape
    if p == 0:
        return None
    as_bytes = np.ascontiguousarray(values).view(f"V{values.itemsize * p}").ravel()
    _, firsts, numbers = np.unique(as_bytes, return_index=True, return_inverse=True)
    m = len(firsts)
    if not _FEWEST_DISTINCT <= m < n:
        return None
    equal_pairs = m * (m - 1) / 2
    for column in values.T:
        shares = np.unique(column[firsts], return_counts=True)[1] / m
        equal_pairs *= float(shares @ shares)
        if equal_pairs < 1:
            return np.argsort(np.argsort(firsts))[numbers]
    return None
