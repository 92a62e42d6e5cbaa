"""The fixed list of formula functions: all that a saved formula may call."""

import ast
import re
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

STATEFUL = frozenset({"bs", "cc", "cr", "cs", "center", "poly", "scale", "standardize"})
CONTRASTS = frozenset({"Treatment", "Sum", "Helmert", "Diff", "Poly", "contr"})
ELEMENTWISE = frozenset({"abs", "exp", "exp2", "log", "log2", "log10", "log1p", "sqrt"})
TYPES = {"bool": bool, "float": float, "int": int, "str": str}
FIXED = STATEFUL | CONTRASTS | ELEMENTWISE | {"C", "I", "np", *TYPES}

_MEMBERS = {
    "np": ELEMENTWISE
    | {"absolute", "arccos", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "cbrt", "ceil"}
    | {"clip", "cos", "cosh", "digitize", "expm1", "floor", "hypot", "inf", "isin", "isnan"}
    | {"logical_and", "logical_not", "logical_or", "maximum", "minimum", "nan_to_num", "power"}
    | {"reciprocal", "round", "sign", "sin", "sinh", "square", "tan", "tanh", "where"},
    "contr": frozenset({"treatment", "sum", "helmert", "diff", "poly", "SAS"}),
}
_METHODS = frozenset(
    {"abs", "astype", "between", "clip", "fillna", "isin", "isna", "map", "notna", "round"}
)
_SYNTAX = (
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.Dict, ast.Constant),
    *(ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
# Stands for the expression's k-th data column, whose own name may not be valid Python.
PLACEHOLDER = re.compile(r"_(\d+)")


@dataclass(frozen=True)
class C:
    """Mark values as a factor, with a choice of contrasts and of the levels' order."""

    data: Any
    contrasts: Any = None
    levels: Any = None


def _identity(data: Any) -> Any:
    return data


@cache
def fixed(name: str) -> Any:
    """Return one of the `FIXED` names."""
    if name in ELEMENTWISE:
        return getattr(np, name)
    if name not in STATEFUL | CONTRASTS:
        return {"C": C, "I": _identity, "np": np, **TYPES}[name]
    from formulaic.transforms import TRANSFORMS

    # New rows often fall outside the training range. R extends the end pieces too.
    return partial(TRANSFORMS[name], extrapolation="extend") if name == "bs" else TRANSFORMS[name]


def uses_columns(node: ast.AST) -> bool:
    """Say whether a piece of an expression reads the data."""
    return any(isinstance(n, ast.Name) and PLACEHOLDER.fullmatch(n.id) for n in ast.walk(node))


def first_unlisted(node: ast.AST) -> ast.AST | None:
    """Return the first piece of an expression that is not arithmetic or a listed function."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Name(id=name):
            allowed = bool(PLACEHOLDER.fullmatch(name)) or name in FIXED - _MEMBERS.keys()
        case ast.Attribute(value=ast.Name(id=owner), attr=member) if owner in _MEMBERS:
            allowed, children = member in _MEMBERS[owner], []
        case ast.Attribute(attr=member):
            allowed = member in _METHODS
        case ast.Call(func=ast.Name() | ast.Attribute() as called):
            allowed = getattr(called, "id", None) not in TYPES
        case ast.keyword(arg=str(name)):
            allowed = not name.startswith("_")
        case ast.BinOp():  # Constants were worked out when fitting, so 9**9**9 cannot be genuine.
            allowed = uses_columns(node)
        case _:
            allowed = isinstance(node, _SYNTAX)
    return next(filter(None, map(first_unlisted, children)), None) if allowed else node
