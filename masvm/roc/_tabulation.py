"""Estimates with their limits, at the user's rows or adjusted for the covariates."""

from typing import Any

import numpy as np
import pandas as pd

from masvm._util.arrays import Floats
from masvm._util.checks import between
from masvm._util.memory import require_memory
from masvm.roc._fitted import FittedROC
from masvm.roc._measures import Measure
from masvm.roc._paired import PairedMarkers, paired_test

#: In place of new rows, asks for the covariate-adjusted figures.
ADJUSTED = object()


class Tabulation:
    """Estimates from the selected model, and limits from the full one. A bootstrap has its own."""

    _fit: FittedROC

    def _values(
        self, new: Any, measure: Measure, errors: str | None, level: float | None
    ) -> tuple[pd.Index, list[Floats]]:
        """Return the rows' labels; and estimates, lower and upper limits, a row for each."""
        fit, errors = self._fit, self._fit.errors(errors)
        level = None if level is None else between(level, "level", 0, 1)
        X, index = None, pd.RangeIndex(1)
        if new is not ADJUSTED:
            X, index = fit.rows(new, fit.selected.models.columns)
        cells = len(index) * measure.extremes[0].size
        require_memory(300 * cells, f"A table of {cells:,} points", "Ask for fewer rows or rates.")
        estimate = fit.estimate(X, measure, errors)
        if level is None:
            return index, [estimate]
        if X is None:
            return index, [estimate, *self._limits(None, measure, errors, level, estimate)]
        X, limits = self._interval_rows(new), np.full((2, *estimate.shape), np.nan)
        if (complete := ~np.isnan(X).any(axis=1)).any():
            found = self._limits(X[complete], measure, errors, level, estimate[complete])
            limits[:, complete] = found
        return index, [estimate, *limits]

    def _interval_rows(self, new: Any) -> Floats:
        fit = self._fit
        return fit.interval_rows(new, (fit.full or fit.selected).models.columns)

    def _limits(
        self, X: Floats | None, measure: Measure, errors: str, level: float, estimate: Floats
    ) -> Floats:
        return self._fit.limits(X, measure, errors, level, estimate)

    def _paired_test(self, asked: PairedMarkers, level: float) -> Floats:
        return paired_test(asked, level)
