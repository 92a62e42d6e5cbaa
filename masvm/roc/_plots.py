"""Plots of curves, areas and the path."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from masvm._report import canvas
from masvm._util.text import listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 10
_MOST_LABELS = 8
_BAND: dict[str, Any] = {"alpha": 0.15, "linewidth": 0}
_CHANCE: dict[str, Any] = {"color": "0.6", "linewidth": 1, "linestyle": ":"}


def require_few(count: int) -> None:
    """Refuse more curves than there are colours."""
    if not 0 < count <= _MOST_CURVES:
        raise ValueError(f"plot_roc draws from 1 to {_MOST_CURVES} rows of new data, not {count}.")


def curves(table: pd.DataFrame, auc: pd.Series, level: float | None, ax: "Axes | None") -> "Axes":
    """Draw a curve for each entry of `auc`, from equally many rows of `table`."""
    ax = canvas.axes(ax, (5, 5))
    ax.plot([0, 1], [0, 1], **_CHANCE)
    parts = np.split(table.to_numpy(), len(auc))
    for (label, area), part in zip(auc.items(), parts, strict=True):
        fpr, tpr, *limits = part.T
        name = f"Row {label}" if auc.index.dtype.kind in "iu" else label
        (line,) = ax.plot(fpr, tpr, label=f"{canvas.literal(name)} (AUC {area:.2f})")
        if limits:
            ax.fill_between(fpr, *limits, color=line.get_color(), **_BAND)
    ax.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    ax.set_title("ROC curve" if level is None else f"ROC curve, pointwise {100 * level:g}% limits")
    ax.legend(loc="lower right")
    return ax


def areas(table: pd.DataFrame, x: pd.Series, level: float | None, ax: "Axes | None") -> "Axes":
    """Draw the AUC against `x`: a line if its values are distinct numbers, or else points."""
    ax = canvas.axes(ax)
    ax.axhline(0.5, **_CHANCE)
    auc, *limits = table.to_numpy().T
    band = f"{100 * (level or 0):g}% limits"
    numeric = x.dtype.kind in "fiu"
    if numeric and x.is_unique and len(x) > 2:
        order = np.argsort(x.to_numpy())
        (line,) = ax.plot(x[order], auc[order], label="Estimate")
        if limits:
            lower, upper = (limit[order] for limit in limits)
            ax.fill_between(x[order], lower, upper, color=line.get_color(), label=band, **_BAND)
    else:
        places = x if numeric else [canvas.literal(value) for value in x]
        (line,) = ax.plot(places, auc, "o", label="Estimate")
        if limits:
            ax.vlines(places, *limits, color=line.get_color(), alpha=0.5, label=band)
        ax.margins(x=0.25)
    ax.set(xlabel=canvas.literal(x.name), ylabel="AUC", ylim=(min(0.45, ax.get_ylim()[0]), 1.01))
    ax.legend()
    return ax


def path(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Draw the criterion against lambda, and name the first terms where they enter."""
    ax = canvas.axes(ax)
    criterion, lambdas = table.columns[2], table["lambda"].to_numpy()
    ax.plot(lambdas, table[criterion])
    best = table[table["chosen"]]
    ax.plot(best["lambda"], best[criterion], "o", color="C3", label=f"Least {criterion.upper()}")
    entries: dict[str, int] = {}
    for position, terms in enumerate(table["terms"]):
        for term in terms:
            entries.setdefault(term, position)
    ticks: dict[int, list[str]] = {}
    for term, position in list(entries.items())[:_MOST_LABELS]:
        # Terms that enter close together share a label, so that labels do not overlap.
        near = [tick for tick in ticks if position - tick < len(table) / 30]
        ticks.setdefault(near[0] if near else position, []).append(term)
    if lambdas[0] > 0:
        ax.set_xscale("log")
        ax.invert_xaxis()
        top = ax.secondary_xaxis("top")
        names = [canvas.literal(listing(terms, 3), 24) for terms in ticks.values()]
        top.set_xticks(lambdas[list(ticks)], names, rotation=90, fontsize="small")
        top.minorticks_off()
        top.set_xlabel("First terms to enter")
    ax.set(xlabel="Penalty level, lambda", ylabel=criterion.upper())
    ax.legend()
    return ax
