"""One view of frames, dicts, arrays and sparse matrices: named columns of equal length."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from masvm.arrays import Floats
from masvm.design.columns import Vector, as_array, as_vector, from_library, is_real
from masvm.design.names import array_names, listing, repeated, suggestion


def reserve(cells: float, job: str, advice: str) -> None:
    """Refuse a job whose float64 cells memory cannot hold. Small jobs skip the look-up."""
    if cells > 1e6:
        from masvm.memory import require_memory

        require_memory(int(8 * cells), job, advice)


class Table:
    """Columns by name. Only those asked for are read.

    Attributes
    ----------
    index : pandas.Index or None
        The rows' labels, if the data has any.
    named : bool
        False if the names were made up, for an array.
    added : dict
        Vectors from outside the data that a formula uses as columns.
    """

    def __init__(self, data: Any, names: Sequence[str], rows: int, index: pd.Index | None = None):
        self.data, self.names, self.rows, self.index = data, names, rows, index
        self.named = True
        self.added: dict[str, Vector] = {}

    @cached_property
    def position(self) -> dict[str, int]:
        """Where each name is."""
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def renamed(self, names: Sequence[str], position: dict[str, int]) -> "Table":
        """Return the same columns under other names, whose `position` is already known."""
        table = type(self)(self.data, names, self.rows, self.index)
        table.position = position
        return table

    def locate(self, names: Sequence[str]) -> list[int]:
        """Find columns, or say which are absent or ambiguous."""
        position = self.position
        if len(position) < len(self.names) and (twice := set(repeated(self.names)) & set(names)):
            raise ValueError(f"The data has more than one column named {listing(sorted(twice))}.")
        try:
            return [position[name] for name in names]
        except KeyError:
            raise self.absent([name for name in names if name not in position]) from None

    def absent(self, names: Sequence[str]) -> ValueError:
        """Describe columns that the data lacks."""
        hint = suggestion(names[0], self.names)
        if names[0] in getattr(self.index, "names", ()):
            hint = "It is in the index: call reset_index() first."
        elif any(names[0] in own and {";", "\t", "|"} & set(own) for own in self.names[:3]):
            hint = f"Its columns are {listing(self.names)}: was the file read with the right sep=?"
        elif any(own.startswith("Unnamed: ") for own in self.names[1:]):
            hint += " Some columns are unnamed: if the file has a title, read it with skiprows=."
        return ValueError(f"The data has no column {listing(names)}. {hint}")

    def column(self, name: str) -> Vector:
        """Return one column as a flat array."""
        if name in self.added:
            return self.added[name]
        return as_vector(self._column(self.locate([name])[0]), f"Column {name!r}")

    def numbers(self, names: Sequence[str]) -> tuple[Sequence[str], Floats]:
        """Return those of the columns whose type is numeric, and their values as one matrix."""
        if self.added:
            names = [name for name in names if name not in self.added]
        everything = range(len(self.names))
        whole = names is self.names and not self.named
        places = self._numeric(everything if whole else self.locate(names))
        if len(places) < len(names):
            names = [self.names[j] for j in places]
        if not places:
            return names, np.empty((self.rows, 0))
        if len(places) == len(everything) and (whole or places == list(everything)):
            return names, self._block(None)
        return names, self._block(places)

    def reserve(self, width: int) -> None:
        """Refuse a dense matrix of these rows that memory cannot hold."""
        job = f"A dense design of {self.rows:,} rows and {width:,} columns"
        reserve(self.rows * width, job, "Use fewer rows or columns.")

    def _column(self, place: int) -> Any:
        raise NotImplementedError

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        raise NotImplementedError

    def _block(self, places: Sequence[int] | None) -> Floats:
        raise NotImplementedError


class _Matrix(Table):
    def _column(self, place: int) -> Any:
        return self.data[:, place]

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        return places if is_real(self.data.dtype) else []

    def _block(self, places: Sequence[int] | None) -> Floats:
        if places is not None or self.data.dtype != float:
            self.reserve(len(places or self.names))
        return np.asarray(self.data if places is None else self.data[:, places], dtype=float)


class _Sparse(_Matrix):
    def _column(self, place: int) -> Any:
        return self.data.tocsr()[:, [place]].toarray()

    def _block(self, places: Sequence[int] | None) -> Floats:
        self.reserve(len(places or self.names))
        chosen = self.data if places is None else self.data.tocsr()[:, places]
        return chosen.astype(float).toarray()


class _Pandas(Table):
    def _column(self, place: int) -> Any:
        return self.data.iloc[:, place]

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        dtypes = self.data.dtypes.tolist()
        return [j for j in places if dtypes[j].kind in "fiub"]

    def _block(self, places: Sequence[int] | None) -> Floats:
        self.reserve(len(places or self.names))
        chosen = self.data if places is None else self.data.take(places, axis=1)
        return chosen.to_numpy(dtype=float, na_value=np.nan)


class _Polars(Table):
    def _column(self, place: int) -> Any:
        return self.data.to_series(place)

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        dtypes = self.data.dtypes
        return [j for j in places if dtypes[j].is_float() or dtypes[j].is_integer()]

    def _block(self, places: Sequence[int] | None) -> Floats:
        self.reserve(len(places or self.names))
        chosen = self.data if places is None else self.data[:, places]
        return np.asarray(chosen.to_numpy(), dtype=float)


class _Vectors(Table):
    def _column(self, place: int) -> Any:
        return self.data[place]

    def _numeric(self, places: Sequence[int]) -> Sequence[int]:
        arrays = ((j, self.data[j]) for j in places)
        return [j for j, v in arrays if isinstance(v, np.ndarray) and is_real(v.dtype)]

    def _block(self, places: Sequence[int] | None) -> Floats:
        self.reserve(len(places or self.names))
        return np.array(self.data if places is None else [self.data[j] for j in places], float).T


def as_table(data: Any, what: str) -> Table:
    """View any supported container as a table. A flat array is one column."""
    if isinstance(data, pd.Series):
        table = as_table(data.to_frame("x1" if data.name is None else data.name), what)
        table.named = data.name is not None
        return table
    if isinstance(data, pd.DataFrame):
        names = list(map(str, np.asarray(data.columns, dtype=object)))
        return _Pandas(data, names, len(data), data.index)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if from_library(data, "polars"):
        data = data.collect() if hasattr(data, "collect") else data
        data = data.to_frame() if hasattr(data, "to_frame") else data
        return _Polars(data, data.columns, data.height)
    if hasattr(data, "column_names") and hasattr(data, "to_pandas"):
        return as_table(data.to_pandas(), what)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return _from_mapping(pd.DataFrame(list(data)).to_dict("list"))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    return _from_matrix(data, what)


def _from_matrix(data: Any, what: str) -> Table:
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
    if sparse:  # Its width alone may be too much for memory.
        reserve(12 * width, f"Naming {width:,} columns", "Use fewer columns.")
    table = (_Sparse if sparse else _Matrix)(matrix, array_names(width), rows)
    table.named = False
    return table


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    names, values = list(map(str, data)), list(data.values())
    scalar = [isinstance(v, str | bytes) or not hasattr(v, "__len__") for v in values]
    if all(scalar):
        return one_row(names, values)
    lengths = {name: len(v) for name, v, s in zip(names, values, scalar, strict=True) if not s}
    first, rows = next(iter(lengths.items()))
    index, vectors = None, []
    for name, value in zip(names, values, strict=True):
        if lengths.get(name, rows) != rows:
            raise ValueError(f"Column {name!r} has {len(value)} rows, but {first!r} has {rows}.")
        if not isinstance(value, list | np.ndarray):
            index = shared_index(index, value, f"column {name!r}")
        vectors.append(as_vector(value if name in lengths else [value] * rows, f"Column {name!r}"))
    return _Vectors(vectors, names, rows, index)


def one_row(names: Sequence[str], values: Any, index: pd.Index | None = None) -> Table:
    """Make a table of a single row."""
    return _Matrix(as_array(values, "the row")[None], names, 1, index)


def shared_index(index: pd.Index | None, values: Any, what: str) -> pd.Index | None:
    """Return the rows' labels once `values` joins them. Labels that disagree are an error."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return index
    if index is not None and not index.equals(values.index):
        raise ValueError(
            f"The index of {what} differs from that of the other data, so their rows cannot be "
            "paired. Align the indexes with .loc or .reindex, or pass .to_numpy() to pair the "
            "rows by position."
        )
    return values.index if index is None else index


def row_values(table: Table, given: Any, what: str) -> tuple[Vector, pd.Index | None]:
    """Read a per-row argument, given as values or a column's name; also return the rows' labels."""
    if (name := column_name(given)) is not None:
        if name not in table.position:
            raise ValueError(f"{what}={given!r}: {table.absent([name])}")
        return table.column(name), table.index
    values = as_vector(given, what)
    if len(values) != table.rows:
        raise ValueError(f"{what} has {len(values)} rows, but the data has {table.rows}.")
    return values, shared_index(table.index, given, what)


def column_name(given: Any) -> str | None:
    """Return the column that a per-row argument names, or None if it holds the values."""
    return str(given) if isinstance(given, str | int) and not isinstance(given, bool) else None
