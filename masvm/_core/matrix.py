"""The standardised design, as the few operations that a solver may ask of it."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from masvm._util.arrays import Floats, Ints, Mask

_ROUNDING = 4 * np.finfo(float).eps


class Matrix(Protocol):
    """Columns with weighted mean 0 and SD 1, however they are stored."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""

    @property
    def size(self) -> int:
        """The number of stored cells: the multiplications in one product."""

    def __matmul__(self, slopes: Floats) -> Floats:
        """Return Z @ slopes."""

    def __rmatmul__(self, weights: Floats) -> Floats:
        """Return weights @ Z."""

    def dense(self, columns: Ints | None = None) -> Floats:
        """Return some columns as an array, or all of them in C order. Never write to it."""

    def rows(self, used: Mask) -> Self:
        """Return some rows."""


@dataclass(frozen=True, eq=False)
class DenseMatrix:
    """A `Matrix` that is held as an array in C order."""

    values: Floats

    __array_ufunc__ = None  # NumPy then leaves `array @ self` to __rmatmul__.

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.values), self.values.shape[1]

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.values.size

    def __matmul__(self, slopes: Floats) -> Floats:
        return self.values @ slopes

    def __rmatmul__(self, weights: Floats) -> Floats:
        return weights @ self.values

    def dense(self, columns: Ints | None = None) -> Floats:
        """Return some columns, or without a copy all of them."""
        return self.values if columns is None else self.values[:, columns]

    def rows(self, used: Mask) -> Self:
        """Return some rows."""
        return type(self)(self.values[used])


def standardise(X: Floats, sample_weight: Floats) -> tuple[Matrix, Floats, Floats]:
    """Return the standardised columns, their means and their SDs. `X` is left as it is."""
    share = sample_weight / sample_weight.sum()
    origin = X[np.argmax(share)]
    Z = np.subtract(X, origin, order="C")
    shift = np.einsum("i,ij->j", share, Z)
    Z -= shift
    scale = _root_mean_square(Z, share)
    # A sum of shares, say, varies only in its last digit.
    scale[scale < _ROUNDING * np.abs(origin)] = 0
    Z *= np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    return DenseMatrix(Z), origin + shift, scale


def _root_mean_square(Z: Floats, share: Floats) -> Floats:
    size = np.sqrt(np.einsum("i,ij,ij->j", share, Z, Z))
    # Squares overflow or vanish in extreme units, so those columns are scaled first.
    extreme = np.flatnonzero((size < 1e-140) | (size > 1e140))
    if len(extreme):
        part = Z[:, extreme]
        largest = np.abs(part).max(axis=0, initial=np.finfo(float).tiny)
        part /= largest
        size[extreme] = largest * np.sqrt(np.einsum("i,ij,ij->j", share, part, part))
    return size
