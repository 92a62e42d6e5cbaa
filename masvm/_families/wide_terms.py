"""An even chance for terms of one column and of many."""

from statistics import NormalDist

import numpy as np

from masvm._util.arrays import Floats, Ints


def width_factors(widths: Ints) -> Floats:
    """Return what to divide a |z| statistic by, for terms of these widths.

    A term of m noise columns shows the largest of m values of |z|. Dividing by the ratio of that
    maximum's median to one |z|'s gives it an even chance against a single noise column.
    """
    factors = np.ones(len(widths))
    quantile = NormalDist().inv_cdf
    for width in set(widths[widths > 1].tolist()):
        factors[widths == width] = quantile((1 + 0.5 ** (1 / width)) / 2) / quantile(0.75)
    return factors
