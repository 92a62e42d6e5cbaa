"""The paper's family: order the terms, fit each candidate, and refit it without each row."""

from dataclasses import replace

import numpy as np

from masvm._core.folds import Folds, assign_folds, describe_folds
from masvm._core.problem import Problem
from masvm._families.interface import Candidates
from masvm._families.nested import candidates, crossval
from masvm._families.nested.ordering import order_terms, with_parents
from masvm._families.settings import Settings
from masvm._util.workers import Workers


def nested_folds(problem: Problem, settings: Settings) -> Folds:
    """Return the folds of `cv`, or under leave-one-out those that cross-fit the ordering."""
    cv, groups = settings.cv, settings.groups
    if isinstance(cv, np.ndarray):
        return Folds([cv], cv)
    count = cv if not isinstance(cv, str) else _cross_fitted(settings) and settings.order_folds
    if not count:
        return Folds([], groups)
    split = assign_folds(problem.y, problem.sample_weight, count, groups, settings.random_state)
    return Folds([split], groups if isinstance(cv, str) else split)


def _cross_fitted(settings: Settings) -> bool:
    estimated = settings.candidates is None and isinstance(settings.order, str)
    return estimated and settings.order_folds is not None


def nested_family(
    problem: Problem, folds: Folds, settings: Settings, workers: Workers
) -> Candidates:
    """Return the nested or given candidates. The first split cross-fits their ordering."""
    keep, split = settings.keep, folds.splits[0] if folds.splits else None
    if settings.candidates is not None:
        given = [tuple(dict.fromkeys((*keep, *terms))) for terms in settings.candidates]
        orders = [np.array([*dict.fromkeys(t for terms in given for t in terms)], dtype=np.intp)]
        terms = [given]
    else:
        listed = None if isinstance(settings.order, str) else settings.order
        plan = candidates.NestedPlan.make(problem, listed, keep, settings.n_models)
        # Refuse before the ordering takes its time.
        K = min(plan.most_terms, settings.n_models or candidates.EVERY_SIZE_UP_TO)
        crossval.require_room(len(problem.y), K, plan.most_terms + len(keep), 1)
        forced: list[int] = []
        if isinstance(settings.order, str):
            # The lower-order terms of a kept interaction lead the ordering, and enter together.
            forced = [term for term in with_parents(problem, keep) if term not in keep]
            weights = [problem.weight]
            if split is not None and _cross_fitted(settings):
                weights += [problem.weight * (split != fold) for fold in range(split.max() + 1)]
            enough = min(plan.most_terms, len(plan.terms) - len(forced))
            plan = replace(plan, most_terms=enough)
            orders = order_terms(
                problem, settings.order, weights, [*keep, *forced], enough, workers
            )
            del weights
        else:
            orders = [plan.terms]
        sizes = [len(forced) + size for size in plan.sizes(orders[0])]
        orders = [np.concatenate([np.array(forced, np.intp), order]) for order in orders]
        terms = [candidates.nested(order, keep, sizes) for order in orders]

    fitted = crossval.cross_validate(problem, terms, split, folds.left_out, workers)
    K, name = len(terms[0]), "nested" if settings.candidates is None else "given"
    validation = [describe_folds(folds.left_out, settings.groups)] * K
    return Candidates(orders[0], terms[0], [name] * K, [True] * K, validation, *fitted, orders[1:])
