"""Probabilities from scores, by Platt's sigmoid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from masvm._solvers.logistic import logistic, logistic_regression
from masvm._storage.codec import record
from masvm._util.arrays import Floats

# Scores are on the scale of the margin, 1, so a smaller spread than this is rounding.
_NO_SPREAD = 1e-9


@record("sigmoid")
@dataclass(frozen=True)
class Sigmoid:
    """P(positive | score) = 1 / (1 + exp(-intercept - slope * score)), with slope >= 0."""

    intercept: float
    slope: float

    @classmethod
    def fit(cls, scores: Floats, y: Floats, weight: Floats, sizes: Floats | None = None) -> Self:
        """Maximise the weighted likelihood of Platt's targets, given held-out scores.

        The targets, (n+ + 1) / (n+ + 2) and 1 / (n- + 2), keep the slope finite when the scores
        separate the classes. n- and n+ are `sizes`. By default they count rows, so the scale of
        the weights does not matter.
        """
        used = weight > 0
        scores, positive, share = scores[used], y[used] > 0, weight[used] / weight.sum()
        minus, plus = np.bincount(positive, minlength=2) if sizes is None else sizes
        target = np.where(positive, 1 - 1 / (plus + 2), 1 / (minus + 2))
        rate = share @ target
        base = float(np.log(rate / (1 - rate)))
        centre = share @ scores
        spread = np.sqrt(share @ (scores - centre) ** 2)
        # The likelihood is concave, so its gradient at slope 0 says whether that bound binds.
        covariance = share @ ((scores - centre) * (target - rate))
        if spread < _NO_SPREAD or covariance <= _NO_SPREAD * spread:
            return cls(base, 0.0)
        columns = np.stack([np.ones(len(scores)), (scores - centre) / spread])
        intercept, slope = logistic_regression(columns, target, share, np.array([base, 0.0]))
        return cls(float(intercept - slope * centre / spread), float(slope / spread))

    def __call__(self, scores: Floats) -> Floats:
        """Return the probability of the positive class."""
        return logistic(self.intercept + self.slope * scores)

    @property
    def midpoint(self) -> float:
        """The score above which the probability exceeds one half: infinite if it is flat."""
        if self.slope > 0:
            return -self.intercept / self.slope
        return -np.inf if self.intercept > _NO_SPREAD else np.inf
