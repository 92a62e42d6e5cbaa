"""Probabilities from scores, by Platt's sigmoid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from masvm.arrays import Floats

# Scores are on the scale of the margin, 1, so a smaller spread than this is rounding.
_NO_SPREAD = 1e-9
_MAX_STEPS = 200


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
        intercept, slope = _newton((scores - centre) / spread, target, share, base)
        return cls(float(intercept - slope * centre / spread), float(slope / spread))

    def __call__(self, scores: Floats) -> Floats:
        """Return the probability of the positive class."""
        return _logistic(self.intercept + self.slope * scores)

    @property
    def midpoint(self) -> float:
        """The score above which the probability exceeds one half: infinite if it is flat."""
        if self.slope > 0:
            return -self.intercept / self.slope
        return -np.inf if self.intercept > _NO_SPREAD else np.inf


def _logistic(logit: Floats) -> Floats:
    small = np.exp(-np.abs(logit))
    return np.where(logit > 0, 1, small) / (1 + small)


def _newton(x: Floats, target: Floats, share: Floats, intercept: float) -> Floats:
    """Fit a logistic regression on one column by Newton's method, halving steps that overshoot."""
    design = np.stack([np.ones_like(x), x])

    def loss(coefs: Floats) -> float:
        logit = coefs @ design
        return share @ (np.logaddexp(0, logit) - target * logit)

    coefs = np.array([intercept, 0.0])
    current = loss(coefs)
    for _ in range(_MAX_STEPS):
        prob = _logistic(coefs @ design)
        gradient = design @ (share * (prob - target))
        hessian = (design * (share * prob * (1 - prob))) @ design.T
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        if gradient @ step <= 1e-14 * current:
            return coefs - step
        while (trial := loss(coefs - step)) > current:
            step /= 2
        if trial == current:
            return coefs
        coefs, current = coefs - step, trial
    raise RuntimeError("The calibration of probabilities did not converge.")
