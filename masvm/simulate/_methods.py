"""The methods that `compare` knows by name, fitted to one training sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from masvm._averaging.balancing import fit_classifier
from masvm._core.problem import Problem
from masvm._core.rule import Rule
from masvm._families.interface import Candidates
from masvm._families.libraries import average
from masvm._families.settings import Settings
from masvm._families.weighting import choose_weights
from masvm._linear.model import LinearSVM
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers


@dataclass(frozen=True, eq=False)
class Training:
    """A training sample, and the work on it that several methods share."""

    y: Floats
    X: Floats
    starts: Ints
    groups: Ints | None

    @cached_property
    def problem(self) -> Problem:
        """The standardised sample."""
        return Problem.standardise(self.X, self.y, np.ones(len(self.y)), self.starts)

    @cached_property
    def papers_library(self) -> Candidates:
        """Nested candidates, ordered once on all rows."""
        settings = Settings(order_folds=None, groups=self.groups, weighting="equal")
        return average(self.problem, settings, Workers()).candidates


def _default_average(library: str, training: Training) -> Rule:
    settings = Settings(groups=training.groups, library=library)
    return fit_classifier(training.problem, settings, Workers(), auto_balance=True).rule


def _papers_average(weighting: str, training: Training) -> Rule:
    problem, library = training.problem, training.papers_library
    coefs = choose_weights(weighting, library.margins, problem.weight) @ library.coefs
    return Rule.from_standardised(problem, coefs, library.columns, clipped=weighting == "select")


def _penalised(penalty: str, training: Training) -> Rule:
    model = LinearSVM(training.y, training.X)
    return model.fit(penalty, groups=training.groups, n_jobs=1, progress=False)._rule


METHODS: dict[str, Callable[[Training], Rule]] = {
    "MA-SVM": partial(_default_average, "nested"),
    "MA-SVM (paper)": partial(_papers_average, "cv"),
    "MS-SVM": partial(_papers_average, "select"),
    "AEW": partial(_papers_average, "aew"),
    "SCAD-SVM": partial(_penalised, "scad"),
    "L1-SVM": partial(_penalised, "l1"),
    "SVM": partial(_penalised, "l2"),
    "MA-SVM (extended)": partial(_default_average, "extended"),
}
DEFAULT_METHODS = tuple(name for name in METHODS if name != "MA-SVM (extended)")
