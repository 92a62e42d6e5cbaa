"""What the two classifiers share before a fit: their data and class weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from masvm.arrays import Floats
from masvm.design import Design, Encoder, Inputs
from masvm.options import choice
from masvm.problem import Problem
from masvm.records import record

ClassWeight = str | Mapping[Any, float] | None

record(Encoder)


@record
@dataclass(frozen=True, eq=False)
class Sample:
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


class Classifier:
    """A binary response and its covariates, checked and ready to fit.

    Parameters
    ----------
    y : array-like
        Labels of two classes, of any type.
    X : DataFrame, array, dict or sparse matrix
        Covariates, without a constant. An array's columns are named x1, x2, ...
    positive : optional
        The label of the positive class. By default the later one in sorted or category order.
    missing : {"drop", "raise"}
        What to do with rows that have a missing cell.
    sample_weight : array-like or str, optional
        Multiplies each row's loss. A string names a column.
    class_weight : None, "balanced", "auto" or dict
        Multiplies each class's loss, as in `MASVM`.
    """

    #: The default, which a subclass may change.
    class_weight: ClassWeight = None

    def __init__(
        self,
        y: Any,
        X: Any,
        *,
        positive: Any = None,
        missing: str = "drop",
        sample_weight: Any = None,
        class_weight: ClassWeight = None,
    ) -> None:
        self._inputs = Inputs.from_arrays(
            y, X, positive=positive, missing=missing, sample_weight=sample_weight
        )
        self.class_weight = class_weight

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        positive: Any = None,
        missing: str = "drop",
        sample_weight: Any = None,
        **options: ClassWeight,
    ) -> Self:
        """Build the model from a formula.

        Parameters
        ----------
        formula : str
            Such as ``"vote ~ . - popul"`` or ``"I(quality >= 6) ~ np.log(x) + C(g)"``.
        data : DataFrame or dict
        positive, missing, sample_weight
            As in the constructor.
        **options
            ``class_weight``, as in the constructor.
        """
        if unknown := options.keys() - {"class_weight"}:
            raise TypeError(f"from_formula() got an unexpected keyword argument {min(unknown)!r}")
        model = cls.__new__(cls)
        model._inputs = Inputs.from_formula(
            formula, data, positive=positive, missing=missing, sample_weight=sample_weight
        )
        vars(model).update(options)
        return model

    def _asks_for(self, mode: str) -> bool:
        """Say whether `class_weight` is this word."""
        return isinstance(self.class_weight, str) and self.class_weight == mode

    def _prepare(self, groups: Any, class_weight: ClassWeight) -> tuple[Design, Problem]:
        """Return the design, and the standardised problem with its class weights.

        "auto" starts without any.
        """
        if isinstance(class_weight, str):
            choice(class_weight, "class_weight", ("auto", "balanced"), "None or a dict by label")
            class_weight = None if class_weight == "auto" else class_weight
        design = self._inputs.design(groups)
        weights = design.class_weights(class_weight)
        problem = Problem.standardise(design.X, design.y, design.sample_weight, design.starts)
        return design, problem if weights == (1, 1) else problem.with_class_weights(*weights)
