"""What results keep of the training rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from masvm._core.problem import Problem
from masvm._design import Design, Encoder
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints


@record("observations")
@dataclass(frozen=True, eq=False)
class Observations:
    """The training data, all but the covariates.

    Attributes
    ----------
    encoder : Encoder
        Names and labels, and the recipe for the design of new data.
    codes, sample_weight : ndarray, shape (n,)
        Each row's class, numbered from 0, and its weight.
    constant : list of str
        The first few design columns that do not vary, of `n_constant`.
    filled, dropped_by : dict
        For each data column that had missing cells: how many were filled, or cost their row.
    """

    encoder: Encoder
    response_name: str
    formula: str | None
    index: pd.Index
    codes: Ints
    sample_weight: Floats
    weighted: bool
    class_weights: tuple[float, ...]
    n_dropped: int
    n_groups: int | None
    constant: list[str]
    n_constant: int
    filled: dict[str, int] = field(default_factory=dict)
    dropped_by: dict[str, int] = field(default_factory=dict)

    @classmethod
    def describe(cls, design: Design, problem: Problem, class_weights: Floats) -> Self:
        """Describe a design, given its standardised columns and the weights of its classes."""
        constant = np.flatnonzero(problem.scale == 0)
        return cls(
            encoder=design.encoder,
            response_name=design.response_name,
            formula=design.formula,
            index=design.index,
            codes=design.codes,
            sample_weight=design.sample_weight,
            weighted=design.weighted,
            class_weights=tuple(class_weights.tolist()),
            n_dropped=design.n_dropped,
            n_groups=None if design.groups is None else int(design.groups.max()) + 1,
            constant=[design.columns[j] for j in constant[:5]],
            n_constant=len(constant),
            filled=design.filled,
            dropped_by=design.dropped_by,
        )

    @cached_property
    def y(self) -> Floats:
        """With two classes, +1 or -1."""
        return 2.0 * self.codes - 1

    @property
    def weight(self) -> Floats:
        """What multiplies each row's loss: its sample weight times its class's weight."""
        return self.sample_weight * np.array(self.class_weights)[self.codes]
