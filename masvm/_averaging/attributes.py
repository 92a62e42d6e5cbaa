"""The attributes of an averaged fit, from which its summary and plots are made."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from masvm._averaging.balancing import AveragedClassifier, held_out_scores
from masvm._averaging.diagnostics import Conditions, Diagnostics
from masvm._core.metrics import mean_hinge
from masvm._design import INTERCEPT
from masvm._families.interface import Average, Candidates
from masvm._families.settings import Settings
from masvm._results.observations import Observations
from masvm._results.two_class import TwoClassResults
from masvm._util.arrays import Floats, Ints

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, eq=False, repr=False)
class AveragedFit(TwoClassResults):
    """What `MASVMResults` holds."""

    _settings: Settings
    _average: Average
    #: Each candidate's intercept and slopes of the library's columns, in the data's units.
    _model_coefs: Floats
    #: Whether the classes were given equal total weights.
    _balanced: bool
    #: The theory's conditions, as a file had them.
    _measured: Conditions | None = None

    _model_name = "MASVM"

    @classmethod
    def _collect(
        cls, fit: AveragedClassifier, sample: Observations, settings: Settings, balanced: bool
    ) -> Self:
        """Wrap a fit. `balanced` says whether the user asked for balanced classes."""
        library = fit.average.candidates
        return cls(
            _observed=sample,
            _rule=fit.rule,
            _scores=fit.scores,
            _settings=settings,
            _average=fit.average,
            _model_coefs=fit.problem.in_units(library.coefs, library.columns),
            _balanced=balanced or fit.rebalanced,
            _rebalanced=fit.rebalanced,
            _problem=fit.problem,
        )

    @property
    def _candidates(self) -> Candidates:
        return self._average.candidates

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, len(self._average.weights) + 1, name="candidate")

    @cached_property
    def _sizes(self) -> Ints:
        widths = np.diff(self._observed.encoder.starts)
        return np.array([widths[list(terms)].sum() for terms in self._candidates.terms])

    @cached_property
    def _margins(self) -> Floats:
        margins = self._candidates.margins
        return margins.clip(-1, 1) if self._rule.clipped else margins

    @cached_property
    def _held_out_scores(self) -> Floats:
        return held_out_scores(self._average, self._observed.y, self._rule.clipped)

    @cached_property
    def order(self) -> list[str]:
        """The terms as ordered on all rows, best first, after any that are kept."""
        names = self._observed.encoder.terms
        terms = dict.fromkeys([*self._settings.keep, *self._candidates.order.tolist()])
        return [names[term] for term in terms]

    @cached_property
    def candidates(self) -> list[list[str]]:
        """The terms of each candidate."""
        names = self._observed.encoder.terms
        return [[names[term] for term in terms] for terms in self._candidates.terms]

    @cached_property
    def weights(self) -> pd.Series:
        """Each candidate's weight. They are at least 0, and sum to 1."""
        return pd.Series(self._average.weights, self._numbers, name="weight", copy=True)

    @cached_property
    def model_cv_loss(self) -> pd.Series:
        """Each candidate's held-out hinge loss."""
        losses = mean_hinge(self._margins, self._observed.weight)
        return pd.Series(losses, self._numbers, name="cv_loss")

    @cached_property
    def model_params(self) -> pd.DataFrame:
        """Each candidate's coefficients in the data's units, for the columns that any uses."""
        names = self._observed.encoder.columns
        columns = [INTERCEPT, *(names[j] for j in self._candidates.columns)]
        return pd.DataFrame(self._model_coefs, self._numbers, columns, copy=True)

    @cached_property
    def model_table(self) -> pd.DataFrame:
        """Each candidate's ``family``, number of ``columns``, ``cv_loss`` and ``weight``."""
        table = {"family": self._candidates.families, "columns": self._sizes}
        return pd.DataFrame({**table, "cv_loss": self.model_cv_loss, "weight": self.weights})

    @cached_property
    def term_weights(self) -> pd.Series:
        """For each term, the total weight of the candidates that contain it."""
        names = self._observed.encoder.terms
        totals = np.zeros(len(names))
        for terms, weight in zip(self._candidates.terms, self._average.weights, strict=True):
            totals[list(terms)] += weight
        return pd.Series(totals, names, name="weight")

    @cached_property
    def fold_agreement(self) -> pd.Series | None:
        """For each candidate, the mean share of its terms that a fold's ordering also chose.

        Kept terms do not count. It is None unless a nested ordering was cross-fitted.
        """
        library, kept = self._candidates, len(self._settings.keep)
        if not library.fold_orders:
            return None
        shares = np.ones(len(library.terms))
        for k, terms in enumerate(library.terms):
            if chosen := terms[kept:]:
                orders = [order[: len(chosen)] for order in library.fold_orders]
                shares[k] = np.isin(orders, chosen).mean()
        return pd.Series(shares, self._numbers, name="fold_agreement")

    @cached_property
    def cv_margins(self) -> pd.DataFrame:
        """Each row's sign times its held-out score, by each candidate."""
        return pd.DataFrame(self._margins, self._observed.index, self._numbers, copy=False)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The quantities in the paper's theorems and conditions."""
        k_bar = int(self._sizes.max()) + 1
        source = self._measured or (self._training_data("diagnostics"), self._candidates)
        return Diagnostics(self.nobs, self._p, len(self._sizes), k_bar, self.cv_loss, source)

    def _for_saving(self) -> Self:
        return replace(super()._for_saving(), _measured=self.diagnostics._conditions)
