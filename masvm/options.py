"""Checks of a single argument, with messages that name it."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np

from masvm.design.names import brief, listing


def choice(value: Any, argument: str, known: Collection[str], other: str = "") -> str:
    """Return `value` if it is one of `known`. `other` describes what else the argument takes."""
    if not isinstance(value, str) or value not in known:
        allowed = listing(known) + (f", or {other}" if other else "")
        raise ValueError(f"{argument} must be one of {allowed}, not {brief(value)}.")
    return value


def whole_number(value: Any, argument: str, least: int) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(
            f"{argument} must be a whole number of at least {least}, not {brief(value)}."
        )
    return int(value)


def seed(random_state: Any) -> int:
    """Return `random_state` as a number. None draws a fresh one; a generator gives its next."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    return whole_number(random_state, "random_state", 0)
