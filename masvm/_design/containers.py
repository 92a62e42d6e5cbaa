"""A table for each thing that users keep data in: frames, dicts, arrays and sparse matrices."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from masvm._design.columns import as_array, from_library, holds_numbers, is_real, read_numbers
from masvm._design.names import array_names
from masvm._design.source import Source, reserve, shared_index
from masvm._util.arrays import Floats


class _Matrix(Source):
    def _column(self, place: int) -> Any:
        return self.data[:, place]

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        if self.data.dtype != object:
            return places if is_real(self.data.dtype) else []
        if self.rows == 1 and holds_numbers(self.data[0, places]):
            return places
        return [j for j in places if holds_numbers(self.data[:, j])]

    def _block(self, places: Sequence[int]) -> Floats:
        if not isinstance(places, range) or self.data.dtype != float:
            self.reserve(len(places))
        return np.asarray(self.data if isinstance(places, range) else self.data[:, places], float)


class _Sparse(_Matrix):
    def _column(self, place: int) -> Any:
        return self.data.tocsr()[:, [place]].toarray()

    def _block(self, places: Sequence[int]) -> Floats:
        self.reserve(len(places))
        chosen = self.data if isinstance(places, range) else self.data.tocsr()[:, places]
        return chosen.astype(float).toarray()


class _Pandas(Source):
    def _column(self, place: int) -> Any:
        return self.data.iloc[:, place]

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        dtypes = self.data.dtypes.tolist()
        return [j for j in places if dtypes[j].kind in "fiub"]

    def _block(self, places: Sequence[int]) -> Floats:
        self.reserve(len(places))
        chosen = self.data if isinstance(places, range) else self.data.take(places, axis=1)
        return chosen.to_numpy(dtype=float, na_value=np.nan)


class _SplitPandas(_Pandas):
    """A frame that stores each column apart, as `pandas.read_csv` leaves it.

    With thousands of such columns, every public way to read one row takes longer than the rest
    of a prediction, so this reads the frame's blocks.
    """

    @cached_property
    def _arrays(self) -> list[Any]:
        blocks = self.data._mgr.blocks
        return [blocks[b].values for b in self.data._mgr.blknos.tolist()]

    def _column(self, place: int) -> Any:
        values = self._arrays[place]
        return values[0] if values.ndim == 2 else values

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        arrays = self._arrays
        return [j for j in places if arrays[j].dtype.kind in "fiub"]

    def _block(self, places: Sequence[int]) -> Floats:
        self.reserve(len(places))
        rows = [
            values if type(values) is np.ndarray else read_numbers(values, "A column")[None]
            for values in map(self._arrays.__getitem__, places)
        ]
        return np.concatenate(rows, dtype=float).T


class _Polars(Source):
    def _column(self, place: int) -> Any:
        return self.data.to_series(place)

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        dtypes = self.data.dtypes
        examples = {type(dtypes[j]): dtypes[j] for j in places}
        real = {kind for kind, dtype in examples.items() if dtype.is_float() or dtype.is_integer()}
        return [j for j in places if type(dtypes[j]) in real]

    def _block(self, places: Sequence[int]) -> Floats:
        self.reserve(len(places))
        if self.rows == 1:
            row = self.data.row(0)
            return np.array([[row[j] for j in places]], dtype=float)
        chosen = self.data if isinstance(places, range) else self.data[:, places]
        return np.asarray(chosen.to_numpy(), dtype=float)


class _Vectors(Source):
    def _column(self, place: int) -> Any:
        return self.data[place]

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        return [j for j in places if _is_real_vector(self.data[j])]

    def _block(self, places: Sequence[int]) -> Floats:
        self.reserve(len(places))
        return np.array([self.data[j] for j in places], dtype=float).T


def _is_real_vector(values: Any) -> bool:
    if type(values) is list:
        return {float, int, bool}.issuperset(map(type, values))
    return type(values) is np.ndarray and values.ndim == 1 and is_real(values.dtype)


def as_table(data: Any, what: str, training: bool = False) -> Source:
    """View any supported container as a table. A flat array is one column.

    A table for `training` outlives the call, so it must not see the caller add or remove a
    column. All of it will be read, so a huge sparse matrix is refused now.
    """
    if isinstance(data, pd.Series):
        table = as_table(data.to_frame("x1" if data.name is None else data.name), what)
        table.named = data.name is not None
        return table
    if isinstance(data, pd.DataFrame):
        data = data.copy(deep=False) if training else data
        blocks = getattr(getattr(data, "_mgr", None), "blocks", ())
        kind = _SplitPandas if len(blocks) == data.shape[1] > 1 else _Pandas
        return kind(data, label_names(data.columns), len(data), data.index)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if from_library(data, "polars"):
        data = data.collect() if hasattr(data, "collect") else data
        data = data.to_frame() if hasattr(data, "to_frame") else data
        return _Polars(data.clone(), data.columns, data.height)
    if hasattr(data, "column_names") and hasattr(data, "to_pandas"):
        return as_table(data.to_pandas(), what)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        table = as_table(data[0] if len(data) == 1 else pd.DataFrame(list(data)), what)
        table.index = None
        return table
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    return _from_matrix(data, what, training)


def label_names(labels: Iterable[Any]) -> list[str]:
    """Turn column labels of any type into names."""
    labels = np.asarray(labels, dtype=object).tolist() if isinstance(labels, pd.Index) else labels
    return [label if type(label) is str else str(label) for label in labels]


def one_row(names: Sequence[str], values: Any, index: pd.Index | None = None) -> Source:
    """Make a table of a single row."""
    return _Matrix(as_array(values, "the row")[None], names, 1, index)


def _from_matrix(data: Any, what: str, training: bool) -> Source:
    sparse = from_library(data, "scipy.sparse")
    matrix = data if sparse else as_array(data, what)
    if matrix.ndim == 0:
        raise TypeError(
            f"{what} must be a data frame, a dict of columns or an array, "
            f"not {type(data).__name__}."
        )
    if matrix.ndim > 2:
        raise ValueError(f"{what} must have rows and columns, but has shape {matrix.shape}.")
    if matrix.ndim == 1:
        matrix = matrix.reshape((-1, 1))
    rows, width = matrix.shape
    if sparse:  # Before naming the columns, which takes as much memory as 12 rows.
        job = f"A dense design of {rows:,} rows and {width:,} columns"
        reserve((12 + rows * training) * width, job, "Use fewer rows or columns.")
    table = (_Sparse if sparse else _Matrix)(matrix, array_names(width), rows)
    table.named = False
    return table


def _from_mapping(data: Mapping[Any, Any]) -> Source:
    """Read a dict of columns. A single value among them stands for every row."""
    names, values = label_names(data), list(data.values())
    kinds = set(map(type, values))
    if np.ndarray in kinds:  # An array of no dimensions is a single value.
        values = [v[()] if type(v) is np.ndarray else v for v in values]
        kinds = set(map(type, values))
    flat = {k for k in kinds if hasattr(k, "__len__") and not issubclass(k, str | bytes)}
    if not flat:
        return one_row(names, np.array(values, dtype=object))
    lengths = {name: len(v) for name, v in zip(names, values, strict=True) if type(v) in flat}
    first, rows = next(iter(lengths.items()))
    if odd := next((name for name, length in lengths.items() if length != rows), None):
        raise ValueError(f"Column {odd!r} has {lengths[odd]} rows, but {first!r} has {rows}.")
    index = None
    if flat - {list, np.ndarray}:
        for name, value in zip(names, values, strict=True):
            index = shared_index(index, value, f"column {name!r}")
    return _Vectors([v if type(v) in flat else [v] * rows for v in values], names, rows, index)
