"""The parts of a summary that MASVM and LinearSVM share."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from masvm._report.tables import Table, cell
from masvm._results.base import Predictor
from masvm._results.two_class import TwoClassResults
from masvm._util.arrays import Ints
from masvm._util.checks import whole_number
from masvm._util.text import by_count, count, listing, shorten

Facts = list[tuple[str, object]]


def percent(share: float) -> str:
    """Format a share as a percentage."""
    return f"{100 * share:.1f}%"


def size_facts(res: Predictor) -> Facts:
    """Return the size of the data."""
    groups = res._observed.n_groups
    grouped: Facts = [] if groups is None else [("No. groups", groups)]
    return [("No. observations", res.nobs), *grouped, ("Design columns (p)", res._p)]


def sample_facts(res: TwoClassResults) -> Facts:
    """Return the response, the classes and the size of the data."""
    negatives, positives = np.bincount(res._observed.codes).tolist()
    return [
        ("Dep. variable", res._observed.response_name),
        ("Positive class", f"{res.classes[1]} ({count(positives, 'row')})"),
        ("Negative class", f"{res.classes[0]} ({count(negatives, 'row')})"),
        *size_facts(res),
    ]


def validation(res: TwoClassResults, cv: str | int | Ints) -> str:
    """Say how rows were left out."""
    groups = res._observed.n_groups
    if isinstance(cv, np.ndarray):
        return f"{cv.max() + 1} folds"
    if isinstance(cv, int):
        return count(min(cv, groups or int(np.count_nonzero(res._observed.sample_weight))), "fold")
    return "leave-one-out" if groups is None else "leave-group-out"


def coefficient_table(
    res: TwoClassResults, title: str, columns: Mapping[str, pd.Series], max_rows: int | None
) -> Table:
    """Tabulate the intercept and the nonzero slopes: if there are too many, the largest per SD.

    Each of `columns` is indexed like ``params``, and NaN leaves a cell blank.
    """
    size = res.standardized_params.abs().to_numpy()
    shown = 1 + res._rule.columns
    if max_rows is not None and len(shown) > whole_number(max_rows, "max_rows", 1):
        title += f": the {max_rows} largest per SD, of {len(shown)} that are not 0"
        shown = shown[np.argsort(-size[shown], kind="stable")[:max_rows]]
    elif len(shown) < res._p:
        title += f" ({res._p - len(shown)} of {res._p} slopes are 0, and not shown)"
    frame = pd.DataFrame(columns).iloc[[0, *shown]]
    return Table.from_frame(title, frame.astype(object).where(frame.notna(), None))


def per_sd(res: TwoClassResults) -> pd.Series:
    """Return each slope times its column's SD, with a blank for the intercept."""
    slopes = res.standardized_params.copy()
    slopes.iloc[0] = np.nan
    return slopes


def data_notes(res: Predictor) -> list[str]:
    """Return what a reader must know of the data and its weights."""
    own, notes = res._observed, []
    if own.formula is not None:
        notes.append(f"Formula: {shorten(' '.join(own.formula.split()), 140)}")
    if own.n_dropped:
        causes = f", in {by_count(own.dropped_by)}" if own.dropped_by else ""
        notes.append(f"Dropped {count(own.n_dropped, 'row')} with missing values{causes}.")
    if own.filled:
        cells = count(sum(own.filled.values()), "missing cell")
        notes.append(f"Filled {cells}, in {by_count(own.filled)}.")
    if own.n_constant:
        more = own.n_constant - len(own.constant)
        names = listing(own.constant) + f" and {more} more" * bool(more)
        notes.append(f"Constant columns, with slope 0: {names}.")
    if own.weighted:
        notes.append("Losses and error rates are weighted by the sample weights.")
    if set(own.class_weights) != {1}:
        pairs = listing(res.class_weights.items(), 10, lambda p: f"{cell(p[1])} for {p[0]}")
        notes.append(f"Class weights in the hinge losses: {pairs}.")
    return notes


def sample_notes(res: TwoClassResults) -> list[str]:
    """Return `data_notes`, and what a reader must know of the threshold."""
    notes = data_notes(res)
    if res._predicts_one_class:
        label = res.classes[res._codes(res._scores)[res._observed.sample_weight.argmax()]]
        notes.append(f"The rule predicts one class, {label}, for every training row.")
    if res._rebalanced:
        notes.append(
            "Without class weights the fit put every row in one class, or nearly so. "
            "class_weight='auto' balanced the classes"
            + ("." if res._cut_off else " and set the threshold where the probability is one half.")
        )
    if res._sigmoid.slope == 0:
        notes.append("The held-out scores show no signal, so every row has the same probability.")
    if res._cut_off:
        held_out = res._measures(res._labelled(None, None, None, held_out=True))
        notes.append(
            f"The threshold was chosen for {res._cut_off}. On held-out scores the sensitivity is "
            f"{percent(held_out['sensitivity'])}, and the specificity "
            f"{percent(held_out['specificity'])}."
        )
    return notes
