"""Variable selection in ROC regression: how well a marker discriminates, and for whom."""

from masvm.roc.bootstrap import ROCBootstrap
from masvm.roc.model import ROCRegression
from masvm.roc.path import GroupPath, group_path
from masvm.roc.results import ROCResults

__all__ = ["GroupPath", "ROCBootstrap", "ROCRegression", "ROCResults", "group_path"]
