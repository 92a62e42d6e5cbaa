"""The ROC curve of two distributions, one for controls and one for cases, and its area."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from masvm.arrays import Floats

_TIE = 1e-10  # as a share of the controls' range: residuals this close differ only by rounding
_CELLS = 1 << 20
_CELLS_PER_DRAW = 1 << 13
_KNOTS = 32


@dataclass(frozen=True)
class Normal:
    """A normal distribution with mean 0."""

    sd: float

    def threshold(self, fpr: Floats) -> Floats:
        """Return the values that a share `fpr` exceeds."""
        return -self.sd * ndtri(fpr)

    def above(self, x: Floats) -> Floats:
        """Return the share above `x`."""
        return ndtr(-x / self.sd)

    def below(self, x: Floats) -> Floats:
        """Return the share below `x`."""
        return ndtr(x / self.sd)


class Empirical:
    """A distribution on sorted values, with equal or given weights."""

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        weights = np.ones(len(values)) if weights is None else weights
        self.values, self.cumulative = values, np.concatenate([[0], weights.cumsum()])
        self.weights = weights / self.cumulative[-1]
        self.cumulative /= self.cumulative[-1]
        self.tie = _TIE * (values[-1] - values[0])

    def threshold(self, fpr: Floats) -> Floats:
        """Return the least values that a share of at most `fpr` exceeds, ties included."""
        rank = self.cumulative.searchsorted(1 - fpr - 1e-12)
        return self.values[np.maximum(rank, 1) - 1] + self.tie

    def above(self, x: Floats) -> Floats:
        """Return the share above `x`."""
        return 1 - self.cumulative[self.values.searchsorted(x, "right")]

    def below(self, x: Floats) -> Floats:
        """Return the share below `x`, with ties counting half."""
        ends = self.values.searchsorted(x - self.tie), self.values.searchsorted(x + self.tie)
        return (self.cumulative[ends[0]] + self.cumulative[ends[1]]) / 2


@dataclass(frozen=True)
class Contrast:
    """Controls, and cases shifted up by each of several gaps."""

    controls: Normal | Empirical
    cases: Normal | Empirical
    gaps: Floats
    adjusted: bool = False

    def curve(self, fpr: Floats) -> Floats:
        """Return the true positive rates, a row for each gap."""
        tpr = self.cases.above(self.controls.threshold(fpr) - self.gaps[:, None])
        # The adjusted curve is the distribution of placement values, and none is above 1.
        return np.where(fpr < 1, tpr, 1) if self.adjusted else tpr

    def evaluate(self, fpr: Floats | None, quick: bool = False) -> Floats:
        """Return the curves at `fpr`, or if it is None the areas."""
        return self.area(quick) if fpr is None else self.curve(fpr)

    def area(self, quick: bool = False) -> Floats:
        """Return the area for each gap. `quick`, for resamples, interpolates among many gaps."""
        controls, cases = self.controls, self.cases
        if isinstance(cases, Normal):
            assert isinstance(controls, Normal)
            return ndtr(self.gaps / np.hypot(controls.sd, cases.sd))
        if quick and len(self.gaps) > 2 * _KNOTS and isinstance(controls, Empirical):
            # Beyond these ends every pair is in the same order.
            ends = controls.values[[0, -1]] - cases.values[[-1, 0]]
            grid = np.quantile(np.clip(self.gaps, *ends), np.linspace(0, 1, _KNOTS))
            grid = np.union1d(grid, np.linspace(grid[0], grid[-1], _KNOTS))
            return np.interp(self.gaps, grid, Contrast(controls, cases, grid).area())
        areas, step = np.empty(len(self.gaps)), max(1, _CELLS // len(cases.values))
        for first in range(0, len(areas), step):
            shifted = cases.values + self.gaps[first : first + step, None]
            areas[first : first + step] = controls.below(shifted) @ cases.weights
        return np.minimum(areas, 1)


def contrast(sigma: Floats, deviations: list[Floats], gaps: Floats | None, errors: str) -> Contrast:
    """Return a model's contrast at `gaps`, or its covariate-adjusted one if they are None.

    `deviations` are those of `ClassModels.deviations`, each sorted.
    """
    controls = Normal(sigma[0]) if errors == "normal" else Empirical(deviations[0])
    if gaps is None:
        return Contrast(controls, Empirical(deviations[2]), np.zeros(1), adjusted=True)
    cases = Normal(sigma[1]) if errors == "normal" else Empirical(deviations[1])
    return Contrast(controls, cases, gaps)


def in_parts(limits: Callable[[Floats], Floats], X: Floats, fpr: Floats | None) -> Floats:
    """Join the `limits` of a few rows at a time, so that their draws fit in memory."""
    step = max(1, _CELLS_PER_DRAW // (1 if fpr is None else len(fpr)))
    return np.hstack([limits(part) for part in np.split(X, range(step, len(X), step))])
