from collections.abc import Callable

from masvm._util.arrays import Floats, Ints

class SmoothSolver:
    scores: Floats
    pulls: Floats
    def __init__(
        self, Zt: Floats, y: Floats, share: Floats, poll: Callable[[], None] | None
    ) -> None: ...
    def solve(self, columns: Ints, l1: Floats | None, l2: float, coefs: Floats) -> None: ...
