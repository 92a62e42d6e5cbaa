"""Curves and areas as labelled tables, for a fit and for its bootstrap alike."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from masvm._design.containers import as_table
from masvm._util.arrays import Floats
from masvm._util.checks import between, choice
from masvm.roc import _plots as plots
from masvm.roc._fitted import FittedROC

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Estimates:
    """Estimates from the selected model, with the fit's limits unless a subclass has its own."""

    _fit: FittedROC

    def _values(
        self, new: Any, fpr: Floats | None, errors: str, level: float | None
    ) -> tuple[pd.Index, list[Floats]]:
        return self._fit.values(new, fpr, errors, level)

    def _adjusted_values(
        self, fpr: Floats | None, errors: str, level: float | None
    ) -> list[Floats]:
        return self._fit.adjusted_values(fpr, errors, level)

    def auc(
        self, new: Any = None, errors: str = "normal", level: float | None = 0.95
    ) -> pd.DataFrame:
        """Return the area under the ROC curve at each row of covariate values.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            By default the training rows.
        errors : {"normal", "empirical"}
            The marker's distribution about its mean in each class: normal, or as its residuals.
        level : float or None
            The confidence level. None gives no limits, and then reads only the selected terms.

        Returns
        -------
        DataFrame
            ``auc``, ``lower`` and ``upper``, with the index of `new`.
        """
        _check(errors, level)
        index, values = self._values(new, None, errors, level)
        return pd.DataFrame(_named("auc", values), index=index)

    def curve(
        self, new: Any = None, errors: str = "normal", level: float | None = 0.95, fpr: Any = None
    ) -> pd.DataFrame:
        """Return the ROC curve at each row of covariate values, with pointwise limits.

        Parameters
        ----------
        new, errors, level
            As for `auc`.
        fpr : array_like, optional
            False positive rates. By default 0, 0.01, ..., 1.

        Returns
        -------
        DataFrame
            ``fpr``, ``tpr``, ``lower`` and ``upper``: a row for each rate within each row of
            `new`, whose label it has. So ``.loc[label]`` is one curve.
        """
        _check(errors, level)
        fpr = _rates(fpr)
        index, values = self._values(new, fpr, errors, level)
        columns = {"fpr": np.tile(fpr, len(index)), **_named("tpr", values)}
        return pd.DataFrame(columns, index=index.repeat(len(fpr)))

    def adjusted_auc(self, errors: str = "normal", level: float | None = 0.95) -> pd.Series:
        """Return the area under `adjusted_curve`, as ``auc``, ``lower`` and ``upper``."""
        _check(errors, level)
        return (
            pd.DataFrame(_named("auc", self._adjusted_values(None, errors, level)))
            .iloc[0]
            .rename(None)
        )

    def adjusted_curve(
        self, errors: str = "normal", level: float | None = 0.95, fpr: Any = None
    ) -> pd.DataFrame:
        """Return the covariate-adjusted ROC curve, with pointwise limits.

        It is the share of cases found when each has the threshold that gives the false positive
        rate among controls with the same covariates. The parameters are those of `curve`.

        Returns
        -------
        DataFrame
            ``fpr``, ``tpr``, ``lower`` and ``upper``.
        """
        _check(errors, level)
        fpr = _rates(fpr)
        return pd.DataFrame(
            {"fpr": fpr, **_named("tpr", self._adjusted_values(fpr, errors, level))}
        )

    def plot_roc(
        self,
        new: Any = None,
        errors: str = "normal",
        level: float | None = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the curve at each row of `new`, or without it the adjusted curve, with bands."""
        fpr = np.linspace(0, 1, 201)
        if new is None:
            curves = self.adjusted_curve(errors, level, fpr)
            areas = pd.Series({"Covariate-adjusted": self.adjusted_auc(errors, None)["auc"]})
        else:
            areas = self.auc(new, errors, None)["auc"]
            plots.require_few(len(areas))
            curves = self.curve(new, errors, level, fpr)
        return plots.curves(curves, areas, level, ax)

    def plot_auc(
        self,
        new: Any,
        x: str,
        errors: str = "normal",
        level: float | None = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the AUC at the rows of `new` against its column `x`. Hold the others fixed."""
        values = pd.Series(np.asarray(as_table(new, "The new data").column(str(x))), name=x)
        return plots.areas(self.auc(new, errors, level), values.infer_objects(), level, ax)


def _check(errors: Any, level: Any) -> None:
    choice(errors, "errors", ["normal", "empirical"])
    if level is not None:
        between(level, "level", 0, 1)


def _rates(fpr: Any) -> Floats:
    values = np.linspace(0, 1, 101) if fpr is None else np.array(fpr, dtype=float, ndmin=1)
    if values.ndim > 1 or not len(values) or not ((values >= 0) & (values <= 1)).all():
        raise ValueError("fpr must hold one or more false positive rates, from 0 to 1.")
    return values


def _named(name: str, values: list[Floats]) -> dict[str, Floats]:
    return {key: part.ravel() for key, part in zip([name, "lower", "upper"], values, strict=False)}
