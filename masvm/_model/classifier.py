"""What the two classifiers share before a fit: their data and class weights."""

from collections.abc import Mapping
from typing import Any, Self

from masvm._core.problem import Problem
from masvm._design import Design, Inputs
from masvm._util.checks import choice

ClassWeight = str | Mapping[Any, float] | None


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
