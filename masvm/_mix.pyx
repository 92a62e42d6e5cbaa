"""The weights: least hinge loss of margins @ w over the simplex, ties going to earlier candidates.

The constraints are rows of the same LP, with bounds on alpha too wide to reach.
"""

from libc.math cimport fabs
from libc.string cimport memset

from masvm._band cimport Band

import numpy as np

cdef double HARD = 1e9
cdef double ZERO = 1e-10


cdef class Mixture(Band):
    """Head rows 0 to d - 1 keep each weight at or above 0, and row d keeps their sum at 1."""

    cdef void head_row(self, Py_ssize_t i, double* out) noexcept nogil:
        cdef int j
        for j in range(self.d):
            out[j] = i == j or i == self.d

    cdef int begin(self, int best, double hard) except -1 nogil:
        cdef int j
        for j in range(self.d):
            self.columns[j], self.upper[j] = j, hard
        self.side[best] = -1
        self.b[self.d], self.lower[self.d], self.upper[self.d] = 1, -hard, hard
        self.answer[best] = 1
        memset(self.status, -1, self.members)
        return self.arrange(self.answer, self.members // 8 + 50 * self.d)

    cdef bint confine(self) noexcept nogil:
        """Turn the set of optima into hard constraints. Returns whether it is more than a point."""
        cdef double* basic = self.ratio
        cdef bint tied = False
        cdef Py_ssize_t i
        cdef int k
        for k in range(self.d):
            i, basic[self.basis[k]] = self.basis[k], 0
            if i != self.d and self.alpha[k] - self.lower[i] <= self.dual_tolerance(k):
                basic[i], tied = -1, True
            elif i != self.d and self.upper[i] - self.alpha[k] <= self.dual_tolerance(k):
                basic[i], tied = 1, True
        if tied:
            for i in range(self.end):
                if i <= self.d or i >= self.head:
                    k = <int>(self.side[i] if self.side[i] else basic[i])
                    self.lower[i], self.upper[i] = -HARD * (k >= 0), HARD * (k <= 0)
        return tied

    cdef int break_ties(self) except -1 nogil:
        """Maximise each weight in turn over what the earlier ones leave."""
        cdef int j
        for j in range(self.d - 1):
            if self.m < self.total and self.has_tie():
                self.widen(self.total, self.tolerance(self.beta))
                self.polish()
            if not self.confine():
                break
            memset(self.tilt, 0, self.d * sizeof(double))
            self.tilt[j] = 1
            self.resum()
            self.polish()
        return 0

    cdef bint has_tie(self) noexcept nogil:
        cdef int k, i
        for k in range(self.d):
            i = self.basis[k]
            if min(self.alpha[k] - self.lower[i],
                   self.upper[i] - self.alpha[k]) <= self.dual_tolerance(k):
                return True
        return False


def simplex_weights(const double[:, ::1] margins, const double[::1] weight, poll=None):
    """Return the weights on the simplex with the least weighted hinge loss of margins @ w."""
    cdef Mixture lp = Mixture()
    cdef int K = <int>margins.shape[1], j, best = 0
    cdef double hard = 0
    cdef Py_ssize_t i
    result = np.zeros(K)
    cdef double[::1] out = result
    lp.Z, lp.p, lp.poll = &margins[0, 0], K, poll
    lp.enrol(weight)
    lp.reshape(K, 1)
    with nogil:
        for i in range(margins.shape[0]):
            for j in range(K):
                out[j] += weight[i] * max(1 - margins[i, j], 0)
                hard += 4 * weight[i] * (1 + fabs(margins[i, j]))
        for j in range(K):
            best = j if out[j] < out[best] else best
        lp.begin(best, hard)
        lp.polish()
        lp.break_ties()
        for j in range(K):
            out[j] = lp.beta[j] if lp.beta[j] > ZERO else 0
    return result / result.sum()
