"""What the sandwich's intervals and the bootstrap's have in common."""

import pandas as pd

from masvm._util.arrays import Floats


def interval_frame(params: pd.Series, reach: Floats) -> pd.DataFrame:
    """Return the intervals that extend by `reach` on each side of `params`."""
    return pd.DataFrame({"lower": params - reach, "upper": params + reach})
