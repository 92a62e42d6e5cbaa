"""What a fit of an average was asked for."""

from dataclasses import dataclass

from masvm._storage.codec import record
from masvm._util.arrays import Ints


@record("averaging_settings")
@dataclass(frozen=True)
class Settings:
    """The checked arguments of `MASVM.fit`, with terms as positions.

    Attributes
    ----------
    cv : "loo", int or ndarray
        An array gives each row's fold, numbered from 0.
    groups : ndarray or None
        Each row's group, numbered from 0.
    """

    order: str | tuple[int, ...] = "l1"
    n_models: int | None = None
    candidates: tuple[tuple[int, ...], ...] | None = None
    keep: tuple[int, ...] = ()
    order_folds: int | None = 10
    cv: str | int | Ints = "loo"
    groups: Ints | None = None
    weighting: str = "cv"
    library: str = "nested"
    random_state: int = 0
