"""The recipe for a design, from version 1 to version 2.

Version 1 kept formulaic's state beside each call of a transform. Version 2 has in its place a call
with what was learnt as arguments. The rest of the code means in version 2 what it did.
"""

import ast
from typing import Any

import numpy as np

from masvm._storage.codec import Record
from masvm._util.arrays import Floats

Fields = dict[str, Any]

_BOUNDS = ("lower_bound", "upper_bound")
_CUBIC = ("x", "df", "knots", *_BOUNDS, "constraints", "cyclic", "extrapolation")
_ARGUMENTS = {
    "center": ("data",),
    "scale": ("data",),
    "standardize": ("x",),
    "poly": ("x", "degree", "raw"),
    "bs": ("x", "df", "knots", "degree", "include_intercept", *_BOUNDS, "extrapolation"),
    "cr": _CUBIC,
    "cs": _CUBIC,
    "cc": _CUBIC,
}


def _encoder(fields: Fields) -> Record:
    old = dict(zip(*fields["dict"], strict=True))
    recipes = [
        term
        if isinstance(term, str)
        else Record("term", {"variables": tuple(map(_variable, term))})
        for term in old["terms"]
    ]
    width = old["array_width"]
    new = {
        "layout": Record("layout", {"recipes": recipes}),
        "labels": Record("labels", {"classes": tuple(old["labels"])}),
        "response": old["response"] and _expression(old["response"]),
        "positional": old["positional"]
        if width is None
        else Record("array_names", {"width": width}),
        "named": width is None,
        "missing": "drop",
    }
    return Record("encoder", new)


def _variable(old: Fields) -> Record:
    contrasts = None if old["contrasts"] is None else np.array(old["contrasts"], dtype=float)
    kept = {key: old[key] for key in ("suffixes", "levels")}
    return Record("variable", {"expression": _expression(old), "contrasts": contrasts} | kept)


def _expression(old: Fields) -> Record:
    code = old["code"] and ast.unparse(_Rewriter(old["states"]).visit(ast.parse(old["code"])))
    names = {key: tuple(old[key]) for key in ("columns", "fills")}
    return Record(
        "expression", {"name": old["name"], "code": code, "rowwise": old["rowwise"]} | names
    )


class _Rewriter(ast.NodeTransformer):
    def __init__(self, states: Fields):
        self.states = states

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (name := getattr(node.func, "id", "")) not in _ARGUMENTS:
            return self.generic_visit(node)
        given = dict(zip(_ARGUMENTS[name], node.args, strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        options = {
            key: ast.literal_eval(given[key])
            for key in given.keys() & {"degree", "raw", "include_intercept", "extrapolation"}
        }
        function, learnt = _learnt(name, _state(self.states[ast.unparse(node)]), options)
        data = ast.unparse(self.visit(given[_ARGUMENTS[name][0]]))
        arguments = ", ".join(f"{key}={np.asarray(v).tolist()!r}" for key, v in learnt.items())
        return ast.parse(f"{function}({data}, {arguments})", mode="eval").body


def _state(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return value["array"] if "array" in value else {k: _state(v) for k, v in value["items"]}


def _learnt(name: str, state: Fields, options: Fields) -> tuple[str, Fields]:
    outside = options.get("extrapolation", "extend")
    if name in ("center", "scale", "standardize"):
        neutral = {"center": 0.0, "scale": 1.0}
        return "_scaled", {k: v if state[k] is None else state[k] for k, v in neutral.items()}
    if name == "poly" and options.get("raw"):
        return "_powers", {"degree": options.get("degree", 1)}
    if name == "poly":
        alpha, norms = ([v for _, v in sorted(state[k].items())] for k in ("alpha", "norms2"))
        return "_orthogonal", {"alpha": alpha, "norms": norms}
    if name == "bs":
        shape = {
            "degree": options.get("degree", 3),
            "first": 1 - options.get("include_intercept", 0),
        }
        return "_bsplines", {"knots": state["knots"], "outside": outside} | shape
    values, bends = _cubic(np.diff(state["knots"]), state["cyclic"])
    if state["constraints"] is not None:
        rows = np.array(state["constraints"])
        mix = np.linalg.qr(rows.T, mode="complete")[0][:, len(rows) :]
        values, bends = values @ mix, bends @ mix
    shape = {key: state[key] for key in ("knots", "cyclic")}
    return "_cubic", {"values": values, "bends": bends, "outside": outside} | shape


def _cubic(h: Floats, cyclic: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each spline's values and second derivatives at knots that are `h` apart."""
    n = len(h) + (not cyclic)
    left, right = np.eye(n), np.zeros((n, n))
    for i in range(n) if cyclic else range(1, n - 1):
        left[i, i], right[i, i] = (h[i - 1] + h[i]) / 3, -1 / h[i - 1] - 1 / h[i]
    for i in range(0 if cyclic else 1, n):
        for row, column in ((i, i - 1), (i - 1, i)):
            if cyclic or 0 < row < n - 1:
                left[row, column], right[row, column] = h[i - 1] / 6, 1 / h[i - 1]
    at_knots = np.arange(len(h) + 1) % n
    return np.eye(n)[at_knots], np.linalg.solve(left, right)[at_knots]


STEPS = {"Encoder": _encoder}
