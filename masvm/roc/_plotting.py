"""The plots that a fit and its bootstrap share: which values they draw, and under what names."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from masvm._util.checks import is_list
from masvm._util.text import listing
from masvm.roc import _plots as plots
from masvm.roc._estimates import Estimates
from masvm.roc._fitted import FittedROC

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 10  # as many as there are colours


class PlottedEstimates(Estimates):
    """The tables, and plots of them."""

    def plot_roc(
        self,
        new: Any = None,
        errors: str | None = None,
        level: float | None = 0.95,
        ax: "Axes | None" = None,
        *,
        label: Any = None,
    ) -> "Axes":
        """Draw the curve at each row of `new`, or without it the adjusted curve, with bands.

        Parameters
        ----------
        new, errors, level
            As for `auc`, with at most 10 rows.
        ax : Axes, optional
            Pass those of an earlier plot to add to it.
        label : str or list of str, optional
            A name for each curve. By default it is the row's covariate values, after its label if
            that is text. One name for several curves goes before those.

        Returns
        -------
        Axes
        """
        fit, fpr, X = self._fit, np.linspace(0, 1, 201), None
        if new is None:
            areas = [self.adjusted_auc(errors, None)["auc"]]
            table = self.adjusted_curve(errors, level, fpr)
            names = [fit.facts.marker + ", covariate-adjusted" * bool(fit.facts.terms.any())]
        else:
            X, index = fit.rows(new, fit.selected.models.columns)
            if not 0 < len(X) <= _MOST_CURVES:
                raise ValueError(
                    f"plot_roc draws 1 to {_MOST_CURVES} rows of new data, not {len(X)}."
                )
            if np.isnan(X).any():
                raise ValueError("plot_roc needs a value of each selected term in every row.")
            areas = list(self.auc(new, errors, None)["auc"])
            table, names = self.curve(new, errors, level, fpr), _row_names(fit, new, index)
        if is_list(label):
            if len(label := list(label)) != len(names):
                raise ValueError(f"label has {len(label)} names for {len(names)} curves.")
            names = label
        elif label is not None:
            names = [f"{label}: {name}" for name in names] if len(names) > 1 else [label]
        lines = fit.selected.contrast(X, fit.errors(errors)).corners()
        lines = lines or [(fpr, tpr) for tpr in table["tpr"].to_numpy().reshape(len(names), -1)]
        bands = None if level is None else table[["lower", "upper"]].to_numpy()
        return plots.curves(lines, names, areas, bands, level, ax)

    def plot_auc(
        self,
        new: Any,
        x: str,
        errors: str | None = None,
        level: float | None = 0.95,
        ax: "Axes | None" = None,
        *,
        label: str | None = None,
    ) -> "Axes":
        """Draw the AUC at the rows of `new` against one covariate.

        Parameters
        ----------
        new : DataFrame or dict
            Rows in which the other covariates are held fixed.
        x : str
            The column on the horizontal axis.
        errors, level
            As for `auc`.
        ax : Axes, optional
            Pass those of an earlier plot to add to it.
        label : str, optional
            The line's name. By default it is the values of the other selected covariates.

        Returns
        -------
        Axes
        """
        fit, table = self._fit, self.auc(new, errors, level)
        values = _column(fit, new, str(x))
        if label is None:
            fixed = [c for c in _covariates(fit, new, selected=True) if c.nunique() == 1]
            label = _describe([c for c in fixed if c.name != values.name], 0) or fit.facts.marker
        return plots.areas(table, values, label, level, ax)


def _column(fit: FittedROC, new: Any, name: str) -> pd.Series:
    return pd.Series(np.asarray(fit.encoder.variable(new, name)), name=name).infer_objects()


def _covariates(fit: FittedROC, new: Any, selected: bool) -> list[pd.Series]:
    """Return the columns of `new` that the model reads: all of them, or the selected terms'."""
    terms = np.flatnonzero(fit.facts.terms | (not selected)).tolist()
    present = set(fit.encoder.table(new).names)
    names = dict.fromkeys(name for term in terms for name in fit.encoder.reads(term))
    return [_column(fit, new, name) for name in names if name in present]


def _row_names(fit: FittedROC, new: Any, index: pd.Index) -> list[str]:
    """Name rows by the selected covariates in which they differ, or failing that by any others."""
    chosen = _covariates(fit, new, selected=True)
    shown = [c for c in chosen if c.nunique() > 1]
    shown = shown or [c for c in _covariates(fit, new, selected=False) if c.nunique() > 1] or chosen
    names = [_describe(shown, row) or fit.facts.marker for row in range(len(index))]
    return [
        f"{i}: {name}" if isinstance(i, str) else name for i, name in zip(index, names, strict=True)
    ]


def _describe(columns: list[pd.Series], row: int) -> str:
    def show(column: pd.Series) -> str:
        value = column.iloc[row]
        return f"{column.name} = {f'{value:.5g}' if isinstance(value, float) else value}"

    return listing(columns, 3, show)
