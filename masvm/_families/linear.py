"""The linear families of the default fit, and the folds that they share."""

import math
from collections.abc import Sequence

import numpy as np

from masvm._core.folds import Folds, assign_folds, describe_folds, require_several
from masvm._core.problem import Problem
from masvm._families import constants
from masvm._families.interface import Candidates, each_pair, join
from masvm._families.nested.candidates import NestedPlan, nested
from masvm._families.nested.crossval import cross_validate
from masvm._families.nested.ordering import with_parents
from masvm._families.penalised.family import penalised_pairs
from masvm._families.settings import Settings
from masvm._util.arrays import Ints
from masvm._util.workers import Workers


def repeated_folds(problem: Problem, settings: Settings, pairs: int = 1) -> Folds:
    """Return the folds of `cv`, or by default fewer folds and repeats the more rows there are.

    `pairs` is the number of pairs of classes that pool their held-out losses.
    """
    cv, groups, n = settings.cv, settings.groups, problem.counts.sum()
    if isinstance(cv, np.ndarray):
        splits = [cv]
    else:
        count = 2 if _is_tall(problem) else 10 if n < constants.TEN_FOLDS_BELOW and pairs < 2 else 5
        count = count if isinstance(cv, str) else cv
        limits = constants.REPEAT_BELOW if pairs < 2 else constants.REPEAT_PAIRS_BELOW
        repeats = 1 + sum(n < limit for limit in limits)
        seeds = np.random.default_rng(settings.random_state).integers(2**32, size=repeats)
        splits = [assign_folds(problem.y, problem.sample_weight, count, groups, s) for s in seeds]
    for split in splits:
        require_several(split, problem.weight, "Every row is in one group or fold")
    each_alone = isinstance(cv, str) and n <= constants.LEAVE_ONE_OUT_UP_TO
    return Folds(splits, groups if each_alone else splits[0])


def _is_tall(problem: Problem) -> bool:
    least = max(constants.TALL_FROM, constants.TALL_PER_COLUMN * np.count_nonzero(problem.scale))
    return bool(problem.counts.sum() >= least)


def linear_families(
    problems: Sequence[Problem],
    folds: Sequence[Folds],
    settings: Sequence[Settings],
    workers: Workers,
) -> list[Candidates]:
    """Return, for each pair of classes, the paper's nested candidates and the penalised ones."""
    penalised = penalised_pairs(problems, folds, settings[0].keep, workers)

    def both(i: int) -> Candidates:
        papers = _nested(problems[i], folds[i], settings[i], penalised[i], workers)
        return join([papers, penalised[i]])

    work = 1e4 * sum(len(problem.y) for problem in problems)
    return each_pair(both, len(problems), workers, work)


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
    # A fold without weight has nothing to hold out, so the whole sample's ordering is its own.
    own = map(hierarchical, by_fold)
    fold_orders = [next(own) if weight else order for weight in np.bincount(split, problem.weight)]
    steps: Sequence[int] = constants.NESTED_SIZES
    if _is_tall(problem):
        fold_orders, steps = [], constants.NESTED_SIZES_IF_TALL

    most = min(constants.NESTED_SIZES[-1], math.isqrt(int(problem.counts.sum())), len(order))
    plan = NestedPlan(order, np.diff(problem.starts), most, constants.NESTED_COLUMNS, thinned=False)
    largest = plan.sizes(order)[-1]
    sizes = [*(size for size in steps if size < largest), largest]
    terms = [nested(ranked, settings.keep, sizes) for ranked in [order, *fold_orders]]
    fitted = cross_validate(problem, terms, split, folds.left_out, workers)
    K, validation = len(sizes), describe_folds(folds.left_out, settings.groups)
    return Candidates(
        order, terms[0], ["nested"] * K, [True] * K, [validation] * K, *fitted, fold_orders
    )
