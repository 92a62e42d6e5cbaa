"""What `compare` found: its means, summary and plots."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from masvm._report.tables import Summary, Table
from masvm._util.checks import choice
from masvm._util.text import shorten
from masvm.simulate import _plots as plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURES = {"error": "error", "hinge": "hinge loss", "auc": "AUC", "log_loss": "log loss"}
# Each table of the summary: the columns of `means` that it shows, with a header and a format.
_TABLES = {
    "Test error and hinge loss": [
        ("error", "error", "{:.2%}"),
        ("error_se", "se", "{:.2%}"),
        ("difference", "vs first", "{:+.2%}"),
        ("difference_se", "se", "{:.2%}"),
        ("hinge", "hinge", "{:.4f}"),
        ("hinge_se", "se", "{:.4f}"),
    ],
    "Test AUC and log loss": [
        ("auc", "AUC", "{:.4f}"),
        ("auc_se", "se", "{:.4f}"),
        ("log_loss", "log loss", "{:.4f}"),
        ("log_loss_se", "se", "{:.4f}"),
    ],
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare`.

    Attributes
    ----------
    table : DataFrame
        A row per replication and method: ``rep``, ``method``, and the test ``error`` rate,
        ``hinge`` loss, ``auc`` and ``log_loss``. An added classifier has NaN for the hinge loss
        if it lacks a `decision_function`, and for the log loss if it lacks `predict_proba`.
        If ``n`` or ``train_size`` was a list, that is the first column.
    facts : dict
        What was run, as the summary shows it.
    notes : list of str
        How the figures were got.
    """

    table: pd.DataFrame
    facts: dict[str, object]
    notes: list[str]

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    @property
    def _size(self) -> list[str]:
        """The column of sizes, if there is one."""
        return [name for name in ("n", "train_size") if name in self.table]

    @property
    def means(self) -> pd.DataFrame:
        """A row per method, or per size and method: the mean of each measure, and its ``_se``.

        ``difference`` is the error less that of the first method on the same sample. Standard
        errors are those of a mean over the replications.
        """
        first = self.table.groupby([*self._size, "rep"])["error"].transform("first")
        paired = self.table.assign(difference=self.table["error"] - first)
        by_method = paired.groupby([*self._size, "method"], sort=False)
        columns = {}
        for name in ("error", "hinge", "difference", "auc", "log_loss"):
            columns[name], columns[f"{name}_se"] = by_method[name].mean(), by_method[name].sem()
        return pd.DataFrame(columns)

    def summary(self) -> Summary:
        """Return each method's mean of each measure, with Monte Carlo errors."""
        means = self.means.reset_index()
        means.loc[means["method"] == means["method"][0], ["difference", "difference_se"]] = np.nan
        tables = []
        for title, columns in _TABLES.items():
            rows = [
                [*(f"{row[size]:.10g}" for size in self._size), shorten(row["method"], 24)]
                + ["" if np.isnan(row[key]) else form.format(row[key]) for key, _, form in columns]
                for row in means.to_dict("records")
            ]
            headers = [*self._size, "method", *(header for _, header, _ in columns)]
            tables.append(
                Table(title, headers, rows, "l" * len(self._size) + "l" + "r" * len(columns))
            )
        paired = "'vs first' is the error less the first method's on the same sample."
        return Summary(
            "Comparison of classifiers",
            list(self.facts.items()),
            tables,
            [f"se is the Monte Carlo standard error of the mean. {paired}", *self.notes],
        )

    def plot(self, which: str = "error", ax: "Axes | None" = None) -> "Axes":
        """Plot each method's mean of one measure, against the size if there are several.

        Parameters
        ----------
        which : {"error", "hinge", "auc", "log_loss"}
            The measure.
        ax : matplotlib.axes.Axes, optional
            By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        choice(which, "which", _MEASURES)
        means, label = self.means, f"mean test {_MEASURES[which]}, with two standard errors"
        mean, se = means[which], means[f"{which}_se"]
        if not self._size:
            ax = plots.intervals(mean, se, ax)
            ax.set_xlabel(label)
            return ax
        methods = self.table["method"].unique()
        ax = plots.curves(mean.unstack()[methods], se.unstack()[methods], ax)
        ax.set_ylabel(label)
        return ax
