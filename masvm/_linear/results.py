"""The results of `LinearSVM.fit`."""

from typing import TYPE_CHECKING

import pandas as pd

from masvm._linear import plots
from masvm._linear.attributes import LinearFit
from masvm._storage.codec import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from masvm._report.tables import Summary


@record("linear_results")
class LinearSVMResults(LinearFit):
    """One linear SVM: its rule, the path it was chosen on, and standard errors if unpenalised."""

    def summary(self, max_rows: int | None = 30) -> "Summary":
        """Return the fit on one screen.

        Parameters
        ----------
        max_rows : int or None
            The most slopes to list. None lists every slope that is not 0.

        Returns
        -------
        Summary
            It prints, displays in a notebook, and has ``as_text``, ``as_html``, ``as_latex`` and
            ``as_csv``.
        """
        from masvm._linear.summary import summarise

        return summarise(self, max_rows)

    def plot_cv(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the criterion against alpha, with any standard errors, and return the axes."""
        return plots.criterion(ax, self._tuned_path(), self.alpha, self.null_loss)

    def plot_path(self, ax: "Axes | None" = None, *, top: int = 8) -> "Axes":
        """Plot the standardised slopes against alpha, name the `top` ones, and return the axes."""
        self._tuned_path()
        slopes = self.path_params.iloc[:, 1:] * self._path_scale
        return plots.path(ax, slopes, self.alpha, top)

    def _tuned_path(self) -> pd.DataFrame:
        if self._settings.criterion is None:
            raise ValueError("There is no path to plot: fit with a penalty, and leave alpha out.")
        return self.path
