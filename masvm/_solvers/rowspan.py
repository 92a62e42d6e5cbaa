"""A stand-in with at most n columns for a matrix with many more."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from masvm._util.arrays import Floats


class RowSpan:
    """The rows of Z in an orthonormal basis of their span.

    Slopes of least norm lie in that span, so an L2 fit or one by the tie rule can be made on
    `root`, and then expanded.

    Attributes
    ----------
    gram : ndarray, shape (n, n)
        Z Z', which is also root root'.
    root : ndarray, shape (n, rank)
    """

    def __init__(self, Z: Floats) -> None:
        self._Z, self.gram = Z, Z @ Z.T
        factor, pivots, rank, _ = lapack.dpstrf(self.gram, lower=True)
        self.root = np.tril(factor[:, :rank])[np.argsort(pivots)]
        self._spanning = pivots[:rank] - 1

    def expand(self, coefs: Floats) -> Floats:
        """Turn rows of (intercept, slopes of `root`) into rows of (intercept, slopes of Z)."""
        mix = np.zeros((len(self._Z), len(coefs)))
        mix[self._spanning] = solve_triangular(self.root[self._spanning].T, coefs[:, 1:].T)
        return np.hstack([coefs[:, :1], mix.T @ self._Z])
