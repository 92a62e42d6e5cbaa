"""The training design: complete rows, coded terms, and the labels and weights that go with them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from masvm._design.coding import assemble
from masvm._design.columns import (
    LARGEST,
    Mask,
    Vector,
    missing_cells,
    read_categories,
    read_numbers,
    read_weights,
    require_finite,
)
from masvm._design.encoder import Encoder, data_columns, missing_rows, read_data
from masvm._design.formula.expressions import Expression
from masvm._design.formula.parser import Formula
from masvm._design.labels import Labels
from masvm._design.names import INTERCEPT, repeated
from masvm._design.source import Source, column_name, row_labels, row_values, shared_index
from masvm._design.terms import Term, flat
from masvm._util.arrays import Floats, Ints
from masvm._util.text import examples


@dataclass(frozen=True, eq=False)
class Design:
    """A checked sample, on its complete rows.

    Attributes
    ----------
    X : ndarray, shape (n, p)
        Finite float64 in any memory order, without a constant. It may be the caller's own array:
        never write to it.
    codes : ndarray, shape (n,)
        Each row's position in ``labels.classes``: of the response, or in ROC regression the status.
    marker : ndarray or None
        The numeric response, if a status was given.
    sample_weight : ndarray, shape (n,)
        At least 0; all 1 unless `weighted`.
    groups : ndarray or None
        Each row's group, numbered from 0 in order of first appearance.
    kept : ndarray of bool
        Which of the user's rows are here.
    n_dropped : int
        The number of rows dropped for a missing cell.
    response_name, formula : str
        `formula` is None for a model made from y and X.
    encoder : Encoder
        Builds the same columns from new data.
    """

    X: Floats
    codes: Ints
    marker: Floats | None
    sample_weight: Floats
    weighted: bool
    groups: Ints | None
    kept: Mask
    n_dropped: int
    response_name: str
    formula: str | None
    encoder: Encoder
    _all_rows: pd.Index | None

    @cached_property
    def index(self) -> pd.Index:
        """The labels of the kept rows."""
        index = row_labels(self._all_rows, len(self.kept))
        return index if len(index) == len(self.codes) else index[self.kept]

    @cached_property
    def y(self) -> Floats:
        """Each row's class as +1 or -1, if there are two."""
        return np.array([-1.0, 1.0])[self.codes]

    @property
    def parents(self) -> dict[int, tuple[int, ...]]:
        """For each interaction, the terms whose variables are a proper subset of its own."""
        return self.encoder.parents

    @property
    def labels(self) -> Labels:
        """The labels that `codes` and `y` stand for."""
        return self.encoder.labels

    @property
    def starts(self) -> Ints:
        """Term ``t`` owns the columns ``starts[t]:starts[t + 1]``."""
        return self.encoder.starts

    @property
    def terms(self) -> list[str]:
        """The terms' names."""
        return self.encoder.terms

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return self.encoder.columns

    def find_terms(self, names: Any, argument: str) -> tuple[int, ...]:
        """Return the positions of the terms that the user's `argument` names, in its order."""
        return self.encoder.find_terms(names, argument)

    def class_weights(self, class_weight: Any) -> tuple[float, ...]:
        """Resolve None, "balanced" or a dict by label into a weight for each class."""
        return self.labels.class_weights(class_weight, np.bincount(self.codes, self.sample_weight))

    def pair(self, i: int, j: int) -> Self:
        """Return the design on the rows of classes `i` and `j`, the second being positive."""
        rows = (self.codes == i) | (self.codes == j)
        kept = self.kept.copy()
        kept[self.kept] = rows
        return replace(
            self,
            X=self.X[rows],
            codes=(self.codes[rows] == j).astype(np.intp),
            sample_weight=self.sample_weight[rows],
            groups=None if self.groups is None else _numbered(self.groups[rows]),
            kept=kept,
            encoder=replace(self.encoder, labels=self.labels.pair(i, j)),
        )


def build_design(
    table: Source,
    formula: Formula,
    text: str | None,
    given: Mapping[str, Any],
    positive: Any,
    missing: str,
    several: bool,
    factors: Collection[str],
) -> Design:
    """Read the rows. `given` has the per-row arguments: y, status, sample_weight and groups."""
    sides, index = {}, table.index
    for argument, value in given.items():
        sides[argument], _ = row_values(table, value, argument)
        index = shared_index(index, value, argument)

    plain = [t for t in formula.terms if isinstance(t, str)] if text else formula.terms
    numeric, block = table.numbers(plain)  # type: ignore[arg-type]
    others = _other_terms(formula.terms, numeric)
    expressions = {e.name: e for term in others.values() for e in term}
    needed = [*expressions.values(), *filter(None, [formula.response])]
    data = read_data(table, needed)

    gaps = {column_name(given[a]) or a: missing_cells(values) for a, values in sides.items()}
    for expression in needed:
        gaps |= expression.gaps(data)
    kept = _complete_rows(block, numeric, gaps, missing)
    rows = int(np.count_nonzero(kept))
    if rows < table.rows:
        block = block[kept]
        data = {name: values[kept] for name, values in data.items()}
        sides = {argument: values[kept] for argument, values in sides.items()}

    response = formula.response or _source(given["y"])
    response_name = "y" if response is None else response.name
    what = f"The response {response_name!r}"
    if formula.response is not None:
        response, raw = formula.response.learn(data)
        sides["y"] = flat(raw, what, rows)
        if response.code is not None and missing_cells(sides["y"]).any():
            raise ValueError(f"{what} is undefined (NaN) in rows whose cells are not missing.")
    marker = None
    if "status" in sides:
        marker = read_numbers(sides["y"], what)
        require_finite(marker, what)
        sides["y"], response = sides["status"], _source(given["status"])
        what = "status" if response is None else f"The status {response.name!r}"
    try:
        labels, codes = Labels.learn(read_categories(sides["y"], what), positive, what, several)
    except ValueError as error:
        if rows == table.rows:
            raise
        raise ValueError(
            f"{error} That is after dropping {table.rows - rows} rows for missing cells in "
            f"{_blame(table.numbers(numeric)[1], numeric, gaps)}."
        ) from None

    recipes, starts, X = assemble(formula.terms, others, data, block, factors)
    positional = _positional(table, recipes, text)
    named = table.named or bool(text) or isinstance(table.names, list)
    encoder = Encoder(recipes, starts, labels, response, positional, named)
    if table.named:
        _require_distinct_names(encoder)
    _refuse_underflow(X, encoder)
    weight = _weights(sides.get("sample_weight"), codes, labels)
    groups = None if "groups" not in sides else _numbered(sides["groups"])
    weighted = "sample_weight" in sides
    return Design(
        X,
        codes,
        marker,
        weight,
        weighted,
        groups,
        kept,
        table.rows - rows,
        response_name,
        text,
        encoder,
        index,
    )


def _numbered(groups: Vector) -> Ints:
    return pd.factorize(groups)[0].astype(np.intp)


def _source(given: Any) -> Expression | None:
    """Say where new data would hold a per-row argument."""
    name = column_name(given) or column_name(getattr(given, "name", None))
    return Expression.of_column(name) if name else None


def _other_terms(
    terms: Sequence[str | tuple[Expression, ...]], numeric: Sequence[str]
) -> dict[int, tuple[Expression, ...]]:
    """Pick out, by position, the terms that are not simply numeric columns."""
    if len(numeric) == len(terms):
        return {}
    done = set(numeric)
    return {
        t: (Expression.of_column(term),) if isinstance(term, str) else term
        for t, term in enumerate(terms)
        if not isinstance(term, str) or term not in done
    }


def _complete_rows(
    block: Floats, names: Sequence[str], gaps: Mapping[str, Mask], missing: str
) -> Mask:
    dropped = missing_rows(block, names)
    for cells in gaps.values():
        dropped |= cells
    if missing == "raise" and dropped.any():
        raise ValueError(
            f"There are missing cells in {_blame(block, names, gaps)}. "
            "Fill them in, or pass missing='drop' to leave those rows out."
        )
    if dropped.all():
        raise ValueError(
            f"No rows remain: all {len(dropped)} have a missing cell. The most are in "
            f"{_blame(block, names, gaps)}. Leave those columns out, or fill them in."
        )
    return ~dropped


def _blame(block: Floats, names: Sequence[str], gaps: Mapping[str, Mask]) -> str:
    counts = dict(zip(names, np.isnan(block).sum(axis=0).tolist(), strict=True))
    counts |= {name: int(cells.sum()) for name, cells in gaps.items()}
    worst = sorted((name for name in counts if counts[name]), key=lambda name: -counts[name])
    return examples(worst, lambda name: f"{name!r} ({counts[name]} missing)")


def _positional(table: Source, recipes: Sequence[str | Term], text: str | None) -> Any:
    """Name the columns that an array of new data stands for, if that is beyond doubt."""
    if not table.named and text is None:
        return table.names
    for term in recipes:
        if isinstance(term, Term) and any(v.expression.code for v in term.variables):
            return None
    return data_columns(recipes)


def _require_distinct_names(encoder: Encoder) -> None:
    names = set(columns := encoder.columns)
    if INTERCEPT in encoder.recipes:
        raise ValueError(
            f"A covariate named {INTERCEPT!r} clashes with the model's own intercept. Rename it."
        )
    if len(names) < len(columns):
        raise ValueError(
            f"More than one design column would be named {examples(repeated(columns))}. "
            "Rename a column of the data."
        )


def _refuse_underflow(X: Floats, encoder: Encoder) -> None:
    """Refuse a column so small that its squares vanish, which would pass for a constant."""
    if (np.abs(X[0]) < 1 / LARGEST).any():
        for j in np.flatnonzero(np.einsum("ij,ij->j", X, X) < LARGEST**-2).tolist():
            if X[:, j].any():
                raise ValueError(
                    f"Column {encoder.columns[j]!r} is too small to compute with: all its values "
                    f"are within {1 / LARGEST:g} of zero. Rescale it."
                )


def _weights(given: Vector | None, codes: Ints, labels: Labels) -> Floats:
    if given is None:
        return np.ones(len(codes))
    weight = read_weights(given)
    for k, label in enumerate(labels.classes):
        if (count := np.count_nonzero(weight[codes == k])) < 2:
            raise ValueError(
                f"sample_weight is zero for all {'but one ' * count}of the rows of class "
                f"{label!r}. Each class needs at least two rows with weight."
            )
    return weight
