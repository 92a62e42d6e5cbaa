from collections.abc import Sequence

from masvm._util.arrays import Floats

def sum_gaussians(
    products: Floats, rows: Floats, centres: Floats, heights: Sequence[float]
) -> None: ...
