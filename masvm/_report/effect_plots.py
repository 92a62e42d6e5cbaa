"""How covariates move a fit: each term's contribution, the boundary, and slopes by class."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from masvm._report import canvas
from masvm._report.canvas import literal
from masvm._util.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More marks than this only darken the picture, and are slow to draw.
_MOST_MARKS = 3000


class Axis(NamedTuple):
    """A variable: the `values` at which a fit was evaluated, and those `observed`."""

    name: str
    values: list[Any]
    discrete: bool
    observed: pd.Series

    @property
    def places(self) -> Floats:
        """Where `values` are drawn."""
        return np.arange(len(self.values), dtype=float) if self.discrete else np.array(self.values)

    def marks(self, seed: int) -> Floats:
        """Return where the observations are drawn. Those of a level are spread out."""
        if not self.discrete:
            return self.observed.to_numpy(dtype=float, na_value=np.nan)
        text = self.observed.astype(object).map(level_text)
        places = text.map({level_text(value): k for k, value in enumerate(self.values)})
        return places.to_numpy(float) + np.random.default_rng(seed).uniform(-0.3, 0.3, len(text))

    def label(self, side: Any) -> None:
        """Name it, and its levels, on a matplotlib axis."""
        side.set_label_text(literal(self.name))
        if self.discrete:
            step, names = 1 + len(self.values) // 25, [level_text(v) for v in self.values]
            labels = [literal(name, 16) for name in names[::step]]
            side.set_ticks(
                self.places[::step],
                labels,
                **(canvas.slant(labels) if side.axis_name == "x" else {}),
            )


class TermPanel(NamedTuple):
    """Curves along `x`. One that is a value longer ends with the value for a missing cell."""

    term: str
    x: Axis
    curves: dict[str, Floats]


def level_text(value: Any) -> str:
    """Show a level or a value briefly."""
    return f"{round(value, 9) + 0:.6g}" if isinstance(value, float) else str(value)


def _thinned(rows: int) -> Ints:
    return np.random.default_rng(0).permutation(rows)[:_MOST_MARKS]


def terms(axes: Any, panels: Sequence[TermPanel], quantity: str) -> np.ndarray:
    """Draw a panel for each term, on one scale unless `axes` are given, and return them flat."""
    if axes is None:
        across = min(len(panels), 2 if len(panels) == 4 else 3)
        down = -(-len(panels) // across)
        size = (0.8 + 3.2 * across, 0.3 + 2.7 * down)
        axes = canvas.panels(down, across, size, sharey=True)[1]
        for ax in axes[:, 0]:
            ax.set_ylabel(quantity)
        for ax in axes.ravel()[len(panels) :]:
            ax.remove()
    elif np.size(axes) < len(panels):
        raise ValueError(f"There are {len(panels)} terms to draw, but ax has {np.size(axes)} axes.")
    else:
        np.ravel(axes)[0].set_ylabel(quantity)
    axes, named = np.ravel(axes)[: len(panels)], set()
    for ax, panel in zip(axes, panels, strict=True):
        _term(ax, panel)
        if (labels := tuple(ax.get_legend_handles_labels()[1])) and labels not in named:
            ax.legend(fontsize="small")
            named.add(labels)
    return axes


def _term(ax: "Axes", panel: TermPanel) -> None:
    x, size = panel.x, len(panel.x.values)
    ax.axhline(0, color="0.8", linewidth=0.8)
    apart = x.discrete * 0.4 * (np.arange(len(panel.curves)) / len(panel.curves))
    for shift, (name, curve) in zip(apart - apart.mean(), panel.curves.items(), strict=True):
        style = "o" if x.discrete else "-"
        (line,) = ax.plot(x.places + shift, curve[:size], style, label=literal(name) or None)
        if len(curve) > size:
            label = "if missing" if name == next(reversed(panel.curves)) else None
            ax.axhline(curve[size], color=line.get_color(), linestyle=":", label=label)
    rug = x.marks(0)[_thinned(len(x.observed))]
    bottom = ax.get_xaxis_transform()
    ax.plot(rug, np.full(len(rug), 0.02), "|", color="k", alpha=0.2, transform=bottom)
    ax.set_title(literal(panel.term), fontsize="medium")
    ax.locator_params(axis="x", nbins=4)
    x.label(ax.xaxis)


def boundary(
    ax: "Axes | None",
    x: Axis,
    y: Axis,
    lead: Floats,
    codes: Ints,
    classes: Sequence[Any],
) -> "Axes":
    """Shade each class's region and mark the rows. The last axis of `lead` scores each class."""
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    ax, k = canvas.axes(ax, (6.4, 5)), len(classes)
    colours = colormaps["tab10" if k <= 10 else "turbo"](np.arange(k) / max(k - 1, 9.5))
    ax.pcolormesh(
        x.places,
        y.places,
        lead.argmax(-1),
        cmap=ListedColormap(colours),
        clim=(-0.5, k - 0.5),
        alpha=0.18,
    )
    for code in range(k) if not (x.discrete or y.discrete) else ():
        ahead = lead[..., code] - np.delete(lead, code, axis=-1).max(axis=-1)
        if ahead.min() < 0 < ahead.max():
            ax.contour(x.places, y.places, ahead, [0], colors="k", linewidths=1)
    shown = _thinned(len(codes))
    across, up = x.marks(0)[shown], y.marks(1)[shown]
    for code, label in enumerate(classes):
        own = codes[shown] == code
        marks = {"color": colours[code], "linewidths": 0, "label": literal(label)}
        ax.scatter(across[own], up[own], 14, **marks)
    x.label(ax.xaxis)
    y.label(ax.yaxis)
    ax.set_title("Predicted class")
    ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + k // 21)
    return ax


def slopes_by_class(ax: "Axes | None", slopes: pd.DataFrame, title: str) -> "Axes":
    """Draw a grid of colours, with a row for each column of the design and one for each class."""
    ax = canvas.axes(ax, (min(4.5 + 0.4 * slopes.shape[1], 14), 1.8 + 0.25 * len(slopes)))
    if slopes.empty:
        ax.set(title="Every slope is 0", xticks=[], yticks=[])
        return ax
    reach = np.abs(slopes.to_numpy()).max(initial=1e-9)
    image = ax.imshow(slopes, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Log-odds per SD")
    labels = [literal(label, 16) for label in slopes.columns]
    ax.set_xticks(range(len(labels)), labels, **canvas.slant(labels))
    ax.set_yticks(range(len(slopes)), [literal(name) for name in slopes.index])
    ax.set_title(title)
    return ax
