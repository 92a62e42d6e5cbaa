"""Exact risks of linear rules whose margins are mixtures of normals.

Both designs have a latent t, symmetric about 0, with y = sign(t) and

    X | t  ~  N(centre + t * shift, C).

Given t, the margin y * (b0 + b'X) is normal with mean sign(t) * offset + |t| * gain and variance
b'Cb, where offset = b0 + b'centre and gain = b'shift. A risk is the mean over t of a closed form.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import ndtr

from masvm.arrays import Floats

# The most by which `best_weights` may miss the least risk, by the bound that convexity gives.
_TOLERANCE = 1e-6


def density(z: Floats) -> Floats:
    """Return the standard normal density."""
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


@dataclass(frozen=True)
class Margins:
    """The joint law of the margins of K linear rules.

    Attributes
    ----------
    t, mass : ndarray, shape (nodes,)
        Values of the latent variable, and their probabilities.
    offset, gain : ndarray, shape (K,)
    covariance : ndarray, shape (K, K)
        Of the scores, given t.
    """

    t: Floats
    mass: Floats
    offset: Floats
    gain: Floats
    covariance: Floats

    def hinge_risk(self, weights: Floats, clipped: bool = False) -> Floats:
        """Return the expected hinge loss of the average that each row of `weights` gives."""
        mean, sd = self._moments(weights)
        risk = self._shortfall(1 - mean, sd)
        return risk - self._shortfall(-1 - mean, sd) if clipped else risk

    def error_rate(self, weights: Floats) -> Floats:
        """Return the probability of a wrong sign for each row of `weights`."""
        mean, sd = self._moments(weights)
        return ndtr(_standardise(-mean, sd)) @ self.mass

    def gradient(self, weights: Floats) -> Floats:
        """Return the gradient of the hinge risk at one vector of weights."""
        mean, sd = self._moments(weights)
        z = _standardise(1 - mean, sd)
        inside = self.mass * ndtr(z)
        shifting = self.offset * (inside @ np.sign(self.t)) + self.gain * (inside @ np.abs(self.t))
        spreading = (self.mass @ density(z)) * (self.covariance @ weights) / np.where(sd, sd, 1)
        return spreading - shifting

    def best_weights(self) -> Floats:
        """Return weights on the simplex with the least hinge risk."""
        # A barely separable fit can be thousands of times the size of the others.
        size = np.sqrt(1 + self.offset**2 + self.gain**2 + np.diag(self.covariance))
        weights = 1 / size / np.sum(1 / size)
        for _ in range(10):
            found = minimize(
                lambda v: float(self.hinge_risk(v / size)),
                weights * size,
                jac=lambda v: self.gradient(v / size) / size,
                method="SLSQP",
                bounds=[(0, None)] * len(size),
                constraints={
                    "type": "eq",
                    "fun": lambda v: np.sum(v / size) - 1,
                    "jac": lambda v: 1 / size,
                },
                options={"ftol": 1e-15, "maxiter": 500},
            )
            weights = np.where(found.x > 1e-12, found.x / size, 0)
            weights /= weights.sum()
            gradient = self.gradient(weights)
            if np.max((gradient @ weights - gradient) / size) < _TOLERANCE:
                return weights
        raise RuntimeError("the search for the weights with the least risk did not converge")

    def best_multiple(self) -> float:
        """Return the multiple with the least hinge risk of one rule with unit variance."""
        low, high = 1e-3, 1.0
        while self.gradient(np.array([high]))[0] < 0:
            low, high = high, 2 * high
        return brentq(lambda c: self.gradient(np.array([c]))[0], low, high, xtol=1e-14)

    def _moments(self, weights: Floats) -> tuple[Floats, Floats]:
        mean = np.multiply.outer(weights @ self.offset, np.sign(self.t))
        mean += np.multiply.outer(weights @ self.gain, np.abs(self.t))
        variance = np.sum(weights @ self.covariance * weights, axis=-1, keepdims=True)
        return mean, np.sqrt(np.maximum(variance, 0))

    def _shortfall(self, mean: Floats, sd: Floats) -> Floats:
        """Return the expected positive part of a variable with these moments given t."""
        z = _standardise(mean, sd)
        return (mean * ndtr(z) + sd * density(z)) @ self.mass


def _standardise(mean: Floats, sd: Floats) -> Floats:
    """Return mean / sd, kept finite where a rule is constant. Past 40 the normal tail is 0."""
    bound = np.maximum(sd, np.abs(mean) / 40)
    return mean / np.where(bound, bound, 1)
