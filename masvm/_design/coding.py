"""Coding every term on the training rows, and laying the columns side by side."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from masvm._design.columns import Vector
from masvm._design.factors import NotAFactorError
from masvm._design.formula.expressions import Expression
from masvm._design.source import reserve
from masvm._design.terms import Term, Values, Variable
from masvm._util.arrays import Floats, Ints
from masvm._util.text import examples


def assemble(
    terms: Sequence[Any],
    others: Mapping[int, tuple[Expression, ...]],
    data: Mapping[str, Vector],
    block: Floats,
    factors: Collection[str],
) -> tuple[Sequence[str | Term], Ints, Floats]:
    """Code the `others`, and lay them among the numeric columns in `block`."""
    if not others:
        return terms, np.arange(len(terms) + 1), block
    rows = len(block)
    variables, values = _learn(
        {e.name: e for term in others.values() for e in term}, data, rows, factors
    )

    present = {frozenset([t] if isinstance(t, str) else [e.name for e in t]) for t in terms}
    present.add(frozenset())
    coded = {}
    widths = np.ones(len(terms))  # Floats, which a giant interaction cannot overflow.
    for t, term in others.items():
        # As in R, a factor keeps its reference level if the model lacks the term without it.
        names = frozenset(e.name for e in term)
        coded[t] = Term(
            tuple(
                variables[e.name]
                if names - {e.name} in present
                else variables[e.name].every_level()
                for e in term
            )
        )
        widths[t] = coded[t].width
    widest = coded[max(coded, key=widths.__getitem__)]
    reserve(
        rows * widths.sum(),
        f"A design of {rows:,} rows and {int(widths.sum()):,} columns",
        f"Its widest term is {widest.name!r}, with {widest.width:,} columns: "
        "merge levels, or use fewer terms or rows.",
    )

    starts = np.append(0, np.cumsum(widths)).astype(np.intp)
    X = np.empty((rows, starts[-1]))
    X[:, np.delete(starts[:-1], list(coded))] = block
    recipes = list(terms)
    for t, coding in coded.items():
        X[:, starts[t] : starts[t + 1]] = coding.matrix(values)
        if not isinstance(terms[t], str) or coding.variables[0].levels is not None:
            recipes[t] = coding
    return recipes, starts, X


def _learn(
    expressions: Mapping[str, Expression],
    data: Mapping[str, Vector],
    rows: int,
    factors: Collection[str],
) -> tuple[dict[str, Variable], dict[str, Values]]:
    """Learn each variable. One error names all the text columns that are no factors."""
    variables, values, refused = {}, {}, {}
    for name, expression in expressions.items():
        try:
            variables[name], values[name] = Variable.learn(expression, data, rows, name in factors)
        except NotAFactorError as error:
            refused[name] = error
    if not refused:
        return variables, values
    first = refused.pop(next(iter(refused)))
    if not refused:
        raise first
    raise NotAFactorError(f"{first} Other text columns that are no factors: {examples(refused)}.")
