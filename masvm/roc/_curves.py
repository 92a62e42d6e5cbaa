"""The ROC curve of two distributions, one for controls and one for cases, and its area.

Everything here has a first axis of draws, whose length is 1 for an estimate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from masvm._util.arrays import Floats, Ints

_TIE = 1e-10  # as a share of the controls' range: residuals this close differ only by rounding
_CELLS = 1 << 18
_CELLS_PER_DRAW = 1 << 12
_KNOTS = 32


@dataclass(frozen=True)
class Normal:
    """A normal distribution with mean 0 and, for each draw, an SD."""

    sd: Floats

    def threshold(self, fpr: Floats) -> Floats:
        """Return the values that a share `fpr` exceeds, (draws, rates)."""
        return -self.sd[:, None] * ndtri(fpr)

    def above(self, x: Floats) -> Floats:
        """Return the share above each `x`, which has three axes."""
        return ndtr(-x / self.sd[:, None, None])

    def below(self, x: Floats) -> Floats:
        """Return the share below each `x`."""
        return self.above(-x)


class Empirical:
    """A distribution on sorted values, with equal weights or a row of weights for each draw."""

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        weights = np.ones((1, len(values))) if weights is None else weights
        self.values, self.cumulative = values, np.zeros((len(weights), len(values) + 1))
        weights.cumsum(axis=1, out=self.cumulative[:, 1:])
        self.total = self.cumulative[:, -1:].copy()
        self.weights = weights / self.total
        self.cumulative /= self.total
        self.tie = _TIE * (values[-1] - values[0])
        self._draw = np.arange(len(weights))[:, None]

    def threshold(self, fpr: Floats) -> Floats:
        """Return the least values that a share of at most `fpr` exceeds, ties included."""
        # With each draw moved above the last, one search serves them all.
        joined = (self.cumulative + 2 * self._draw).ravel()
        rank = joined.searchsorted(1 - fpr - 1e-12 + 2 * self._draw)
        rank -= self._draw * self.cumulative.shape[1]
        return self.values[np.clip(rank, 1, len(self.values)) - 1] + self.tie

    def above(self, x: Floats) -> Floats:
        """Return the share above each `x`, which has three axes."""
        return 1 - self._share_of_first(self.values.searchsorted(x, "right"))

    def below(self, x: Floats) -> Floats:
        """Return the share below each `x`, with ties counting half."""
        ends = self.values.searchsorted(x - self.tie), self.values.searchsorted(x + self.tie)
        return (self._share_of_first(ends[0]) + self._share_of_first(ends[1])) / 2

    def _share_of_first(self, count: Ints) -> Floats:
        return self.cumulative.take(count + self._draw[..., None] * self.cumulative.shape[1])


@dataclass(frozen=True)
class Contrast:
    """Controls, and cases whose values are multiplied by `stretch` and raised by each gap.

    `gaps` has shape (draws, rows), and `stretch` is a number or has shape (draws, 1, 1).
    """

    controls: Normal | Empirical
    cases: Normal | Empirical
    gaps: Floats
    adjusted: bool = False
    stretch: Floats | float = 1.0

    def evaluate(self, fpr: Floats | None, quick: bool = False) -> Floats:
        """Return the curves at `fpr`, or if it is None the areas."""
        return self.area(quick) if fpr is None else self.curve(fpr[None])

    def curve(self, fpr: Floats) -> Floats:
        """Return the true positive rates, (draws, rows, rates), at `fpr`, (draws, rates)."""
        thresholds = self.controls.threshold(fpr)[:, None] - self.gaps[..., None]
        tpr = self.cases.above(thresholds / self.stretch)
        # The adjusted curve is the distribution of placement values, and none is above 1.
        return np.where(fpr[:, None] < 1, tpr, 1) if self.adjusted else tpr

    def area(self, quick: bool = False) -> Floats:
        """Return the areas, (draws, rows). `quick`, for resamples, interpolates among many rows."""
        controls, cases, rows = self.controls, self.cases, self.gaps.shape[1]
        if isinstance(cases, Normal):
            assert isinstance(controls, Normal)
            return ndtr(self.gaps / np.hypot(controls.sd, cases.sd)[:, None])
        if quick and rows > 2 * _KNOTS and isinstance(controls, Empirical):
            # Beyond these ends every pair is in the same order.
            ends = (
                controls.values[[0, -1]] - cases.values[[-1, 0]] + [-2, 2] * np.array(controls.tie)
            )
            grid = np.quantile(np.clip(self.gaps, *ends), np.linspace(0, 1, _KNOTS))
            grid = np.union1d(grid, np.linspace(grid[0], grid[-1], _KNOTS))
            known = zip(self.gaps, replace(self, gaps=grid[None]).area(), strict=True)
            return np.array([np.interp(gaps, grid, areas) for gaps, areas in known])
        areas, step = np.empty((len(cases.weights), rows)), max(1, _CELLS // cases.weights.size)
        for first in range(0, rows, step):
            part = slice(first, first + step)
            below = controls.below(cases.values * self.stretch + self.gaps[:, part, None])
            areas[:, part] = np.einsum("drn,dn->dr", below, cases.weights)
        return np.minimum(areas, 1)


def contrast(sigma: Floats, deviations: list[Floats], gaps: Floats | None, errors: str) -> Contrast:
    """Return a model's contrast at `gaps`, or its covariate-adjusted one if they are None.

    `deviations` are those of `ClassModels.deviations`, each sorted.
    """
    controls = Normal(sigma[:1]) if errors == "normal" else Empirical(deviations[0])
    if gaps is None:
        return Contrast(controls, Empirical(deviations[2]), np.zeros((1, 1)), adjusted=True)
    cases = Normal(sigma[1:]) if errors == "normal" else Empirical(deviations[1])
    return Contrast(controls, cases, gaps[None])


def in_parts(limits: Callable[[Floats], Floats], X: Floats, fpr: Floats | None) -> Floats:
    """Join the `limits` of a few rows at a time, so that their draws fit in memory."""
    step = max(1, _CELLS_PER_DRAW // (1 if fpr is None else len(fpr)))
    return np.hstack([limits(part) for part in np.split(X, range(step, len(X), step))])
