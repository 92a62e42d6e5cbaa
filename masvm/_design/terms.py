"""Terms that are more than a numeric column: factors, transforms, splines and interactions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from masvm._design.columns import (
    Categories,
    Level,
    Vector,
    as_vector,
    read_categories,
    read_column,
    read_numbers,
    require_finite,
)
from masvm._design.factors import require_factor
from masvm._design.formula.expressions import Expression, as_cells, unwrapped
from masvm._design.formula.functions import C
from masvm._util.arrays import Floats
from masvm._util.text import examples

# A variable on some rows: a matrix of numbers, or the position of each row's level.
Values = np.ndarray


@dataclass(frozen=True)
class Variable:
    """An expression, and how its values become design columns.

    Attributes
    ----------
    suffixes : list of str
        What follows its name in the name of each of its columns.
    levels : list or None
        A factor's levels.
    contrasts : ndarray or None
        A factor's columns at each level. None gives indicators of the last levels, so that
        the first is the reference unless each has a column.
    """

    expression: Expression
    suffixes: list[str]
    levels: list[Level] | None = None
    contrasts: Floats | None = None

    @classmethod
    def learn(
        cls, expression: Expression, data: Mapping[str, Vector], rows: int, factor: bool = False
    ) -> tuple[Self, Values]:
        """Fix the coding on complete training rows; also return the values there.

        `factor` says that a larger sample has shown it to be one.
        """
        expression, raw = expression.learn(data)
        what = expression.what
        if factor and not isinstance(raw, C):
            raw = C(raw)
        if isinstance(raw, C):
            forced = read_categories(flat(raw, what, rows), what)
            return cls._factor(expression, forced.tidied(), raw)
        if expression.code is not None and as_cells(raw).ndim == 2:
            matrix = _matrix(raw, what, rows)
            fields = getattr(unwrapped(raw), "columns", range(1, matrix.shape[1] + 1))
            return cls(expression, [f"[{field}]" for field in fields]), matrix
        column = read_column(flat(raw, what, rows), what)
        if not isinstance(column, Categories):
            return cls(expression, [""]), _checked(column, what)[:, None]
        column = column.tidied()
        if expression.code is None and not column.declared:
            require_factor(column, expression.name)
        return cls._factor(expression, column, C(None))

    @classmethod
    def _factor(cls, expression: Expression, column: Categories, asked: C) -> tuple[Self, Values]:
        column = column.used()
        levels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in column.levels]
        require_finite(np.array([v for v in levels if isinstance(v, float)]), expression.what)
        if asked.levels is not None:
            rank = {level: k for k, level in enumerate(asked.levels)}
            if unlisted := [level for level in levels if level not in rank]:
                raise ValueError(
                    f"{expression.what} does not list {examples(unlisted)} in levels=."
                )
            levels.sort(key=rank.__getitem__)
        variable = cls(expression, [f"[T.{level}]" for level in levels[1:]], levels)
        if len(levels) == 1:
            variable = variable.every_level()
        elif asked.contrasts is not None:
            variable = variable._with_contrasts(levels, asked.contrasts)
        return variable, variable._codes(column)

    def _with_contrasts(self, levels: list[Level], contrasts: Any) -> Self:
        from formulaic.transforms import contrasts as library

        try:
            contrasts = contrasts() if isinstance(contrasts, type) else contrasts
            if not isinstance(contrasts, library.Contrasts):
                contrasts = library.CustomContrasts(contrasts)
            fields = contrasts.get_coding_column_names(levels)
            pattern = contrasts.get_factor_format(levels)
            suffixes = [pattern.format(name="", field=field) for field in fields]
            if isinstance(contrasts, library.TreatmentContrasts):
                others = set(fields)
                reference_first = sorted(levels, key=others.__contains__)
                return replace(self, suffixes=suffixes, levels=reference_first)
            coding = contrasts.get_coding_matrix(levels).to_numpy(dtype=float)
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(
                f"{self.expression.what} has contrasts that do not suit its levels "
                f"({examples(levels)}): {error}"
            ) from error
        return replace(self, suffixes=suffixes, contrasts=coding)

    def every_level(self) -> Self:
        """Give a factor an indicator for each level."""
        if self.levels is None:
            return self
        return replace(self, suffixes=[f"[{level}]" for level in self.levels], contrasts=None)

    def values(self, data: Mapping[str, Vector], rows: int) -> Values:
        """Evaluate on complete new rows."""
        raw, what = self.expression.evaluate(data), self.expression.what
        if self.levels is not None:
            return self._codes(read_categories(flat(raw, what, rows), what).tidied())
        if self.suffixes == [""]:
            return _checked(read_numbers(flat(raw, what, rows), what), what)[:, None]
        matrix = _matrix(raw, what, rows)
        if matrix.shape[1] != len(self.suffixes):
            raise ValueError(f"{what} has {matrix.shape[1]} columns, not {len(self.suffixes)}.")
        return matrix

    def _codes(self, column: Categories) -> Values:
        levels = self.levels or []
        codes, unseen = column.recoded(levels)
        if unseen:
            raise ValueError(
                f"{self.expression.what} has {examples(unseen)}, which the model was not fitted "
                f"on. Its levels are {examples(levels)}."
            )
        _require_defined(codes < 0, self.expression.what)
        return codes

    def matrix(self, values: Values) -> np.ndarray:
        """Turn values into design columns."""
        if self.levels is None:
            return values
        if self.contrasts is not None:
            return self.contrasts[values]
        return values[:, None] == np.arange(len(self.levels) - len(self.suffixes), len(self.levels))


@dataclass(frozen=True)
class Term:
    """The product of some variables' columns, the first variable's changing fastest."""

    variables: tuple[Variable, ...]

    @property
    def name(self) -> str:
        """The term as a formula spells it."""
        return ":".join(variable.expression.name for variable in self.variables)

    @property
    def width(self) -> int:
        """The number of its design columns."""
        return math.prod(len(variable.suffixes) for variable in self.variables)

    def column_names(self) -> list[str]:
        """Name its design columns."""
        names = [[v.expression.name + s for s in v.suffixes] for v in reversed(self.variables)]
        return [":".join(reversed(parts)) for parts in product(*names)]

    def matrix(self, values: Mapping[str, Values]) -> np.ndarray:
        """Build its design columns from each variable's values, by name."""
        matrix, *others = (v.matrix(values[v.expression.name]) for v in self.variables)
        for other in others:
            matrix = (other[:, :, None] * matrix[:, None, :]).reshape(len(matrix), -1)
            require_finite(matrix, f"The term {self.name}")
        return matrix


def flat(raw: Any, what: str, rows: int) -> Vector:
    """Return an expression's result as one value for each row."""
    values = as_vector(unwrapped(raw.data if isinstance(raw, C) else raw), what)
    if len(values) != rows:
        raise ValueError(f"{what} has {len(values)} values for {rows} rows.")
    return values


def _matrix(raw: Any, what: str, rows: int) -> Floats:
    cells = as_cells(raw)
    if cells.ndim != 2 or len(cells) != rows or not cells.size:
        raise ValueError(f"{what} has shape {cells.shape} for {rows} rows.")
    return _checked(read_numbers(cells.ravel(), what).reshape(cells.shape), what)


def _checked(values: Floats, what: str) -> Floats:
    require_finite(values, what)
    _require_defined(np.isnan(values).reshape(len(values), -1).any(axis=1), what)
    return values


def _require_defined(undefined: Any, what: str) -> None:
    if undefined.any():
        raise ValueError(
            f"{what} is undefined (NaN) in {undefined.sum()} of {len(undefined)} rows whose "
            "cells are not missing. Change the term, or remove those rows."
        )
