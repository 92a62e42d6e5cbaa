"""Cut a job on many rows into pieces that stay in the cache and can be interrupted."""

from collections.abc import Callable, Iterator

_CELLS = 2**17


def chunks(
    length: int, cells_each: int, poll: Callable[[], None] | None = None, least: int = 1
) -> Iterator[slice]:
    """Yield slices of `length` items. Matrix products are slow on fewer than `least` of them."""
    step = max(least, _CELLS // max(cells_each, 1))
    for start in range(0, length, step):
        if poll:
            poll()
        yield slice(start, min(start + step, length))
