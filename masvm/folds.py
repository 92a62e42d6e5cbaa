"""Seeded, stratified folds."""

import numpy as np

from masvm.arrays import Ints
from masvm.problem import Problem


def assign_folds(problem: Problem, count: int, groups: Ints | None, seed: int) -> Ints:
    """Return each row's fold, numbered from 0.

    Rows, or whole groups, are shuffled within their class and dealt out in turn. There are fewer
    than `count` folds if there are fewer to deal. Rows of weight 0 change no other row's fold, and
    neither does the choice of positive class.
    """
    used = problem.sample_weight > 0
    like_first = used & (problem.y == problem.y[np.argmax(used)])
    if groups is None:
        groups = np.arange(len(used))
    size = np.bincount(groups, used)
    share = np.bincount(groups, like_first) / np.maximum(size, 1)
    units = np.random.default_rng(seed).permutation(np.flatnonzero(size))
    if len(units) < 2:
        raise ValueError("groups puts every row in one group, so nothing can be left out")
    units = units[np.argsort(share[units], kind="stable")]
    fold_of = np.zeros(len(size), dtype=np.intp)
    fold_of[units] = np.arange(len(units)) % count
    return fold_of[groups]
