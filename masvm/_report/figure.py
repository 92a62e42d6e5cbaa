"""A figure that can end a notebook's cell. Importing this module imports matplotlib."""

from typing import Any

from matplotlib import pyplot
from matplotlib.figure import Figure


class FigureShownOnce(Figure):
    """A notebook draws a cell's value, and then every open figure. So this closes once drawn."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        # In any other backend, closing would take away the figure's window.
        if "inline" in pyplot.get_backend():
            pyplot.close(self)
        return {}
