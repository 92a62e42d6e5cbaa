"""What a formula's code means where R and Python differ, spelt out before it runs."""

import ast
from typing import Any

import numpy as np

from masvm._design.formula.functions import uses_columns

CONSTANTS = {"TRUE": True, "FALSE": False}

_SMOOTH = 'Write ns(x, 4) or bs(x, df=5) for a spline, or fit with library="additive".'
# R's operators and functions that we lack.
ADVICE = {
    "%in%": "Write b/a or a:b for a nested in b, and I(g.isin(['u', 'v'])) for membership.",
    "%%": "Write I(a % b).",
    "%/%": "Write I(a // b).",
    "&&": "Write I((a > 0) & (b > 0)).",
    "||": "Write I((a > 0) | (b > 0)).",
    "!": "Write I(~flag).",
    "s": _SMOOTH,
    "lo": _SMOOTH,
    "rcs": _SMOOTH,
    "te": "Cross two splines, as in ns(a, 3) * ns(b, 3).",
    "ti": "Cross two splines, as in ns(a, 3):ns(b, 3).",
    "offset": "There is no equivalent of an offset: use the column as a covariate.",
    "cbind": "Write a + b for two terms. For counts of two classes, give each class a row, and "
    "the counts as sample_weight.",
    "Surv": "There is no equivalent for survival times.",
    "strata": "There is no equivalent. Write C(g) for a factor, or pass groups= to fit.",
    "cluster": "Pass groups= to fit.",
    "ifelse": "Write np.where(condition, a, b).",
    "pmin": "Write np.minimum(a, b).",
    "pmax": "Write np.maximum(a, b).",
    "cut": "Write C(np.digitize(x, [...])).",
    "relevel": "Write C(g, Treatment('reference')).",
    "ordered": "Write C(g, contr.poly).",
    "interaction": "Write a:b.",
    "is_na": "Write I(x.isna()).",
    "as_numeric": "Write I(x.astype(float)).",
    "as_integer": "Write I(x.astype(int)).",
}


def from_r(name: str, call: ast.Call) -> ast.expr | None:
    """Translate a call of R's factor, as.factor or c."""
    if name == "c" and not call.keywords:
        return ast.List(call.args, ast.Load())
    if name in ("factor", "as_factor") and len(call.args) in (1, 2):
        levels = [ast.keyword("levels", given) for given in call.args[1:]]
        return ast.Call(ast.Name("C", ast.Load()), call.args[:1], levels + call.keywords)
    return None


def counted(node: ast.expr) -> ast.expr:
    """Make booleans count as 0 and 1. To NumPy their sum is "or", and their negative "not"."""
    if isinstance(getattr(node, "op", None), ast.Add | ast.Sub) or not uses_columns(node):
        return node
    return ast.Call(ast.Name("_number", ast.Load()), [node], [])


def elementwise(function: Any, call: ast.Call) -> ast.Call:
    """Correct a call of one of NumPy's functions, which take a spare argument as their output."""
    if function is np.log and len(call.args) + len(call.keywords) == 2:
        return ast.Call(ast.Name("_logarithm", ast.Load()), call.args, call.keywords)
    if len(call.args) > function.nin or {"out", "where"} & {k.arg for k in call.keywords}:
        takes = "one argument" if function.nin == 1 else f"{function.nin} arguments"
        raise ValueError(f"In a formula, {function.__name__} takes only {takes}.")
    if function is np.add or "?" not in "".join(function.types):
        call.args = [counted(argument) for argument in call.args]
    return call
