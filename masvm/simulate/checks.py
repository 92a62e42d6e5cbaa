"""Checks of the numbers that size a simulation."""

from numbers import Integral, Real

import numpy as np


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def between(name: str, value: object, low: float, high: float = np.inf) -> float:
    """Return `value` as a float, if it lies strictly between `low` and `high`."""
    if not isinstance(value, Real) or not low < float(value) < high:
        raise ValueError(f"{name} must be above {low:g} and below {high:g}, not {value!r}")
    return float(value)
