"""The plots of a penalty path. Each draws on `ax`, or on a new figure, and returns it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from masvm._report import canvas
from masvm._util.checks import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More unnamed lines than this only darken the picture, and are slow to draw.
_MOST_LINES = 300


def criterion(ax: "Axes | None", path: pd.DataFrame, chosen: float, null_loss: float) -> "Axes":
    """Draw the criterion, with bars of one standard error if it has them."""
    ax = canvas.axes(ax)
    values = path["svmic" if "svmic" in path else "cv_loss"]
    (line,) = ax.plot(path.index, values.to_numpy(), marker=".")
    if "cv_se" in path:
        low, high = values - path["cv_se"], values + path["cv_se"]
        ax.vlines(path.index, low, high, line.get_color(), alpha=0.5, label="± 1 standard error")
    if values.name == "svmic":
        ax.set(ylabel="SVMIC", title="SVM information criterion")
    else:
        label = f"Intercept only ({null_loss:.3f})"
        ax.axhline(null_loss, color="0.35", linewidth=1, linestyle=":", label=label)
        ax.set(ylabel="Held-out hinge loss", title="Cross-validation")
        # A barely separable fit can lose many times more than the rest.
        if values.max() > 4 * null_loss and values.min() > 0:
            ax.set_yscale("log")
    return _mark_alpha(ax, chosen)


def path(ax: "Axes | None", slopes: pd.DataFrame, chosen: float, top: int) -> "Axes":
    """Draw a line for each slope, and name the `top` largest at the chosen alpha."""
    at_choice = slopes.loc[chosen].abs().to_numpy()
    order = np.lexsort([-slopes.abs().max().to_numpy(), -at_choice])
    named = min(whole_number(top, "top", 1), int(np.count_nonzero(at_choice)))
    ax = canvas.axes(ax)
    for name, values in slopes.iloc[:, order[:named]].items():
        ax.plot(slopes.index, values.to_numpy(), label=canvas.literal(name, 20))
    others = slopes.iloc[:, order[named : named + _MOST_LINES]].to_numpy()
    if others.size:
        ax.plot(slopes.index, others, color="0.75", linewidth=0.7, zorder=1)
    ax.set(ylabel="Change in score per SD", title="Path of the slopes")
    return _mark_alpha(ax, chosen)


def _mark_alpha(ax: "Axes", chosen: float) -> "Axes":
    ax.axvline(chosen, color="k", linewidth=1, linestyle="--", label=f"Chosen ({chosen:.3g})")
    ax.set(xscale="log", xlabel="alpha")
    low, high = sorted(ax.get_xlim())
    ax.locator_params(axis="x", subs=(1, 2, 5) if high < 100 * low else (1,))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.xaxis.set_inverted(True)
    ax.legend(fontsize="small")
    return ax
