"""Group coordinate descent on a Gram matrix.

For blocks b = 1..B with Gram matrices G_b and correlations c_b, it minimises

    sum_b (eta_b' G_b eta_b / 2 - c_b' eta_b) + sum_m p(||eta_m||; lambda * factor_m)

where group m owns the same columns in every block, and is orthonormal within each. One group's
minimiser is then a shrunken copy of eta_m + slack_m, with slack_b = c_b - G_b eta_b. The slack is
kept current, so a sweep never reads the rows, and a group that stays at zero costs only its norm.
Every few sweeps, Anderson's extrapolation of them is taken if it lowers the objective.
"""

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from masvm._runtime cimport Runtime

import numpy as np


cdef extern from *:
    """
    #include "_clones.h"

    MASVM_CLONES static void subtract_two(
        double *__restrict x, double a, const double *__restrict u,
        double b, const double *__restrict v, Py_ssize_t n)
    {
        for (Py_ssize_t i = 0; i < n; i++) x[i] -= a * u[i] + b * v[i];
    }
    """
    void subtract_two(double *x, double a, const double *u, double b, const double *v,
                      Py_ssize_t n) noexcept nogil


cdef enum:
    LASSO, SCAD, MCP

cdef enum:
    DEPTH = 6  # sweeps behind one extrapolation
    MOST_SWEEPS = 2000000

PENALTIES = {"scad": SCAD, "mcp": MCP, "lasso": LASSO}


cdef struct Descent:
    Py_ssize_t blocks, columns, groups
    const double *gram
    const Py_ssize_t *first
    const Py_ssize_t *width
    const double *factor
    int penalty
    double a, tolerance
    # A state is eta, then the slack. `past` holds DEPTH + 1 of them, `trial` one.
    double *state
    double *past
    double *trial


cdef inline double shrunken(const Descent *d, double h, double level) noexcept nogil:
    """The norm that minimises (x - h)^2 / 2 + p(x), for h above the level."""
    if d.penalty == LASSO or (d.penalty == SCAD and h <= 2 * level):
        return h - level
    if h > d.a * level:
        return h
    if d.penalty == MCP:
        return (h - level) / (1 - 1 / d.a)
    return ((d.a - 1) * h - d.a * level) / (d.a - 2)


cdef inline double cost(const Descent *d, double x, double level) noexcept nogil:
    if d.penalty == LASSO or (d.penalty == SCAD and x <= level):
        return level * x
    x = min(x, d.a * level)
    if d.penalty == MCP:
        return level * x - x * x / (2 * d.a)
    return (2 * d.a * level * x - x * x - level * level) / (2 * (d.a - 1))


cdef inline double norm(const Descent *d, const double *eta, Py_ssize_t m) noexcept nogil:
    cdef Py_ssize_t b, j
    cdef double total = 0
    for b in range(d.blocks):
        for j in range(b * d.columns + d.first[m], b * d.columns + d.first[m] + d.width[m]):
            total += eta[j] * eta[j]
    return sqrt(total)


cdef inline double move(Descent *d, Py_ssize_t m, double ratio) noexcept nogil:
    """Set group m to `ratio` times its unpenalised minimiser. Returns the largest change."""
    cdef Py_ssize_t q = d.columns, b, j, k, end
    cdef double *eta = d.state
    cdef double *slack = d.state + d.blocks * q
    cdef double *step = d.trial
    cdef double value, largest = 0
    for b in range(d.blocks):
        end = b * q + d.first[m] + d.width[m]
        for j in range(end - d.width[m], end):
            value = ratio * (eta[j] + slack[j])
            step[j] = value - eta[j]
            eta[j] = value
            largest = max(largest, fabs(step[j]))
        for j in range(end - d.width[m], end, 2):
            k = min(j + 1, end - 1)
            subtract_two(slack + b * q, step[j], d.gram + j * q,
                         step[k] if k > j else 0, d.gram + k * q, q)
    return largest


cdef double sweep(Descent *d, double lam) noexcept nogil:
    """Update each group in turn. Returns the largest change."""
    cdef Py_ssize_t q = d.columns, m, b, j
    cdef const double *eta = d.state
    cdef const double *slack = d.state + d.blocks * q
    cdef double h, level, largest = 0
    cdef bint active
    for m in range(d.groups):
        h, active = 0, False
        for b in range(d.blocks):
            for j in range(b * q + d.first[m], b * q + d.first[m] + d.width[m]):
                h += (eta[j] + slack[j]) * (eta[j] + slack[j])
                active |= eta[j] != 0
        # The tolerance keeps rounding errors from selecting a group that is at its threshold.
        level = lam * d.factor[m]
        if h > (level + d.tolerance / 16) * (level + d.tolerance / 16):
            h = sqrt(h)
            largest = max(largest, move(d, m, shrunken(d, h, level) / h))
        elif active:
            largest = max(largest, move(d, m, 0))
    return largest


cdef bint mixing_weights(const Descent *d, double *mix) noexcept nogil:
    """Weights with sum 1 for the past sweeps, under which their steps cancel best."""
    cdef Py_ssize_t size = d.blocks * d.columns, i, j, k
    cdef double products[DEPTH][DEPTH]
    cdef double steps[DEPTH]
    cdef double ratio, total = 0
    for i in range(DEPTH):
        mix[i] = 1
        for j in range(DEPTH):
            products[i][j] = 0
    for k in range(size):
        if d.state[k] != 0:
            for i in range(DEPTH):
                steps[i] = d.past[2 * size * (i + 1) + k] - d.past[2 * size * i + k]
            for i in range(DEPTH):
                for j in range(DEPTH):
                    products[i][j] += steps[i] * steps[j]
    for i in range(DEPTH):
        products[i][i] *= 1 + 1e-13
    for i in range(DEPTH):
        if not products[i][i] > 0:
            return False
        for j in range(i + 1, DEPTH):
            ratio = products[j][i] / products[i][i]
            mix[j] -= ratio * mix[i]
            for k in range(i, DEPTH):
                products[j][k] -= ratio * products[i][k]
    for i in range(DEPTH - 1, -1, -1):
        for j in range(i + 1, DEPTH):
            mix[i] -= products[i][j] * mix[j]
        mix[i] /= products[i][i]
        total += mix[i]
    for i in range(DEPTH):
        mix[i] /= total
    return total > 0


cdef double rise(const Descent *d, double lam) noexcept nogil:
    """The objective at the trial state less that at the current one."""
    cdef Py_ssize_t size = d.blocks * d.columns, k, m
    cdef double level, total = 0
    for k in range(size):
        total -= (d.trial[k] - d.state[k]) * (d.trial[size + k] + d.state[size + k]) / 2
    for m in range(d.groups):
        level = lam * d.factor[m]
        total += cost(d, norm(d, d.trial, m), level) - cost(d, norm(d, d.state, m), level)
    return total


cdef void extrapolate(Descent *d, double lam) noexcept nogil:
    cdef Py_ssize_t size = 2 * d.blocks * d.columns, i, k
    cdef double mix[DEPTH]
    if not mixing_weights(d, mix):
        return
    memcpy(d.trial, d.state, size * sizeof(double))
    for i in range(DEPTH - 1):
        for k in range(size):
            d.trial[k] += mix[i] * (d.past[size * (i + 1) + k] - d.state[k])
    if rise(d, lam) < 0:
        memcpy(d.state, d.trial, size * sizeof(double))


def descend(const double[:, :, ::1] gram, double[:, :, ::1] state,
            const Py_ssize_t[::1] first, const Py_ssize_t[::1] width, const double[::1] factor,
            const double[::1] lambdas, int penalty, double a, double tolerance,
            Py_ssize_t most_columns, poll):
    """Solve at each lambda in turn, from `state` = (eta, slack), and return the states reached.

    The path ends before the first solution whose groups hold more than `most_columns` columns.
    """
    cdef Py_ssize_t size = 2 * gram.shape[0] * gram.shape[1]
    cdef Py_ssize_t done = 0, sweeps, used, m
    cdef Runtime kernel = Runtime()
    kernel.poll = poll
    states = np.empty((lambdas.shape[0], 2, gram.shape[0], gram.shape[1]))
    cdef double[:, :, :, ::1] out = states
    cdef double[:, ::1] scratch = np.empty((DEPTH + 2, size))
    cdef Descent d = Descent(
        gram.shape[0], gram.shape[1], first.shape[0], &gram[0, 0, 0], &first[0], &width[0],
        &factor[0], penalty, a, tolerance, &state[0, 0, 0], &scratch[1, 0], &scratch[0, 0])
    with nogil:
        while done < lambdas.shape[0]:
            memcpy(d.past, d.state, size * sizeof(double))
            sweeps = 0
            while True:
                kernel.spend(size * (d.columns + 100))
                if sweep(&d, lambdas[done]) < tolerance:
                    break
                if sweeps == MOST_SWEEPS:
                    kernel.fail("the group path did not converge")
                memcpy(d.past + size * (sweeps % DEPTH + 1), d.state, size * sizeof(double))
                sweeps += 1
                if sweeps % DEPTH == 0:
                    extrapolate(&d, lambdas[done])
                    memcpy(d.past, d.state, size * sizeof(double))
            used = 0
            for m in range(d.groups):
                used += d.width[m] * (norm(&d, d.state, m) > 0)
            if used > most_columns:
                break
            memcpy(&out[done, 0, 0, 0], d.state, size * sizeof(double))
            done += 1
    return states[:done]
