"""The attributes of a fit of several classes, from which its summary and plots are made."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from masvm._core import metrics
from masvm._core.rule import pick
from masvm._multiclass.coupling import couple
from masvm._results.base import Labelled
from masvm._results.plotted import PlottedPredictor
from masvm._results.two_class import TwoClassResults
from masvm._util.arrays import Floats, Ints
from masvm._util.text import examples

_CELLS_AT_ONCE = 2_000_000


class Pairs(Mapping[tuple[Any, Any], Any]):
    """The results of each pair of classes, by their two labels in either order."""

    def __init__(self, fits: list[TwoClassResults]) -> None:
        self._fits = {fit.classes: fit for fit in fits}

    def __getitem__(self, labels: tuple[Any, Any]) -> Any:
        if isinstance(labels, tuple) and (
            fit := self._fits.get(labels, self._fits.get(labels[::-1]))
        ):
            return fit
        raise KeyError(
            f"{labels!r} is not a pair of the classes, as {examples(self._fits, most=2)} are."
        )

    def __iter__(self) -> Iterator[Any]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        return f"<Results for the pairs {examples(self._fits)}>"


def coupled_scores(
    fits: list[TwoClassResults], values: Any, held: Ints, weights: Floats, codes: Ints | None = None
) -> Floats:
    """Return log-probabilities, given rows of the `held` design columns and the classes' weights.

    With the `codes` of the training rows, a pair that was fitted on a row gives its held-out score.
    """
    k, rows = len(weights), values.shape[0]
    scores, step = np.empty((rows, k)), 1 + _CELLS_AT_ONCE // (k * k + min(len(held), 100))
    done = np.zeros(len(fits), dtype=np.intp)
    for start in range(0, rows, step):
        block = values[start : start + step]
        log_odds = np.empty((block.shape[0], len(fits)))
        for j, (fit, pair) in enumerate(zip(fits, combinations(range(k), 2), strict=True)):
            part = codes[start : start + step] if codes is not None else np.full(len(log_odds), -1)
            seen = (part == pair[0]) | (part == pair[1])
            own, count = np.empty(len(log_odds)), np.count_nonzero(seen)
            own[~seen] = fit._score(pick(block[~seen] if count else block, held, fit._reads))
            own[seen] = fit._held_out_scores[done[j] : done[j] + count]
            log_odds[:, j], done[j] = fit._sigmoid.log_odds(own), done[j] + count
        unknown = np.isnan(log_odds).any(axis=1)
        probs = couple(np.nan_to_num(log_odds), k) * weights
        probs[unknown] = np.nan
        scores[start : start + step] = np.log(probs / probs.sum(axis=1, keepdims=True))
    return scores


@dataclass(frozen=True, eq=False, repr=False)
class CoupledFit(PlottedPredictor):
    """What `MulticlassResults` holds. Its scores are the logarithms of the probabilities."""

    _held_out: Floats
    #: In the order of `itertools.combinations`. The later class of each is its positive one.
    _fits: list[TwoClassResults]

    @cached_property
    def _reads(self) -> Ints:
        return np.unique(np.concatenate([fit._reads for fit in self._fits]))

    @property
    def _held_out_scores(self) -> Floats:
        return self._held_out

    @property
    def _holds_rows(self) -> bool:
        return any(fit._holds_rows for fit in self._fits)

    @property
    def _is_linear(self) -> bool:
        return not any(fit._rule.parts for fit in self._fits)

    def _score(self, values: Any) -> Floats:
        weights = np.array(self._observed.class_weights)
        return coupled_scores(self._fits, values, self._reads, weights)

    def _probs(self, scores: Floats) -> Floats:
        return np.exp(scores)

    def _codes(self, scores: Floats) -> Ints:
        return np.exp(scores).argmax(axis=-1)

    def _leads(self, scores: Floats) -> Floats:
        return scores

    def _measures(self, rows: Labelled) -> dict[str, float]:
        predicted = self._codes(rows.scores)
        return metrics.multiclass_measures(np.exp(rows.scores), predicted, rows.codes, rows.weight)

    def _contributions(self, values: Floats, index: pd.Index) -> pd.DataFrame:
        raise ValueError(
            "With several classes, terms add up only within a pair: use "
            "res.pairs[a, b].predict(new, which='terms')."
        )

    @cached_property
    def _to_classes(self) -> Floats:
        """The matrix that turns the pairs' scores into each class's mean log-odds against all."""
        k = len(self.classes)
        first, second = np.eye(k)[np.array(np.triu_indices(k, 1))]
        return (second - first) * np.array([[fit._sigmoid.slope / k] for fit in self._fits])

    @cached_property
    def _term_spreads(self) -> Floats:
        """For each term, the root mean square over pairs of the SD that it gives the log-odds."""
        return np.sqrt(sum(self._pair_spreads(fit) ** 2 for fit in self._fits) / len(self._fits))

    def _pair_spreads(self, fit: TwoClassResults) -> Floats:
        spreads = fit._sigmoid.slope * fit._effects.spread
        return np.bincount(fit._effects.terms, spreads, len(self._encoder.starts) - 1).astype(float)

    @property
    def _ranked_terms(self) -> Ints:
        order = np.argsort(-self._term_spreads, kind="stable")
        return order[: np.count_nonzero(self._term_spreads)]

    def _term_effect(self, term: int, values: Floats) -> Floats:
        added = [
            fit._term_effect(term, pick(values, self._reads, fit._reads)) for fit in self._fits
        ]
        return np.hstack(added) @ self._to_classes

    @cached_property
    def pairs(self) -> Pairs:
        """The two-class results of each pair, as ``pairs[a, b]``. The later class is positive."""
        return Pairs(self._fits)

    @cached_property
    def params(self) -> pd.DataFrame:
        """Each pair's ``params``, in a column named by its negative and its positive class."""
        title = None if self._is_linear else "linear part only"
        table = pd.concat([fit.params for fit in self._fits], axis=1, keys=list(self.pairs))
        return table.rename_axis(index=title, columns=["negative", "positive"])

    @property
    def family_weights(self) -> pd.Series:
        """Of a `MASVM`, each family's total weight, as a mean over the pairs."""
        totals: Counter[str] = Counter()
        for fit in self.pairs.values():
            totals.update(fit._family_totals)
        return pd.Series(totals, name="weight").rename_axis("family") / len(self._fits)
