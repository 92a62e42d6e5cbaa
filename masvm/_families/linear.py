"""The linear families of the default fit, and the folds that they share."""

import math

import numpy as np

from masvm._core.folds import Folds, assign_folds, describe_folds, require_several
from masvm._core.problem import Problem
from masvm._families import constants
from masvm._families.interface import Candidates, join
from masvm._families.nested.candidates import NestedPlan, nested
from masvm._families.nested.crossval import cross_validate
from masvm._families.nested.ordering import with_parents
from masvm._families.penalised.family import penalised_family
from masvm._families.settings import Settings
from masvm._util.arrays import Ints
from masvm._util.workers import Workers


def repeated_folds(problem: Problem, settings: Settings) -> Folds:
    """Return the folds of `cv`, or by default fewer folds and repeats the more rows there are."""
    cv, groups, n = settings.cv, settings.groups, problem.counts.sum()
    if isinstance(cv, np.ndarray):
        splits = [cv]
    else:
        count = _fold_count(problem) if isinstance(cv, str) else cv
        repeats = 1 + sum(n < size for size in constants.REPEAT_BELOW)
        seeds = np.random.default_rng(settings.random_state).integers(2**32, size=repeats)
        splits = [assign_folds(problem.y, problem.sample_weight, count, groups, s) for s in seeds]
    for split in splits:
        require_several(split, problem.weight, "Every row is in one group or fold")
    each_alone = isinstance(cv, str) and n <= constants.LEAVE_ONE_OUT_UP_TO
    return Folds(splits, groups if each_alone else splits[0])


def _fold_count(problem: Problem) -> int:
    n, p = problem.counts.sum(), np.count_nonzero(problem.scale)
    if n >= max(constants.TWO_FOLDS_FROM, constants.TWO_FOLDS_FROM_PER_COLUMN * p):
        return 2
    return 10 if n < constants.TEN_FOLDS_BELOW else 5


def linear_families(
    problem: Problem, folds: Folds, settings: Settings, workers: Workers
) -> Candidates:
    """Return the paper's nested candidates, and then the penalised ones."""
    penalised = penalised_family(problem, folds, settings, workers)
    return join([_nested(problem, folds, settings, penalised, workers), penalised])


def _nested(
    problem: Problem, folds: Folds, settings: Settings, penalised: Candidates, workers: Workers
) -> Candidates:
    """Return nested candidates in the order of forward selection, which each fold has made."""

    def hierarchical(terms: Ints) -> Ints:
        if not problem.parents:
            return terms
        placed = with_parents(problem, [*settings.keep, *terms.tolist()])
        return np.array([term for term in placed if term not in settings.keep], dtype=np.intp)

    split, by_fold = folds.splits[0], np.array(penalised.fold_orders)
    merit = np.tile(1 / np.arange(1, by_fold.shape[1] + 1), len(by_fold))
    votes = np.bincount(by_fold.ravel(), merit, len(problem.starts) - 1).round(10)
    order = hierarchical(penalised.order[np.argsort(-votes[penalised.order], kind="stable")])

    most = min(constants.NESTED_TERMS, math.isqrt(int(problem.counts.sum())), len(order))
    widths = np.diff(problem.starts)
    sizes = NestedPlan(order, widths, most, constants.NESTED_COLUMNS, thinned=False).sizes(order)
    # A fold without weight has nothing to hold out, so the whole sample's ordering is its own.
    own = map(hierarchical, by_fold)
    fold_orders = [next(own) if weight else order for weight in np.bincount(split, problem.weight)]
    terms = [nested(ranked, settings.keep, sizes) for ranked in [order, *fold_orders]]
    fitted = cross_validate(problem, terms, split, folds.left_out, workers)
    K, validation = len(sizes), describe_folds(folds.left_out, settings.groups)
    return Candidates(
        order, terms[0], ["nested"] * K, [True] * K, [validation] * K, *fitted, fold_orders
    )
