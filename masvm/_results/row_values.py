"""The covariates of the training rows or of new ones, for plots and explanations."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from masvm._core.problem import Problem
from masvm._design import Encoder
from masvm._util.arrays import Floats, Ints, as_dense
from masvm._util.memory import require_memory


class RowValues(Protocol):
    """Some rows, as design columns and as the data's own."""

    def values(self, columns: Ints) -> Floats:
        """Return design columns in the data's units."""

    def variable(self, name: str) -> pd.Series:
        """Return a column of the data."""


@dataclass(frozen=True, eq=False)
class TrainingCovariates:
    """The training rows. `variables` has the data columns that are not design columns too."""

    encoder: Encoder
    problem: Problem
    variables: dict[str, Any]

    def values(self, columns: Ints) -> Floats:
        """Return design columns in the data's units."""
        problem = self.problem
        require_table(len(problem.y), len(columns))
        return problem.Z.dense(columns) * problem.scale[columns] + problem.centre[columns]

    def variable(self, name: str) -> pd.Series:
        """Return a column of the data."""
        if name in self.variables:
            return pd.Series(self.variables[name])
        (term,) = self.encoder.find_terms(name, "A plot")
        return pd.Series(self.values(self.encoder.starts[term : term + 1])[:, 0])


@dataclass(frozen=True, eq=False)
class NewCovariates:
    """New rows, in any container."""

    encoder: Encoder
    data: Any

    def values(self, columns: Ints) -> Floats:
        """Return design columns in the data's units."""
        X = self.encoder.encode(self.data, columns, warn=False).X
        require_table(*X.shape)
        return as_dense(X)

    def variable(self, name: str) -> pd.Series:
        """Return a column of the data."""
        return pd.Series(self.encoder.variable(self.data, name))


def require_table(rows: int, columns: int) -> None:
    """Refuse a dense table, and the copies made on the way to it, that memory cannot hold."""
    job = f"A table of {rows:,} rows and {columns:,} columns"
    require_memory(24.0 * rows * columns, job, "Pass fewer rows.")


def typical(values: pd.Series, factor: bool) -> Any:
    """Return a variable's median, or its commonest level."""
    return values.mode().iloc[0] if factor else np.nanmedian(values.astype(float))
