"""Turn each column into ramps between its knots, and run the penalised paths on those.

A ramp's coefficient is the rise of the curve between two knots. An L1 penalty then leaves stretches
of a curve flat, and an L2 penalty shrinks its slope.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from masvm._core.chunks import chunks
from masvm._core.folds import Folds
from masvm._core.polylines import Polylines, ramp
from masvm._core.problem import Problem
from masvm._families.additive import constants
from masvm._families.additive.curves import Curves
from masvm._families.additive.knots import Knots, terms_of
from masvm._families.interface import Candidates
from masvm._families.penalised.family import penalised_family
from masvm._families.settings import Settings
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers


def additive_family(
    problem: Problem, folds: Folds, settings: Settings, workers: Workers
) -> Candidates:
    """Return a candidate for each penalised path. A column with two values keeps a plain slope."""
    knots = Knots.place(problem, _pieces(problem), workers.poll)
    owner, piece = np.nonzero((knots.at[1:] > knots.at[:-1]).T)
    ramps = _ramps(problem, knots, owner, piece, workers.poll)
    kept = np.isin(knots.columns[owner[ramps.starts[:-1]]], problem.columns_of(settings.keep))
    on_ramps = replace(settings, keep=tuple(np.flatnonzero(kept).tolist()))
    fitted = penalised_family(ramps, folds, on_ramps, workers)
    if len(knots.columns) > problem.counts.sum():
        fitted = _without(fitted, constants.NOT_IF_WIDE)

    used, plain = fitted.columns, knots.two_valued
    rises = np.zeros((len(fitted.coefs), *knots.at.shape))
    rises[:, piece[used] + 1, owner[used]] = ramps.in_units(fitted.coefs, used)[:, 1:]
    means = np.zeros(knots.at.shape)
    means[piece + 1, owner] = ramps.centre
    # Every ramp and column is centred, so the intercept stays as it is.
    heights = rises.cumsum(axis=1) - (rises * means).sum(axis=1, keepdims=True)
    slopes = rises.sum(axis=1)[:, plain] / (knots.at[-1] - knots.at[0])[plain]

    def part(own: Floats) -> Curves | None:
        lines = Polylines(knots.columns, knots.at, own).take(own.any(axis=0) & ~plain)
        return Curves(lines.in_units(problem)) if len(lines.columns) else None

    return replace(
        fitted,
        order=np.empty(0, dtype=np.intp),
        terms=[terms_of(problem, knots.columns[own.any(axis=0)], settings.keep) for own in rises],
        families=["additive"] * len(rises),
        columns=knots.columns[plain],
        coefs=np.column_stack([fitted.coefs[:, 0], slopes]),
        fold_orders=[],
        parts=[part(own) for own in heights],
    )


def additive_bytes(problem: Problem) -> float:
    """Return the most memory that the family needs: the columns, and four copies of the ramps."""
    cells = len(problem.y) * np.count_nonzero(problem.scale)
    return 8.0 * cells * (1 + 4 * _pieces(problem))


def _without(fitted: Candidates, families: tuple[str, ...]) -> Candidates:
    left = [k for k, name in enumerate(fitted.families) if name not in families]
    listed: dict[str, Any] = {
        name: [getattr(fitted, name)[k] for k in left]
        for name in ("terms", "families", "exact", "validation", "log_odds")
    }
    return replace(fitted, coefs=fitted.coefs[left], margins=fitted.margins[:, left], **listed)


def _pieces(problem: Problem) -> int:
    by_rows = round(constants.PIECES * problem.counts.sum() ** (1 / 3))
    by_columns = constants.PIECES_IN_ALL // max(int(np.count_nonzero(problem.scale)), 1)
    return int(max(constants.FEWEST_PIECES, min(by_rows, by_columns, constants.MOST_PIECES)))


def _ramps(
    problem: Problem, knots: Knots, owner: Ints, piece: Ints, poll: Callable[[], None]
) -> Problem:
    """Return the problem whose column j is ramp `piece[j]` of the knots' column `owner[j]`."""
    low, high = knots.at[piece, owner], knots.at[piece + 1, owner]
    cells = np.empty((len(problem.y), len(owner)))
    for rows in chunks(*cells.shape, poll):
        cells[rows] = ramp(knots.values[rows].take(owner, axis=1), low, high)
    # Each ramp is a term, but an indicator of missing cells goes with its column's last ramp.
    source = knots.columns[owner]
    joined = np.isin(source, problem.indicators) & (np.diff(source, prepend=-2) == 1)
    ramps = Problem.standardise(
        cells,
        problem.y,
        problem.sample_weight,
        np.flatnonzero(np.append(~joined, True)),
        counts=problem.counts,
        indicators=np.flatnonzero(joined).tolist(),
    )
    return replace(ramps, weight=problem.weight)
