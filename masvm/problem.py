"""A classification sample as the solvers see it: standardised arrays, without names or labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from masvm.arrays import Floats, Ints

_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Problem:
    """Standardised columns, signs and row weights.

    Attributes
    ----------
    Z : ndarray, shape (n, p)
        Columns with sample-weighted mean 0 and SD 1, in C order. A constant column is all zeros.
    y : ndarray, shape (n,)
        +1 or -1.
    sample_weight, weight : ndarray, shape (n,)
        The user's weights, and those times the class weights. The second multiplies the loss.
    starts : ndarray, shape (terms + 1,)
        Term ``t`` owns the columns ``starts[t]:starts[t + 1]``.
    centre, scale : ndarray, shape (p,)
        Each column's mean and SD in the data's units. The SD of a constant column is 0.
    """

    Z: Floats
    y: Floats
    sample_weight: Floats
    weight: Floats
    starts: Ints
    centre: Floats
    scale: Floats

    @classmethod
    def standardise(cls, X: Floats, y: Floats, sample_weight: Floats, starts: Ints) -> Self:
        """Build a problem without class weights. `X` is left as it is."""
        share = sample_weight / sample_weight.sum()
        origin = X[np.argmax(share)]
        Z = np.subtract(X, origin, order="C")
        shift = np.einsum("i,ij->j", share, Z)
        Z -= shift
        scale = _root_mean_square(Z, share)
        # A sum of shares, say, varies only in its last digit.
        scale[scale < _ROUNDING * np.abs(origin)] = 0
        Z *= np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        return cls(Z, y, sample_weight, sample_weight, starts, origin + shift, scale)

    def with_class_weights(self, negative: float, positive: float) -> Self:
        """Return the same problem with each class's loss multiplied by its weight."""
        return replace(self, weight=self.sample_weight * np.where(self.y > 0, positive, negative))

    def in_units(self, coefs: Floats, columns: Ints) -> Floats:
        """Turn standardised (intercept, slopes of `columns`), on the last axis, into data units."""
        scale = self.scale[columns]
        slopes = coefs[..., 1:] / np.where(scale > 0, scale, np.inf)
        intercept = coefs[..., 0] - slopes @ self.centre[columns]
        return np.concatenate([intercept[..., None], slopes], axis=-1)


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
