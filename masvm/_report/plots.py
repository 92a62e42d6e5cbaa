"""The plots of a fitted classifier. Each draws on `ax`, or on a new figure, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from masvm._core import metrics
from masvm._report import canvas
from masvm._report.canvas import literal
from masvm._util.arrays import Floats
from masvm._util.checks import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GUIDE: dict[str, Any] = {"color": "0.35", "linewidth": 1}


def weights(ax: "Axes | None", candidates: pd.DataFrame) -> "Axes":
    """Draw a bar for each candidate's weight, in a colour for each family."""
    ax = canvas.axes(ax)
    families = candidates.groupby("family", sort=False)["weight"]
    for family, weight in families:
        ax.bar(weight.index, weight, label=f"{family} ({weight.sum():.2f})")
    if 1 < families.ngroups < len(candidates):
        ax.legend(title="Family (total weight)")
    ax.set(ylabel="Weight", title="Weights of the candidates")
    return _number_candidates(ax, candidates)


def cv(ax: "Axes | None", candidates: pd.DataFrame, cv_loss: float, null_loss: float) -> "Axes":
    """Draw each candidate's CV loss, beside the average's and the intercept's."""
    ax = canvas.axes(ax)
    families = candidates.groupby("family", sort=False)["cv_loss"]
    for family, loss in families:
        line = "none" if family == "given" else "-"
        label = "Candidate" if families.ngroups == 1 else family if len(loss) > 1 else None
        marker = "." if len(loss) > 1 else "o"
        ax.plot(loss.index, loss.to_numpy(), marker=marker, linestyle=line, label=label)
    used = candidates[candidates["weight"] > 0]
    area = 30 + 300 * used["weight"]
    ax.scatter(used.index, used["cv_loss"], area, "none", edgecolors="k", label="Has weight")
    ax.axhline(cv_loss, color="k", linewidth=1.2, label=f"Average ({cv_loss:.3f})")
    ax.axhline(null_loss, linestyle=":", label=f"Intercept only ({null_loss:.3f})", **_GUIDE)
    # A barely separable candidate can lose many times more than the rest.
    if candidates["cv_loss"].max() > 4 * null_loss and cv_loss > 0:
        ax.set_yscale("log")
        ax.locator_params(axis="y", subs=(1, 2, 5))
        ax.yaxis.set_major_formatter("{x:g}")
    ax.set(ylabel="Held-out hinge loss", title="Cross-validation")
    ax.legend()
    return _number_candidates(ax, candidates)


def _number_candidates(ax: "Axes", candidates: pd.DataFrame) -> "Axes":
    ax.set(xlabel="Candidate", xlim=(0.3, len(candidates) + 0.7))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if len(candidates) > 1 and candidates["family"].is_unique:
        ax.set_xticks(candidates.index, candidates["family"])
    return ax


def coefficients(
    ax: "Axes | None", slopes: pd.Series, top: int, classes: tuple[Any, Any]
) -> "Axes":
    """Draw a bar for each of the largest standardised slopes."""
    top = whole_number(top, "top", 1)
    slopes = slopes[slopes != 0]
    shown = slopes.iloc[np.argsort(-slopes.abs().to_numpy(), kind="stable")[:top]]
    ax = canvas.axes(ax, (6.4, max(2.5, 1.2 + 0.25 * len(shown))))
    places = -np.arange(len(shown))
    ax.barh(places, shown, color=np.where(shown > 0, "C1", "C0"))
    ax.set_yticks(places, [literal(name) for name in shown.index])
    ax.axvline(0, **_GUIDE)
    title = "Coefficients" if len(shown) else "Every slope is 0"
    if len(shown) < len(slopes):
        title = f"The {len(shown)} largest of {len(slopes)} coefficients"
    ax.set(
        title=title, xlabel=f"Change in score per SD (above 0 favours {literal(classes[1], 20)})"
    )
    return ax


def margins(
    ax: "Axes | None",
    scores: Floats,
    y: Floats,
    weight: Floats,
    threshold: float,
    classes: tuple[Any, Any],
) -> "Axes":
    """Draw each class's histogram of y times the score."""
    ax = canvas.axes(ax)
    values = y * scores
    low, median, high = np.percentile(values[weight > 0], [25, 50, 75])
    reach = 4 * max(high - low, 1)
    shown = values.clip(median - reach, median + reach)
    span = min(shown.min(), 0) - 0.1, max(shown.max(), 1) + 0.1
    edges = np.linspace(*span, int(np.clip(2 * np.sqrt(len(y)), 15, 30))).tolist()
    for sign, label, colour in zip((-1, 1), classes, ("C0", "C1"), strict=True):
        share = weight[y == sign] / weight[y == sign].sum()
        name = f"Class {literal(label)}"
        ax.hist(shown[y == sign], edges, weights=share, color=colour, alpha=0.55, label=name)
        if threshold != 0 and np.isfinite(threshold):
            ax.axvline(sign * threshold, color=colour, label=f"{name}: wrong to the left")
    if threshold == 0:
        ax.axvline(0, label="Wrong to the left", **_GUIDE)
    ax.axvline(1, linestyle=":", label="No loss to the right", **_GUIDE)
    ends = "; outliers are in the end bins" if (shown != values).any() else ""
    ax.set(title="Held-out margins", xlabel=f"Margin, y times score{ends}", ylabel="Share of class")
    ax.legend()
    return ax


def roc(
    ax: "Axes | None",
    scores: Floats,
    y: Floats,
    weight: Floats,
    predicted: NDArray[np.bool_],
    name: str,
) -> "Axes":
    """Draw the ROC curve, and the point that the predicted classes reach."""
    area = metrics.auc(scores, y, weight)
    if np.isnan(area):
        raise ValueError("An ROC curve needs rows of both classes, but the new data has only one.")
    ax = canvas.axes(ax, (4.8, 4.8))
    (curve,) = ax.plot(*metrics.roc_curve(scores, y, weight), label=f"{name} (AUC {area:.3f})")
    counts = metrics.confusion(predicted, y, weight).reshape(2, 2)
    false, true = counts[:, 1] / counts.sum(axis=1)
    ax.plot(false, true, "o", color=curve.get_color(), label="At the threshold")
    ax.plot([0, 1], [0, 1], linestyle=":", **_GUIDE)
    ax.set(title="ROC curve", xlabel="False positive rate", ylabel="True positive rate", aspect=1)
    ax.legend(loc="lower right")
    return ax
