"""The numbers behind a fit's results, its summary and its bootstrap."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from masvm._design import INTERCEPT, Design, Encoder
from masvm._storage.codec import UNSAVED, record
from masvm._util.arrays import Floats, Ints
from masvm._util.memory import require_memory
from masvm.roc._covariance import FullModel
from masvm.roc._curves import contrast, in_parts
from masvm.roc._facts import ModelSearch, ROCFacts
from masvm.roc._regression import ClassModels
from masvm.roc._reweighting import Reweighting
from masvm.roc._rows import CLASSES, ClassRows
from masvm.roc._selection import Method, Selection


@dataclass(frozen=True)
class TrainingRows:
    """What a fit needs its own rows for. It is never saved."""

    sample: ClassRows
    method: Method
    X: Floats
    index: pd.Index


@record("roc_fit")
@dataclass(frozen=True, eq=False)
class FittedROC:
    """The selected model, which gives estimates, and the full model, which gives their limits."""

    encoder: Encoder
    facts: ROCFacts
    models: ClassModels
    deviations: list[Floats]
    full: FullModel | None
    reweighting: Reweighting | None
    training: TrainingRows | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def of(
        cls,
        design: Design,
        sample: ClassRows,
        facts: ROCFacts,
        method: Method,
        selection: Selection,
        seed: int,
    ) -> "FittedROC":
        """Collect the results of a selection."""
        full = None if selection.full is None else FullModel.of(sample, selection.full)
        return cls(
            design.encoder,
            facts,
            selection.models,
            [np.sort(values) for values in selection.models.deviations(sample)],
            full,
            None if full is None else Reweighting.of(sample, full, seed),
            TrainingRows(sample, method, design.X.copy(), design.index),
        )

    @property
    def params(self) -> pd.DataFrame:
        """The selected model's coefficients."""
        return self.by_class(self.models.coefficients(len(self.encoder.columns)) * self.facts.sign)

    def by_class(self, values: Floats) -> pd.DataFrame:
        """Label a row for each class that has the intercept's value, then every column's."""
        return pd.DataFrame(values.T + 0.0, [INTERCEPT, *self.encoder.columns], list(CLASSES))

    def own_rows(self, need: str) -> TrainingRows:
        """Return the training rows, or say that `need` cannot do without them."""
        if self.training is None:
            raise ValueError(f"{need} needs the training rows, which a saved fit does not hold.")
        return self.training

    def term_names(self, mask: np.ndarray) -> list[str]:
        """Name the terms that a mask picks."""
        return [self.encoder.terms[t] for t in np.flatnonzero(mask)]

    def search_table(self, search: ModelSearch) -> pd.DataFrame:
        """Return the models that were compared."""
        names = [self.term_names(mask) for mask in search.terms]
        chosen = np.arange(len(names)) == search.chosen
        return pd.DataFrame({**search.columns, "terms": names, "chosen": chosen})

    def _rows(self, new: Any, columns: Ints) -> tuple[Floats, pd.Index]:
        """Return the given design columns of `new`, with NaN across each incomplete row."""
        if new is None and not self.encoder.terms:
            return np.empty((1, 0)), pd.RangeIndex(1)
        if new is None:
            training = self.own_rows("A call without new data")
            return training.X[:, columns], training.index
        encoded = self.encoder.encode(new, columns)
        return encoded.X, encoded.index

    def _estimate(self, X: Floats | None, fpr: Floats | None, errors: str) -> Floats:
        gaps = None if X is None else self.models.gap(X)
        values = contrast(self.models.sigma, self.deviations, gaps, errors).evaluate(fpr)[0]
        if gaps is not None:
            values[np.isnan(gaps)] = np.nan
        return values

    def _limits(self, X: Floats, fpr: Floats | None, errors: str, level: float) -> Floats:
        full, limits = self.full, _anything(len(X), fpr)
        assert full is not None and self.reweighting is not None
        missing = np.isnan(X).any(axis=1)
        limits[:, missing] = np.nan
        known = ~missing & full.determined(0, X) & full.determined(1, X)
        if errors == "empirical" and known.any():
            drawn = partial(self.reweighting.limits, full, fpr=fpr, errors=errors, level=level)
            limits[:, known] = in_parts(drawn, X[known], fpr)
        elif fpr is None:
            limits[:, known] = full.auc_limits(X[known], level)
        else:
            limits[:, known] = full.curve_limits(X[known], fpr, level)
        return limits

    def values(
        self, new: Any, fpr: Floats | None, errors: str, level: float | None
    ) -> tuple[pd.Index, list[Floats]]:
        """Return the rows' labels; and estimates, lower and upper limits, a row for each."""
        X, index = self._rows(new, self.models.columns)
        cells = len(X) * (1 if fpr is None else len(fpr))
        require_memory(300 * cells, f"A table of {cells:,} points", "Ask for fewer rows or rates.")
        estimate = self._estimate(X, fpr, errors)
        if level is None:
            return index, [estimate]
        if self.full is None:
            return index, [estimate, *(_anything(len(X), fpr) + 0 * estimate)]
        X = self.interval_rows(new, self.full.models.columns)
        return index, [estimate, *self._limits(X, fpr, errors, level)]

    def interval_rows(self, new: Any, columns: Ints) -> Floats:
        """Return the design columns that limits need."""
        try:
            return self._rows(new, columns)[0]
        except ValueError as error:
            raise ValueError(
                f"{error} Intervals also use terms that were not selected; level=None gives the "
                "estimates without them."
            ) from None

    def adjusted_values(self, fpr: Floats | None, errors: str, level: float | None) -> list[Floats]:
        """Return the covariate-adjusted estimate and its limits, as one such row."""
        estimate = self._estimate(None, fpr, errors)
        if level is None:
            return [estimate]
        if not (self.full and self.reweighting and len(self.reweighting.adjusted.values[1])):
            return [estimate, *_anything(1, fpr)]
        return [estimate, *self.reweighting.limits(self.full, None, fpr, errors, level)]


def _anything(rows: int, fpr: Floats | None) -> Floats:
    """Return limits of 0 and 1."""
    return np.multiply.outer([0.0, 1.0], np.ones(rows if fpr is None else (rows, len(fpr))))
