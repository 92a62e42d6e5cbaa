"""The libraries: which families each holds, and how their candidates are weighted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from masvm._core.folds import Folds
from masvm._core.problem import Problem
from masvm._families.additive.family import additive_family
from masvm._families.interface import Average, Candidates, Family, each_pair, join
from masvm._families.kernel.family import kernel_family
from masvm._families.linear import linear_families, repeated_folds
from masvm._families.mixture import weigh_families
from masvm._families.nested.family import nested_family, nested_folds
from masvm._families.nonlinear import nonlinear_folds
from masvm._families.settings import Settings
from masvm._families.weighting import choose_weights
from masvm._util.arrays import Ints
from masvm._util.workers import Workers


@dataclass(frozen=True)
class Library:
    """The paper's nested family, and what joins it.

    Attributes
    ----------
    extra : tuple
        Families that share the folds of the nested and penalised ones, and follow them.
    folds : callable
        Makes those folds, given also the number of pairs of classes.
    papers : bool
        Whether it is the paper's estimator alone. Only then can the user describe its candidates,
        and only then can unequal classes make it constant.
    """

    extra: tuple[Family, ...] = ()
    folds: Callable[[Problem, Settings, int], Folds] = repeated_folds
    papers: bool = False


LIBRARIES = {
    "nested": Library(papers=True),
    "extended": Library(),
    "additive": Library((additive_family,), nonlinear_folds),
    "kernel": Library((additive_family, kernel_family), nonlinear_folds),
}


def average(problem: Problem, settings: Settings, workers: Workers) -> Average:
    """Fit and cross-validate the candidates, and weight them by their held-out loss."""
    return average_pairs([problem], [settings], workers)[0]


def average_pairs(
    problems: Sequence[Problem], settings: Sequence[Settings], workers: Workers
) -> list[Average]:
    """Average the problem of each pair of classes. Only `cv` and `groups` differ in `settings`."""
    library, pairs = LIBRARIES[settings[0].library], range(len(problems))
    work = 1e3 * sum(problem.Z.size for problem in problems)
    if library.papers:

        def papers(i: int) -> Average:
            folds = nested_folds(problems[i], settings[i])
            fitted = nested_family(problems[i], folds, settings[i], workers)
            return _weigh_candidates(fitted, problems[i], settings[i], workers)

        return each_pair(papers, len(pairs), workers, work)

    folds = [library.folds(problems[i], settings[i], len(pairs)) for i in pairs]
    fitted = linear_families(problems, folds, settings, workers)

    def extend(i: int) -> Candidates:
        extra = [family(problems[i], folds[i], settings[i], workers) for family in library.extra]
        return join([fitted[i], *extra])

    if library.extra:
        fitted = each_pair(extend, len(pairs), workers, work)
    if settings[0].weighting == "cv":
        return weigh_families(fitted, problems, [own.splits[0] for own in folds], workers)
    return [_weigh_candidates(fitted[i], problems[i], settings[i], workers) for i in pairs]


def _weigh_candidates(
    fitted: Candidates, problem: Problem, settings: Settings, workers: Workers
) -> Average:
    """Weight all the candidates together by their hinge loss, as the paper does."""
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
