"""Weight the families by the log loss of their held-out log-odds.

The exact candidates are one family, weighted within by the paper's linear program. Each other
candidate is a family of its own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from masvm._core.calibration import bounded
from masvm._core.problem import Problem
from masvm._families import constants
from masvm._families.blending import calibrate, in_cases
from masvm._families.interface import Average, Candidates, each_pair
from masvm._families.weighting import best_weights
from masvm._solvers.logistic import logistic
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers

_MOST_STEPS = 100
_SETTLED = 1e-3  # in log-likelihood


class _Rivals(NamedTuple):
    """Each family's own name, its log-odds as multiples of the candidates, and its margins."""

    names: list[str]
    multiples: Floats
    margins: Floats
    cases: Floats


def weigh_families(
    fitted: Sequence[Candidates],
    problems: Sequence[Problem],
    splits: Sequence[Ints],
    workers: Workers,
) -> list[Average]:
    """Return the average of each pair of classes. Several pairs learn from each other."""
    pairs, poll = range(len(fitted)), workers.poll
    work = 1e3 * sum(map(len, splits))
    rivals = each_pair(
        lambda i: _rivals(fitted[i], problems[i], splits[i], workers), len(pairs), workers, work
    )
    pooled = _pooled_prior(rivals, poll) if len(pairs) > 1 else {}
    shares = []
    for names, _, margins, cases in rivals:
        prior = [pooled.get(name, constants.PRIOR_CASES) for name in names]
        shares.append(mixture_weights(margins, cases, np.array(prior), poll))
    slope = 1.0
    if len(pairs) > 1:
        # A pair's few rows cannot show how well it is separated, but all the pairs' rows can.
        mixed = np.concatenate([shares[i] @ rivals[i].margins for i in pairs])
        cases = np.concatenate([own.cases for own in rivals])
        slope = max(_to_log_odds(mixed, cases, np.zeros(len(cases), np.intp), poll)[0], 1.0)
    weights = [slope * shares[i] @ rivals[i].multiples for i in pairs]
    return [Average(fitted[i], w / w.sum(), float(w.sum())) for i, w in enumerate(weights)]


def _pooled_prior(rivals: list[_Rivals], poll: Callable[[], None]) -> dict[str, float]:
    """Return a prior at the weighting that suits all the pairs, for the families that all have."""
    names = [name for name in rivals[0].names if all(name in own.names for own in rivals)]
    margins = np.hstack([own.margins[[*map(own.names.index, names)]] for own in rivals])
    cases = np.concatenate([own.cases for own in rivals])
    weights = mixture_weights(margins, cases, np.full(len(names), constants.PRIOR_CASES), poll)
    return dict(zip(names, constants.POOLED_CASES * weights, strict=True))


def _rivals(fitted: Candidates, problem: Problem, split: Ints, workers: Workers) -> _Rivals:
    cases, exact = in_cases(problem.weight, problem.counts), np.array(fitted.exact)
    others = np.flatnonzero(~exact)
    multiples = np.zeros((1 + len(others), len(exact)))
    margins = np.empty((len(multiples), len(cases)))
    within, held_out = _cross_fit(fitted.margins.compress(exact, axis=1), cases, split, workers)
    slope, margins[0] = _to_log_odds(bounded(held_out, cases), cases, split, workers.poll)
    multiples[0, exact] = slope * within
    for row, k in enumerate(others, 1):
        own, known = fitted.margins[:, k], fitted.log_odds[k]
        multiples[row, k], margins[row] = (
            _to_log_odds(bounded(own, cases), cases, split, workers.poll)
            if known is None
            else (known, known * own)
        )
    families = [fitted.families[k] for k in [0, *others]]
    names = [name + "'" * families[:k].count(name) for k, name in enumerate(families)]
    return _Rivals(names, multiples, margins, cases)


def _cross_fit(
    margins: Floats, cases: Floats, split: Ints, workers: Workers
) -> tuple[Floats, Floats]:
    """Return the best weights, and each row's margin under those chosen without its fold."""
    held_out = np.empty(len(split))

    def without(fold: int) -> Floats:
        rows = split == fold
        weights = best_weights(margins, cases * ~rows, workers.poll)
        held_out[rows] = margins[rows] @ weights
        return weights

    folds = range(-1, split.max() + 1)
    return workers.map(without, folds, "Weighting", 50.0 * margins.size * len(folds))[0], held_out


def _to_log_odds(
    margins: Floats, cases: Floats, split: Ints, poll: Callable[[], None]
) -> tuple[float, Floats]:
    """Return the slope that makes margins log-odds, and those under cross-fitted slopes."""
    lines = calibrate(margins[None], np.ones(len(cases)), cases, split, poll, has_intercept=False)
    slopes = lines[1, :, 0]
    return slopes[0], slopes[1:][split] * margins


def mixture_weights(
    margins: Floats, cases: Floats, prior: Floats, poll: Callable[[], None]
) -> Floats:
    """Minimise the log loss of ``w @ margins``, less ``prior @ log(w)``, over the simplex."""
    weights, sides = prior / prior.sum(), np.ones((len(prior), 2))
    for _ in range(_MOST_STEPS):
        poll()
        wrong = logistic(-weights @ margins)
        pull = cases * wrong
        descent = sides[:, 0] = margins @ pull + prior / weights
        hessian = (margins * (pull * (1 - wrong))) @ margins.T
        hessian.flat[:: len(prior) + 1] += prior / weights**2
        free, back = np.linalg.solve(hessian, sides).T
        step = free - back * (free.sum() / back.sum())
        # No weight loses more than four fifths of itself in a step.
        weights = weights + step / max(1, (-step / weights).max() / 0.8)
        if step @ descent < _SETTLED:
            break
    return weights
