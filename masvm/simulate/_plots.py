"""Plots of simulation tables."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from masvm._report import canvas
from masvm._util.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = "osv^Dx+*"
_CORNERS = np.array([[0, 0], [0.5, np.sqrt(3) / 2], [1, 0]])
_MINIMISERS = {
    "least CV loss": {
        "marker": "o",
        "ms": 9,
        "mfc": "tab:orange",
        "label": "least CV loss (MA-SVM)",
    },
    "least risk": {"marker": "*", "ms": 11, "mfc": "white", "label": "least exact risk"},
}


def convergence(
    table: pd.DataFrame, column: str, rate: str, ax: "Axes | None", limit: float = 0
) -> "Axes":
    """Plot a column against n, with its rate scaled to meet it at the smallest n.

    A column that tends to 0 gets a log scale, on which a rate is about a straight line.
    """
    ax = canvas.axes(ax)
    by_n = table.groupby("n")
    low, middle, high = (by_n[column].quantile(q) for q in (0.1, 0.5, 0.9))
    order, n = by_n[rate].median(), middle.index
    (line,) = ax.plot(n, middle, "o-", label="median")
    ax.fill_between(n, low, high, color=line.get_color(), alpha=0.2, lw=0, label="middle 80%")
    scaled = limit + (middle.iloc[0] - limit) * order / order.iloc[0]
    ax.plot(n, scaled, "k--", lw=1, label="rate in theory, scaled")
    if limit:
        ax.axhline(limit, color="grey", lw=0.8, zorder=0)
    else:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(canvas.pyplot().LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:g}")
    _size_axis(ax, n)
    ax.legend(frameon=False, fontsize="small")
    return ax


def curves(mean: pd.DataFrame, se: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Plot each column against the sizes in the index, two standard errors either way."""
    ax = canvas.axes(ax)
    for name, marker in zip(mean, cycle(_MARKERS)):
        (line,) = ax.plot(mean.index, mean[name], marker=marker, label=canvas.literal(name))
        ax.errorbar(mean.index, mean[name], 2 * se[name].fillna(0), fmt="none", c=line.get_color())
    _size_axis(ax, mean.index)
    ax.legend(frameon=False)
    return ax


def _size_axis(ax: "Axes", sizes: pd.Index) -> None:
    label = "sample size n" if sizes.name == "n" else "share of the rows trained on"
    ax.set(xscale="log", xlabel=label)
    shown = sizes[:: 1 + len(sizes) // 7]
    ax.set_xticks(shown, [f"{size:.10g}" for size in shown])
    ax.minorticks_off()


def intervals(mean: pd.Series, se: pd.Series, ax: "Axes | None") -> "Axes":
    """Plot each method's mean, two standard errors either way."""
    ax = canvas.axes(ax)
    rows = np.arange(len(mean))
    ax.errorbar(mean, rows, xerr=2 * se.fillna(0), fmt="o")
    ax.set_yticks(rows, [canvas.literal(name) for name in mean.index])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    return ax


def triangles(grid: pd.DataFrame, marked: pd.DataFrame, corners: list[str]) -> "Figure":
    """Draw the CV loss and the risk over the simplex at each n, all on one scale of colours."""
    losses, sizes = {"cv_loss": "CV loss", "risk": "Exact risk"}, grid["n"].unique()
    figure, axes = canvas.panels(2, len(sizes), (1.2 + 3.3 * len(sizes), 6.4))
    values = grid[list(losses)].to_numpy()
    # A nearly separable candidate can have a huge loss, which must not flatten the rest.
    low, high = np.quantile(values, [0, 0.98])
    levels = canvas.pyplot().MaxNLocator(20).tick_values(low, max(high, low + 0.01))
    for row, (loss, title) in zip(axes, losses.items(), strict=True):
        for ax, n in zip(row, sizes, strict=True):
            points = grid[grid["n"] == n]
            shades = ax.tricontourf(*_plane(points), points[loss], levels, extend="max")
            ax.fill(*_CORNERS.T, fill=False, lw=0.8)
            for choice, style in _MINIMISERS.items():
                point = marked[(marked["n"] == n) & (marked["choice"] == choice)]
                ax.plot(*_plane(point), ls="", mec="black", mew=0.6, clip_on=False, **style)
            for (x, y), name, side in zip(
                _CORNERS, corners, ["left", "center", "right"], strict=True
            ):
                ax.text(
                    x, y + (0.06 if y else -0.06), canvas.literal(name, 18), ha=side, va="center"
                )
            ax.set(
                title=f"{title}, n = {n}", aspect="equal", xlim=(-0.05, 1.05), ylim=(-0.12, 0.98)
            )
            ax.set_axis_off()
    figure.colorbar(shades, ax=axes, shrink=0.7, label="hinge loss")
    figure.legend(handles=ax.lines, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _plane(points: pd.DataFrame) -> Floats:
    """Return the x and the y of weights in the triangle."""
    return (points[["w1", "w2", "w3"]].to_numpy() @ _CORNERS).T
