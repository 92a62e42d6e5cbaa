"""Checks of what users ask of a curve or an area."""

from numbers import Real
from typing import Any

import numpy as np

from masvm._util.arrays import Floats
from masvm._util.checks import choice


def check_request(errors: Any, level: Any) -> None:
    """Check the error distribution and the confidence level of a curve or an area."""
    choice(errors, "errors", ["normal", "empirical"])
    if level is not None and not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must be between 0 and 1, such as 0.95, or None, not {level!r}.")


def rates(fpr: Any) -> Floats:
    """Return the false positive rates of a curve: by default 0, 0.01, ..., 1."""
    values = np.linspace(0, 1, 101) if fpr is None else np.array(fpr, dtype=float, ndmin=1)
    if values.ndim > 1 or not len(values) or not ((values >= 0) & (values <= 1)).all():
        raise ValueError("fpr must hold one or more false positive rates, from 0 to 1.")
    return values
