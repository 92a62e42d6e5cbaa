"""ROC regressions, from version 1 to version 2."""

from typing import Any

from masvm._storage.codec import Record, renamed


def _results(old: dict[str, Any]) -> Record:
    """Keep the figures: normal errors by default, steps at ties, and residuals, not ranks."""
    fit = renamed("roc_fit")(old)
    selected = {"models": fit.fields.pop("models"), "values": fit.fields.pop("deviations")}
    selected |= {"weights": [None] * 3, "ranks": False, "chords": False}
    fit.fields.update(selected=Record("roc_marker_model", selected), format_1=True)
    return Record("roc_results", {"fit": fit})


STEPS = {
    "FullModel": renamed("roc_full_model"),
    "ModelSearch": renamed("roc_search"),
    "ROCFacts": renamed("roc_facts"),
    "ClassModels": renamed("roc_class_models"),
    "ROCResults": _results,
    "SortedResiduals": renamed("roc_residuals"),
    "Reweighting": renamed("roc_reweighting"),
}
