from collections.abc import Callable

from masvm._util.arrays import Floats, Ints

PENALTIES: dict[str, int]

def descend(
    gram: Floats,
    state: Floats,
    first: Ints,
    width: Ints,
    factor: Floats,
    lambdas: Floats,
    penalty: int,
    a: float,
    tolerance: float,
    most_columns: int,
    poll: Callable[[], None],
) -> Floats: ...
