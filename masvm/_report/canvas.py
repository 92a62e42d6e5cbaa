"""What every plot shares: the optional import of matplotlib, and labels that stay text."""

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from masvm._util.text import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def axes(ax: "Axes | None" = None, figsize: tuple[float, float] | None = None) -> "Axes":
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    return pyplot().subplots(figsize=figsize, layout="constrained")[1]


def panels(
    rows: int, columns: int, figsize: tuple[float, float], **options: Any
) -> tuple["Figure", Any]:
    """Return a new figure that a plot may return, and its array of `rows` by `columns` axes."""
    subplots = pyplot().subplots
    from masvm._report.figure import FigureShownOnce

    options |= {"figsize": figsize, "layout": "constrained", "FigureClass": FigureShownOnce}
    return subplots(rows, columns, squeeze=False, **options)


def pyplot() -> ModuleType:
    """Return ``matplotlib.pyplot``, or say how to get it."""
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which the 'plot' extra brings: pip install matplotlib"
        ) from error
    return matplotlib.pyplot


def slant(labels: Sequence[str]) -> dict[str, Any]:
    """Return the options that keep the labels of a horizontal axis from running together."""
    return {"rotation": 45, "ha": "right"} if max(map(len, labels)) * len(labels) > 28 else {}


def literal(value: object, width: int = 40) -> str:
    """Return a label that matplotlib draws as it stands: not as mathematics, nor hidden."""
    text = shorten(value, width).replace("$", r"\$")
    # A legend leaves out labels that start with an underscore.
    return " " + text if text.startswith("_") else text
