"""The loops over rows in a Newton step of linear/multipliers.py, where the problem is stated.

A row's level is its multiplier before clipping. It is within the corner if 0 < level < bound.
"""

from libc.math cimport INFINITY, fabs

from masvm._vector cimport vec_add, vec_dot

import numpy as np


cdef class Levels:
    """Each row's level and shortfall during one round. Both arrays are updated in place."""

    cdef const double[:, ::1] X
    cdef const double[::1] y, share
    cdef double[::1] level, shortfall, gain, times, bends
    cdef Py_ssize_t[::1] corner
    cdef double bound, stiffness

    def __init__(self, X, y, share, level, shortfall, double bound, double stiffness):
        self.X, self.y, self.share, self.level, self.shortfall = X, y, share, level, shortfall
        self.bound, self.stiffness = bound, stiffness
        self.gain, self.corner = np.empty(len(y)), np.empty(len(y), np.intp)
        self.times, self.bends = np.empty(2 * len(y)), np.empty(2 * len(y))

    def pull(self, double[::1] gradient):
        """Subtract the rows' pull on the slopes from `gradient`.

        Return their pull on the intercept, the sum of its sizes, and the rows within the corner.
        """
        cdef Py_ssize_t i, count = 0
        cdef double force, imbalance = 0, total = 0
        with nogil:
            for i in range(self.y.shape[0]):
                if self.level[i] > 0:
                    force = self.share[i] * min(self.level[i], self.bound)
                    vec_add(self.X.shape[1], -force * self.y[i], &self.X[i, 0], &gradient[0])
                    imbalance += force * self.y[i]
                    total += force
                    self.corner[count] = i
                    count += self.level[i] < self.bound
        return imbalance, total, np.array(self.corner[:count])

    def advance(self, double shift, const double[::1] direction, double rate, bint newton):
        """Go to the least objective along a step, at whose start its derivative is `rate`.

        A Newton step is not lengthened. Return the length, the largest change in a margin, and
        whether every row stayed in its piece, so that a Newton step has reached the minimum.
        """
        cdef Py_ssize_t i, events = 0
        cdef int p = <int>direction.shape[0]
        cdef double curvature = vec_dot(p, &direction[0], &direction[0]), length = 1, moved = 0
        cdef double limit = 1 if newton else INFINITY, fall, bend, enters, leaves
        with nogil:
            for i in range(self.y.shape[0]):
                self.gain[i] = self.y[i] * (vec_dot(p, &self.X[i, 0], &direction[0]) + shift)
                fall = self.stiffness * self.gain[i]
                bend = self.share[i] * self.gain[i] * fall
                if bend == 0:
                    continue
                enters, leaves = self.level[i] / fall, (self.level[i] - self.bound) / fall
                if fall > 0:
                    enters, leaves = leaves, enters
                if leaves <= 0 or enters >= limit:
                    continue
                if enters < 0:
                    curvature += bend
                else:
                    self.times[events], self.bends[events] = enters, bend
                    events += 1
                if leaves < limit:
                    self.times[events], self.bends[events] = leaves, -bend
                    events += 1
            if events:
                length = root(&self.times[0], &self.bends[0], events, rate, curvature, limit)
            for i in range(self.y.shape[0]):
                self.shortfall[i] -= length * self.gain[i]
                if self.share[i] > 0:
                    self.level[i] -= self.stiffness * (length * self.gain[i])
                    moved = max(moved, fabs(length * self.gain[i]))
        return length, moved, events == 0


cdef double root(
    double* times, double* bends, Py_ssize_t count, double rate, double curvature, double limit
) noexcept nogil:
    """Find where a rising broken line reaches 0, by selection and not by sorting.

    It starts at `rate` with slope `curvature`, and its slope changes by bends[e] at times[e].
    """
    cdef Py_ssize_t e, kept
    cdef double start = 0, pivot, value, slope
    while count:
        pivot = times[count // 2]
        value, slope = rate + curvature * (pivot - start), curvature
        for e in range(count):
            if times[e] <= pivot:
                value += bends[e] * (pivot - times[e])
                slope += bends[e]
        if value < 0:
            start, rate, curvature = pivot, value, slope
        else:
            limit = pivot
        kept = 0
        for e in range(count):
            if times[e] > pivot if value < 0 else times[e] < pivot:
                times[kept], bends[kept] = times[e], bends[e]
                kept += 1
        count = kept
    if curvature > 0:
        return min(start - rate / curvature, limit)
    return limit if limit < INFINITY else start
