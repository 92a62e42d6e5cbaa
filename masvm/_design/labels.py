"""The user's two class labels, and weights for them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from masvm._design.columns import (
    Categories,
    Level,
    Mask,
    as_vector,
    read_categories,
    require_finite,
)
from masvm._util.arrays import Floats
from masvm._util.text import brief, count, examples


@dataclass(frozen=True)
class Labels:
    """The labels that stand for -1 and +1, as plain Python values."""

    negative: Level
    positive: Level

    @classmethod
    def learn(cls, column: Categories, positive: Any, what: str) -> tuple[Self, Floats]:
        """Find the two classes of a complete column; return them and each row's sign."""
        column = column.used()
        levels, counts = column.levels, column.counts()
        if any(isinstance(level, float) and math.isinf(level) for level in levels):
            require_finite(np.array([v for v in levels if isinstance(v, float)]), what)
        if len(levels) != 2 or counts.min() < 2:
            found = examples(
                np.argsort(-counts, kind="stable"),
                lambda k: f"{brief(levels[k])} ({count(int(counts[k]), 'row')})",
                most=10,
            )
            numeric = len(levels) > 2 and not any(isinstance(v, str) for v in levels)
            raise ValueError(
                f"{what} must have exactly two classes, each of at least two rows, but has {found}."
                + " To split a number into classes, compare it, as in I(score >= 6)." * numeric
            )
        if positive is not None and positive not in levels:
            raise ValueError(f"positive={positive!r} is not one of the labels {examples(levels)}.")
        plus = 1 if positive is None else levels.index(positive)
        return cls(levels[1 - plus], levels[plus]), np.where(column.codes == plus, 1.0, -1.0)

    def to_signs(self, values: Any, what: str = "y") -> Floats:
        """Turn labels into +1 and -1, and missing cells into NaN."""
        known = [self.negative, self.positive]
        codes, unseen = read_categories(as_vector(values, what), what).recoded(known)
        if unseen:
            raise ValueError(
                f"{what} has {examples(unseen)}, but the model's labels are {examples(known)}."
            )
        return np.array([-1.0, 1.0, np.nan])[codes]

    def from_signs(self, signs: Any, missing: Mask | None = None) -> Any:
        """Give the positive label where `signs` is above 0 (or True), and else the negative one.

        The result is a NumPy array, unless a row is `missing` or its sign is NaN. Then it is an
        array that can hold missing values without changing the labels' type.
        """
        signs = np.asarray(signs)
        pair = [self.negative, self.positive]
        alike = type(self.negative) is type(self.positive) and not isinstance(self.positive, str)
        labels = np.array(pair, dtype=None if alike else object)[(signs > 0).astype(np.intp)]
        gaps = np.isnan(signs) if missing is None else np.isnan(signs) | missing
        if gaps.any():
            labels = pd.array(labels) if labels.dtype.kind in "biu" else labels
            labels[gaps] = None
        return labels

    def class_weights(self, class_weight: Any, y: Floats) -> tuple[float, float]:
        """Resolve None, "balanced" or a dict by label into (negative, positive) weights."""
        if class_weight is None:
            return 1.0, 1.0
        if isinstance(class_weight, str) and class_weight == "balanced":
            positives = int(np.count_nonzero(y > 0))
            return len(y) / (2 * (len(y) - positives)), len(y) / (2 * positives)
        if not isinstance(class_weight, Mapping | pd.Series):
            raise ValueError(
                "class_weight must be None, 'balanced' or a dict from labels to weights, "
                f"not {brief(class_weight)}."
            )
        known = [self.negative, self.positive]
        weights = [1.0, 1.0]
        for label, weight in class_weight.items():
            if label not in known:
                raise ValueError(
                    f"class_weight names {label!r}, but the labels are {examples(known)}."
                )
            if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
                raise ValueError(
                    f"class_weight for {label!r} must be positive and finite, not {weight!r}."
                )
            weights[known.index(label)] = float(weight)
        return weights[0], weights[1]

    def to_state(self) -> list[Level]:
        """Return what `from_state` needs, as JSON values."""
        return [self.negative, self.positive]

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Rebuild saved labels."""
        pair = isinstance(state, list) and len(state) == 2
        if not pair or not all(isinstance(v, Level) for v in state) or state[0] == state[1]:
            raise ValueError(f"The saved labels are damaged: {brief(state)}.")
        return cls(*state)
