"""Coordinate ascent on the dual of the L2 SVM, given the Gram matrix.

The dual is stated in multipliers.py. Its equality is met by a multiplier, which is the intercept,
and a quadratic penalty. With many more columns than rows the Gram matrix is nearly diagonal, and a
few dozen sweeps reach the optimum for less than one factorisation costs.
"""

from libc.math cimport fabs

cdef extern from *:
    """
    #include "_clones.h"
    MASVM_CLONES static void add_multiple(double *out, const double *row, double by, Py_ssize_t n)
    {
        for (Py_ssize_t i = 0; i < n; i++) out[i] += by * row[i];
    }
    """
    void add_multiple(double* out, const double* row, double by, Py_ssize_t n) noexcept nogil


def ascend(
    const double[:, ::1] gram,
    const double[::1] y,
    const double[::1] bounds,
    const Py_ssize_t[:, ::1] sweeps,
    double[::1] dual,
    double[::1] scores,
    double intercept,
    double penalty,
    double tolerance,
):
    """Visit the rows in each order in `sweeps`, updating `dual` and the intercept-free `scores`.

    Return the intercept, and whether the first sweep found every margin within `tolerance`.
    """
    cdef Py_ssize_t n = y.shape[0], sweep = 0, at, i
    cdef double imbalance = 0, worst = 0, shortfall, curvature, value, change
    with nogil:
        for i in range(n):
            imbalance += dual[i] * y[i]
        for sweep in range(sweeps.shape[0]):
            worst = 0
            for at in range(sweeps.shape[1]):
                i = sweeps[sweep, at]
                shortfall = 1 - y[i] * (scores[i] + intercept + penalty * imbalance)
                curvature = gram[i, i] + penalty
                value = min(max(dual[i] + shortfall / curvature, 0.0), bounds[i])
                change = y[i] * (value - dual[i])
                if change != 0:
                    dual[i] = value
                    imbalance += change
                    add_multiple(&scores[0], &gram[i, 0], change, n)
                    worst = max(worst, fabs(change) * curvature)
            intercept += penalty * imbalance
            worst = max(worst, fabs(imbalance) * penalty)
            if worst <= tolerance:
                break
    return intercept, sweep == 0 and worst <= tolerance
