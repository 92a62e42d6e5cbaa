"""The intercept of a penalised fit, which its slopes do not always fix."""

import numpy as np

from masvm._util.arrays import Floats

_NEAR = 1e-9


def shift_to_middle(scores: Floats, y: Floats, share: Floats) -> float:
    """Return the middle of the constants that, added to `scores`, minimise their hinge loss.

    That loss falls until the rows whose corners have been passed weigh as much as the positives.
    """
    corners, positive = y - scores, share @ (y > 0)
    slack = 1e-10 * min(positive, 1 - positive)
    if share @ (corners < -_NEAR) + slack < positive < share @ (corners < _NEAR) - slack:
        return 0.0
    order = np.argsort(corners)
    ends = np.searchsorted(share[order].cumsum(), [positive - slack, positive + slack])
    return float(corners[order[np.minimum(ends, len(y) - 1)]].mean())
