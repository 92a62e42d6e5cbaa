"""A rule's score, split into what each term adds to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from masvm._core.rule import Rule, pick
from masvm._design import INTERCEPT, Encoder
from masvm._results.row_values import TrainingCovariates, require_table
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints, owners

KERNEL, CLIPPING = "(kernel)", "(clipping)"


def by_column(rule: Rule, values: Floats) -> Floats:
    """Return what each of the rule's `reads` adds on its own, given complete rows of them."""
    added = np.zeros(values.shape)
    added[:, np.searchsorted(rule.reads, rule.columns)] = rule.centred(values) * rule.slopes
    for weight, part in rule.parts:
        if (own := part.by_column(pick(values, rule.reads, part.columns))) is not None:
            added[:, np.searchsorted(rule.reads, part.columns)] += weight * own
    return added


def is_additive(rule: Rule) -> bool:
    """Say whether the score is a sum of functions of one column each, before any clipping."""
    return all(p.by_column(np.zeros((1, len(p.columns)))) is not None for _, p in rule.parts)


def contribution_table(
    rule: Rule, encoder: Encoder, values: Floats, index: pd.Index
) -> pd.DataFrame:
    """Return a column for the intercept and for each term, and one for whatever else there is."""
    rest = [KERNEL] * (not is_additive(rule)) + [CLIPPING] * rule.clipped
    names = [INTERCEPT, *encoder.terms, *rest]
    require_table(len(values), len(names))
    known = ~np.isnan(values).any(axis=1)
    values, table = values[known], np.zeros((len(values), len(names)))
    terms, first = np.unique(owners(encoder.starts, rule.reads), return_index=True)
    table[:, 0], table[~known] = rule.level, np.nan
    if len(terms):
        table[np.ix_(known, 1 + terms)] = np.add.reduceat(by_column(rule, values), first, axis=1)
    for name, whole in zip((KERNEL, CLIPPING), (rule.unclipped, rule), strict=True):
        if name in rest:
            table[known, names.index(name)] = whole.score(values) - table[known].sum(axis=1)
    return pd.DataFrame(table, index, names, copy=False)


@record("term_effects")
@dataclass(frozen=True, eq=False)
class TermEffects:
    """How much the terms in use move the score over the training rows.

    Attributes
    ----------
    terms : ndarray
    spread, bend : ndarray
        The SD of each term's contribution, and of what a line in its columns leaves of that.
    kernel : float
        The SD of what no single term accounts for.
    """

    terms: Ints
    spread: Floats
    bend: Floats
    kernel: float

    @classmethod
    def measure(cls, rule: Rule, starts: Ints, training: TrainingCovariates | None) -> Self:
        """Measure them. Without the training rows, a term's columns count as uncorrelated."""
        term_of = owners(starts, rule.reads)
        terms, first, widths = np.unique(term_of, return_index=True, return_counts=True)
        squares = np.bincount(
            owners(starts, rule.columns), (rule.slopes * rule.scale) ** 2, len(starts)
        )
        spread, bend, kernel = np.sqrt(squares[terms]), np.zeros(len(terms)), 0.0
        if training is None:
            return cls(terms, spread, bend, kernel)
        share = training.problem.sample_weight / training.problem.sample_weight.sum()
        if rule.parts:
            values = training.values(rule.reads)
            added = by_column(rule, values)
            for k, own in enumerate(np.split(np.arange(len(term_of)), first[1:])):
                spread[k], bend[k] = _spreads(added[:, own].sum(axis=1), values[:, own], share)
            if not is_additive(rule):
                rest = rule.unclipped.score(values) - added.sum(axis=1)
                kernel = _spreads(rest, values[:, :0], share)[0]
        else:
            for k in np.flatnonzero(widths > 1).tolist():
                own = first[k] + np.arange(widths[k])
                added = training.problem.Z.take(rule.columns[own]) @ (rule.slopes * rule.scale)[own]
                spread[k] = np.sqrt(share @ added**2)
        return cls(terms, spread, bend, kernel)


def _spreads(added: Floats, columns: Floats, share: Floats) -> tuple[float, float]:
    """Return the SD of `added`, and of its residuals from a regression on `columns`."""
    root = np.sqrt(share)
    added, columns = root * (added - share @ added), root[:, None] * (columns - share @ columns)
    left = added - columns @ np.linalg.lstsq(columns, added, rcond=None)[0]
    return float(np.linalg.norm(added)), float(np.linalg.norm(left))
