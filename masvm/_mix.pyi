from collections.abc import Callable

from masvm.arrays import Floats

def simplex_weights(
    margins: Floats, weight: Floats, poll: Callable[[], None] | None = None
) -> Floats: ...
