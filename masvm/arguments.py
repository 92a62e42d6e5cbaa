"""The arguments of `MASVM.fit`, checked against each other and the design."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from masvm.arrays import Ints
from masvm.averaging import Settings
from masvm.design import Design
from masvm.design.columns import as_vector
from masvm.design.names import brief
from masvm.options import choice, seed, whole_number

ORDERINGS = ("l1", "kolmogorov", "mean_variance", "information_gain")
WEIGHTINGS = ("cv", "select", "aew", "equal")
LIBRARIES = ("nested", "extended")


def check_settings(
    design: Design,
    *,
    order: Any,
    n_models: Any,
    candidates: Any,
    keep: Any,
    order_folds: Any,
    cv: Any,
    weighting: Any,
    library: Any,
    random_state: Any,
) -> Settings:
    """Return the arguments with terms as positions, or raise an error that names the bad one."""
    settings = Settings(
        order=_order(design, order),
        n_models=None if n_models is None else whole_number(n_models, "n_models", 1),
        candidates=None if candidates is None else _candidates(design, candidates),
        keep=() if keep is None else design.find_terms(keep, "keep"),
        order_folds=None if order_folds is None else whole_number(order_folds, "order_folds", 2),
        cv=check_cv(design, cv),
        groups=design.groups,
        weighting=choice(weighting, "weighting", WEIGHTINGS),
        library=choice(library, "library", LIBRARIES),
        random_state=seed(random_state),
    )
    if candidates is not None and (n_models is not None or settings.order != "l1"):
        raise ValueError(
            f"candidates and {'order' if n_models is None else 'n_models'} are two ways to choose "
            "the candidates: give only one."
        )
    return settings


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _order(design: Design, order: Any) -> str | tuple[int, ...]:
    if not _is_list(order) or isinstance(order, Set):
        return choice(order, "order", ORDERINGS, "a list of terms")
    if not (terms := design.find_terms(order, "order")):
        raise ValueError("order is empty: list at least one term.")
    return terms


def _candidates(design: Design, candidates: Any) -> tuple[tuple[int, ...], ...]:
    listed = list(candidates) if _is_list(candidates) else []
    if not listed or not all(map(_is_list, listed)):
        raise ValueError(
            "candidates must be a list of lists of terms, such as [['a'], ['a', 'b']], "
            f"not {brief(candidates)}."
        )
    return tuple(design.find_terms(terms, "candidates") for terms in listed)


def check_cv(design: Design, cv: Any) -> str | int | Ints:
    """Return "loo", a number of folds, or each kept row's fold, numbered from 0."""
    if isinstance(cv, int | float | np.number):
        return whole_number(cv, "cv", 2)
    if not _is_list(cv):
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
    if np.count_nonzero(np.bincount(folds, design.sample_weight)) < 2:
        raise ValueError("cv puts every row in one fold, so nothing can be left out.")
    if design.groups is not None:
        fold_of = np.empty(design.groups.max() + 1, dtype=np.intp)
        fold_of[design.groups] = folds
        if (split := fold_of[design.groups] != folds).any():
            raise ValueError(
                f"cv splits the group of row {design.index[split.argmax()]!r} between folds. "
                "Rows of one group must share a fold."
            )
    return folds
