"""How well predictions agree with labels. Each plot draws on `ax`, or on a new figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from masvm._core import metrics
from masvm._report import canvas
from masvm._report.canvas import literal
from masvm._report.plots import GUIDE
from masvm._util.arrays import Floats, Mask
from masvm._util.checks import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SQUARE = (5.2, 5.2)


class Predictions(NamedTuple):
    """Predictions of one class against the rest. `y` is +1 in that class, and else -1."""

    name: str
    scores: Floats
    probs: Floats
    predicted: Mask
    y: Floats
    weight: Floats

    @property
    def counts(self) -> Floats:
        """The weights of true and false negatives and positives: observed by predicted."""
        return metrics.confusion_table(1 * self.predicted, 1 * (self.y > 0), self.weight, 2)


def _with_both_classes(sets: Sequence[Predictions]) -> list[Predictions]:
    if mixed := [one for one in sets if one.counts.sum(axis=1).all()]:
        return mixed
    raise ValueError("The curve needs rows of both classes, but the new data has only one.")


def _finish(ax: "Axes", title: str, x: str, y: str, corner: Any) -> "Axes":
    ax.set(title=title, xlabel=x, ylabel=y, aspect=1)
    entries = len(ax.get_legend_handles_labels()[1])
    ax.legend(loc=corner, fontsize="small" if entries < 12 else "xx-small", ncols=1 + entries // 20)
    return ax


def roc(ax: "Axes | None", sets: Sequence[Predictions]) -> "Axes":
    """Draw each ROC curve, and the point that the predicted classes reach."""
    sets, ax = _with_both_classes(sets), canvas.axes(ax, _SQUARE)
    for one in sets:
        data = one.scores, one.y, one.weight
        label = f"{literal(one.name)} (AUC {metrics.auc(*data):.3f})"
        (curve,) = ax.plot(*metrics.roc_curve(*data), label=label)
        point = one.counts[:, 1] / one.counts.sum(axis=1)
        label = "At the threshold" * (len(sets) == 1)
        ax.plot(*point, "o", color=curve.get_color(), label=label)
    ax.plot([0, 1], [0, 1], linestyle=":", **GUIDE)
    return _finish(ax, "ROC curve", "False positive rate", "True positive rate", "lower right")


def precision_recall(ax: "Axes | None", sets: Sequence[Predictions]) -> "Axes":
    """Draw each precision-recall curve, the point that the classes reach, and the prevalence."""
    sets, ax = _with_both_classes(sets), canvas.axes(ax, _SQUARE)
    for one in sets:
        precision, recall = metrics.precision_recall_curve(one.scores, one.y, one.weight)
        area = metrics.average_precision(one.scores, one.y, one.weight)
        label = f"{literal(one.name)} (average precision {area:.3f})"
        (curve,) = ax.step(recall, precision, label=label)
        counts, alone = one.counts, len(sets) == 1
        if counts[:, 1].any():
            point = counts[1, 1] / counts[1].sum(), counts[1, 1] / counts[:, 1].sum()
            ax.plot(*point, "o", color=curve.get_color(), label="At the threshold" * alone)
        if alone:
            ax.axhline(counts[1].sum() / counts.sum(), linestyle=":", label="Prevalence", **GUIDE)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    names = "Recall (sensitivity)", "Precision (positive predictive value)"
    return _finish(ax, "Precision-recall curve", *names, "best")


def calibration(ax: "Axes | None", sets: Sequence[Predictions], bins: int) -> "Axes":
    """Draw the observed share against the mean probability, in bins of about equal size."""
    bins, ax = whole_number(bins, "bins", 1), canvas.axes(ax, _SQUARE)
    ax.plot([0, 1], [0, 1], linestyle=":", **GUIDE)
    for one in sets:
        probs, y, weight = (v[one.weight > 0] for v in (one.probs.round(10), one.y, one.weight))
        edges = np.quantile(probs, np.arange(1, bins) / bins)
        place = np.unique(np.searchsorted(edges, probs), return_inverse=True)[1]
        total, squares = np.bincount(place, weight), np.bincount(place, weight**2)
        mean, seen = (np.bincount(place, weight * v) / total for v in (probs, y > 0))
        (line,) = ax.plot(mean, seen, "o-", markersize=4, label=literal(one.name))
        if len(sets) == 1:
            ax.vlines(mean, *_wilson(seen, total**2 / squares), line.get_color(), linewidth=1)
    observed = "Observed share" + ", with 95% limits" * (len(sets) == 1)
    return _finish(ax, "Calibration", "Predicted probability", observed, "upper left")


def _wilson(share: Floats, rows: Floats, z: float = 1.96) -> tuple[Floats, Floats]:
    centre = (rows * share + z**2 / 2) / (rows + z**2)
    reach = z * np.sqrt(rows * share * (1 - share).clip(0) + z**2 / 4) / (rows + z**2)
    return centre - reach, centre + reach


def confusion(ax: "Axes | None", table: pd.DataFrame, title: str) -> "Axes":
    """Draw a confusion table, shaded by each cell's share of its observed class."""
    k = len(table)
    ax = canvas.axes(ax, (min(4.5 + 0.25 * k, 12),) * 2)
    shares = table.div(table.sum(axis=1), axis=0).fillna(0).to_numpy()
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(shares > 0):
        colour = "w" if shares[row, column] > 0.5 else "k"
        style: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "color": colour,
            "size": 10 if k < 15 else 6,
        }
        ax.annotate(f"{table.iloc[row, column]:.6g}", (column, row), **style)
    labels = [literal(label, 16) for label in table.index]
    ax.set_xticks(range(k), labels, **canvas.slant(labels))
    ax.set_yticks(range(k), labels)
    ax.set(title=title, xlabel="Predicted", ylabel="Observed")
    return ax
