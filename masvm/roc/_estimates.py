"""Curves, areas and cut-offs as labelled tables, for a fit and for its bootstrap alike."""

from typing import Any

import numpy as np
import pandas as pd

from masvm._util.arrays import Floats
from masvm._util.checks import between
from masvm.roc import _requests as requests
from masvm.roc._paired import PairedMarkers, paired_rows
from masvm.roc._tabulation import ADJUSTED, Tabulation


class Estimates(Tabulation):
    """The tables that `ROCResults` and `ROCBootstrap` share."""

    def auc(
        self,
        new: Any = None,
        errors: str | None = None,
        level: float | None = 0.95,
        fpr: Any = None,
    ) -> pd.DataFrame:
        """Return the area under the ROC curve at each row of covariate values.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            By default the training rows, or one row if there are no covariates.
        errors : {"empirical", "normal"}, optional
            The marker's distribution about its mean in each class: that of its residuals, or
            normal. The default is "empirical" ("normal" for a fit saved in format 1).
        level : float or None
            The confidence level. None gives no limits, and then reads only the selected terms.
        fpr : pair of floats, optional
            Gives the partial area between these false positive rates. It is not rescaled, so that
            for ``(0, 0.2)`` a perfect marker has 0.2 and a useless one 0.02.

        Returns
        -------
        DataFrame
            ``auc``, ``lower`` and ``upper``, with the index of `new`.
        """
        index, values = self._values(new, requests.area(fpr), errors, level)
        return pd.DataFrame(_named("auc", values), index=index)

    def curve(
        self,
        new: Any = None,
        errors: str | None = None,
        level: float | None = 0.95,
        fpr: Any = None,
    ) -> pd.DataFrame:
        """Return the ROC curve at each row of covariate values, with pointwise limits.

        Where cases tie with controls, the curve runs straight across the tie.

        Parameters
        ----------
        new, errors, level
            As for `auc`.
        fpr : array_like, optional
            False positive rates. By default 0, 0.01, ..., 1.

        Returns
        -------
        DataFrame
            ``fpr``, ``tpr``, its ``lower`` and ``upper`` limits, and the ``threshold`` for the
            marker that gives at most that false positive rate. There is a row for each rate within
            each row of `new`, whose label it has. So ``.loc[label]`` is one curve.
        """
        fit, curve = self._fit, requests.curve(fpr)
        index, values = self._values(new, curve, errors, level)
        X = fit.rows(new, fit.selected.models.columns)[0]
        thresholds = curve.thresholds(fit.selected.contrast(X, fit.errors(errors)))
        columns = {"fpr": np.tile(curve.fpr, len(index)), **_named("tpr", values)}
        columns["threshold"] = fit.facts.sign * thresholds.ravel()
        return pd.DataFrame(columns, index=index.repeat(len(curve.fpr)))

    def cutoff(
        self,
        new: Any = None,
        rule: str | None = None,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        errors: str | None = None,
        level: float | None = 0.95,
    ) -> pd.DataFrame:
        """Return a threshold for the marker at each row of covariate values, and what it achieves.

        A subject is called a case if the marker is above the threshold, or below it with
        ``direction="lower"``.

        Parameters
        ----------
        new
            As for `auc`.
        rule : {"youden"}, optional
            Youden's threshold has the greatest sum of sensitivity and specificity. It is the
            default. If several tie, it is the most sensitive of them.
        sensitivity, specificity : float, optional
            In place of a rule: reach at least this rate, and make the other as high as can be.
        errors, level
            As for `auc`.

        Returns
        -------
        DataFrame
            ``threshold``, ``sensitivity`` and ``specificity``, then their limits:
            ``threshold_lower``, ``threshold_upper`` and so on. For a marker of ordered categories,
            ``category`` is the first that is called a case.
        """
        facts, names = self._fit.facts, ["threshold", "sensitivity", "specificity"]
        measure = requests.cutoff(rule, sensitivity, specificity)
        index, values = self._values(new, measure, errors, level)
        estimate, *limits = np.array(values) * [facts.sign, 1, 1]
        table = pd.DataFrame(estimate, index, names)
        for j, name in enumerate(names if limits else []):
            table[[f"{name}_lower", f"{name}_upper"]] = np.sort(np.array(limits)[..., j].T, axis=1)
        if facts.levels is not None:
            scores = facts.sign * np.arange(1, len(facts.levels) + 1)[:: facts.sign]
            first = scores.searchsorted(values[0][:, 0], "right")
            table["category"] = np.array([*facts.levels[:: facts.sign], None], dtype=object)[first]
        return table

    def adjusted_auc(
        self, errors: str | None = None, level: float | None = 0.95, fpr: Any = None
    ) -> pd.Series:
        """Return the area under `adjusted_curve`.

        Parameters
        ----------
        errors, level, fpr
            As for `auc`.

        Returns
        -------
        Series
            ``auc``, ``lower`` and ``upper``.
        """
        values = self._values(ADJUSTED, requests.area(fpr), errors, level)[1]
        return pd.DataFrame(_named("auc", values)).iloc[0].rename(None)

    def adjusted_curve(
        self, errors: str | None = None, level: float | None = 0.95, fpr: Any = None
    ) -> pd.DataFrame:
        """Return the covariate-adjusted ROC curve, with pointwise limits.

        It is the share of cases found when each has the threshold that gives the false positive
        rate among controls with the same covariates.

        Parameters
        ----------
        errors, level, fpr
            As for `curve`.

        Returns
        -------
        DataFrame
            ``fpr``, ``tpr``, ``lower`` and ``upper``.
        """
        curve = requests.curve(fpr)
        values = self._values(ADJUSTED, curve, errors, level)[1]
        return pd.DataFrame({"fpr": curve.fpr, **_named("tpr", values)})

    def compare(
        self,
        other: "Estimates",
        new: Any = None,
        *,
        errors: str | None = None,
        level: float = 0.95,
        fpr: Any = None,
    ) -> pd.Series:
        """Test whether this marker's AUC differs from another's, measured on the same subjects.

        Without covariates the test is DeLong's. With covariates, normal errors or a partial area,
        the standard error comes from 999 paired resamples of the two full models. A bootstrap
        instead repeats both selections on its own resamples, and gives their percentiles.

        Parameters
        ----------
        other : ROCResults or ROCBootstrap
            A fit to the same rows, with the same status, weights and groups.
        new : DataFrame, dict or array_like, optional
            One row of covariate values. By default the covariate-adjusted areas are compared.
        errors, level, fpr
            As for `auc`.

        Returns
        -------
        Series
            The ``difference``, this area less the other; its ``lower`` and ``upper`` limits; and
            the two-sided ``pvalue``.
        """
        if not isinstance(other, Estimates):
            raise TypeError(f"other must be a fitted ROC regression, not {type(other).__name__}.")
        fits, area = [self._fit, other._fit], requests.area(fpr)
        ours, theirs = (fit.own_rows("compare") for fit in fits)
        samples, level = [ours.sample, paired_rows(ours, theirs)], between(level, "level", 0, 1)
        errors, areas, rows = self._fit.errors(errors), [], []
        for results, fit in zip((self, other), fits, strict=True):
            X = None if new is None else fit.rows(new, np.arange(len(fit.encoder.columns)))[0]
            if X is not None and (len(X) != 1 or np.isnan(X).any()):
                raise ValueError("compare takes one row of new data, with every covariate.")
            areas += results._values(ADJUSTED if X is None else new, area, errors, None)[1]
            rows.append(X)
        test = self._paired_test(PairedMarkers(fits, samples, rows, area, errors), level)
        return pd.Series(
            np.r_[areas[0] - areas[1], test], ["difference", "lower", "upper", "pvalue"]
        )


def _named(name: str, values: list[Floats]) -> dict[str, Floats]:
    return {key: part.ravel() for key, part in zip([name, "lower", "upper"], values, strict=False)}
