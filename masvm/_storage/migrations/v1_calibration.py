"""The sigmoid that a version 1 file implies but does not hold."""

import numpy as np

from masvm._solvers.logistic import logistic_regression
from masvm._util.arrays import Floats


def platt(scores: Floats, y: Floats, weight: Floats) -> tuple[float, float]:
    """Return the intercept and slope, at least 0, that best fit Platt's targets."""
    used = weight > 0
    scores, positive, share = scores[used], y[used] > 0, weight[used] / weight.sum()
    target = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    rate, centre = share @ target, share @ scores
    base, spread = float(np.log(rate / (1 - rate))), np.sqrt(share @ (scores - centre) ** 2)
    if spread < 1e-9 or share @ ((scores - centre) * (target - rate)) <= 1e-9 * spread:
        return base, 0.0
    columns = np.stack([np.ones(len(scores)), (scores - centre) / spread])
    intercept, slope = logistic_regression(columns, target, share, np.array([base, 0.0]))
    return float(intercept - slope * centre / spread), float(slope / spread)
