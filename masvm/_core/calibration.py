"""Probabilities from scores, by Platt's sigmoid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from masvm._solvers.logistic import logistic, logistic_regression
from masvm._storage.codec import record
from masvm._util.arrays import Floats

# Scores are on the scale of the margin, 1, so a smaller spread than this is rounding.
_NO_SPREAD = 1e-9
# Without signal, a sigmoid through 0 still has to put each row on its own side of one half.
_LEAST_SLOPE = 1e-3


def bounded(scores: Floats, weight: Floats, centre: float = 0.0) -> Floats:
    """Pull scores in to 3 times the 90th percentile of their distances from `centre`.

    Otherwise one wild score on the wrong side would flatten a sigmoid.
    """
    distance = np.abs(scores - centre)
    weight = weight * (distance > _NO_SPREAD)
    reach = 3 * _quantile(distance, weight, 0.9) if weight.any() else np.inf
    return scores.clip(centre - reach, centre + reach)


def _quantile(values: Floats, weight: Floats, share: float) -> float:
    order = np.argsort(values)
    below = weight[order].cumsum()
    return float(values[order[np.searchsorted(below, (share - 1e-12) * below[-1])]])


@record("sigmoid")
@dataclass(frozen=True)
class Sigmoid:
    """P(positive | score) = 1 / (1 + exp(-intercept - slope * score)), with slope >= 0."""

    intercept: float
    slope: float

    @classmethod
    def fit(
        cls, scores: Floats, y: Floats, weight: Floats, counts: Floats, through_zero: bool
    ) -> Self:
        """Maximise the weighted likelihood of Platt's targets, given `bounded` held-out scores.

        The targets, (n+ + 1) / (n+ + 2) and 1 / (n- + 2), keep the slope finite when the scores
        separate the classes. n- and n+ are sums of `counts`, so the scale of the weights does not
        matter. A sigmoid `through_zero` has no intercept: it is one half at a score of 0.
        """
        used = weight > 0
        scores, positive, share = scores[used], y[used] > 0, weight[used] / weight.sum()
        minus, plus = np.bincount(positive, counts[used], minlength=2)
        target = np.where(positive, 1 - 1 / (plus + 2), 1 / (minus + 2))
        scores = bounded(scores, share, 0.0 if through_zero else _quantile(scores, share, 0.5))
        rate, centre = (0.5, 0.0) if through_zero else (share @ target, share @ scores)
        base, least = float(np.log(rate / (1 - rate))), _LEAST_SLOPE * through_zero
        spread = np.sqrt(share @ (scores - centre) ** 2)
        # The likelihood is concave, so its gradient at slope 0 says whether that bound binds.
        covariance = share @ ((scores - centre) * (target - rate))
        if spread < _NO_SPREAD or covariance <= _NO_SPREAD * spread:
            return cls(base, least)
        columns = np.stack([np.full(len(scores), 1.0 - through_zero), (scores - centre) / spread])
        intercept, slope = logistic_regression(columns, target, share, np.array([base, 0.0]))
        intercept = 0.0 if through_zero else float(intercept - slope * centre / spread)
        return cls(intercept, max(float(slope / spread), least))

    def log_odds(self, scores: Floats) -> Floats:
        """Return the log-odds of the positive class."""
        return self.intercept + self.slope * scores

    def __call__(self, scores: Floats) -> Floats:
        """Return the probability of the positive class."""
        return logistic(self.log_odds(scores))

    def score_at(self, log_odds: float) -> float:
        """Return the score above which the log-odds exceed these: infinite if they are flat."""
        gap = log_odds - self.intercept
        if self.slope > 0:
            return gap / self.slope
        return -np.inf if gap < -_NO_SPREAD else np.inf
