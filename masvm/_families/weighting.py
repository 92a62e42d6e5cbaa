"""Turn held-out margins into candidate weights."""

from collections.abc import Callable

import numpy as np

from masvm._core.metrics import mean_hinge
from masvm._core.problem import Problem
from masvm._families import constants
from masvm._families.blending import in_cases
from masvm._families.interface import Average, Candidates
from masvm._solvers._lines import Lines
from masvm._solvers._mix import simplex_weights
from masvm._solvers.logistic import logistic
from masvm._util.arrays import Floats, Ints

_MOST_STEPS = 100
_SETTLED = 1e-3  # in log-likelihood


def best_weights(margins: Floats, weight: Floats, poll: Callable[[], None] | None = None) -> Floats:
    """Return the weights on the simplex with the least hinge loss. Ties go to earlier columns."""
    return simplex_weights(np.ascontiguousarray(margins), np.ascontiguousarray(weight), poll)


def choose_weights(
    weighting: str,
    margins: Floats,
    weight: Floats,
    poll: Callable[[], None] | None = None,
    counts: Floats | None = None,
) -> Floats:
    """Return the weights of MA-SVM ("cv"), MS-SVM ("select"), "aew" or "equal"."""
    if weighting == "cv":
        return best_weights(margins, weight, poll)
    weights = np.ones(margins.shape[1])
    if weighting == "select":
        losses = np.array([mean_hinge(column.clip(-1, 1), weight) for column in margins.T])
        weights = np.eye(1, len(losses), int(np.argmax(losses <= losses.min() + 1e-12)))[0]
    elif weighting == "aew":
        # Temperature 1 on the summed loss, with weights rescaled to a mean of 1.
        cases = np.count_nonzero(weight) if counts is None else counts[weight > 0].sum()
        losses = cases * mean_hinge(margins, weight)
        weights = np.exp(losses.min() - losses)
    return weights / weights.sum()


def weigh_families(
    fitted: Candidates, problem: Problem, split: Ints, poll: Callable[[], None]
) -> Average:
    """Weight the families by the log loss of their held-out log-odds.

    The exact candidates are one family, weighted within by the paper's linear program. Each other
    candidate is a family of its own.
    """
    cases, exact = in_cases(problem.weight, problem.counts), np.array(fitted.exact)
    # A row for each family: its log-odds as multiples of the candidates, and its held-out margins.
    multiples, margins = [], []
    for k in np.flatnonzero(~exact):
        own, multiple = fitted.margins[:, k], fitted.log_odds[k]
        if multiple is None:
            multiple, own = _to_log_odds(own, cases, split, poll)
        else:
            own = multiple * own
        multiples.append(multiple * (np.arange(len(exact)) == k))
        margins.append(own)
    if exact.any():
        within, own = _cross_fit(fitted.margins[:, exact], cases, split, poll)
        multiple, own = _to_log_odds(own, cases, split, poll)
        multiples.append(np.zeros(len(exact)))
        multiples[-1][exact] = multiple * within
        margins.append(own)
    weights = _mixture(np.array(margins), cases, poll) @ np.array(multiples)
    return Average(fitted, weights / weights.sum(), float(weights.sum()))


def _cross_fit(
    margins: Floats, cases: Floats, split: Ints, poll: Callable[[], None]
) -> tuple[Floats, Floats]:
    """Return the best weights, and each row's margin under those chosen without its fold."""
    margins, held_out = np.ascontiguousarray(margins), np.empty(len(split))
    for fold in range(split.max() + 1):
        rows = split == fold
        held_out[rows] = margins[rows] @ best_weights(margins, cases * ~rows, poll)
    return best_weights(margins, cases, poll), held_out


def _to_log_odds(
    margins: Floats, cases: Floats, split: Ints, poll: Callable[[], None]
) -> tuple[float, Floats]:
    """Return the slope that makes margins log-odds, and those under cross-fitted slopes."""
    reach = 3 * max(cases @ np.abs(margins).clip(max=30) / cases.sum(), 1)
    margins = margins.clip(-reach, reach)
    lines = Lines(np.ones(len(cases)), cases, split, constants.CALIBRATION_RIDGE, False, poll)
    slopes = lines.fit(margins[None])[1, :, 0]
    return slopes[0], slopes[1:][split] * margins


def _mixture(margins: Floats, cases: Floats, poll: Callable[[], None]) -> Floats:
    """Minimise the log loss of ``w @ margins``, less the prior's log density, over the simplex."""
    K, prior = len(margins), constants.PRIOR_CASES
    weights = np.full(K, 1 / K)
    for _ in range(_MOST_STEPS):
        poll()
        wrong = logistic(-(weights @ margins))
        pull = cases * wrong
        descent = margins @ pull + prior / weights
        hessian = (margins * (pull * (1 - wrong))) @ margins.T + np.diag(prior / weights**2)
        free, back = np.linalg.solve(hessian, np.stack([descent, np.ones(K)], axis=1)).T
        step = free - back * (free.sum() / back.sum())
        # No weight loses more than four fifths of itself in a step.
        weights = weights + step / max(1, (-step / weights).max() / 0.8)
        if step @ descent < _SETTLED:
            break
    return weights
