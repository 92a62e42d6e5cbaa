from masvm._util.arrays import Floats, Ints

class Levels:
    def __init__(
        self,
        X: Floats,
        y: Floats,
        share: Floats,
        level: Floats,
        shortfall: Floats,
        bound: float,
        stiffness: float,
    ) -> None: ...
    def pull(self, gradient: Floats) -> tuple[float, float, Ints]: ...
    def advance(
        self, shift: float, direction: Floats, rate: float, newton: bool
    ) -> tuple[float, float, bool]: ...
