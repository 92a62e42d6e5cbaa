"""New data, as the design columns that a fitted model needs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from masvm._design.columns import (
    LARGEST,
    Mask,
    Vector,
    all_ordinary,
    holds_numbers,
    read_categories,
    read_numbers,
    read_weights,
    require_finite,
)
from masvm._design.containers import as_table, label_names, one_row
from masvm._design.formula.expressions import Expression
from masvm._design.labels import Labels
from masvm._design.names import INTERCEPT, find_terms
from masvm._design.source import Rows, Source, row_labels, row_values, shared_index
from masvm._design.terms import Term, flat
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints
from masvm._util.text import examples


@dataclass(frozen=True)
class Encoded:
    """Every row of some new data.

    Attributes
    ----------
    X : ndarray, shape (rows, columns asked for)
        NaN across each row that is `missing`. It may be the caller's own array: never write to it.
    index : pandas.Index
    missing : ndarray of bool
        Rows that lack a needed cell, or their label or weight if those were read.
    y, weight : ndarray or None
        +1 or -1 (None with more than two classes), and the sample weights; NaN where missing.
    codes : ndarray or None
        Each row's position in ``labels.classes``; -1 where missing.
    """

    X: Floats
    index: pd.Index
    missing: Mask
    y: Floats | None = None
    weight: Floats | None = None
    codes: Ints | None = None


@record("encoder")
@dataclass(frozen=True, eq=False)
class Encoder:
    """The recipe for a design. It holds no training rows.

    Attributes
    ----------
    recipes : sequence
        For each term, the name of a numeric column, or a `Term`.
    starts : ndarray
        Term ``t`` owns the design columns ``starts[t]:starts[t + 1]``.
    labels : Labels
    response : Expression or None
        Where new data holds its labels, if the training labels had a name.
    positional : sequence of str or None
        The names that an array's columns stand for; None if the model needs named columns.
    named : bool
        False if the model was fitted on an array.
    """

    recipes: Sequence[str | Term]
    starts: Ints
    labels: Labels
    response: Expression | None
    positional: Sequence[str] | None
    named: bool

    @cached_property
    def terms(self) -> list[str]:
        """The terms' names."""
        return [term if isinstance(term, str) else term.name for term in self.recipes]

    @cached_property
    def columns(self) -> list[str]:
        """The design columns' names."""
        names: list[str] = []
        for term in self.recipes:
            if isinstance(term, str):
                names.append(f"`{term}`" if term == INTERCEPT else term)
            else:
                names += term.column_names()
        return names

    @cached_property
    def parents(self) -> dict[int, tuple[int, ...]]:
        """For each interaction, the terms whose variables are a proper subset of its own."""
        if all(isinstance(term, str) or len(term.variables) == 1 for term in self.recipes):
            return {}
        parts = [
            {term} if isinstance(term, str) else {v.expression.name for v in term.variables}
            for term in self.recipes
        ]
        filed = defaultdict(list)
        for t, own in enumerate(parts):
            filed[min(own), len(own)].append(t)
        return {
            t: tuple(
                sorted(
                    s
                    for key in product(own, range(1, len(own)))
                    for s in filed[key]
                    if parts[s] < own
                )
            )
            for t, own in enumerate(parts)
            if len(own) > 1
        }

    def find_terms(self, names: Any, argument: str) -> tuple[int, ...]:
        """Return the positions of the terms that the user's `argument` names, in its order."""
        return find_terms(names, self.terms, argument)

    def encode(self, new: Any, columns: Ints | None = None) -> Encoded:
        """Build the given design columns (by default all), reading only the data they need."""
        table = self._table(new)
        X, missing = self._matrix(table, columns)
        return Encoded(X, row_labels(table.index, table.rows), missing)

    def encode_labelled(
        self, new: Any, y: Any = None, columns: Ints | None = None, sample_weight: Any = None
    ) -> Encoded:
        """Encode, and read the weights and labels too: from `y`, or else as in training."""
        table = self._table(new)
        if isinstance(new, Rows):
            y = new.given.get("status", new.given.get("y")) if y is None else y
            if sample_weight is None:
                sample_weight = new.given.get("sample_weight")
        if y is None:
            codes, index = self._codes(table), table.index
        else:
            values, index = row_values(table, y, "y")
            codes = self.labels.to_codes(values)
        weight = np.ones(table.rows)
        if sample_weight is not None:
            shared_index(index, sample_weight, "sample_weight")
            weight = read_weights(row_values(table, sample_weight, "sample_weight")[0])
        X, missing = self._matrix(table, columns)
        missing |= (codes < 0) | np.isnan(weight)
        signs = np.array([-1.0, 1.0, np.nan])[codes] if len(self.labels.classes) == 2 else None
        return Encoded(X, row_labels(index, table.rows), missing, signs, weight, codes)

    def to_state(self) -> dict[str, Any]:
        """Return what `from_state` needs, as JSON values.

        Raises ValueError if the formula uses a function outside the fixed list.
        """
        from masvm._design.state import encoder_state

        return encoder_state(self)

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Rebuild a saved encoder. Raises ValueError if it is damaged or calls unlisted code."""
        from masvm._design.state import encoder_fields

        return cls(*encoder_fields(state))

    def _table(self, new: Any) -> Source:
        """View new data under the names that the model knows."""
        if isinstance(new, Rows):
            return new.source
        expected = self.positional
        if isinstance(new, pd.Series):
            names = label_names(new.index)
            numbered = new.index.dtype.kind in "iu"
            by_name = not self._reads.isdisjoint(names)
            is_column = str(new.name) in self._reads
            if len(self._reads) <= 1:
                is_row = by_name and not numbered and not is_column
            else:
                is_row = by_name or not is_column
            if is_row and (by_name or (self.named and not numbered)):
                label = None if new.name is None else pd.Index([new.name])
                return one_row(names, new.to_numpy(), label)
            new = new.to_numpy() if is_row else new
        table = as_table([new] if isinstance(new, Real) else new, "The new data")
        if table.named and self.named:
            return table
        if table.named and not self._reads.isdisjoint(table.names):
            if "x0" in table.position:
                raise ValueError(
                    "The model was fitted on an array, whose columns it calls x1, x2, ..., but "
                    "the new data counts from x0. Pass an array to match columns by position."
                )
            return table
        if expected is None:
            raise ValueError(
                "The model's formula transforms its columns, so new data must be a frame or a "
                f"dict with the columns {examples(sorted(self._reads))}, not an array."
            )
        if table.rows == len(expected) > len(table.names) == 1 and np.ndim(new) == 1:
            return one_row(expected, table.column(table.names[0]))
        if len(table.names) != len(expected):
            raise ValueError(
                f"The new data has {len(table.names)} columns, but the model was fitted on "
                f"{len(expected)}: {examples(expected)}."
            )
        return table.renamed(expected, self._position)

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.positional or ())}

    @cached_property
    def _reads(self) -> frozenset[str]:
        """The data columns that any term reads."""
        return frozenset(data_columns(self.recipes))

    def _codes(self, table: Source) -> Ints:
        if self.response is None:
            raise ValueError("The labels had no name when the model was fitted: pass X and y.")
        what = f"The response {self.response.name!r}"
        data, present = _complete(table, [self.response])
        codes = np.full(table.rows, -1)
        if rows := int(present.sum()):
            values = self.response.evaluate({name: v[present] for name, v in data.items()})
            codes[present] = self.labels.to_codes(flat(values, what, rows), what)
        return codes

    def _matrix(self, table: Source, columns: Ints | None) -> tuple[Floats, Mask]:
        columns = np.arange(self.starts[-1]) if columns is None else np.asarray(columns, np.intp)
        owners = np.searchsorted(self.starts, columns, side="right") - 1
        is_plain = self._is_plain[owners]
        recipes: Sequence[Any] = self.recipes
        plain = [recipes[t] for t in owners[is_plain].tolist()]
        terms: dict[int, Term] = {t: recipes[t] for t in owners[~is_plain].tolist()}
        if terms:  # So that one error names every absent column.
            table.locate(data_columns([*plain, *terms.values()]))
        X = _numbers(table, plain)
        missing = missing_rows(X, plain)
        if not terms and not missing.any():
            return X, missing
        table.reserve(len(columns))
        numbers, X = X, np.empty((table.rows, len(columns)))
        X[:, is_plain] = numbers
        variables = {v.expression.name: v for term in terms.values() for v in term.variables}
        data, present = _complete(table, [v.expression for v in variables.values()])
        present &= ~missing
        if terms and (rows := int(present.sum())):
            data = {name: values[present] for name, values in data.items()}
            values = {name: variable.values(data, rows) for name, variable in variables.items()}
            blocks = np.hstack([term.matrix(values) for term in terms.values()])
            offset = np.zeros(len(self.recipes), dtype=np.intp)
            offset[list(terms)] = np.cumsum([0, *(term.width for term in terms.values())])[:-1]
            wanted = (columns - self.starts[owners] + offset[owners])[~is_plain]
            X[np.ix_(present, ~is_plain)] = blocks[:, wanted]
        X[~present] = np.nan
        return X, ~present

    @cached_property
    def _is_plain(self) -> Mask:
        return np.array([isinstance(term, str) for term in self.recipes], dtype=bool)


def data_columns(recipes: Iterable[str | Term]) -> list[str]:
    """List the data columns that some terms read, in order of first use."""
    names: list[str] = []
    for term in recipes:
        if isinstance(term, str):
            names.append(term)
        else:
            names += [name for v in term.variables for name in v.expression.columns]
    return list(dict.fromkeys(names))


def missing_rows(X: Floats, names: Sequence[str]) -> Mask:
    """Find the rows with a NaN. An infinite cell is an error."""
    if all_ordinary(X):
        return np.zeros(len(X), dtype=bool)
    for j in np.flatnonzero(((X > LARGEST) | (X < -LARGEST)).any(axis=0)).tolist():
        require_finite(X[:, j], f"Column {names[j]!r}")
    return np.asarray(np.isnan(X).any(axis=1))


def _numbers(table: Source, names: list[str]) -> Floats:
    """Read columns that were numeric in training, whatever their type is now."""
    numeric, block = table.numbers(names)
    if len(numeric) == len(names):
        return block
    done = set(numeric)
    X = np.empty((table.rows, len(names)))
    X[:, [name in done for name in names]] = block
    for j, name in enumerate(names):
        if name not in done:
            X[:, j] = read_numbers(table.column(name), f"Column {name!r}")
    return X


def read_data(table: Source, expressions: Sequence[Expression]) -> dict[str, Vector]:
    """Fetch the columns that some expressions read. Text that no code needs is coded at once."""
    data = {name: table.column(name) for e in expressions for name in e.columns}
    raw = {name for e in expressions if e.code is not None for name in e.columns}
    for name, values in data.items():
        if name not in raw and not holds_numbers(values):
            data[name] = read_categories(values, f"Column {name!r}")
    return data


def _complete(table: Source, expressions: list[Expression]) -> tuple[dict[str, Vector], Mask]:
    """Return the columns that some expressions read, and the rows on which all can be computed."""
    data = read_data(table, expressions)
    present = np.ones(table.rows, dtype=bool)
    for expression in expressions:
        for gaps in expression.gaps(data).values():
            present &= ~gaps
    return data, present
