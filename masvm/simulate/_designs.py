"""The paper's two simulation models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from masvm._util.arrays import Floats, Ints
from masvm._util.checks import between, whole_number
from masvm._util.text import listing
from masvm.simulate._margins import density
from masvm.simulate._population import GaussianDesign

_BETA = (1.1,) * 4
_PROBIT_RHO = 0.4
_LDA_RHO = 0.5


@dataclass(frozen=True)
class Probit(GaussianDesign):
    """Model 2. Here t is the standardised latent response X'beta + noise."""

    p: int
    beta: tuple[float, ...]
    rho: float
    _explained = 1.0

    def __repr__(self) -> str:
        beta = "" if self.beta == _BETA else f", beta=[{listing([f'{b:g}' for b in self.beta])}]"
        rho = "" if self.rho == _PROBIT_RHO else f", rho={self.rho:g}"
        return f"probit(p={self.p}{beta}{rho})"

    @property
    def n_columns(self) -> int:
        """The number of covariates in a sample."""
        return self.p

    @property
    def bayes_error(self) -> float:
        """The least error rate of any rule."""
        return float(np.arctan2(1, self._signal) / np.pi)

    @property
    def _correlated(self) -> int:
        return self.p

    @cached_property
    def _slopes(self) -> Floats:
        return np.pad(self.beta, (0, self.p - len(self.beta)))

    @cached_property
    def _signal(self) -> float:
        return float(np.sqrt(self._slopes @ self._times_sigma(self._slopes)))

    @cached_property
    def _latent(self) -> tuple[Floats, Floats]:
        # Gauss-Legendre panels on each side of the kink at 0. No loss turns faster in t than
        # the signal allows, so that sets their number.
        nodes, weights = np.polynomial.legendre.leggauss(16)
        edges, width = np.linspace(0, 8, 3 + int(2 * self._signal), endpoint=False, retstep=True)
        t = np.add.outer(edges, (nodes + 1) * width / 2).ravel()
        mass = np.tile(weights, len(edges)) * density(t)
        return np.concatenate([-t, t]), np.tile(mass / (2 * mass.sum()), 2)

    @cached_property
    def _centre(self) -> Floats:
        return np.zeros(self.p)

    @cached_property
    def _shift(self) -> Floats:
        return self._times_sigma(self._slopes) / np.hypot(1, self._signal)

    def _label(self, X: Floats, rng: np.random.Generator) -> Ints:
        response = np.einsum("ij,j->i", X[:, : len(self.beta)], self.beta)
        return np.where(response + rng.standard_normal(len(X)) > 0, 1, -1)


@dataclass(frozen=True)
class LDA(GaussianDesign):
    """Model 1. Here t is the label."""

    p: int
    q: int
    delta: float
    observed: int
    rho: float
    _explained = 0.0

    def __repr__(self) -> str:
        observed = "" if self.observed == self.p else f", observed={self.observed}"
        rho = "" if self.rho == _LDA_RHO else f", rho={self.rho:g}"
        return f"lda(p={self.p}, q={self.q}, delta={self.delta:g}{observed}{rho})"

    @property
    def n_columns(self) -> int:
        """The number of covariates in a sample."""
        return self.observed

    @property
    def bayes_error(self) -> float:
        """The least error rate of any rule that sees all p covariates."""
        return float(ndtr(-self.delta / 2))

    @property
    def _correlated(self) -> int:
        return self.q

    @property
    def _latent(self) -> tuple[Floats, Floats]:
        return np.array([-1.0, 1.0]), np.array([0.5, 0.5])

    @cached_property
    def _mu(self) -> Floats:
        return (np.arange(self.observed) < self.q).astype(float)

    @cached_property
    def _centre(self) -> Floats:
        return self._mu - self._shift

    @cached_property
    def _shift(self) -> Floats:
        mu_norm = np.sqrt(self._solve(np.arange(self.q), np.ones(self.q)).sum())
        return self._mu * self.delta / (2 * mu_norm)

    def _label(self, X: Floats, rng: np.random.Generator) -> Ints:
        y = np.where(rng.random(len(X)) < 0.5, 1, -1)
        X[:, : self.q] += (self._centre[0] + y * self._shift[0])[:, None]
        return y


def probit(p: int = 400, beta: Sequence[float] = _BETA, rho: float = _PROBIT_RHO) -> GaussianDesign:
    """Return the paper's Model 2: X is normal and P(y = 1 | X) = Phi(X'beta).

    Parameters
    ----------
    p : int
        The number of covariates.
    beta : sequence of float
        The leading slopes, each at most 100 in size; the rest are 0. By default there are four of
        1.1. ``beta=[]`` is pure noise.
    rho : float
        Covariates i and j have the correlation rho^|i - j|. By default 0.4.

    Examples
    --------
    >>> round(probit(p=400).bayes_error, 3)
    0.104
    """
    if np.ndim(beta) != 1 or not np.all(np.abs(np.asarray(beta, dtype=float)) <= 100):
        raise ValueError("beta must be a list of numbers between -100 and 100")
    slopes = tuple(map(float, beta)) or (0.0,)
    return Probit(whole_number(p, "p", len(slopes)), slopes, between(rho, "rho", -1, 1))


def lda(
    p: int = 10,
    q: int = 5,
    delta: float = 2.0,
    *,
    observed: int | None = None,
    rho: float = _LDA_RHO,
) -> GaussianDesign:
    """Return the paper's Model 1: two normal classes with means mu and r * mu.

    Its three cases are ``lda(7, 7, delta, observed=5)``, ``lda(10, 5, delta)`` and
    ``lda(400, 5, delta)``.

    Parameters
    ----------
    p : int
        The number of covariates.
    q : int
        The first q entries of mu are 1 and the rest are 0.
    delta : float
        The Mahalanobis distance between the classes, below 16. The Bayes error is Phi(-delta / 2),
        because r = 1 - delta / sqrt(mu' Sigma^-1 mu).
    observed : int, optional
        Samples hold only this many leading covariates. By default, all p.
    rho : float
        Among the first q, covariates i and j have the correlation rho^|i - j|. The others are
        independent. By default 0.5.
    """
    q = whole_number(q, "q", 1)
    p = whole_number(p, "p", q)
    observed = p if observed is None else whole_number(observed, "observed", 1)
    if observed > p:
        raise ValueError(f"observed must be at most p = {p}, not {observed}")
    delta = 0.0 if delta == 0 else between(delta, "delta", 0, 16)
    return LDA(p, q, delta, observed, between(rho, "rho", -1, 1))
