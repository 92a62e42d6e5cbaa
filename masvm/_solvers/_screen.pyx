"""One sweep up a sorted column compares the classes' distributions under many weight vectors.

A sweep carries, for each weight vector, the pooled distribution function F (`mass`) and the
difference between the classes' own, D (`gap`). They are read only where the value changes, so
tied rows count together, in whatever order the sort left them.
"""

from libc.math cimport fabs

import numpy as np


cdef enum:
    LARGEST_GAP, SQUARED_GAP, SLICES

# A tied run that is centred on a slice boundary goes up, however its weights were rounded.
cdef double NUDGE = 1e-9


def largest_gap(values, order, steps):
    """Return max |D| for each column (a row of `values`) and weight vector."""
    return _sweep(LARGEST_GAP, values, order, steps, 1)[:, 0]


def squared_gap(values, order, steps):
    """Return the integral of D^2 dF, with D^2 averaged over the two sides of each jump."""
    return _sweep(SQUARED_GAP, values, order, steps, 1)[:, 0]


def slice_totals(values, order, steps, Py_ssize_t slices):
    """Return the rise of D and of F over each quantile slice: (columns, slices, 2, weights)."""
    return _sweep(SLICES, values, order, steps, 2 * slices).reshape(len(values), slices, 2, -1)


cdef _sweep(
    int statistic,
    const double[:, ::1] values,
    const Py_ssize_t[:, ::1] order,
    const double[:, :, ::1] steps,
    Py_ssize_t size,
):
    """`steps[i]` holds what row i adds to D and to F under each weight vector.

    If the columns have different rows, it lists those of each column in turn.
    """
    cdef Py_ssize_t n = values.shape[1], m = steps.shape[2], j, i, k, row
    cdef Py_ssize_t carried = m if statistic == LARGEST_GAP else 2 * m
    cdef Py_ssize_t stride = n if steps.shape[0] > n else 0
    result = np.zeros((values.shape[0], size, m))
    cdef double[:, :, ::1] out = result
    cdef double[:, ::1] state = np.empty((2, 2 * m))
    cdef double* now = &state[0, 0]
    cdef double* before = &state[1, 0]
    cdef const double* step
    with nogil:
        for j in range(values.shape[0]):
            state[:, :] = 0
            for i in range(n):
                row = order[j, i]
                step = &steps[j * stride + row, 0, 0]
                for k in range(carried):
                    now[k] += step[k]
                if i + 1 < n and values[j, order[j, i + 1]] == values[j, row]:
                    continue
                if statistic == LARGEST_GAP:
                    _raise_to_gap(&out[j, 0, 0], now, m)
                    continue
                if statistic == SQUARED_GAP:
                    _add_squared_gap(&out[j, 0, 0], before, now, m)
                else:
                    _add_to_slice(&out[j, 0, 0], before, now, m, size // 2)
                for k in range(carried):
                    before[k] = now[k]
    return result


cdef inline void _raise_to_gap(double* out, const double* gap, Py_ssize_t m) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(m):
        out[k] = max(out[k], fabs(gap[k]))


cdef inline void _add_squared_gap(
    double* out, const double* before, const double* now, Py_ssize_t m
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(m):
        out[k] += 0.5 * (now[m + k] - before[m + k]) * (now[k] * now[k] + before[k] * before[k])


cdef inline void _add_to_slice(
    double* out, const double* before, const double* now, Py_ssize_t m, Py_ssize_t slices
) noexcept nogil:
    cdef Py_ssize_t k, at
    for k in range(m):
        at = <Py_ssize_t>(0.5 * slices * (before[m + k] + now[m + k]) + NUDGE)
        at = 2 * m * min(at, slices - 1) + k
        out[at] += now[k] - before[k]
        out[at + m] += now[m + k] - before[m + k]
