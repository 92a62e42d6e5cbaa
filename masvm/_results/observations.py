"""What results keep of the training rows."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from masvm._core.problem import Problem
from masvm._design import Design, Encoder
from masvm._storage.codec import record
from masvm._util.arrays import Floats


@record("observations")
@dataclass(frozen=True, eq=False)
class Observations:
    """What results keep of the training data: all but the covariates.

    Attributes
    ----------
    encoder : Encoder
        Names and labels, and the recipe for the design of new data.
    y, sample_weight : ndarray, shape (n,)
    class_weights : (float, float)
        Of the negative and the positive class.
    constant : list of str
        The design columns that do not vary.
    """

    encoder: Encoder
    response_name: str
    formula: str | None
    index: pd.Index
    y: Floats
    sample_weight: Floats
    weighted: bool
    class_weights: tuple[float, float]
    n_dropped: int
    n_groups: int | None
    constant: list[str]

    @classmethod
    def describe(cls, design: Design, problem: Problem) -> Self:
        """Describe a design, with the class weights of the problem that was fitted."""
        rows = [(problem.sample_weight * (problem.y == sign)).argmax() for sign in (-1, 1)]
        negative, positive = (problem.weight[rows] / problem.sample_weight[rows]).tolist()
        return cls(
            encoder=design.encoder,
            response_name=design.response_name,
            formula=design.formula,
            index=design.index,
            y=problem.y,
            sample_weight=problem.sample_weight,
            weighted=design.weighted,
            class_weights=(negative, positive),
            n_dropped=design.n_dropped,
            n_groups=None if design.groups is None else int(design.groups.max()) + 1,
            constant=[design.columns[j] for j in (problem.scale == 0).nonzero()[0]],
        )

    @property
    def weight(self) -> Floats:
        """What multiplies each row's loss: its sample weight times its class's weight."""
        negative, positive = self.class_weights
        return self.sample_weight * (positive * (self.y > 0) + negative * (self.y < 0))
