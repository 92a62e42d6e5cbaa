"""The part of an additive candidate that is not linear."""

from dataclasses import dataclass

from masvm._core.polylines import Polylines
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints


@record("additive_curves")
@dataclass(frozen=True, eq=False)
class Curves:
    """A sum of broken lines, each with a mean of 0 on the training rows."""

    lines: Polylines

    holds_rows = False

    @property
    def columns(self) -> Ints:
        """The design columns that have a curve, ascending."""
        return self.lines.columns

    def score(self, values: Floats) -> Floats:
        """Return the sum of the curves."""
        return self.lines(values).sum(axis=1)

    def by_column(self, values: Floats) -> Floats:
        """Return each curve's height."""
        return self.lines(values)
