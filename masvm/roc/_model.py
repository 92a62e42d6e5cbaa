"""ROC regression: from the user's data and options to results."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from masvm._design import Design, Inputs
from masvm._util import checks
from masvm._util.memory import require_memory
from masvm._util.text import count, listing
from masvm._util.workers import Workers
from masvm.roc._facts import ROCFacts
from masvm.roc._fitted import FittedROC
from masvm.roc._focus import Focus
from masvm.roc._regression import UnfittableError, fit_classes
from masvm.roc._results import ROCResults
from masvm.roc._rows import CLASSES, ClassRows
from masvm.roc._selection import Method, select
from masvm.roc._solver import Penalty
from masvm.roc._tuning import Tuning

_FEWEST_SUBJECTS = 2


class _Formula(NamedTuple):
    """Stands in the marker's place, so that both constructors share one list of arguments."""

    read: Callable[..., Inputs]


class ROCRegression:
    """How well a marker separates cases from controls, given covariates.

    In each class the marker is linear in the covariates, with that class's own slopes, SD and
    error distribution. A term is selected in both classes or in neither.

    Parameters
    ----------
    marker : array_like or str
        Numbers, or the name of a column of `X`.
    X : DataFrame or array_like
        Covariates, without a constant.
    status : array_like or str
        Two labels, or the name of a column of `X`.
    positive : optional
        The cases' label. By default the later of the two in sorted or category order.
    direction : {"higher", "lower"}
        Which values of the marker indicate a case. It is never picked from the data.
    missing : {"drop", "raise"}
    sample_weight : array_like or str, optional
        Whole numbers: how many times each row was observed.
    class_weight : None, "balanced" or dict
        Taken as by the classifiers, and checked. Each class has its own regression and an ROC
        curve does not depend on the classes' sizes, so every value gives the same fit.
    """

    def __init__(
        self,
        marker: Any,
        X: Any,
        status: Any,
        *,
        positive: Any = None,
        direction: str = "higher",
        missing: str = "drop",
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> None:
        if status is None:
            raise TypeError("status must say which rows are cases, but is None.")
        self._direction = checks.choice(direction, "direction", ["higher", "lower"])
        self._class_weight = class_weight
        read = marker.read if isinstance(marker, _Formula) else partial(Inputs.from_arrays, marker)
        self._inputs = read(
            X, status=status, positive=positive, missing=missing, sample_weight=sample_weight
        )

    @classmethod
    def from_formula(cls, formula: str, data: Any, status: Any, **options: Any) -> Self:
        """Make a model from a formula such as ``"np.log(psa) ~ age + site"``.

        The marker is on the left. ``.`` stands for every column but the marker and those named
        as `status`, `sample_weight` or `groups`. The other parameters are those of the class.
        """
        return cls(_Formula(partial(Inputs.from_formula, formula)), data, status, **options)

    def fit(
        self,
        penalty: str | None = "scad",
        criterion: str = "bic",
        *,
        keep: Any = (),
        groups: Any = None,
        focus: Any = None,
        focus_weights: Any = None,
        candidates: str = "path",
        cv: int = 10,
        a: float | None = None,
        refit: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> ROCResults:
        """Select terms, and fit them in both classes.

        Parameters
        ----------
        penalty : {"scad", "mcp", "lasso", None}
            The group penalty. None keeps every term.
        criterion : {"bic", "aic", "gcv", "cv", "fic"}
            What chooses along the path. "fic" starts from BIC's choice, and adds the terms that
            lower the estimated squared error of the AUC at `focus`.
        keep : str or list of str
            Terms that are always in the model.
        groups : array_like or str, optional
            Each row's subject, if subjects have several rows. Selection, intervals and the
            bootstrap then allow for the correlation among a subject's rows.
        focus : DataFrame, dict or array_like
            For "fic": one or more rows of covariate values.
        focus_weights : array_like, optional
            The importance of each row of `focus`. By default they are equal.
        candidates : {"path", "all"}
            For "fic": the models on the path, or every subset of the terms that BIC left out.
        cv : int
            For "cv": the number of folds.
        a : float, optional
            The concavity parameter: by default 3.7 for SCAD and 3 for MCP.
        refit : bool
            Whether to refit the selected terms by least squares, or keep the penalised slopes.
        random_state : int
            Seeds the folds, and the intervals of empirical and covariate-adjusted curves.
        n_jobs : int, optional
            Threads for "cv". By default every usable core. Results do not depend on it.
        progress : bool, optional
            Whether to show a bar. By default it appears after two seconds.

        Returns
        -------
        ROCResults
        """
        checks.choice(criterion, "criterion", ["bic", "aic", "gcv", "cv", "fic"])
        checks.choice(candidates, "candidates", ["path", "all"])
        if criterion != "fic" and not (focus is focus_weights is None and candidates == "path"):
            raise ValueError("focus, focus_weights and candidates need criterion='fic'.")
        if penalty is None and (criterion != "bic" or a is not None):
            raise ValueError("penalty=None keeps every term, so it takes no criterion and no a.")
        if criterion == "fic" and not refit:
            raise ValueError("criterion='fic' chooses among refits, so it needs refit=True.")
        shape = None if penalty is None else Penalty.named(penalty, a)
        folds, seed = checks.whole_number(cv, "cv", 2), checks.seed(random_state)
        workers = Workers(n_jobs, progress)
        design = self._inputs.design(groups)
        design.class_weights(self._class_weight)
        kept = np.zeros(len(design.terms), dtype=bool)
        kept[list(design.find_terms(() if keep is None else keep, "keep"))] = True
        sample = _sample(design, self._direction)

        method = Method()
        if shape is not None and design.terms:
            first_stage = "bic" if criterion == "fic" else criterion
            target = None
            if criterion == "fic":
                target = _focus(design, focus, focus_weights, candidates == "all")
                _require_full_rank(sample, design)
            method = Method(Tuning(shape, first_stage, kept, folds, seed), target, refit)
        try:
            selection = select(sample, method, workers)
        except UnfittableError as error:
            raise ValueError(f"{error} {_advice(method)}".strip()) from None
        facts = ROCFacts.of(design, sample, self._direction, method, selection)
        return ROCResults(FittedROC.of(design, sample, facts, method, selection, seed))


def _sample(design: Design, direction: str) -> ClassRows:
    assert design.marker is not None
    rows: Any = slice(None)
    if design.weighted:
        times = design.sample_weight
        if (times != times.round()).any():
            raise ValueError(
                "In ROC regression sample_weight counts how often each row was observed, so it "
                f"must hold whole numbers, not {times[times != times.round()][0]}."
            )
        size = 8 * times.sum() * (3 * design.X.shape[1] + 20)
        require_memory(size, "Repeating each row by its sample_weight", "Use smaller counts.")
        rows = np.repeat(np.arange(len(times)), times.astype(np.intp))
    marker = design.marker[rows] * (1 if direction == "higher" else -1)
    subjects = np.arange(len(marker))
    if design.groups is not None:
        subjects = pd.factorize(design.groups[rows])[0]
    sample = ClassRows.split(design.X[rows], marker, design.y[rows] > 0, design.starts, subjects)
    labels = design.labels.negative, design.labels.positive
    for name, label, found in zip(CLASSES, labels, sample.subject_counts, strict=True):
        if found < _FEWEST_SUBJECTS:
            raise ValueError(
                f"The {name} (status {label!r}) have only "
                f"{count(found, 'group' if sample.repeated else 'row')}. "
                f"Each class needs at least {_FEWEST_SUBJECTS}."
            )
    return sample


def _focus(design: Design, focus: Any, weights: Any, exhaustive: bool) -> Focus:
    if focus is None:
        raise ValueError("criterion='fic' needs focus=, the covariate values that matter.")
    encoded = design.encoder.encode(focus)
    if encoded.missing.any() or not len(encoded.X):
        raise ValueError("focus needs at least one row, and a value for every covariate in each.")
    shares = np.ones(len(encoded.X)) if weights is None else np.array(weights, float, ndmin=1)
    if shares.shape != (len(encoded.X),) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise ValueError(
            f"focus_weights needs a number for each row of focus ({len(encoded.X)}): finite, none "
            "negative and not all 0."
        )
    return Focus(encoded.X.copy(), shares / shares.sum(), exhaustive)


def _require_full_rank(sample: ClassRows, design: Design) -> None:
    advice = "FIC compares each model with the full one, so give a formula with fewer terms."
    try:
        fits = fit_classes(sample)
    except UnfittableError as error:
        raise ValueError(f"{error} {advice}") from None
    for name, fit in zip(CLASSES, fits, strict=True):
        if names := [design.columns[j] for j in fit.aliased]:
            raise ValueError(
                f"Among the {name}, these columns are constant or collinear: {listing(names)}. "
                + advice
            )


def _advice(method: Method) -> str:
    if method.tuning is None:
        return "A model needs residual variation in both classes: use a penalty, or fewer terms."
    return "A model needs residual variation in both classes: check the terms and keep=."
