"""An encoder as JSON values, and back. Nothing read from them runs until it has been checked."""

import ast
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from masvm._design.columns import Level
from masvm._design.formula.expressions import Expression, stateful_calls
from masvm._design.formula.functions import PLACEHOLDER, STATEFUL, first_unlisted
from masvm._design.labels import Labels
from masvm._design.names import array_names, quoted
from masvm._design.terms import Term, Variable
from masvm._util.text import brief, examples

if TYPE_CHECKING:
    from masvm._design.encoder import Encoder


def encoder_state(encoder: "Encoder") -> dict[str, Any]:
    """Describe an encoder in JSON values."""
    response, positional = encoder.response, encoder.positional
    terms = [
        term if isinstance(term, str) else [_variable_state(v) for v in term.variables]
        for term in encoder.recipes
    ]
    return {
        "terms": terms,
        "labels": encoder.labels.to_state(),
        "response": None if response is None else _expression_state(response),
        "positional": list(positional) if encoder.named and positional is not None else None,
        "array_width": None if encoder.named else len(positional or ()),
    }


def encoder_fields(state: Any) -> tuple[Any, ...]:
    """Check a saved encoder, and return its fields in order."""
    try:
        recipes: list[str | Term] = [
            term if isinstance(term, str) else Term(tuple(map(_variable, _list(term, dict, 1))))
            for term in _list(state["terms"], str | list)
        ]
        starts = np.cumsum([0, *(1 if isinstance(t, str) else t.width for t in recipes)])
        labels = Labels.from_state(state["labels"])
        response = None if state["response"] is None else _expression(state["response"])
        positional, width = state["positional"], state["array_width"]
        if width is not None:
            _require(len(recipes) <= _typed(width, int) <= len(recipes) + 4, "the array's width")
            positional = array_names(width)
        elif positional is not None:
            _list(positional, str)
    except (LookupError, TypeError, SyntaxError, RecursionError, OverflowError) as error:
        raise ValueError(f"The saved design is damaged: {error!r}.") from error
    return recipes, starts.astype(np.intp), labels, response, positional, width is None


def _variable_state(variable: Variable) -> dict[str, Any]:
    return {
        **_expression_state(variable.expression),
        "suffixes": variable.suffixes,
        "levels": variable.levels,
        "contrasts": None if variable.contrasts is None else variable.contrasts.tolist(),
    }


def _variable(state: dict[str, Any]) -> Variable:
    suffixes, levels, contrasts = _list(state["suffixes"], str, 1), state["levels"], None
    if levels is not None:
        _require(len(set(_list(levels, Level, 1))) == len(levels), "a factor's levels")
        if state["contrasts"] is None:
            _require(len(levels) - len(suffixes) in (0, 1), "a factor's columns")
        else:
            contrasts = np.array(state["contrasts"], dtype=float)
            fits = contrasts.shape == (len(levels), len(suffixes))
            _require(fits and bool(np.isfinite(contrasts).all()), "a factor's contrasts")
    return Variable(_expression(state), suffixes, levels, contrasts)


def _expression_state(expression: Expression) -> dict[str, Any]:
    if expression.code is not None:
        unlisted = examples(expression.captured) or _unlisted(expression.code, expression.columns)
        if unlisted:
            raise ValueError(
                f"{expression.what} cannot be saved: it uses {unlisted}, and a saved model may "
                "use only arithmetic and a fixed list of formula functions. Add the term to the "
                "data as a column and fit again, or use pickle."
            )
    return {
        "name": expression.name,
        "columns": list(expression.columns),
        "code": expression.code,
        "fills": list(expression.fills),
        "states": {key: _plain(state) for key, state in expression.states.items()},
        "rowwise": expression.rowwise,
    }


def _expression(state: dict[str, Any]) -> Expression:
    name, columns = _typed(state["name"], str), tuple(_list(state["columns"], str))
    if (code := state["code"]) is None:
        _require(columns == (name,), f"the column {name!r}")
        return Expression.of_column(name)
    if unlisted := _unlisted(_typed(code, str), columns):
        raise ValueError(f"The saved formula uses {unlisted}, which is not on the fixed list.")
    states = {key: _typed(_rich(s), dict) for key, s in _typed(state["states"], dict).items()}
    for call, key in stateful_calls(ast.parse(code, mode="eval"), STATEFUL):
        # With nothing remembered, a transform would quietly learn again from the new rows.
        _require(bool(states[key]) or ast.unparse(call.func) == "poly", f"the state of {name}")
    fills = tuple(_list(state["fills"], str))
    return Expression(name, columns, code, fills, {}, states, _typed(state["rowwise"], bool))


def _unlisted(code: str, columns: tuple[str, ...]) -> str:
    node = first_unlisted(ast.parse(code, mode="eval").body)
    if node is None:
        return ""
    names = {f"_{k}": quoted(name) for k, name in enumerate(columns)}
    return brief(PLACEHOLDER.sub(lambda m: names.get(m[0], m[0]), ast.unparse(node)))


def _plain(value: Any) -> Any:
    """Write a transform's state so that arrays and whole-number keys survive JSON."""
    if isinstance(value, dict):
        return {"items": [[key, _plain(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _rich(value: Any) -> Any:
    if isinstance(value, list):
        return [_rich(item) for item in value]
    if not isinstance(value, dict):
        _require(not isinstance(value, float) or math.isfinite(value), "a transform's state")
        return value
    if "array" in value:
        return np.array(value["array"], dtype=float)
    return {pair[0]: _rich(pair[1]) for pair in value["items"]}


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"unexpected {brief(value)}")
    return value


def _list(values: Any, kind: Any, least: int = 0) -> list[Any]:
    _require(len(_typed(values, list)) >= least, "an empty list")
    return [_typed(value, kind) for value in values]


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"The saved design is damaged: see {what}.")
