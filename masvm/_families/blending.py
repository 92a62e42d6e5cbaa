"""Turn the held-out scores of many related fits into one candidate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masvm._families import constants
from masvm._solvers._lines import Lines
from masvm._solvers.logistic import logistic
from masvm._util.arrays import Floats, Ints

# The log-odds that become a score of 1 are looked for on this grid. It starts above 0 so that the
# scores of a fit to noise stay small.
_GRID = np.arange(0.125, 6, 1 / 32)


class Blend(NamedTuple):
    """The score ``intercept + multipliers @ scores``, scaled for the hinge loss.

    Attributes
    ----------
    held_out : ndarray, shape (n,)
        Each row's score under the calibrations and weights found without its fold.
    log_odds : float
        The multiple of the score that is the log-odds.
    """

    intercept: float
    multipliers: Floats
    held_out: Floats
    log_odds: float


def in_cases(weight: Floats, counts: Floats) -> Floats:
    """Rescale row weights to sum to Kish's effective number of cases."""
    share, used = weight / weight.sum(), weight > 0
    return share / (share[used] @ (share[used] / counts[used]))


def blend(
    scores: Floats, y: Floats, cases: Floats, split: Ints, poll: Callable[[], None] | None = None
) -> Blend:
    """Calibrate each fit's held-out scores to log-odds, and weight the fits by their likelihoods.

    Parameters
    ----------
    scores : ndarray, shape (fits, n)
        In C order, of the order of 1, and free of wild values.
    y : ndarray, shape (n,)
    cases : ndarray, shape (n,)
        Row weights from `in_cases`.
    split : ndarray, shape (n,)
        Each row's fold.
    poll : callable, optional
    """
    return blend_lines(scores, calibrate(scores, y, cases, split, poll), cases, split)


def calibrate(
    scores: Floats,
    y: Floats,
    cases: Floats,
    split: Ints,
    poll: Callable[[], None] | None,
    has_intercept: bool = True,
) -> Floats:
    """Return each fit's intercept, slope and log loss: on all rows, then without each fold."""
    widest = max(constants.CALIBRATION_SPREAD, constants.CALIBRATION_SPREAD_TIMES_N / cases.sum())
    lines = Lines(y, cases, split, constants.CALIBRATION_RIDGE, widest, has_intercept, poll)
    return lines.fit(scores)


def borrowed_losses(lines: dict[int, Floats]) -> dict[int, Floats]:
    """Return what the other pairs of classes add to the loss of each step of a pair's path.

    A path that is shorter than the others stays at its last step.
    """
    losses = {pair: own[2, 0] for pair, own in lines.items()}
    total = np.zeros(max(map(len, losses.values())))
    for own in losses.values():
        total += own.take(np.arange(len(total)), mode="clip")
    return {pair: constants.BORROWING * (total[: len(own)] - own) for pair, own in losses.items()}


def blend_lines(
    scores: Floats, lines: Floats, cases: Floats, split: Ints, borrowed: Floats | float = 0.0
) -> Blend:
    """Weight calibrated fits by their likelihoods, after adding `borrowed` to their losses."""
    intercepts, slopes, losses = lines[0], lines[1], lines[2] + borrowed
    weights = np.exp((losses.min(axis=1, keepdims=True) - losses) / constants.TEMPERATURE)
    weights[weights < constants.NEGLIGIBLE_WEIGHT] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    intercepts, slopes = (weights * intercepts).sum(axis=1), weights * slopes
    held_out = intercepts[1:][split]
    for fit in np.flatnonzero(slopes[1:].any(axis=0)):
        held_out += slopes[1:, fit][split] * scores[fit]
    unit = _margin(held_out, cases)
    return Blend(intercepts[0] / unit, slopes[0] / unit, held_out / unit, unit)


def _margin(log_odds: Floats, cases: Floats) -> float:
    """Return what to divide log-odds by for the least expected hinge loss.

    The expectation is over the labels that the log-odds imply. With the observed labels, a sample
    that is barely separable would send the scores to infinity.
    """
    sizes = np.abs(log_odds)
    mass = cases * sizes
    wrong = mass * logistic(-sizes)
    bins = ((sizes - _GRID[0]) / (_GRID[1] - _GRID[0]) + 1).clip(0, len(_GRID) - 1)
    gains = np.bincount(bins.astype(np.intp), mass - wrong, len(_GRID)).cumsum()
    return float(_GRID[min(gains.searchsorted(wrong.sum()), len(_GRID) - 1)])
