"""The `cv` argument of a fit."""

from typing import Any

import numpy as np
import pandas as pd

from masvm._core.folds import require_several
from masvm._design import Design
from masvm._design.columns import as_vector
from masvm._util.arrays import Ints
from masvm._util.checks import choice, is_list, whole_number


def check_cv(design: Design, cv: Any) -> str | int | Ints:
    """Return "loo", a number of folds, or each kept row's fold, numbered from 0."""
    if design.groups is not None:
        require_several(design.groups, design.sample_weight, "groups puts every row in one group")
    if isinstance(cv, int | float | np.number):
        return whole_number(cv, "cv", 2)
    if not is_list(cv):
        return choice(cv, "cv", ("loo",), "a number of folds, or a fold label for each row")
    labels = as_vector(cv, "cv")
    if len(labels) != len(design.kept):
        raise ValueError(
            f"cv must hold a fold label for each of the {len(design.kept)} rows, "
            f"but has {len(labels)}."
        )
    if isinstance(cv, pd.Series) and not cv.index[design.kept].equals(design.index):
        raise ValueError("cv and the data have different indexes. Align them, or pass an array.")
    folds = pd.factorize(labels[design.kept])[0].astype(np.intp)
    if folds.min() < 0:
        raise ValueError(f"cv has no fold label for row {design.index[folds.argmin()]!r}.")
    require_several(folds, design.sample_weight, "cv puts every row in one fold")
    if design.groups is not None:
        fold_of = np.empty(design.groups.max() + 1, dtype=np.intp)
        fold_of[design.groups] = folds
        if (split := fold_of[design.groups] != folds).any():
            raise ValueError(
                f"cv splits the group of row {design.index[split.argmax()]!r} between folds. "
                "Rows of one group must share a fold."
            )
    return folds
