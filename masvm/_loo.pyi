from collections.abc import Callable

from masvm.arrays import Floats, Ints

class Candidate:
    pivots: int
    def __init__(
        self,
        Z: Floats,
        columns: Ints,
        y: Floats,
        weight: Floats,
        poll: Callable[[], None] | None = None,
    ) -> None: ...
    @property
    def coefficients(self) -> Floats: ...
    def hold_out(self, rows: Ints, bounds: Ints, sets: Ints, margins: Floats) -> None: ...
