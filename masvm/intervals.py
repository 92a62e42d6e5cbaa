"""What the sandwich's intervals and the bootstrap's have in common."""

from numbers import Real
from typing import Any

import pandas as pd

from masvm.arrays import Floats
from masvm.design.names import brief


def tail_share(alpha: Any) -> float:
    """Return `alpha` if 1 - alpha is a confidence level."""
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise ValueError(
            f"alpha must be between 0 and 1, such as 0.05 for 95% intervals, not {brief(alpha)}."
        )
    return float(alpha)


def interval_frame(params: pd.Series, reach: Floats) -> pd.DataFrame:
    """Return the intervals that extend by `reach` on each side of `params`."""
    return pd.DataFrame({"lower": params - reach, "upper": params + reach})
