"""Blend the members of a family into one candidate, by their held-out scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masvm._solvers.smooth_fit import SmoothFit, smooth_hinge
from masvm._util.arrays import Floats

_TEMPERATURE = 2.0
_NEGLIGIBLE_SHARE = 1e-3
_ROUNDING = 1e-9


class Blend(NamedTuple):
    """The score ``intercept + multipliers @ member_scores``."""

    intercept: float
    multipliers: Floats

    def __call__(self, scores: Floats) -> Floats:
        """Blend scores that have a row for each member."""
        return self.intercept + self.multipliers @ scores


def blend(scores: Floats, y: Floats, weight: Floats, poll: Callable[[], None]) -> Blend:
    """Calibrate each member, weight it exponentially by its loss, and scale the sum for the hinge.

    Parameters
    ----------
    scores : ndarray, shape (members, n)
        Held-out scores.
    y, weight : ndarray, shape (n,)
        A weight of 0 leaves a row out.
    poll : callable
    """
    share = weight / weight.sum()
    rows = 1 / (share @ share)  # Kish's effective number
    centres = scores @ share
    standard = scores - centres[:, None]
    spreads = np.abs(standard) @ share  # One far-out row would set a standard deviation.
    spreads[spreads < _ROUNDING] = np.inf
    standard /= spreads[:, None]

    fit = SmoothFit(standard, y, weight, poll)
    fit.add(np.zeros(1, dtype=np.intp))
    lines, losses = np.empty((len(scores), 2)), np.empty(len(scores))
    for member, line in enumerate(lines):
        fit.columns[0] = member
        fit.solve(0.25 / rows)
        # A member that ranks the held-out rows backwards has found nothing.
        line[:] = fit.coefs if fit.coefs[1] > _ROUNDING else (fit.null, 0)
        losses[member] = share @ smooth_hinge(y * (line[0] + line[1] * standard[member]))

    mix = np.exp((losses.min() - losses) * rows / _TEMPERATURE)
    mix[mix < _NEGLIGIBLE_SHARE] = 0
    mix /= mix.sum()
    multipliers = mix * lines[:, 1] / spreads
    calibrated = Blend(mix @ lines[:, 0] - multipliers @ centres, multipliers)
    scale = _hinge_scale(calibrated(scores), share)
    return Blend(scale * calibrated.intercept, scale * multipliers)


def _hinge_scale(scores: Floats, share: Floats) -> float:
    """Return the multiple of calibrated scores with the least expected hinge loss.

    The expectation is over the labels that the calibration implies. With the observed labels, a
    sample that is barely separable would send the multiple to infinity.
    """
    order = np.argsort(np.abs(scores))
    sizes, share = np.abs(scores[order]), share[order]
    wrong = smooth_hinge(sizes) / np.sqrt(4 + sizes**2)
    gains = np.cumsum(share * sizes * (1 - wrong))
    on_margin = sizes[min(np.searchsorted(gains, share @ (sizes * wrong)), len(sizes) - 1)]
    return 1 / on_margin if on_margin > _ROUNDING else 0.0
