from masvm._util.arrays import Floats, Ints

def ascend(
    gram: Floats,
    y: Floats,
    bounds: Floats,
    sweeps: Ints,
    dual: Floats,
    scores: Floats,
    intercept: float,
    penalty: float,
    tolerance: float,
) -> tuple[float, bool]: ...
