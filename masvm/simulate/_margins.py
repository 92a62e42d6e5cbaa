"""Exact risks of linear rules whose margins are mixtures of normals.

Both designs have a latent t, symmetric about 0, with y = sign(t) and

    X | t  ~  N(centre + t * shift, C).

Given t, the margin y * (b0 + b'X) is normal with mean sign(t) * offset + |t| * gain and variance
b'Cb, where offset = b0 + b'centre and gain = b'shift. A risk is the mean over t of a closed form.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from masvm._util.arrays import Floats

# The share of the least risk by which `best_weights` may miss it.
_TOLERANCE = 1e-8
_NEGLIGIBLE = 1e-100
_MOST_STEPS = 1000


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
        risk = self._shortfall(1, mean, sd)
        return risk - self._shortfall(-1, mean, sd) if clipped else risk

    def error_rate(self, weights: Floats) -> Floats:
        """Return the probability of a wrong sign for each row of `weights`."""
        mean, sd = self._moments(weights)
        return ndtr(_standardise(-mean, sd)) @ self.mass

    def best_weights(self) -> Floats:
        """Return weights on the simplex with the least hinge risk.

        A primal-dual barrier method. The risk has a kink where the average is the constant 1 or
        -1, so scores get independent noise that shrinks with the barrier.
        """
        weights = np.full(len(self.gain), 1 / len(self.gain))
        barrier = float(self.hinge_risk(weights)) / 100
        prices = barrier / weights
        for _ in range(_MOST_STEPS):
            risk, gradient, hessian = self._expansion(weights, noise=barrier)
            if risk < _NEGLIGIBLE:
                return weights
            # Steps are relative to the weights, which keeps the system well scaled.
            slope = weights * gradient - barrier
            system = hessian * np.outer(weights, weights) + np.diag(weights * prices)
            system += 1e-13 * np.diag(np.diag(system))  # Candidates may be copies of each other.
            free, back = np.linalg.solve(system, np.column_stack([-slope, weights])).T
            step = free - back * (weights @ free) / (weights @ back)
            descent = step @ system @ step
            if descent < barrier:
                if barrier * (len(weights) + 1) < _TOLERANCE * risk:
                    return self._without_traces(weights)
                barrier = min(barrier, risk) / 30
                continue
            length = 0.99 / max(0.99, -step.min())
            while length > _NEGLIGIBLE:
                moved = weights * (1 + length * step)
                change = self._shortfall(1, *self._moments(moved, barrier)) - risk
                if change - barrier * np.log1p(length * step).sum() < -0.1 * length * descent:
                    break
                length /= 2
            prices = np.maximum(barrier / weights - prices * step, barrier / moved / 100)
            weights = moved / moved.sum()
        raise RuntimeError("the search for the weights with the least risk did not converge")

    def best_multiple(self) -> float:
        """Return the multiple with the least hinge risk of one rule with unit variance."""

        def slope(multiple: float) -> float:
            return self._expansion(np.array([multiple]))[1][0]

        low, high = 1e-3, 1.0
        while slope(high) < 0:
            low, high = high, 2 * high
        return brentq(slope, low, high, xtol=1e-14)

    def _without_traces(self, weights: Floats) -> Floats:
        """Set to 0 the weights that only the barrier kept above it."""
        clean = np.where(weights > 1e-6, weights, 0)
        clean /= clean.sum()
        return clean if self.hinge_risk(clean) <= self.hinge_risk(weights) else weights

    def _expansion(self, weights: Floats, noise: float = 0) -> tuple[float, Floats, Floats]:
        """Return the hinge risk at one vector of weights, with its gradient and Hessian."""
        mean, sd = self._moments(weights, noise)
        z = _standardise(1 - mean, sd)
        of_mean = np.outer(np.sign(self.t), self.offset) + np.outer(np.abs(self.t), self.gain)
        of_sd = self.covariance @ weights / sd
        inside, on_margin = self.mass * ndtr(z), self.mass * density(z)
        gradient = on_margin.sum() * of_sd - inside @ of_mean
        of_z = of_mean + np.outer(z, of_sd)
        hessian = of_z.T * on_margin @ of_z
        hessian += on_margin.sum() * (self.covariance - np.outer(of_sd, of_sd))
        return float(self._shortfall(1, mean, sd)), gradient, hessian / sd

    def _moments(self, weights: Floats, noise: float = 0) -> tuple[Floats, Floats]:
        mean = np.multiply.outer(weights @ self.offset, np.sign(self.t))
        mean += np.multiply.outer(weights @ self.gain, np.abs(self.t))
        variance = np.sum(weights @ self.covariance * weights, axis=-1, keepdims=True)
        return mean, np.sqrt(np.maximum(variance, 0) + noise**2)

    def _shortfall(self, level: float, mean: Floats, sd: Floats) -> Floats:
        """Return the expected (level - margin)+ of a margin with these moments given t."""
        z = _standardise(level - mean, sd)
        return ((level - mean) * ndtr(z) + sd * density(z)) @ self.mass


def _standardise(mean: Floats, sd: Floats) -> Floats:
    """Return mean / sd, kept finite where a rule is constant. Past 40 the normal tail is 0."""
    bound = np.maximum(sd, np.abs(mean) / 40)
    return mean / np.where(bound, bound, 1)
