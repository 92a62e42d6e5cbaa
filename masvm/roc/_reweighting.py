"""Intervals for the full model's empirical and covariate-adjusted curves, by a Bayesian bootstrap.

Each draw gives every subject an exponential weight, which perturbs the residuals' distributions,
and draws the slopes from their sampling distribution. Unlike resampling rows, this never loses a
rare factor level and needs no covariates, so a saved fit can do it. As in Jeffreys's interval for
a proportion, each class also gets half a subject beyond all those seen, on the side that widens
the limit; for an area the two classes share that half. Without it the interval would shrink to a
point where the sample's curve reaches 0 or 1.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints
from masvm.roc._covariance import MEAN, SIGMA, SLOPES, FullModel
from masvm.roc._curves import Contrast, Empirical, Normal
from masvm.roc._rows import ClassRows

_DRAWS = 999
_MOST_APART = 1000  # values or subjects that a draw treats singly


@record("roc_residuals")
@dataclass(frozen=True)
class SortedResiduals:
    """Controls' values and cases' values, each sorted, and the subject of each."""

    values: list[Floats]
    subjects: list[Ints]

    @classmethod
    def of(cls, values: list[Floats], subjects: list[Ints]) -> "SortedResiduals":
        """Subjects are numbered afresh, so that two such lists cannot be joined row by row."""
        orders = [np.argsort(part, kind="stable") for part in values]
        codes = np.concatenate([part[order] for part, order in zip(subjects, orders, strict=True)])
        return cls([np.sort(v) for v in values], np.split(pd.factorize(codes)[0], [len(values[0])]))

    def weighted(self, rng: np.random.Generator) -> list[Empirical]:
        """Return each class's distribution in every draw.

        So that large samples cost no more, their subjects are pooled at random, and neighbouring
        values are merged, least so in the tails.
        """
        count = 1 + max(codes.max() for codes in self.subjects)
        pool, pools = rng.permutation(count) % _MOST_APART, min(count, _MOST_APART)
        drawn, classes = rng.standard_exponential((_DRAWS, pools)), []
        for values, codes in zip(self.values, self.subjects, strict=True):
            if len(values) <= _MOST_APART:
                classes.append(Empirical(values, drawn.take(pool[codes], axis=1)))
                continue
            angle = np.arccos(np.linspace(1, -1, len(values))) / np.pi
            bins = np.unique((angle * _MOST_APART).round(), return_inverse=True)[1]
            rows = np.bincount(bins * pools + pool[codes], minlength=(bins[-1] + 1) * pools)
            weights = drawn @ rows.reshape(-1, pools).T.astype(float)
            classes.append(Empirical(np.bincount(bins, values) / np.bincount(bins), weights))
        return classes


@record("roc_reweighting")
@dataclass(frozen=True)
class Reweighting:
    """What the draws need.

    Attributes
    ----------
    specific : SortedResiduals
        Both classes' residuals.
    adjusted : SortedResiduals
        The controls' residuals, and the cases' markers less the controls' model.
    trend : ndarray, shape (2, k)
        The line of the cases' covariates on the latter: its value at 0, and its slope.
    undetermined : int
        Cases left out of `adjusted`, because the controls say nothing of their covariate values.
    seed : int
    """

    specific: SortedResiduals
    adjusted: SortedResiduals
    trend: Floats
    undetermined: int
    seed: int

    @classmethod
    def of(cls, sample: ClassRows, full: FullModel, seed: int) -> "Reweighting":
        """Rescale the residuals to the spread of the errors that they estimate."""
        *residuals, offsets = full.models.deviations(sample)
        if sample.starts[-1]:  # without covariates, rescaling would only break the marker's ties
            pairs = zip(residuals, full.models.sigma, strict=True)
            residuals = [r * sigma / r.std(ddof=1) for r, sigma in pairs]
        known = full.determined(0, sample.X[1])
        offsets, X = offsets[known], sample.X[1][known] - full.models.centre[0]
        trend = np.zeros((2, X.shape[1]))
        if len(offsets) > 1 and np.ptp(offsets):
            middle, spread = X.mean(axis=0), offsets - offsets.mean()
            # Errors in the controls' slopes have widened these values. The draws add them again.
            noise = (((X - middle) @ full.root[0, SLOPES]) ** 2).sum() / (spread @ spread)
            offsets = offsets.mean() + spread * np.sqrt(max(1 - noise, 0.25))
            slope = spread @ X / (spread @ spread)
            trend[:] = middle - offsets.mean() * slope, slope
        specific = SortedResiduals.of(residuals, sample.subjects)
        subjects = [sample.subjects[0], sample.subjects[1][known]]
        adjusted = SortedResiduals.of([residuals[0], offsets], subjects)
        return cls(specific, adjusted, trend, int((~known).sum()), seed)

    def limits(
        self, full: FullModel, X: Floats | None, fpr: Floats | None, errors: str, level: float
    ) -> Floats:
        """Return lower and upper limits at the rows of `X`, or adjusted ones if it is None.

        They are of the curve at `fpr`, (2, rows, rates), or if it is None of the area, (2, rows).
        """
        residuals = self.adjusted if X is None else self.specific
        extra = 0.25 if fpr is None else 0.5
        lower, upper = _bounds(*self._draws(full, residuals, X, errors, extra), fpr)
        tail = (1 - level) / 2
        return np.array([np.quantile(lower, tail, axis=0), np.quantile(upper, 1 - tail, axis=0)])

    def _draws(
        self,
        full: FullModel,
        residuals: SortedResiduals,
        X: Floats | None,
        errors: str,
        extra: float,
    ) -> tuple[Contrast, Floats]:
        """Return the draws, and in each the share of each class that lies beyond its sample."""
        rng, root = np.random.default_rng(self.seed), full.root
        noise = rng.standard_normal((_DRAWS, root.shape[2])) @ root.swapaxes(1, 2)
        noise *= np.sqrt(full.dof / rng.chisquare(full.dof, (_DRAWS, 2))).T[..., None]
        controls, cases = residuals.weighted(rng)
        per_subject = [len(codes) / len(np.unique(codes)) for codes in residuals.subjects]
        beyond = rng.gamma(extra, per_subject, (_DRAWS, 2)).T[..., None]
        if X is None:
            beyond[1] += rng.gamma(self.undetermined / per_subject[1], per_subject[1], (_DRAWS, 1))
        beyond /= beyond + np.array([controls.total, cases.total])
        if errors == "normal":
            sigma, beyond[0] = full.models.sigma[0], 0
            normal = Normal(sigma * np.exp(np.clip(noise[0, :, SIGMA] / sigma, -20, 20)))
            return self._adjusted(normal, cases, noise[0]), beyond
        # The weights move each class's mean. With repeated measures, its slopes follow.
        follow = np.einsum("gpr,gr->gp", root, root[:, MEAN])
        follow /= np.maximum(follow[:, [MEAN]], np.finfo(float).tiny)
        means = np.array([part.weights @ part.values for part in (controls, cases)])
        noise += follow[:, None] * (means - noise[..., MEAN])[..., None]
        noise[..., MEAN] = 0
        if X is None:
            return self._adjusted(controls, cases, noise[0]), beyond
        moved = (noise @ full.gap_gradient(X).swapaxes(1, 2)).sum(axis=0)
        return Contrast(controls, cases, full.models.gap(X) + moved), beyond

    def _adjusted(self, controls: Normal | Empirical, cases: Empirical, noise: Floats) -> Contrast:
        """Move the cases as errors in the controls' mean and slopes would."""
        shift, shrink = self.trend @ noise[:, SLOPES].T
        gaps, stretch = -(noise[:, MEAN] + shift), np.maximum(1 - shrink, 1e-3)
        return Contrast(controls, cases, gaps[:, None], True, stretch[:, None, None])


def _bounds(contrast: Contrast, beyond: Floats, fpr: Floats | None) -> tuple[Floats, Floats]:
    """Return areas or curves with the subjects `beyond` the sample at their worst and best."""
    controls, cases = beyond
    if fpr is None:
        seen = (1 - controls) * (1 - cases)
        lower = seen * contrast.area(quick=True)
        return lower, lower + (1 - seen)
    rates = np.hstack([fpr - controls, fpr + 0 * controls]) / (1 - controls)
    tpr = contrast.curve(np.clip(rates, 0, 1)) * (rates >= 0)[:, None]
    lower, upper = np.split((1 - cases[..., None]) * tpr, 2, axis=2)
    return lower, np.where((fpr + controls < 1)[:, None], upper + cases[..., None], 1)
