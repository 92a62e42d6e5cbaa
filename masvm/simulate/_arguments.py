"""The sizes that an experiment runs at."""

from typing import Any

from masvm._util.checks import between, is_list, whole_number


def sample_sizes(n: Any) -> list[int]:
    """Return one or more sample sizes, ascending."""
    return sorted({whole_number(size, "n", 4) for size in _listed(n, "n")})


def training_shares(train_size: Any) -> list[float]:
    """Return one or more shares of the rows to train on, ascending."""
    return sorted({between(s, "train_size", 0, 1) for s in _listed(train_size, "train_size")})


def _listed(given: Any, name: str) -> list[Any]:
    if not (values := list(given) if is_list(given) else [given]):
        raise ValueError(f"{name} must hold at least one size")
    return values
