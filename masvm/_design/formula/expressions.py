"""A variable of a formula: a column, or Python code that computes one from columns."""

import ast
import importlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd

from masvm._design.columns import Mask, Vector, is_real, missing_cells, odd_cell, read_column
from masvm._design.formula.functions import FIXED, STATEFUL, C, first_unlisted, fixed, uses_columns
from masvm._util.text import examples


@dataclass(frozen=True)
class Module:
    """A module of the caller's, held by name so that it pickles."""

    name: str


@dataclass(frozen=True)
class Expression:
    """A named recipe for one variable.

    Attributes
    ----------
    columns : tuple of str
        The data columns that it reads. `code` calls them ``_0``, ``_1``, ...
    code : str or None
        None for a column as it stands.
    fills : tuple of str
        Columns whose missing cells the code deals with itself.
    captured : dict
        The caller's functions and variables that it uses.
    states : dict
        What each transform, such as ``center`` or ``bs``, learnt from the training rows.
    rowwise : bool
        False if a row's value depends on the other rows, so that it has none for new data.
    """

    name: str
    columns: tuple[str, ...]
    code: str | None = None
    fills: tuple[str, ...] = ()
    captured: dict[str, Any] = field(default_factory=dict)
    states: dict[str, dict[str, Any]] = field(default_factory=dict)
    rowwise: bool = True

    @classmethod
    def of_column(cls, name: str) -> Self:
        """Refer to a column as it stands."""
        return cls(name, (name,))

    @property
    def what(self) -> str:
        """How a message starts that is about this variable."""
        return f"Column {self.name!r}" if self.code is None else f"The term {self.name}"

    def gaps(self, data: Mapping[str, Vector]) -> dict[str, Mask]:
        """Find the missing cells of the columns that it cannot do without."""
        return {name: missing_cells(data[name]) for name in self.columns if name not in self.fills}

    def learn(self, data: Mapping[str, Vector]) -> tuple[Self, Any]:
        """Fix all that it takes from the training rows or the caller; also return its values."""
        if self.code is None:
            return self, data[self.name]
        tree = ast.parse(self.code, mode="eval")
        # Listed functions work row by row, save that isin could be handed a column.
        if not self.captured and "isin" not in self.code and first_unlisted(tree.body) is None:
            learnt = replace(self, states={})
            return learnt, learnt.evaluate(data)
        tree = _Freezer(self, self._operands(data)).visit(tree)
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        captured = {name: value for name, value in self.captured.items() if name in names}
        learnt = replace(self, code=ast.unparse(tree), captured=captured, states={})
        values = learnt.evaluate(data)
        return replace(learnt, rowwise=learnt._is_rowwise(data, values)), values

    def evaluate(self, data: Mapping[str, Vector]) -> Any:
        """Compute the variable on rows that have no gaps."""
        if self.code is None:
            return data[self.name]
        if not self.rowwise:
            raise ValueError(
                f"{self.what} depends on the other rows of the data, so it has no value for new "
                "rows. Use center, scale, poly or a spline, or add it to the data as a column."
            )
        operands = self._operands(data)
        try:
            return self.run(self.code, operands, self.states)
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(
                f"{self.what} could not be computed: {error}{self._hint(operands)}"
            ) from error

    def run(self, code: str, operands: Mapping[str, pd.Series], states: dict[str, Any]) -> Any:
        """Evaluate the code, or a piece of it."""
        compiled, names = _compiled(code, frozenset(STATEFUL - self.captured.keys()))
        scope = {name: fixed(name) for name in names & FIXED}
        for name, value in self.captured.items():
            scope[name] = importlib.import_module(value.name) if type(value) is Module else value
        with np.errstate(all="ignore"):
            return eval(compiled, {**scope, **operands, "_states": states})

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
        """Check that a few rows, taken alone and out of order, get the values that they had."""
        whole = as_cells(values)
        if whole.ndim == 0 or not len(whole):
            return True
        rows = np.unique(np.linspace(0, len(whole) - 1, min(7, len(whole) // 2 + 1)).astype(int))
        rows = rows[::-1]
        try:
            part = as_cells(self.evaluate({name: data[name][rows] for name in self.columns}))
        except (ValueError, IndexError):
            return False
        if part.shape != whole[rows].shape:
            return False
        if is_real(part.dtype) and is_real(whole.dtype):
            slack = 1e-9 * np.abs(np.nan_to_num(whole[rows].astype(float))).max(initial=0)
            return np.allclose(part, whole[rows], rtol=0, atol=slack, equal_nan=True)
        return pd.DataFrame(part, dtype=object).equals(pd.DataFrame(whole[rows], dtype=object))


def unwrapped(values: Any) -> Any:
    """Strip formulaic's wrapper, and turn its dict of columns into a frame."""
    values = getattr(values, "__wrapped__", values)
    if isinstance(values, dict):
        return pd.DataFrame({k: np.asarray(v) for k, v in values.items() if str(k)[:2] != "__"})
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
def _compiled(code: str, stateful: frozenset[str]) -> tuple[CodeType, frozenset[str]]:
    """Compile code so that each transform keeps its state; also return the names that it uses."""
    tree = ast.parse(code, mode="eval")
    names = frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    for call, key in stateful_calls(tree, stateful):
        state = ast.parse(f"_states.setdefault({key!r}, {{}})", mode="eval").body
        call.keywords.append(ast.keyword("_state", state))
    return compile(ast.fix_missing_locations(tree), "<formula>", "eval"), names


def stateful_calls(tree: ast.AST, stateful: frozenset[str]) -> list[tuple[ast.Call, str]]:
    """List the calls that learn from the training rows, each with the key of its state."""
    return [
        (node, ast.unparse(node))
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in stateful
    ]


class _Freezer(ast.NodeTransformer):
    """Write in the values of the caller's variables and of summaries such as ``x.mean()``."""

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
                    value = self.expression.run(ast.unparse(node), self.operands, {})
                    return ast.parse(repr(_literal(value, constant)), mode="eval").body
                except Exception:  # Not a plain value. A real fault shows when the whole is run.
                    pass
        return self.generic_visit(node)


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
