"""The attributes of an averaged fit, from which its summary and plots are made."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from masvm._averaging.diagnostics import Conditions, Diagnostics
from masvm._core.calibration import Sigmoid
from masvm._core.metrics import mean_hinge
from masvm._core.rule import Rule, settle
from masvm._design import INTERCEPT
from masvm._families.interface import Average, Candidates
from masvm._families.settings import Settings
from masvm._families.weighting import choose_weights
from masvm._model.tasks import Task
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
    #: Whether the user asked for balanced classes.
    _balanced: bool
    #: The theory's conditions, as a file had them.
    _measured: Conditions | None = None

    _model_name = "MASVM"

    @classmethod
    def _collect(cls, task: Task, settings: Settings, average: Average, balanced: bool) -> Self:
        """Make one rule of an average."""
        problem, fitted, weights = task.problem, average.candidates, average.weights
        clipped, training = settings.weighting == "select", task.training
        rule = Rule.from_standardised(problem, weights @ fitted.coefs, fitted.columns, clipped)
        weighted = zip(weights.tolist(), fitted.parts, strict=False)
        if parts := [(weight, part) for weight, part in weighted if weight and part is not None]:
            rule = rule.with_parts(parts, training.values(rule.columns)[problem.weight > 0])
            scores = rule.score(training.values(rule.reads))
        else:
            scores = rule.training_scores(problem)
        sigmoid = None
        if average.log_odds is not None:
            # Class weights multiply the odds that the weighting saw.
            negative, positive = task.observed.class_weights
            sigmoid = Sigmoid(float(np.log(negative / positive)), average.log_odds)
        coefs = problem.in_units(fitted.coefs, fitted.columns)
        given = task.observed, scores, rule, settings, average, coefs, balanced
        return cls(*given, _training=training, _calibration=sigmoid)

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
        margins = self._candidates.margins @ self._average.weights
        return settle(self._observed.y * margins, self._rule.clipped)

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

    @property
    def family_weights(self) -> pd.Series:
        """Each family's total weight. The paper's candidates are ``"nested"``."""
        return pd.Series(self._family_totals, name="weight").rename_axis("family")

    @property
    def _family_totals(self) -> dict[str, float]:
        families, weights = np.array(self._candidates.families), self._average.weights
        return {name: weights[families == name].sum() for name in self._candidates.families}

    @cached_property
    def model_cv_loss(self) -> pd.Series:
        """Each candidate's held-out hinge loss."""
        losses = mean_hinge(self._margins, self._observed.weight)
        return pd.Series(losses, self._numbers, name="cv_loss")

    @cached_property
    def model_params(self) -> pd.DataFrame:
        """Each candidate's coefficients in the data's units, for the columns that any uses.

        Of a curve or a kernel machine, they are only the linear part.
        """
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

        Kept terms do not count. It is None unless a nested ordering was cross-fitted, and NaN for
        candidates of other families.
        """
        library, kept = self._candidates, len(self._settings.keep)
        if not library.fold_orders:
            return None
        shares = np.where(library.exact, 1.0, np.nan)
        for k, terms in enumerate(library.terms):
            if library.exact[k] and (chosen := terms[kept:]):
                orders = [order[: len(chosen)] for order in library.fold_orders]
                shares[k] = np.isin(orders, chosen).mean()
        return pd.Series(shares, self._numbers, name="fold_agreement")

    @cached_property
    def cv_margins(self) -> pd.DataFrame:
        """Each row's sign times its held-out score, by each candidate."""
        return pd.DataFrame(self._margins, self._observed.index, self._numbers, copy=False)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The quantities in the paper's theorems and conditions, for the paper's candidates."""
        described = np.flatnonzero(self._candidates.exact).tolist() or list(range(len(self._sizes)))
        loss = self.cv_loss
        if len(described) < len(self._sizes):
            weights = choose_weights("cv", self._margins[:, described], self._observed.weight)
            loss = float(mean_hinge(self._margins[:, described] @ weights, self._observed.weight))
        source = self._measured or partial(
            Conditions.measure,
            self._training_data("diagnostics", "").problem,
            self._candidates,
            described,
        )
        k_bar = int(self._sizes[described].max()) + 1
        return Diagnostics(self.nobs, self._p, len(described), k_bar, loss, source)

    def _for_saving(self) -> Self:
        return replace(super()._for_saving(), _measured=self.diagnostics._conditions)
