"""ROC regressions, from version 1 to version 2."""

from masvm._storage.codec import Record, renamed

STEPS = {
    "FullModel": renamed("roc_full_model"),
    "ModelSearch": renamed("roc_search"),
    "ROCFacts": renamed("roc_facts"),
    "ClassModels": renamed("roc_class_models"),
    "ROCResults": lambda fields: Record("roc_results", {"fit": renamed("roc_fit")(fields)}),
    "SortedResiduals": renamed("roc_residuals"),
    "Reweighting": renamed("roc_reweighting"),
}
