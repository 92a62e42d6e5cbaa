"""The plots that every fitted classifier has."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from masvm._report import accuracy_plots, effect_plots
from masvm._report.accuracy_plots import Predictions
from masvm._results import grids
from masvm._results.base import Predictor
from masvm._util.arrays import Floats, Ints
from masvm._util.checks import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PlottedPredictor(Predictor):
    """A `Predictor` with plots. They need matplotlib."""

    @property
    @abstractmethod
    def _ranked_terms(self) -> Ints:
        """The terms in use, those that move the scores most first."""

    @abstractmethod
    def _term_effect(self, term: int, values: Floats) -> Floats:
        """Return what a term adds in each row: one column, or one for each class."""

    @abstractmethod
    def _leads(self, scores: Floats) -> Floats:
        """Give scores a last axis of classes, on which the predicted class is the largest."""

    def _predictions(self, new: Any, y: Any) -> list[Predictions]:
        rows = self._labelled(new, y, None, held_out=True)
        probs, codes = self._probs(rows.scores), self._codes(rows.scores)

        def against_rest(name: str, code: int, scores: Floats, probs: Floats) -> Predictions:
            signs = np.where(rows.codes == code, 1.0, -1.0)
            return Predictions(name, scores, probs, codes == code, signs, rows.weight)

        if len(self.classes) == 2:
            name = "Training rows" if new is not None and self._was_fitted_on(rows) else "New data"
            return [against_rest("Held-out scores" if new is None else name, 1, rows.scores, probs)]
        return [
            against_rest(str(label), code, rows.scores[:, code], probs[:, code])
            for code, label in enumerate(self.classes)
        ]

    def plot_roc(self, ax: "Axes | None" = None, *, new: Any = None, y: Any = None) -> "Axes":
        """Plot the ROC curve, mark the classifier's threshold on it, and return the axes.

        It is that of the held-out scores, or of the rows `new` (and `y`), as in `evaluate`. With
        three or more classes, each has a curve against the rest.
        """
        return accuracy_plots.roc(ax, self._predictions(new, y))

    def plot_precision_recall(
        self, ax: "Axes | None" = None, *, new: Any = None, y: Any = None
    ) -> "Axes":
        """Plot precision against recall, on the rows that `plot_roc` takes, and return the axes."""
        return accuracy_plots.precision_recall(ax, self._predictions(new, y))

    def plot_calibration(
        self, ax: "Axes | None" = None, *, new: Any = None, y: Any = None, bins: int = 10
    ) -> "Axes":
        """Plot observed shares against predicted probabilities, and return the axes.

        The rows are those that `plot_roc` takes, in up to `bins` groups of about equal size.
        """
        return accuracy_plots.calibration(ax, self._predictions(new, y), bins)

    def plot_confusion(self, ax: "Axes | None" = None, *, new: Any = None, y: Any = None) -> "Axes":
        """Plot the confusion table of the rows that `plot_roc` takes, and return the axes."""
        table = self._confusion(self._labelled(new, y, None, held_out=True))
        return accuracy_plots.confusion(
            ax, table, "Held-out predictions" if new is None else "Predictions"
        )

    def plot_terms(
        self,
        terms: str | Sequence[str] | None = None,
        ax: Any = None,
        *,
        new: Any = None,
        top: int = 12,
    ) -> np.ndarray:
        """Plot what each term adds to the score against its values, over a rug of the data.

        An interaction has a curve for a few values of its second variable. With three or more
        classes, each class has a curve: its mean log-odds against the classes. A kernel's part of
        the score belongs to no term, and is not drawn.

        Parameters
        ----------
        terms : str or list of str, optional
            By default the `top` terms that move the score most.
        ax : Axes or array of Axes, optional
            One for each term.
        new : DataFrame, dict or array, optional
            The rows to draw over, in place of the training rows. A loaded fit needs them.
        top : int
            The most terms to draw, unless `terms` names them.

        Returns
        -------
        ndarray of Axes
        """
        encoder, rows, two = self._encoder, self._covariates(new), len(self.classes) == 2
        if terms is None:
            room = whole_number(top, "top", 1) if ax is None else np.size(ax)
            chosen = self._ranked_terms[:room].tolist() or [0]
        elif not (chosen := list(encoder.find_terms(terms, "terms"))):
            raise ValueError("terms is empty: name at least one term.")
        names, filled = [""] if two else [*map(str, self.classes)], self._observed.filled
        panels = [
            grids.term_panel(
                encoder, rows, term, self._reads, partial(self._term_effect, term), names, filled
            )
            for term in chosen
        ]
        return effect_plots.terms(ax, panels, "Added to the score" if two else "Added to log-odds")

    def plot_boundary(
        self, x: str, y: str, ax: "Axes | None" = None, *, new: Any = None, labels: Any = None
    ) -> "Axes":
        """Plot the predicted class over two covariates, with the data, and return the axes.

        Other terms are held at their means. The rows are drawn whatever their other covariates,
        so one can lie in the wrong region although it is classified correctly.

        Parameters
        ----------
        x, y : str
            Columns of the data, numeric or not.
        ax : Axes, optional
        new : DataFrame, dict or array, optional
            Labelled rows to draw, in place of the training rows. A loaded fit needs them.
        labels : array-like, optional
            Their classes, if `new` does not hold them.
        """
        encoder, rows, codes = self._encoder, self._covariates(new), self._observed.codes
        if new is not None:
            codes = np.asarray(
                encoder.encode_labelled(new, labels, self._reads[:0], warn=False).codes
            )
        across, up, scores = grids.plane(encoder, rows, (str(x), str(y)), self._reads, self._score)
        return effect_plots.boundary(ax, across, up, self._leads(scores), codes, self.classes)
