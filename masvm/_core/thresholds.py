"""Cut-offs that reach a sensitivity or a specificity."""

import numpy as np

from masvm._util.arrays import Floats


def cut_above(scores: Floats, y: Floats, weight: Floats, sensitivity: float) -> float:
    """Return the highest cut with at least this share of the positive class above it.

    It lies midway between two scores, so that rounding moves no row across it. The cut for a
    specificity is minus this one, on negated scores and signs.
    """
    used = weight > 0
    values, rank = np.unique(-scores[used].round(10), return_inverse=True)
    found = np.bincount(rank, (weight * (y > 0))[used]).cumsum()
    last = int(np.searchsorted(found, (sensitivity - 1e-12) * found[-1]))
    return -float(values[last : last + 2].mean()) if last + 1 < len(values) else -np.inf
