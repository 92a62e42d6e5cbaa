"""Plots of simulation tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from masvm._report import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def panels(count: int, height: float = 3.3) -> tuple["Figure", list["Axes"]]:
    """Return a new figure and its row of axes."""
    figure, axes = canvas.pyplot().subplots(
        1, count, figsize=(3.7 * count, height), layout="constrained"
    )
    return figure, list(axes)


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
    ax.set(xscale="log", xlabel="sample size n")
    ax.set_xticks(n[:: 1 + len(n) // 7], map(str, n[:: 1 + len(n) // 7]))
    ax.minorticks_off()
    ax.legend(frameon=False, fontsize="small")
    return ax


def intervals(mean: pd.Series, se: pd.Series, ax: "Axes | None") -> "Axes":
    """Plot each method's mean, two standard errors either way."""
    ax = canvas.axes(ax)
    rows = np.arange(len(mean))
    ax.errorbar(mean, rows, xerr=2 * se.fillna(0), fmt="o")
    ax.set_yticks(rows, [canvas.literal(name) for name in mean.index])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    return ax
