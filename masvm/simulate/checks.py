"""The check of a real-valued argument."""

from numbers import Real


def between(value: object, name: str, low: float, high: float) -> float:
    """Return `value` as a float, if it lies strictly between `low` and `high`."""
    if not isinstance(value, Real) or not low < float(value) < high:
        raise ValueError(f"{name} must be above {low:g} and below {high:g}, not {value!r}")
    return float(value)
