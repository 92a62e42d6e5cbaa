"""The results of `MASVM.fit`."""

from typing import TYPE_CHECKING, Any

from masvm._averaging.attributes import AveragedFit
from masvm._averaging.bootstrap import bootstrap_average
from masvm._report import plots
from masvm._storage.codec import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from masvm._averaging.bootstrap import BootstrapResults
    from masvm._report.tables import Summary


@record("averaged_results")
class MASVMResults(AveragedFit):
    """A weighted average of SVMs: its candidates, their weights, and the rule they make.

    Candidates are numbered from 1. A term that a candidate lacks counts as a slope of 0.
    """

    def summary(self, max_rows: int | None = 10) -> "Summary":
        """Return the fit on one screen.

        Parameters
        ----------
        max_rows : int or None
            The most candidates, and the most slopes, to list. None lists every candidate and
            every slope that is not 0.

        Returns
        -------
        Summary
            It prints, displays in a notebook, and has ``as_text``, ``as_html``, ``as_latex`` and
            ``as_csv``.
        """
        from masvm._averaging.summary import summarise

        return summarise(self, max_rows)

    def bootstrap(
        self,
        reps: int = 200,
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> "BootstrapResults":
        """Repeat the whole fit, ordering and weighting included, on resamples of the rows.

        Parameters
        ----------
        reps : int
            Resamples. They take whole groups if the fit had `groups`.
        random_state, n_jobs, progress
            As in `MASVM.fit`.

        Returns
        -------
        BootstrapResults
            With ``bse``, ``conf_int()``, and how often each term's slope was not 0.
        """
        problem, encoder = self._training_data("bootstrap", "Fit it again.").problem, self._encoder
        return bootstrap_average(
            problem,
            self._average,
            self._rule,
            self._settings,
            self._balanced or self._rebalanced,
            encoder.columns,
            encoder.terms,
            reps,
            random_state,
            n_jobs,
            progress,
        )

    def plot_weights(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each candidate's weight, and return the axes."""
        return plots.weights(ax, self.model_table)

    def plot_cv(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each candidate's CV loss beside the average's, and return the axes."""
        return plots.cv(ax, self.model_table, self.cv_loss, self.null_loss)
