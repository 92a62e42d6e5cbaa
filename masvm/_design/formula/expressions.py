"""A variable of a formula: a column, or Python code that computes one from columns."""

import ast
import importlib
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from types import CodeType, ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd

from masvm._design.blocks import Gaps
from masvm._design.columns import Vector, is_real, odd_cell, read_column
from masvm._design.formula.functions import (
    KNOWN,
    PLACEHOLDER,
    C,
    first_unlisted,
    fixed,
    uses_columns,
    works_row_by_row,
)
from masvm._design.formula.transforms import LEARNERS
from masvm._design.names import quoted
from masvm._storage.codec import record
from masvm._util.arrays import Mask
from masvm._util.text import brief, examples

# Code that is not known to work row by row is tried on so many runs of rows, and rows alone.
_PROBES = 16


@dataclass(frozen=True)
class Module:
    """A module of the caller's, held by name so that it pickles."""

    name: str


@record("expression")
@dataclass(frozen=True)
class Expression:
    """A named recipe for one variable.

    Attributes
    ----------
    columns : tuple of str
        The data columns that it reads. `code` calls them ``_0``, ``_1``, ...
    code : str or None
        None for a column as it stands. Once it has learnt, it spells out the means, knots and
        other values that it took from the training rows or the caller.
    fills : tuple of str
        Columns whose missing cells the code deals with itself.
    captured : dict
        The caller's functions and variables that it uses.
    rowwise : bool
        False if a row's value depends on the other rows, so that it has none for new data.
    """

    name: str
    columns: tuple[str, ...]
    code: str | None = None
    fills: tuple[str, ...] = ()
    captured: dict[str, Any] = field(default_factory=dict)
    rowwise: bool = True

    @classmethod
    def of_column(cls, name: str) -> Self:
        """Refer to a column as it stands."""
        return cls(name, (name,))

    @property
    def what(self) -> str:
        """How a message starts that is about this variable."""
        return f"Column {self.name!r}" if self.code is None else f"The term {self.name}"

    @property
    def keeps_values(self) -> bool:
        """Whether its values are those of its one column, which it may mark as a factor."""
        return self.code is None or self.code.startswith(("C(_0)", "C(_0,"))

    @property
    def has_arithmetic(self) -> bool:
        """Whether its code adds or multiplies."""
        return any(isinstance(n, ast.Add | ast.Mult) for n in ast.walk(ast.parse(self.code or "")))

    def known(self, gaps: Gaps, rows: int) -> Mask:
        """Find the rows that have every cell that it cannot do without."""
        known = np.ones(rows, dtype=bool)
        for name in self.columns:
            if name in gaps and name not in self.fills:
                known[gaps[name]] = False
        return known

    def on_rows(self, data: Mapping[str, Vector], rows: Mask) -> Mapping[str, Vector]:
        """Return its columns on some rows."""
        return data if rows.all() else {name: data[name][rows] for name in self.columns}

    def learn(self, data: Mapping[str, Vector]) -> tuple[Self, Any]:
        """Fix all that it takes from the training rows or the caller; also return its values."""
        if self._is_safe:
            return self, self.evaluate(data)
        tree = _Freezer(self, self._operands(data)).visit(ast.parse(str(self.code), mode="eval"))
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        captured = {name: value for name, value in self.captured.items() if name in names}
        learnt = replace(self, code=ast.unparse(tree), captured=captured)
        values = learnt._compute(data)
        return replace(learnt, rowwise=learnt._is_rowwise(data, values)), values

    def evaluate(self, data: Mapping[str, Vector]) -> Any:
        """Compute the variable on rows that have no gaps."""
        if self.code is None:
            return data[self.name]
        if self.rowwise and self._is_rowwise(data, values := self._compute(data)):
            return values
        raise ValueError(
            f"{self.what} depends on the other rows of the data, so it has no value for new "
            "rows. Use center, scale, poly or a spline, or add it to the data as a column."
        )

    def run(self, code: str, operands: Mapping[str, Any]) -> Any:
        """Evaluate the code, or a piece of it."""
        compiled, names = _compiled(code)
        scope = {name: fixed(name) for name in names & KNOWN}
        for name, value in self.captured.items():
            scope[name] = importlib.import_module(value.name) if type(value) is Module else value
        with np.errstate(all="ignore"):
            return eval(compiled, {**scope, **operands})

    def to_state(self) -> dict[str, Any]:
        """Return the fields to save, if loading would accept the code."""
        if unlisted := examples(self.captured) or self._unlisted():
            raise ValueError(
                f"{self.what} cannot be saved: it uses {unlisted}, and a saved model may "
                "use only arithmetic and a fixed list of formula functions. Add the term to the "
                "data as a column and fit again, or use pickle."
            )
        return {key: getattr(self, key) for key in ("name", "columns", "code", "fills", "rowwise")}

    @classmethod
    def from_state(cls, fields: dict[str, Any]) -> Self:
        """Rebuild a saved expression, unless its code goes beyond the fixed list."""
        expression = cls(**fields, captured={})
        if unlisted := expression._unlisted():
            raise ValueError(f"The saved formula uses {unlisted}, which is not on the fixed list.")
        return expression

    def _unlisted(self) -> str:
        if self.code is None or not (
            node := first_unlisted(ast.parse(self.code, mode="eval").body)
        ):
            return ""
        names = {f"_{k}": quoted(name) for k, name in enumerate(self.columns)}
        return brief(PLACEHOLDER.sub(lambda m: names.get(m[0], m[0]), ast.unparse(node)))

    @cached_property
    def _is_safe(self) -> bool:
        """Whether it has nothing to learn, and is known to work row by row."""
        if self.code is None:
            return True
        return not self.captured and works_row_by_row(ast.parse(self.code, mode="eval").body)

    def _compute(self, data: Mapping[str, Vector]) -> Any:
        operands = self._operands(data)
        try:
            return self.run(str(self.code), operands)
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(
                f"{self.what} could not be computed: {error}{self._hint(operands)}"
            ) from error

    def _operands(self, data: Mapping[str, Vector]) -> dict[str, pd.Series]:
        return {f"_{k}": _operand(data[name], name) for k, name in enumerate(self.columns)}

    def _hint(self, operands: Mapping[str, pd.Series]) -> str:
        if " ^ " in str(self.code):
            return ". Inside a function, a power is written **, not ^."
        for name, values in zip(self.columns, operands.values(), strict=True):
            if text := [cell for cell in values.tolist() if isinstance(cell, str)]:
                return f". Column {name!r} holds text, such as {odd_cell(text)}."
        return f". It reads {examples(self.columns)}." if self.columns else "."

    def _is_rowwise(self, data: Mapping[str, Vector], values: Any) -> bool:
        """Check that every row keeps its value among other neighbours, and some do when alone."""
        if self._is_safe or (whole := as_cells(values)).ndim == 0 or len(whole) < 2:
            return True
        if not self.columns or len(whole) != len(data[self.columns[0]]):
            return False
        # Runs of like values differ most from the whole in their means, ranges and ranks.
        cells = pd.Series(data[self.columns[0]])
        order = np.argsort((cells if is_real(cells.dtype) else cells.astype(str)).rank().to_numpy())
        runs = np.array_split(order[::-1], min(_PROBES, len(order)))
        alone = [run[:1] for run in runs if len(run) > 1]
        try:
            return all(
                _agree(
                    as_cells(self._compute({c: data[c][rows] for c in self.columns})), whole[rows]
                )
                for rows in [*runs, *alone, order[-1:], order[:1]]
            )
        except ValueError:
            return False


def _agree(part: np.ndarray, whole: np.ndarray) -> bool:
    if part.shape != whole.shape:
        return False
    if is_real(part.dtype) and is_real(whole.dtype):
        slack = 1e-9 * np.abs(np.nan_to_num(whole.astype(float))).max(initial=0)
        return np.allclose(part, whole, rtol=0, atol=slack, equal_nan=True)
    return pd.DataFrame(part, dtype=object).equals(pd.DataFrame(whole, dtype=object))


def unwrapped(values: Any) -> Any:
    """Turn a dict of columns into a frame."""
    if isinstance(values, dict):
        return pd.DataFrame({key: np.asarray(column) for key, column in values.items()})
    return values


def as_cells(values: Any) -> np.ndarray:
    """Return whatever an expression gave as an array."""
    return np.asarray(unwrapped(values.data if isinstance(values, C) else values))


def _operand(values: Vector, name: str) -> pd.Series:
    """Copy a column for the code to use, with numbers as floats, which cannot wrap around."""
    kind = pd.api.types.infer_dtype(values)
    if kind == "boolean" and not pd.isna(values).any():
        values = np.asarray(values, dtype=bool)
    elif kind in ("integer", "floating", "mixed-integer-float", "decimal", "integer-na", "empty"):
        numbers = read_column(values, f"Column {name!r}")
        if kind != "integer" or not (np.abs(np.asarray(numbers)) >= 2**53).any():
            values = numbers
    return pd.Series(values, copy=True)


@lru_cache(maxsize=512)
def _compiled(code: str) -> tuple[CodeType, frozenset[str]]:
    """Compile code; also return the names that it uses."""
    tree = ast.parse(code, mode="eval")
    names = frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    return compile(tree, "<formula>", "eval"), names


class _Freezer(ast.NodeTransformer):
    """Write in the caller's values, summaries such as ``x.mean()``, and what transforms learn."""

    def __init__(self, expression: Expression, operands: Mapping[str, pd.Series]):
        self.expression, self.operands = expression, operands
        self.root: ast.AST | None = None

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Expression):
            self.root = node.body
        elif isinstance(node, ast.Constant | ast.Lambda | ast.comprehension):
            return node
        elif isinstance(node, ast.expr) and node is not self.root:
            constant = not uses_columns(node)
            if constant or isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
                try:
                    value = self.expression.run(ast.unparse(node), self.operands)
                    return ast.parse(repr(_literal(value, constant)), mode="eval").body
                except Exception:  # Not a plain value. A real fault shows when the whole is run.
                    pass
        node = self.generic_visit(node)
        name = getattr(getattr(node, "func", None), "id", None)
        if isinstance(node, ast.Call) and name in LEARNERS.keys() - self.expression.captured.keys():
            with suppress(Exception):  # As above.
                return self._learnt(node, str(name))
        return node

    def _learnt(self, call: ast.Call, name: str) -> ast.AST:
        learnt = self.expression.run(ast.unparse(call), {**self.operands, name: LEARNERS[name]})
        data = next(iter(call.args or [k.value for k in call.keywords if k.arg in ("x", "data")]))
        state = (f"{key}={np.asarray(v).tolist()!r}" for key, v in learnt.keywords.items())
        code = f"{learnt.func.__name__}({ast.unparse(data)}, {', '.join(state)})"
        return ast.parse(code, mode="eval").body


def _literal(value: Any, lists: bool) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if type(value) in (bool, int, str, type(None)):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if lists and type(value) in (list, tuple):
        return type(value)(_literal(item, lists) for item in value)
    if lists and type(value) in (np.ndarray, range) and np.ndim(value) == 1:
        return [_literal(item, lists) for item in value]
    raise TypeError(value)


def capture(value: Any) -> Any:
    """Hold one of the caller's variables."""
    return Module(value.__name__) if isinstance(value, ModuleType) else value
