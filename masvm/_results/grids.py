"""A fit on a grid of one or two covariates, for the plots of terms and of the boundary."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from masvm._design import Encoder
from masvm._report.effect_plots import Axis, TermPanel, level_text
from masvm._results.row_values import RowValues, typical
from masvm._util.arrays import Floats, Ints, as_dense
from masvm._util.text import suggestion

_POINTS = 200
_MOST_LEVELS_APART = 6
_CELLS_AT_ONCE = 2_000_000
_MOST_COLUMNS = 20_000

#: Turns rows of some design columns into a row of results for each.
Evaluator = Callable[[Floats], Floats]


def axis(encoder: Encoder, rows: RowValues, name: str, points: int = _POINTS) -> Axis:
    """Return a factor's levels, or evenly spaced values over a number's range."""
    observed = rows.variable(name)
    known = observed.dropna()
    if known.empty:
        raise ValueError(f"{name!r} has no value in these rows, so it cannot be plotted.")
    numeric = pd.api.types.is_numeric_dtype(known) and not pd.api.types.is_bool_dtype(known)
    if not numeric or encoder.is_factor(name) or known.round(9).nunique() <= 2:
        levels = known.round(9) if numeric else known
        return Axis(name, levels.drop_duplicates().sort_values().tolist(), True, observed)
    return Axis(name, np.linspace(known.min(), known.max(), points).tolist(), False, observed)


def _design_rows(
    encoder: Encoder, rows: RowValues, terms: list[int], grid: Mapping[str, Any]
) -> tuple[Ints, Floats]:
    """Return the columns of `terms`, and their values with other variables held typical."""
    data = dict(grid)
    for name in {name for term in terms for name in encoder.reads(term)} - data.keys():
        data[name] = typical(rows.variable(name), axis(encoder, rows, name).discrete)
    columns = np.concatenate([np.arange(*encoder.starts[t : t + 2]) for t in terms])
    return columns, as_dense(encoder.encode(data, columns, warn=False, fill_empty=True).X)


def _evaluate(
    evaluator: Evaluator, reads: Ints, usual: Floats, columns: Ints, values: Floats
) -> Floats:
    """Evaluate rows with `values` in `columns`, and the `usual` values in the other `reads`."""
    used = np.isin(columns, reads)
    places, step = np.searchsorted(reads, columns[used]), 1 + _CELLS_AT_ONCE // (1 + len(reads))
    results = []
    for start in range(0, len(values), step):
        block = np.tile(usual, (len(values[start : start + step]), 1))
        block[:, places] = values[start : start + step, used]
        results.append(evaluator(block))
    return np.concatenate(results)


def term_panel(
    encoder: Encoder,
    rows: RowValues,
    term: int,
    reads: Ints,
    contribution: Evaluator,
    names: list[str],
    filled: Mapping[str, int],
) -> TermPanel:
    """Trace a term along its first numeric variable, at a few values of a second one.

    `contribution` gives a column for each of `names`: one, or else one for each class.
    """
    x, *others = sorted(
        (axis(encoder, rows, name) for name in encoder.reads(term)), key=lambda a: a.discrete
    )
    cases: dict[str, dict[str, Any]] = {"": {}}
    if others and len(names) == 1:
        by = others[0]
        levels = by.observed.value_counts().index[:_MOST_LEVELS_APART].sort_values().tolist()
        if not by.discrete:
            levels = by.observed.quantile([0.1, 0.5, 0.9]).unique().tolist()
        cases = {f"{by.name} = {level_text(level)}": {by.name: level} for level in levels}
    points = x.values + [None] * (x.name in filled)
    curves: dict[str, Floats] = {}
    for case, held in cases.items():
        columns, values = _design_rows(encoder, rows, [term], {x.name: points, **held})
        traced = _evaluate(contribution, reads, np.zeros(len(reads)), columns, values)
        if len(names) > 1:  # Each pair of classes has a centre of its own.
            traced -= traced[: len(x.values)].mean(axis=0)
        curves |= {case or name: curve for name, curve in zip(names, traced.T, strict=True)}
    return TermPanel(encoder.terms[term], x, curves)


def plane(
    encoder: Encoder, rows: RowValues, names: tuple[str, str], reads: Ints, score: Evaluator
) -> tuple[Axis, Axis, Floats]:
    """Score a grid of two variables, with other terms at their means. Rows follow the second."""
    if len(reads) > _MOST_COLUMNS:
        raise ValueError(
            f"The fit uses {len(reads):,} columns, and a boundary is drawn for up to "
            f"{_MOST_COLUMNS:,}. Use plot_terms()."
        )
    variables = [encoder.reads(term) for term in range(len(encoder.terms))]
    known = dict.fromkeys(name for own in variables for name in own)
    for name in names:
        if name not in known:
            raise ValueError(f"{name!r} is not a covariate of the model. {suggestion(name, known)}")
    if names[0] == names[1]:
        raise ValueError(f"A boundary needs two different covariates, not {names[0]!r} twice.")
    x, y = (axis(encoder, rows, name, 150) for name in names)
    grid = {x.name: x.values * len(y.values), y.name: [v for v in y.values for _ in x.values]}
    terms = [term for term, own in enumerate(variables) if not grid.keys().isdisjoint(own)]
    usual = np.nanmean(rows.values(reads), axis=0)
    scores = _evaluate(score, reads, usual, *_design_rows(encoder, rows, terms, grid))
    return x, y, scores.reshape(len(y.values), len(x.values), *scores.shape[1:])
