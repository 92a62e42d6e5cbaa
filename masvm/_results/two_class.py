"""The results that MASVM and LinearSVM share: one linear rule, and what can be done with it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from masvm._core import metrics
from masvm._core.calibration import Sigmoid
from masvm._core.metrics import mean_hinge
from masvm._core.problem import Problem
from masvm._core.rule import Rule
from masvm._design import INTERCEPT
from masvm._report import plots
from masvm._results.observations import Observations
from masvm._storage.archive import Saveable
from masvm._storage.codec import UNSAVED
from masvm._util.arrays import Floats
from masvm._util.checks import choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_COUNTS = ("true_negatives", "false_positives", "false_negatives", "true_positives")


@dataclass(frozen=True, eq=False, repr=False)
class TwoClassResults(Saveable):
    """A fitted linear classifier. A subclass supplies `_held_out_scores` and `summary`."""

    _observed: Observations
    _rule: Rule
    _scores: Floats
    #: None until a file or a cut-off fixes it: a `LinearSVM` may never need held-out scores.
    _calibration: Sigmoid | None = field(default=None, kw_only=True)
    #: Whether ``class_weight="auto"`` balanced the classes.
    _rebalanced: bool = field(default=False, kw_only=True)
    #: The training covariates, which a file does not hold.
    _problem: Problem | None = field(default=None, kw_only=True, metadata=UNSAVED)

    @property
    def _held_out_scores(self) -> Floats:
        """Each training row's score by a fit that left it out."""
        raise NotImplementedError

    @cached_property
    def _sigmoid(self) -> Sigmoid:
        y, weight = self._observed.y, self._observed.sample_weight
        return self._calibration or Sigmoid.fit(self._held_out_scores, y, weight)

    def _training_data(self, purpose: str) -> Problem:
        if self._problem is None:
            raise ValueError(
                f"{purpose} needs the training covariates, which a saved file does not hold. "
                "Fit the model again."
            )
        return self._problem

    def _for_saving(self) -> Self:
        return replace(self, _calibration=self._sigmoid)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} for {self._observed.response_name!r}: {self.nobs} rows, "
            f"{len(self._rule.columns)} of {self._p} slopes nonzero; see summary()>"
        )

    @property
    def _p(self) -> int:
        return int(self._observed.encoder.starts[-1])

    @cached_property
    def params(self) -> pd.Series:
        """The intercept and every design column's slope, in the data's units."""
        return pd.Series(self._rule.params(self._p), [INTERCEPT, *self._observed.encoder.columns])

    @cached_property
    def standardized_params(self) -> pd.Series:
        """The score at the columns' means, and each slope times its column's SD."""
        rule, values = self._rule, np.zeros(1 + self._p)
        values[0], values[1 + rule.columns] = rule.level, rule.slopes * rule.scale
        return pd.Series(values, self.params.index)

    @property
    def threshold(self) -> float:
        """The predicted class is positive where the score is larger than this."""
        return self._rule.threshold

    @property
    def nobs(self) -> int:
        """The number of rows fitted."""
        return len(self._observed.y)

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing cell."""
        return self._observed.n_dropped

    @property
    def classes(self) -> tuple[Any, Any]:
        """The labels of the negative and the positive class."""
        labels = self._observed.encoder.labels
        return labels.negative, labels.positive

    @property
    def class_weights(self) -> dict[Any, float]:
        """The weight that the fit gave each class, by label."""
        return dict(zip(self.classes, self._observed.class_weights, strict=True))

    @property
    def cv_scores(self) -> pd.Series:
        """Each row's score by a fit that left it out."""
        return pd.Series(self._held_out_scores, self._observed.index, name="score", copy=True)

    @cached_property
    def cv_loss(self) -> float:
        """The held-out hinge loss, with sample and class weights."""
        return float(mean_hinge(self._held_out_scores * self._observed.y, self._observed.weight))

    @cached_property
    def cv_error(self) -> float:
        """The held-out error rate at the threshold, with sample weights."""
        positive = self._rule.is_positive(self._held_out_scores)
        return metrics.error_rate(positive, self._observed.y, self._observed.sample_weight)

    @property
    def null_loss(self) -> float:
        """The hinge loss of the best constant score, with the same weights as `cv_loss`."""
        return metrics.null_loss(self._observed.y, self._observed.weight)

    @property
    def _predicts_one_class(self) -> bool:
        return self._rule.is_constant(self._scores, self._observed.sample_weight)

    def predict(self, new: Any = None, which: str = "class") -> pd.Series:
        """Predict each row's class, score or probability.

        Parameters
        ----------
        new : DataFrame, dict or array, optional
            By default the training rows. Frames match by name, and need only the columns in use.
        which : {"class", "score", "prob"}
            The user's own labels; the linear score; or the probability of the positive class,
            by Platt's sigmoid fitted to the held-out scores.

        Returns
        -------
        Series
            One entry for each row, with its index. It is missing if a needed cell is.
        """
        choice(which, "which", ("class", "score", "prob"))
        encoder = self._observed.encoder
        if new is None:
            scores, index = self._scores.copy(), self._observed.index
        else:
            rows = encoder.encode(new, self._rule.columns)
            scores, index = self._rule.score(rows.X), rows.index
        if which == "class":
            labels = encoder.labels.from_signs(self._rule.is_positive(scores), np.isnan(scores))
            return pd.Series(labels, index, name=self._observed.response_name)
        return pd.Series(scores if which == "score" else self._sigmoid(scores), index, name=which)

    def evaluate(self, new: Any = None, y: Any = None, *, sample_weight: Any = None) -> pd.Series:
        """Measure the classifier on labelled rows.

        Parameters
        ----------
        new : DataFrame, dict or array, optional
            By default the training rows, with their sample weights. Those figures are optimistic.
        y : array-like, optional
            The labels. By default they are read from `new`, as they were in training.
        sample_weight : array-like or str, optional
            Weights for the rows of `new`. Class weights play no part.

        Returns
        -------
        Series
            ``error``, ``hinge_loss``, ``auc`` (NaN for one class); ``true_negatives``,
            ``false_positives``, ``false_negatives``, ``true_positives``; ``nobs``, and
            ``n_dropped`` for the rows with a missing cell.
        """
        scores, signs, weight, dropped = self._labelled(new, y, sample_weight, self._scores)
        positive = self._rule.is_positive(scores)
        figures = {
            "error": metrics.error_rate(positive, signs, weight),
            "hinge_loss": mean_hinge(scores * signs, weight),
            "auc": metrics.auc(scores, signs, weight),
            **dict(zip(_COUNTS, metrics.confusion(positive, signs, weight), strict=True)),
        }
        return pd.Series({**figures, "nobs": len(signs), "n_dropped": dropped}, dtype=float)

    def _labelled(
        self, new: Any, y: Any, sample_weight: Any, default: Floats
    ) -> tuple[Floats, Floats, Floats, int]:
        """Return the scores, signs and weights of the complete rows, and the number of others."""
        sample = self._observed
        if new is None:
            if y is not None or sample_weight is not None:
                raise TypeError("y and sample_weight belong to new rows: pass those rows first.")
            return default, sample.y, sample.sample_weight, sample.n_dropped
        rows = sample.encoder.encode_labelled(new, y, self._rule.columns, sample_weight)
        assert rows.y is not None and rows.weight is not None
        weight, kept = rows.weight, ~rows.missing
        if not weight[kept].any():
            raise ValueError("The new data has no complete row with a label and a positive weight.")
        return self._rule.score(rows.X)[kept], rows.y[kept], weight[kept], int((~kept).sum())

    def plot_coefficients(self, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
        """Plot the `top` largest slopes, each per SD of its column, and return the axes."""
        return plots.coefficients(ax, self.standardized_params.iloc[1:], top, self.classes)

    def plot_margins(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each class's histogram of held-out margins, and return the axes."""
        y, weight = self._observed.y, self._observed.sample_weight
        return plots.margins(ax, self._held_out_scores, y, weight, self.threshold, self.classes)

    def plot_roc(self, ax: "Axes | None" = None, *, new: Any = None, y: Any = None) -> "Axes":
        """Plot the ROC curve, mark the classifier's threshold on it, and return the axes.

        It is that of the held-out scores, or of the rows `new` (and `y`), as in `evaluate`.
        """
        scores, signs, weight, _ = self._labelled(new, y, None, self._held_out_scores)
        name = "Held-out scores" if new is None else "New data"
        return plots.roc(ax, scores, signs, weight, self._rule.is_positive(scores), name)
