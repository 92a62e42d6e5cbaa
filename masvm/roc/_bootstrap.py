"""Percentile intervals and selection frequencies from resamples."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from masvm._util.arrays import Floats
from masvm._util.checks import between, seed, whole_number
from masvm._util.memory import require_memory
from masvm._util.workers import Workers
from masvm.roc._curves import contrast, in_parts
from masvm.roc._estimates import Estimates
from masvm.roc._fitted import FittedROC
from masvm.roc._resampling import Resamples


class ROCBootstrap(Estimates):
    """A fit's resamples. Its curves and areas are the fit's, with percentile intervals.

    Attributes
    ----------
    reps : int
    n_rank_deficient : int
        Resamples whose full model lacked full rank in a class, as when one lost a rare level.
    n_failed : int
        Those among them that gave no model, and so are left out of every figure.
    """

    def __init__(
        self,
        fit: FittedROC,
        reps: int,
        random_state: Any,
        n_jobs: int | None,
        progress: bool | None,
    ) -> None:
        training = fit.own_rows("The bootstrap")
        self.reps = whole_number(reps, "reps", 2)
        size = self.reps * (2000 + 32 * training.X.shape[1])
        require_memory(size, f"A bootstrap of {self.reps:,} resamples", "Use fewer.")
        self._fit = fit
        self._resamples = Resamples(training.sample, self.reps, seed(random_state))
        self._refits = self._resamples.refit(training.method, Workers(n_jobs, progress))
        self._models = [refit.models for refit in self._refits if refit.models]
        self.n_rank_deficient = sum(refit.deficient for refit in self._refits)
        self.n_failed = self.reps - len(self._models)
        if 2 * self.n_failed >= self.reps:
            raise ValueError(
                f"{self.n_failed} of {self.reps} resamples had too few distinct rows for the "
                "model. It needs more rows or fewer terms."
            )

    def __repr__(self) -> str:
        return (
            f"<ROCBootstrap: {self.reps} resamples, {self.n_rank_deficient} rank-deficient, "
            f"{self.n_failed} failed>"
        )

    @cached_property
    def selection_frequency(self) -> pd.Series:
        """The share of resamples that selected each term."""
        shares = np.mean([refit.terms for refit in self._refits if refit.terms is not None], axis=0)
        return pd.Series(shares, self._fit.encoder.terms, name="selected")

    @property
    def bse(self) -> pd.DataFrame:
        """The SD of each of the fit's `params`. A term that is not selected counts as 0."""
        return self._fit.by_class(self._coefficients.std(axis=0, ddof=1))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return percentile limits of `params` at level 1 - `alpha`, by class and side."""
        level = 1 - between(alpha, "alpha", 0, 1)
        lower, upper = map(self._fit.by_class, _percentiles(self._coefficients, level))
        both = pd.concat({"lower": lower, "upper": upper}, axis=1)
        return both.swaplevel(axis=1).iloc[:, [0, 2, 1, 3]]

    @cached_property
    def _coefficients(self) -> Floats:
        width = len(self._fit.encoder.columns)
        return np.array([m.coefficients(width) for m in self._models]) * self._fit.facts.sign

    def _limits(self, X: Floats | None, fpr: Floats | None, errors: str, level: float) -> Floats:
        """`X` has every design column. If it is None, the limits are the adjusted ones."""
        sample, draws = self._resamples.sample, []
        for refit, counts in zip(self._refits, self._resamples, strict=True):
            if (models := refit.models) is None:
                continue
            deviations = []
            if errors == "empirical" or X is None:
                times = [counts[sample.subjects[g]] for g in (0, 1, 1)]
                pairs = zip(models.deviations(sample), times, strict=True)
                deviations = [np.sort(values.repeat(copies)) for values, copies in pairs]
            gaps = None if X is None else models.gap(X[:, models.columns])
            draws.append(contrast(models.sigma, deviations, gaps, errors).evaluate(fpr, quick=True))
        return _percentiles(np.concatenate(draws), level)

    def _values(
        self, new: Any, fpr: Floats | None, errors: str, level: float | None
    ) -> tuple[pd.Index, list[Floats]]:
        index, values = self._fit.values(new, fpr, errors, None)
        if level is None:
            return index, values
        used = np.unique(np.concatenate([models.columns for models in self._models]))
        X = np.zeros((len(index), len(self._fit.encoder.columns)))
        X[:, used] = self._fit.interval_rows(new, used)
        complete, limits = ~np.isnan(X).any(axis=1), np.full((2, *values[0].shape), np.nan)
        limits[:, complete] = in_parts(
            lambda part: self._limits(part, fpr, errors, level), X[complete], fpr
        )
        return index, [*values, *limits]

    def _adjusted_values(
        self, fpr: Floats | None, errors: str, level: float | None
    ) -> list[Floats]:
        values = self._fit.adjusted_values(fpr, errors, None)
        return values if level is None else [*values, *self._limits(None, fpr, errors, level)]


def _percentiles(draws: Floats, level: float) -> Floats:
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
