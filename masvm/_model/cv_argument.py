"""The `cv` argument of a fit."""

from typing import Any

import numpy as np
import pandas as pd

from masvm._core.folds import require_several
from masvm._design import Design, Inputs
from masvm._util.arrays import Ints
from masvm._util.checks import whole_number
from masvm._validation.splits import given_splits


def check_cv(inputs: Inputs, design: Design, cv: Any, groups: Any) -> str | int | Ints:
    """Return "loo", a number of folds, or each kept row's fold, numbered from 0."""
    if design.groups is not None:
        require_several(design.groups, design.sample_weight, "groups puts every row in one group")
    if isinstance(cv, int | float | np.number):
        return whole_number(cv, "cv", 2)
    if (splits := given_splits(inputs, design, cv, groups)) is None:
        return "loo"
    n, complete = len(design.codes), True
    folds, times = np.zeros(n, dtype=np.intp), np.zeros(n)
    for split in splits:
        folds[split.test] = split.fold
        times[split.test] += 1
        if split.listed is not None:
            complete &= np.array_equal(np.sort(np.r_[split.listed, split.test]), np.arange(n))
    if not complete or (times != 1).any():
        raise ValueError(
            "cv must put each row in exactly one test set and train on all the others, as KFold, "
            "StratifiedKFold and GroupKFold do. validate() takes any splits."
        )
    folds = pd.factorize(folds)[0].astype(np.intp)
    require_several(folds, design.sample_weight, "cv puts every row in one fold")
    if design.groups is not None:
        fold_of = np.empty(design.groups.max() + 1, dtype=np.intp)
        fold_of[design.groups] = folds
        if (torn := fold_of[design.groups] != folds).any():
            raise ValueError(
                f"cv splits the group of row {design.index[torn.argmax()]!r} between folds. "
                "Rows of one group must share a fold."
            )
    return folds
