"""The results of a fit of three or more classes."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from masvm._multiclass.attributes import CoupledFit, coupled_scores
from masvm._report import effect_plots
from masvm._results.observations import Observations
from masvm._results.row_values import TrainingCovariates
from masvm._results.two_class import TwoClassResults
from masvm._storage.codec import record
from masvm._util.checks import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from masvm._report.tables import Summary


class MulticlassResults(CoupledFit):
    """A fit of every pair of classes, with their probabilities coupled into one for each class.

    The predicted class is the most probable one. Class weights that you set multiply the
    probabilities. What belongs to one rule, such as a threshold, the candidates or a bootstrap, is
    in the results of each of the `pairs`.

    Examples
    --------
    >>> import masvm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> res = masvm.MASVM(y, X).fit()
    >>> res.classes, res.pairs[1, 2].nobs
    ((0, 1, 2), 100)
    """

    @classmethod
    def _couple(
        cls, fits: list[Any], X: Any, observed: Observations, training: TrainingCovariates
    ) -> Self:
        """Join the fits of the pairs, given the design of all the rows."""
        given = fits, X, np.arange(X.shape[1]), np.array(observed.class_weights)
        scores, held_out = coupled_scores(*given), coupled_scores(*given, observed.codes)
        return cls(observed, scores, held_out, fits, _training=training)

    @property
    def _model_name(self) -> str:
        return self._fits[0]._model_name

    def _for_saving(self) -> "_Packed":
        return _Packed(self)

    def __repr__(self) -> str:
        return (
            f"<MulticlassResults of {self._model_name} for {self._observed.response_name!r}: "
            f"{self.nobs} rows, {len(self.classes)} classes; see summary()>"
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            message = f"Results for several classes have no attribute {name!r}."
            if not name.startswith("_") and hasattr(type(self._fits[0]), name):
                first, second = self.classes[:2]
                message += f" Each pair has its own, as in res.pairs[{first!r}, {second!r}].{name}."
            raise AttributeError(message)

    def summary(self, max_rows: int | None = 10) -> "Summary":
        """Return the fit on one screen: the classes, held-out confusion, and the main terms.

        Parameters
        ----------
        max_rows : int or None
            The most terms to list. With more classes than this, or than ten, each is shown with
            its commonest mistake in place of a full confusion table. None shows everything.
        """
        from masvm._multiclass.summary import summarise

        return summarise(self, max_rows)

    def plot_coefficients(self, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
        """Plot how the `top` columns move each class's mean log-odds, and return the axes."""
        slopes = np.zeros((len(self._reads), len(self.classes)))
        scale = np.zeros(len(self._reads))
        for fit, to_classes in zip(self._fits, self._to_classes, strict=True):
            places = np.searchsorted(self._reads, fit._rule.columns)
            slopes[places] += np.outer(fit._rule.slopes, to_classes)
            scale[places] = np.maximum(scale[places], fit._rule.scale)
        slopes *= scale[:, None]
        shown = np.argsort(-np.abs(slopes).max(axis=1), kind="stable")[
            : whole_number(top, "top", 1)
        ]
        names = [self._encoder.columns[j] for j in self._reads[shown]]
        title = "Coefficients" + ", of the linear part only" * (not self._is_linear)
        return effect_plots.slopes_by_class(
            ax, pd.DataFrame(slopes[shown], names, self.classes), title
        )


@record("multiclass_results")
@dataclass(frozen=True)
class _Packed:
    """The results in a file, without each pair's encoder, which follows from the whole's."""

    res: MulticlassResults

    def to_state(self) -> dict[str, Any]:
        res = self.res
        pairs = [_with_encoder(fit._for_saving(), None) for fit in res._fits]
        return dict(observed=res._observed, scores=res._scores, held_out=res._held_out, pairs=pairs)

    @staticmethod
    def from_state(state: dict[str, Any]) -> MulticlassResults:
        whole = state["observed"].encoder
        pairs = zip(state["pairs"], combinations(range(len(whole.labels.classes)), 2), strict=True)
        fits = [_with_encoder(fit, whole.of_pair(*pair)) for fit, pair in pairs]
        return MulticlassResults(state["observed"], state["scores"], state["held_out"], fits)


def _with_encoder(fit: TwoClassResults, encoder: Any) -> TwoClassResults:
    return replace(fit, _observed=replace(fit._observed, encoder=encoder))
