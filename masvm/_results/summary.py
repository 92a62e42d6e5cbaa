"""The parts of a summary that MASVM and LinearSVM share."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from masvm._report.tables import Table, cell
from masvm._results.two_class import TwoClassResults
from masvm._util.arrays import Ints
from masvm._util.checks import whole_number
from masvm._util.text import count, listing, shorten

Facts = list[tuple[str, object]]


def percent(share: float) -> str:
    """Format a share as a percentage."""
    return f"{100 * share:.1f}%"


def sample_facts(res: TwoClassResults) -> Facts:
    """Return the response, the classes and the size of the data."""
    sample = res._observed
    positives = int(np.count_nonzero(sample.y > 0))
    facts: Facts = [
        ("Dep. variable", sample.response_name),
        ("Positive class", f"{res.classes[1]} ({count(positives, 'row')})"),
        ("Negative class", f"{res.classes[0]} ({count(res.nobs - positives, 'row')})"),
        ("No. observations", res.nobs),
    ]
    if sample.n_groups is not None:
        facts.append(("No. groups", sample.n_groups))
    return [*facts, ("Design columns (p)", res._p)]


def validation(res: TwoClassResults, cv: str | int | Ints) -> str:
    """Say how rows were left out."""
    groups = res._observed.n_groups
    if isinstance(cv, np.ndarray):
        return f"{cv.max() + 1} given folds"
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


def sample_notes(res: TwoClassResults) -> list[str]:
    """Return what a reader must know of the data, its weights and a rule that says nothing."""
    sample, notes = res._observed, []
    if sample.formula is not None:
        notes.append(f"Formula: {shorten(' '.join(sample.formula.split()), 140)}")
    if sample.n_dropped:
        notes.append(f"Dropped {count(sample.n_dropped, 'row')} with missing values.")
    if sample.constant:
        notes.append(f"Constant columns, with slope 0: {listing(sample.constant)}.")
    if sample.weighted:
        notes.append("Losses and error rates are weighted by the sample weights.")
    if sample.class_weights != (1, 1):
        pairs = ", ".join(
            f"{cell(weight)} for {label}" for label, weight in res.class_weights.items()
        )
        notes.append(f"Class weights in the hinge losses: {pairs}.")
    if res._predicts_one_class:
        label = res.classes[int(res._scores[sample.sample_weight.argmax()] > res.threshold)]
        notes.append(f"The rule predicts one class, {label}, for every training row.")
    return notes


def rebalancing_notes(res: TwoClassResults) -> list[str]:
    """Explain a fit whose classes ``class_weight="auto"`` balanced."""
    notes = [
        "Without class weights the fit put every row in one class, or nearly so. "
        "class_weight='auto' balanced the classes and set the threshold where the probability is "
        "one half."
    ]
    if np.isinf(res.threshold):
        notes.append("The held-out scores show no signal, so every row has the same probability.")
    return notes
