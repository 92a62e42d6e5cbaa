"""The results of `MASVM.fit`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from masvm import plots
from masvm.arrays import Floats, Ints
from masvm.averaging import Average, Library, Settings
from masvm.base import Sample
from masvm.classifier import AveragedClassifier, held_out_scores
from masvm.design import INTERCEPT
from masvm.diagnostics import Conditions, Diagnostics
from masvm.problem import Problem
from masvm.records import UNSAVED, record
from masvm.rule_results import RuleResults
from masvm.weights import mean_hinge

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from masvm.bootstrap import BootstrapResults
    from masvm.tables import Summary

record(Settings)
record(Library)
record(Average)


@record
@dataclass(frozen=True, eq=False, repr=False)
class MASVMResults(RuleResults):
    """A weighted average of linear SVMs: its candidates, their weights, and the rule they make.

    Candidates are numbered from 1. A term that a candidate lacks counts as a slope of 0.
    """

    _settings: Settings
    _average: Average
    #: Each candidate's intercept and slopes of the library's columns, in the data's units.
    _model_coefs: Floats
    #: Whether the classes were balanced, and whether that was the doing of "auto".
    _balanced: bool
    _rebalanced: bool
    #: The training data. A saved file has `_measured` instead.
    _problem: Problem | None = field(default=None, metadata=UNSAVED)
    _measured: Conditions | None = None

    _model_name = "MASVM"

    @classmethod
    def collect(
        cls, fit: AveragedClassifier, sample: Sample, settings: Settings, balanced: bool
    ) -> Self:
        """Wrap a fit. `balanced` says whether the user asked for balanced classes."""
        library = fit.average.library
        return cls(
            _sample=sample,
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
    def _library(self) -> Library:
        return self._average.library

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, len(self._average.weights) + 1, name="candidate")

    @cached_property
    def _sizes(self) -> Ints:
        widths = np.diff(self._sample.encoder.starts)
        return np.array([widths[list(terms)].sum() for terms in self._library.terms])

    @cached_property
    def _margins(self) -> Floats:
        margins = self._library.margins
        return margins.clip(-1, 1) if self._rule.clipped else margins

    @cached_property
    def _held_out_scores(self) -> Floats:
        return held_out_scores(self._average, self._sample.y, self._rule.clipped)

    @cached_property
    def order(self) -> list[str]:
        """The terms as ordered on all rows, best first, after any that are kept."""
        names = self._sample.encoder.terms
        terms = dict.fromkeys([*self._settings.keep, *self._library.order.tolist()])
        return [names[term] for term in terms]

    @cached_property
    def candidates(self) -> list[list[str]]:
        """The terms of each candidate."""
        names = self._sample.encoder.terms
        return [[names[term] for term in terms] for terms in self._library.terms]

    @cached_property
    def weights(self) -> pd.Series:
        """Each candidate's weight. They are at least 0, and sum to 1."""
        return pd.Series(self._average.weights, self._numbers, name="weight", copy=True)

    @cached_property
    def model_cv_loss(self) -> pd.Series:
        """Each candidate's held-out hinge loss."""
        losses = mean_hinge(self._margins, self._sample.weight)
        return pd.Series(losses, self._numbers, name="cv_loss")

    @cached_property
    def model_params(self) -> pd.DataFrame:
        """Each candidate's coefficients in the data's units, for the columns that any uses."""
        names = self._sample.encoder.columns
        columns = [INTERCEPT, *(names[j] for j in self._library.columns)]
        return pd.DataFrame(self._model_coefs, self._numbers, columns, copy=True)

    @cached_property
    def model_table(self) -> pd.DataFrame:
        """Each candidate's ``family``, number of ``columns``, ``cv_loss`` and ``weight``."""
        table = {"family": self._library.families, "columns": self._sizes}
        return pd.DataFrame({**table, "cv_loss": self.model_cv_loss, "weight": self.weights})

    @cached_property
    def term_weights(self) -> pd.Series:
        """For each term, the total weight of the candidates that contain it."""
        names = self._sample.encoder.terms
        totals = np.zeros(len(names))
        for terms, weight in zip(self._library.terms, self._average.weights, strict=True):
            totals[list(terms)] += weight
        return pd.Series(totals, names, name="weight")

    @cached_property
    def fold_agreement(self) -> pd.Series | None:
        """For each candidate, the mean share of its terms that a fold's ordering also chose.

        Kept terms do not count. It is None unless a nested ordering was cross-fitted.
        """
        library, kept = self._library, len(self._settings.keep)
        if not library.fold_orders or self._settings.library != "nested":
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
        return pd.DataFrame(self._margins, self._sample.index, self._numbers, copy=False)

    @property
    def null_loss(self) -> float:
        """The hinge loss of the best constant score, with the same weights as `cv_loss`."""
        return self._average.null_loss

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The quantities in the paper's theorems and conditions."""
        k_bar = int(self._sizes.max()) + 1
        source = self._measured or (self._training_data("diagnostics"), self._library)
        return Diagnostics(self.nobs, self._p, len(self._sizes), k_bar, self.cv_loss, source)

    def _training_data(self, purpose: str) -> Problem:
        if self._problem is None:
            raise ValueError(
                f"{purpose} needs the training covariates, which a saved file does not hold. "
                "Fit the model again."
            )
        return self._problem

    def _for_saving(self) -> Self:
        return replace(self, _measured=self.diagnostics._conditions)

    def summary(self, max_rows: int | None = 10) -> "Summary":
        """Return the fit on one screen.

        Parameters
        ----------
        max_rows : int or None
            The most candidates, and the most slopes, to list. None lists every candidate and
            every slope that is not 0.

        Returns
        -------
        Summary
            It prints, displays in a notebook, and has ``as_text``, ``as_html``, ``as_latex`` and
            ``as_csv``.
        """
        from masvm.summary import summarise

        return summarise(self, max_rows)

    def bootstrap(
        self,
        reps: int = 200,
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> "BootstrapResults":
        """Repeat the whole fit, ordering and weighting included, on resamples of the rows.

        Parameters
        ----------
        reps : int
            Resamples. They take whole groups if the fit had `groups`.
        random_state, n_jobs, progress
            As in `MASVM.fit`.

        Returns
        -------
        BootstrapResults
            With ``bse``, ``conf_int()``, and how often each term's slope was not 0.
        """
        from masvm.bootstrap import bootstrap_average

        problem, encoder = self._training_data("bootstrap"), self._sample.encoder
        fit = AveragedClassifier(problem, self._average, self._rule, self._scores, self._rebalanced)
        return bootstrap_average(
            fit,
            self._settings,
            self._balanced,
            encoder.columns,
            encoder.terms,
            reps,
            random_state,
            n_jobs,
            progress,
        )

    def plot_weights(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each candidate's weight, and return the axes."""
        return plots.weights(ax, self.model_table)

    def plot_cv(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each candidate's CV loss beside the average's, and return the axes."""
        return plots.cv(ax, self.model_table, self.cv_loss, self.null_loss)
