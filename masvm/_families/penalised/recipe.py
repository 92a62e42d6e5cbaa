"""What a penalised path offers to the code that runs it through the folds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masvm._util.arrays import Floats, Ints


class Fits(NamedTuple):
    """Some folds' fits along a path.

    Attributes
    ----------
    columns : ndarray
        Those that any of them uses.
    coefs : ndarray, shape (steps, 1 + len(columns))
        The intercept and slopes at each step, summed over the folds.
    orders : ndarray, shape (folds, terms)
        The order in which terms entered, if the path is forward selection.
    """

    columns: Ints
    coefs: Floats
    orders: Ints | tuple[()] = ()


class PathRecipe(NamedTuple):
    """A path of `steps` fits on `width` coordinates.

    Attributes
    ----------
    follow : callable
        ``follow(rows, bounds, held_out)`` fits the path without each ``rows[bounds[k]:bounds[k +
        1]]``, and stores those rows' scores in `held_out`, which has a row for each step.
    to_slopes : callable
        Turns slopes of its coordinates into slopes of the design's columns.
    refit : bool
        Whether its coefficients come from a fit to all the rows, and not from the folds' mean.
    together : bool
        Whether it is quicker to follow in several folds at once.
    """

    name: str
    steps: int
    width: int
    follow: Callable[[Ints, Ints, Floats], Fits]
    to_slopes: Callable[[Floats], Floats] = np.asarray
    refit: bool = False
    together: bool = False
