"""A fitted ROC regression."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from masvm._design import INTERCEPT, Design, Encoder
from masvm._storage.archive import Saveable
from masvm._storage.codec import UNSAVED, record
from masvm._util.arrays import Floats, Ints
from masvm.roc import _plots as plots
from masvm.roc._covariance import FullModel
from masvm.roc._curves import contrast, in_parts
from masvm.roc._estimates import Estimates, require_room
from masvm.roc._facts import ROCFacts
from masvm.roc._regression import ClassModels
from masvm.roc._reweighting import Reweighting
from masvm.roc._sample import CLASSES, Sample
from masvm.roc._selection import Method, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from masvm._report.tables import Summary
    from masvm.roc._bootstrap import ROCBootstrap


@dataclass(frozen=True)
class Training:
    """What a fit needs its own rows for. It is never saved."""

    sample: Sample
    method: Method
    X: Floats
    index: pd.Index


@record("roc_results")
@dataclass(eq=False, repr=False)
class ROCResults(Estimates, Saveable):
    """The results of `ROCRegression.fit`.

    Estimates come from the selected model. Intervals come from the full model, because one that
    takes the selection as given can miss far more often than its level says. An estimate can
    therefore lie outside its interval, when selection has dropped a term that matters there.
    Where the sample does not determine the full model, the interval is 0 to 1.
    """

    _model_name = "ROCRegression"

    _encoder: Encoder
    _facts: ROCFacts
    _models: ClassModels
    _deviations: list[Floats]
    _full: FullModel | None
    _reweighting: Reweighting | None
    _training: Training | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def of(
        cls,
        design: Design,
        sample: Sample,
        facts: ROCFacts,
        method: Method,
        selection: Selection,
        seed: int,
    ) -> "ROCResults":
        """Collect the results of a selection."""
        full = None if selection.full is None else FullModel.of(sample, selection.full)
        return cls(
            design.encoder,
            facts,
            selection.models,
            [np.sort(values) for values in selection.models.deviations(sample)],
            full,
            None if full is None else Reweighting.of(sample, full, seed),
            Training(sample, method, design.X.copy(), design.index),
        )

    def __repr__(self) -> str:
        return f"<ROCResults: {len(self.selected)} of {len(self._encoder.terms)} terms selected>"

    @property
    def selected(self) -> list[str]:
        """The terms in the model, in the formula's order."""
        return self._term_names(self._facts.terms)

    @property
    def nobs(self) -> int:
        """The number of rows in both classes."""
        return int(self._facts.rows.sum())

    @property
    def params(self) -> pd.DataFrame:
        """Coefficients for ``controls`` and ``cases``: the intercept, then every design column."""
        values = self._models.coefficients(len(self._encoder.columns)) * self._facts.sign + 0.0
        return pd.DataFrame(values.T, [INTERCEPT, *self._encoder.columns], list(CLASSES))

    @property
    def sigma(self) -> pd.Series:
        """The residual SD of each class."""
        return pd.Series(self._models.sigma, list(CLASSES), name="sigma", copy=True)

    @cached_property
    def path(self) -> pd.DataFrame:
        """For each ``lambda``: ``df``, the criterion, the ``terms``, and which is ``chosen``."""
        if (search := self._facts.path) is None:
            raise ValueError("This fit keeps every term, so it has no path.")
        return self._search_table(search.columns, search.terms, search.chosen)

    @cached_property
    def fic(self) -> pd.DataFrame:
        """For each candidate: ``fic``, the AUC's estimated ``mse``, ``terms`` and ``chosen``."""
        if (search := self._facts.ranking) is None:
            raise ValueError("Only a fit with criterion='fic' has this table.")
        return self._search_table(search.columns, search.terms, search.chosen)

    def summary(self) -> "Summary":
        """Return the fit on one screen, with ``as_html()``, ``as_latex()`` and ``as_csv()``."""
        from masvm.roc._summary import summarise

        return summarise(self)

    def bootstrap(
        self,
        reps: int = 999,
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> "ROCBootstrap":
        """Repeat the whole fit, selection included, on resamples of each class.

        With ``groups=``, whole subjects are resampled. The percentile intervals show how the
        selected model's estimates vary; after selection they can cover less than their level.

        Parameters
        ----------
        reps : int
        random_state, n_jobs, progress
            As for `ROCRegression.fit`.

        Returns
        -------
        ROCBootstrap
        """
        from masvm.roc._bootstrap import ROCBootstrap

        training = self._own_rows("The bootstrap")
        return ROCBootstrap(self, training, reps, random_state, n_jobs, progress)

    def plot_path(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the criterion along the path, with the choice and the first terms to enter."""
        return plots.path(self.path, ax)

    def _own_rows(self, need: str) -> Training:
        if self._training is None:
            raise ValueError(f"{need} needs the training rows, which a saved fit does not hold.")
        return self._training

    def _term_names(self, mask: np.ndarray) -> list[str]:
        return [self._encoder.terms[t] for t in np.flatnonzero(mask)]

    def _search_table(
        self, columns: dict[str, Any], terms: np.ndarray, chosen: int
    ) -> pd.DataFrame:
        names = [self._term_names(mask) for mask in terms]
        return pd.DataFrame({**columns, "terms": names, "chosen": np.arange(len(terms)) == chosen})

    def _rows(self, new: Any, columns: Ints) -> tuple[Floats, pd.Index]:
        """Return the given design columns of `new`, with NaN across each incomplete row."""
        if new is None and not self._encoder.terms:
            return np.empty((1, 0)), pd.RangeIndex(1)
        if new is None:
            training = self._own_rows("A call without new data")
            return training.X[:, columns], training.index
        encoded = self._encoder.encode(new, columns)
        return encoded.X, encoded.index

    def _estimate(self, X: Floats | None, fpr: Floats | None, errors: str) -> Floats:
        gaps = None if X is None else self._models.gap(X)
        values = contrast(self._models.sigma, self._deviations, gaps, errors).evaluate(fpr)[0]
        if gaps is not None:
            values[np.isnan(gaps)] = np.nan
        return values

    def _limits(self, X: Floats, fpr: Floats | None, errors: str, level: float) -> Floats:
        full, limits = self._full, _anything(len(X), fpr)
        assert full is not None and self._reweighting is not None
        missing = np.isnan(X).any(axis=1)
        limits[:, missing] = np.nan
        known = ~missing & full.determined(0, X) & full.determined(1, X)
        if errors == "empirical" and known.any():
            drawn = partial(self._reweighting.limits, full, fpr=fpr, errors=errors, level=level)
            limits[:, known] = in_parts(drawn, X[known], fpr)
        elif fpr is None:
            limits[:, known] = full.auc_limits(X[known], level)
        else:
            limits[:, known] = full.curve_limits(X[known], fpr, level)
        return limits

    def _values(
        self, new: Any, fpr: Floats | None, errors: str, level: float | None
    ) -> tuple[pd.Index, list[Floats]]:
        X, index = self._rows(new, self._models.columns)
        require_room(len(X), fpr)
        estimate = self._estimate(X, fpr, errors)
        if level is None:
            return index, [estimate]
        if self._full is None:
            return index, [estimate, *(_anything(len(X), fpr) + 0 * estimate)]
        X = self._interval_rows(new, self._full.models.columns)
        return index, [estimate, *self._limits(X, fpr, errors, level)]

    def _interval_rows(self, new: Any, columns: Ints) -> Floats:
        try:
            return self._rows(new, columns)[0]
        except ValueError as error:
            raise ValueError(
                f"{error} Intervals also use terms that were not selected; level=None gives the "
                "estimates without them."
            ) from None

    def _adjusted_values(
        self, fpr: Floats | None, errors: str, level: float | None
    ) -> list[Floats]:
        estimate = self._estimate(None, fpr, errors)
        if level is None:
            return [estimate]
        if not (self._full and self._reweighting and len(self._reweighting.adjusted.values[1])):
            return [estimate, *_anything(1, fpr)]
        return [estimate, *self._reweighting.limits(self._full, None, fpr, errors, level)]


def _anything(rows: int, fpr: Floats | None) -> Floats:
    """Return limits of 0 and 1."""
    return np.multiply.outer([0.0, 1.0], np.ones(rows if fpr is None else (rows, len(fpr))))
