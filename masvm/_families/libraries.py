"""The libraries: which families each holds, and how their candidates are weighted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from masvm._core.folds import Folds
from masvm._core.problem import Problem
from masvm._families.additive.family import additive_family
from masvm._families.interface import Average, Family, join
from masvm._families.kernel.family import kernel_family
from masvm._families.linear import linear_families, repeated_folds
from masvm._families.nested.family import nested_family, nested_folds
from masvm._families.nonlinear import nonlinear_folds
from masvm._families.settings import Settings
from masvm._families.weighting import choose_weights, weigh_families
from masvm._util.arrays import Ints
from masvm._util.workers import Workers


@dataclass(frozen=True)
class Library:
    """Families that share their folds.

    Attributes
    ----------
    extra : tuple
        Further families, whose candidates follow those of `family`.
    papers : bool
        Whether it is the paper's estimator alone. Only then can the user describe its candidates,
        and only then can unequal classes make it constant.
    """

    folds: Callable[[Problem, Settings], Folds]
    family: Family
    extra: tuple[Family, ...] = ()
    papers: bool = False


LIBRARIES = {
    "nested": Library(nested_folds, nested_family, papers=True),
    "extended": Library(repeated_folds, linear_families),
    "additive": Library(nonlinear_folds, linear_families, (additive_family,)),
    "kernel": Library(nonlinear_folds, linear_families, (additive_family, kernel_family)),
}


def average_pairs(
    problems: Sequence[Problem], settings: Sequence[Settings], workers: Workers
) -> list[Average]:
    """Average the problem of each pair of classes. Only `cv` and `groups` differ in `settings`."""
    work = 1e3 * sum(problem.Z.size for problem in problems)
    tasks = list(zip(problems, settings, strict=True))
    return workers.map(lambda task: average(*task, workers), tasks, "Pairs of classes", work)


def average(problem: Problem, settings: Settings, workers: Workers) -> Average:
    """Fit and cross-validate the candidates, and weight them by their held-out loss."""
    library = LIBRARIES[settings.library]
    folds, families = library.folds(problem, settings), (library.family, *library.extra)
    fitted = join([family(problem, folds, settings, workers) for family in families])
    if not library.papers and settings.weighting == "cv":
        return weigh_families(fitted, problem, folds.splits[0], workers.poll)
    # Ties go to earlier candidates, and only a user's list may be out of order of size.
    by_size: slice | Ints = slice(None)
    if settings.candidates is not None:
        sizes = [len(problem.columns_of(terms)) for terms in fitted.terms]
        by_size = np.argsort(sizes, kind="stable")
    weights = np.empty(len(fitted.terms))
    weights[by_size] = choose_weights(
        settings.weighting, fitted.margins[:, by_size], problem.weight, workers.poll, problem.counts
    )
    return Average(fitted, weights)
