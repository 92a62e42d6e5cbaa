"""Logistic regression on a few columns, by Newton's method with halved steps."""

import numpy as np

from masvm._util.arrays import Floats

_MAX_STEPS = 200


def logistic(logit: Floats) -> Floats:
    """Return 1 / (1 + exp(-logit)), without the wait for SciPy to import."""
    small = np.exp(-np.abs(logit))
    return np.where(logit > 0, 1, small) / (1 + small)


def logistic_regression(design: Floats, target: Floats, share: Floats, coefs: Floats) -> Floats:
    """Return the optimum, starting from `coefs`. `design` has a row for each coefficient."""

    def loss(coefs: Floats) -> float:
        logit = coefs @ design
        return float(share @ (np.logaddexp(0, logit) - target * logit))

    current = loss(coefs)
    for _ in range(_MAX_STEPS):
        prob = logistic(coefs @ design)
        gradient = design @ (share * (prob - target))
        hessian = (design * (share * prob * (1 - prob))) @ design.T
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        if gradient @ step <= 1e-14 * current:
            return coefs - step
        while (trial := loss(coefs - step)) > current:
            step /= 2
        if trial == current:
            return coefs
        coefs, current = coefs - step, trial
    raise RuntimeError("The calibration of probabilities did not converge.")
