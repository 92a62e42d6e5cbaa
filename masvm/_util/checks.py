"""Checks of a single argument, with messages that name it."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from masvm._util.text import brief, examples


def choice(value: Any, argument: str, known: Collection[str], other: str = "") -> str:
    """Return `value` if it is one of `known`. `other` describes what else the argument takes."""
    if not isinstance(value, str) or value not in known:
        allowed = examples(known) + (f", or {other}" if other else "")
        raise ValueError(f"{argument} must be one of {allowed}, not {brief(value)}.")
    return value


def whole_number(value: Any, argument: str, least: int) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(
            f"{argument} must be a whole number of at least {least}, not {brief(value)}."
        )
    return int(value)


def between(value: Any, argument: str, low: float, high: float) -> float:
    """Return `value` as a float, if it lies strictly between `low` and `high`."""
    if not isinstance(value, Real) or not low < float(value) < high:
        span = f"finite and above {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{argument} must be {span}, not {brief(value)}.")
    return float(value)


def is_list(value: Any) -> bool:
    """Say whether an argument holds several values."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def seed(random_state: Any) -> int:
    """Return `random_state` as a number. None draws a fresh one; a generator gives its next."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    return whole_number(random_state, "random_state", 0)
