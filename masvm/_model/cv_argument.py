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
    if hasattr(cv, "split") and not isinstance(cv, str | bytes):
        # A splitter counts the user's rows. A dropped one borrows a neighbour's class and group.
        rows = np.maximum(design.kept.cumsum() - 1, 0)
        groups = None if design.groups is None else design.groups[rows]
        splits = cv.split(np.empty((len(rows), 1)), design.codes[rows], groups)
        labels = _partition(splits, len(rows))[design.kept]
    elif is_list(cv):
        labels = _labels(design, cv)[design.kept]
    else:
        others = "a number of folds, a fold label for each row, or a scikit-learn splitter"
        return choice(cv, "cv", ("loo",), others)
    folds = pd.factorize(labels)[0].astype(np.intp)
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


def _labels(design: Design, cv: Any) -> Any:
    """Return a fold label for each of the user's rows, from labels or (train, test) pairs."""
    rows, cv = len(design.kept), cv if hasattr(cv, "__len__") else list(cv)
    if isinstance(cv, list | tuple) and cv and is_list(cv[0]) and all(map(is_list, cv[0])):
        return _partition(cv, rows)
    labels = as_vector(cv, "cv")
    if len(labels) != rows:
        raise ValueError(
            f"cv must hold a fold label for each of the {rows} rows, but has {len(labels)}."
        )
    if isinstance(cv, pd.Series) and not cv.index[design.kept].equals(design.index):
        raise ValueError("cv and the data have different indexes. Align them, or pass an array.")
    return labels


def _partition(splits: Any, n: int) -> Ints:
    """Return each row's fold, given splits as positions or masks."""
    folds, times, complete = np.zeros(n, dtype=np.intp), np.zeros(n), True
    for fold, split in enumerate(splits):
        try:
            train, test = (np.arange(n)[np.asarray(rows)] for rows in split)
        except (IndexError, ValueError) as error:
            raise ValueError(f"cv must hold (train, test) pairs for {n} rows: {error}") from None
        folds[test] = fold
        times[test] += 1
        complete &= np.array_equal(np.sort(np.concatenate([train, test])), np.arange(n))
    if not complete or (times != 1).any():
        raise ValueError(
            "cv must put each row in exactly one test set and train on all the others, as KFold, "
            "StratifiedKFold and GroupKFold do. validate() takes any splits."
        )
    return folds
