"""The method on arrays: order the terms, fit the candidates, cross-validate and weight them."""

from dataclasses import dataclass

import numpy as np

from masvm import candidates, crossval
from masvm.arrays import Floats, Ints
from masvm.folds import assign_folds
from masvm.ordering import order_terms
from masvm.problem import Problem
from masvm.weights import choose_weights, null_loss
from masvm.workers import Workers


@dataclass(frozen=True)
class Settings:
    """The checked arguments of `MASVM.fit`, with terms as positions.

    Attributes
    ----------
    cv : "loo", int or ndarray
        An array gives each row's fold, numbered from 0.
    groups : ndarray or None
        Each row's group, numbered from 0.
    """

    order: str | tuple[int, ...] = "l1"
    n_models: int | None = None
    candidates: tuple[tuple[int, ...], ...] | None = None
    keep: tuple[int, ...] = ()
    order_folds: int | None = 10
    cv: str | int | Ints = "loo"
    groups: Ints | None = None
    weighting: str = "cv"
    library: str = "nested"
    random_state: int = 0


@dataclass(frozen=True)
class Library:
    """Fitted candidates and their held-out margins.

    Attributes
    ----------
    order : ndarray
        Terms as ordered on all rows, best first.
    terms : list of tuple
        The terms of each of the K candidates.
    families : list of str
        The family that each candidate comes from, such as "nested" or "given".
    columns : ndarray
        The design columns that any candidate uses, ascending.
    coefs : ndarray, shape (K, 1 + len(columns))
        Standardised intercept and slopes.
    margins : ndarray, shape (n, K)
        y times the held-out score.
    fold_orders : list of ndarray
        The ordering made without each fold. Empty unless the ordering was cross-fitted.
    """

    order: Ints
    terms: list[tuple[int, ...]]
    families: list[str]
    columns: Ints
    coefs: Floats
    margins: Floats
    fold_orders: list[Ints]


@dataclass(frozen=True)
class Average:
    """A library, the weight of each candidate, and the intercept-only loss to compare with."""

    library: Library
    weights: Floats
    null_loss: float


def average(problem: Problem, settings: Settings, workers: Workers) -> Average:
    """Fit and cross-validate the candidates, and weight them by their held-out loss."""
    if settings.library == "extended":
        from masvm.extended import extended_library

        library = extended_library(problem, settings, workers)
    else:
        library = _unpenalised_library(problem, settings, workers)

    # Ties go to earlier candidates, and only a user's list may be out of order of size.
    by_size: slice | Ints = slice(None)
    if settings.candidates is not None:
        sizes = [len(candidates.columns_of(problem, terms)) for terms in library.terms]
        by_size = np.argsort(sizes, kind="stable")
    weights = np.empty(len(library.terms))
    weights[by_size] = choose_weights(
        settings.weighting, library.margins[:, by_size], problem.weight, workers.poll
    )
    return Average(library, weights, null_loss(problem.y, problem.weight))


def _unpenalised_library(problem: Problem, settings: Settings, workers: Workers) -> Library:
    keep, cv = settings.keep, settings.cv
    folds = None
    if isinstance(cv, np.ndarray):
        folds = cv
    elif not isinstance(cv, str):
        folds = assign_folds(problem, cv, settings.groups, settings.random_state)
    left_out = settings.groups if folds is None else folds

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
        if isinstance(settings.order, str):
            weights = [problem.weight]
            if settings.order_folds is not None:
                if folds is None:
                    count, seed = settings.order_folds, settings.random_state
                    folds = assign_folds(problem, count, settings.groups, seed)
                weights += [problem.weight * (folds != fold) for fold in range(folds.max() + 1)]
            orders = order_terms(problem, settings.order, weights, keep, plan.most_terms, workers)
            del weights
        else:
            orders = [plan.terms]
        sizes = plan.sizes(orders[0])
        terms = [candidates.nested(order, keep, sizes) for order in orders]

    columns, coefs, margins = crossval.cross_validate(problem, terms, folds, left_out, workers)
    families = ["nested" if settings.candidates is None else "given"] * len(terms[0])
    return Library(orders[0], terms[0], families, columns, coefs, margins, orders[1:])
