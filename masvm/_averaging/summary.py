"""The summary of an averaged fit: the facts, the candidates, the coefficients, and notes."""

import numpy as np
import pandas as pd

from masvm._averaging.attributes import AveragedFit
from masvm._report.tables import Summary, Table
from masvm._results.summary import (
    Facts,
    coefficient_table,
    per_sd,
    percent,
    rebalancing_notes,
    sample_facts,
    sample_notes,
)
from masvm._util.checks import whole_number
from masvm._util.text import listing

_METHODS = {
    "cv": "MA-SVM Results: weights by least CV loss",
    "select": "MS-SVM Results: the candidate of least clipped CV loss",
    "aew": "AEW Results: exponential weights",
    "equal": "Averaged SVM Results: equal weights",
}
_ORDERINGS = {
    "l1": "L1 path",
    "kolmogorov": "Kolmogorov",
    "mean_variance": "mean-variance",
    "information_gain": "information gain",
}
_TERMS_WIDTH = 32


def summarise(res: AveragedFit, max_rows: int | None) -> Summary:
    """Return the summary, with at most `max_rows` candidates and slopes."""
    if max_rows is not None:
        whole_number(max_rows, "max_rows", 1)
    tables = []
    several = res.model_table["family"].nunique() > 1
    if several:
        tables.append(_families(res))
    if not several or max_rows is None:
        tables.append(_candidates(res, max_rows))
    widths = np.diff(res._observed.encoder.starts)
    holding = pd.Series([np.nan, *res.term_weights.to_numpy().repeat(widths)], res.params.index)
    columns = {"coef": res.params, "coef per SD": per_sd(res), "term weight": holding}
    tables.append(coefficient_table(res, "Averaged coefficients", columns, max_rows))
    return Summary(_METHODS[res._settings.weighting], _facts(res), tables, _notes(res))


def _facts(res: AveragedFit) -> Facts:
    sample, diagnostics = res._observed, res.diagnostics
    positive = sample.sample_weight @ (sample.y > 0) / sample.sample_weight.sum()
    facts: Facts = [
        *sample_facts(res),
        ("Candidates (K)", diagnostics.K),
        ("Largest size (k_bar)", diagnostics.k_bar),
        ("Ordering", _ordering(res)),
        ("Validation", res._candidates.validation[0]),
        ("CV hinge loss", res.cv_loss),
        ("Intercept-only loss", res.null_loss),
        ("CV error", percent(res.cv_error)),
        ("Intercept-only error", percent(min(positive, 1 - positive))),
        ("Threshold", res.threshold),
    ]
    # The theorem is about unpenalised candidates.
    if any(res._candidates.exact):
        facts.append(("Optimality rate", diagnostics.optimality_rate))
    return facts


def _ordering(res: AveragedFit) -> str:
    settings = res._settings
    if not any(res._candidates.exact):
        return "extended library"
    if settings.candidates is not None:
        return "given candidates"
    return _ORDERINGS[settings.order] if isinstance(settings.order, str) else "given"


def _families(res: AveragedFit) -> Table:
    families = res.model_table.groupby("family", sort=False)
    table = families.agg({"columns": "max", "cv_loss": "min", "weight": "sum"})
    if families.ngroups == len(res.weights):
        table.columns = ["columns", "CV loss", "weight"]
    else:
        table.columns = ["most columns", "best CV loss", "weight"]
        table.insert(0, "candidates", families.size())
    return Table.from_frame("Families of candidates", table)


def _candidates(res: AveragedFit, max_rows: int | None) -> Table:
    shown, title = res.model_table, "Candidates"
    if max_rows is not None and len(shown) > max_rows:
        weighted = shown[shown["weight"] > 0]
        shown = weighted.nlargest(max_rows, "weight").sort_index()
        title += f": the {len(shown)} of {len(res.weights)} with "
        if len(shown) == len(weighted):
            title += "any weight"
        else:
            title += f"most weight, {shown['weight'].sum():.2f} in all"
    rows, above = [], None
    for number, family, *figures in shown.itertuples(name=None):
        terms = res.candidates[number - 1]
        if family == "nested" and above and terms[: len(above)] == above != terms:
            described = "+ " + _fit_to_width(terms[len(above) :])
        else:
            described = _fit_to_width(terms) or "intercept only"
        if res.fold_agreement is not None:
            figures.insert(1, f"{res.fold_agreement[number]:.0%}")
        rows.append([number, described, *figures])
        above = terms
    agreement = [] if res.fold_agreement is None else ["folds agree"]
    headers = ["", "terms", "columns", *agreement, "CV loss", "weight"]
    return Table(title, headers, rows, "ll".ljust(len(headers), "r"))


def _fit_to_width(terms: list[str]) -> str:
    """List as many terms as fit, and at least one."""
    lists = (listing(terms, limit) for limit in range(min(len(terms), _TERMS_WIDTH), 1, -1))
    return next((text for text in lists if len(text) <= _TERMS_WIDTH), listing(terms, 1))


def _notes(res: AveragedFit) -> list[str]:
    settings, notes = res._settings, sample_notes(res)
    if res._rebalanced:
        notes += rebalancing_notes(res)
    if settings.keep:
        notes.append(f"Kept in every candidate: {listing(res.order[: len(settings.keep)])}.")
    if res.fold_agreement is not None:
        notes.append(
            f"The ordering is cross-fitted over {len(res._candidates.fold_orders)} folds; 'folds "
            "agree' is the share of a candidate's terms that their orderings also chose."
        )
    elif settings.order_folds is None and _ordering(res) in _ORDERINGS.values():
        notes.append("The ordering saw every row, so the CV loss and error are optimistic.")
    if res._rule.clipped:
        notes.append("Scores are clipped to [-1, 1], in the CV losses too.")
    notes.append("A term is 0 in candidates that lack it; the others make up its 'term weight'.")
    return notes
