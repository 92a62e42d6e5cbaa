"""Penalised fits of the smooth hinge, L(m) = (sqrt(4 + m^2) - m) / 2.

Minimise  sum_i share_i L(y_i (b_0 + b'z_i)) + sum_j l1_j |b_j| + l2 / 2 |b|^2.

Each Newton step solves a penalised least-squares problem, on columns centred by the curvature so
that the intercept stays optimal: by coordinate descent if there is an L1 penalty, and otherwise by
conjugate gradients, which suffer less from collinear columns. The step is halved until it descends.
"""

from libc.math cimport copysign, fabs
from libc.string cimport memset

from masvm._runtime cimport Runtime
from masvm._vector cimport vec_add

import numpy as np


cdef extern from "_smooth.h" nogil:
    double smooth_dot(int n, const double* a, const double* b)
    void smooth_move(int n, double step, const double* weight, const double* z, double centre,
                     double* out)
    void smooth_product(int n, const double* a, const double* b, double* out)
    void smooth_rows(int n, const double* y, const double* share, const double* score,
                     double* loss, double* pull, double* curvature)

cdef double TOLERANCE = 1e-7  # on a Newton step's relative gain
cdef double SETTLED = 1e-3  # a step ends when a sweep gains this much of what its first did
cdef int MOST_STEPS = 1000, MOST_SWEEPS = 200, MOST_HALVINGS = 60


cdef class SmoothSolver(Runtime):
    """Fits with one set of row weights. `Zt` has a row for each column of the design.

    After a fit, `scores` has every row's score, and `pulls` is minus the derivative of the loss
    in each score.
    """

    cdef readonly object scores, pulls
    cdef const double[:, ::1] Zt
    cdef const double[::1] y, share, l1
    cdef const Py_ssize_t[::1] columns
    cdef double[::1] b, score, pull
    cdef double l2, total_curvature
    cdef int n
    cdef bint sparse
    cdef double *curvature
    cdef double *residual
    cdef double *scratch
    cdef double *change
    cdef double *before
    cdef double *centre
    cdef double *diagonal  # negative until the step needs it
    cdef double *gradient
    cdef double *direction

    def __init__(self, Zt, y, share, poll):
        self.Zt, self.y, self.share, self.poll, self.n = Zt, y, share, poll, len(y)
        self.scores, self.pulls = np.zeros((2, self.n))
        self.score, self.pull = self.scores, self.pulls
        self.reserve(&self.curvature, self.n * sizeof(double))
        self.reserve(&self.residual, self.n * sizeof(double))
        self.reserve(&self.scratch, self.n * sizeof(double))
        self.reserve(&self.change, self.n * sizeof(double))

    def solve(self, columns, l1, double l2, coefs):
        """Move `coefs`, the intercept and the slopes of `columns`, to the optimum.

        `l1` may be None. `l2` must be positive, and each class must have some share.
        """
        self.columns, self.l1, self.l2, self.b = columns, l1, l2, coefs
        self.sparse = l1 is not None
        cdef size_t size = self.b.shape[0] * sizeof(double)
        with nogil:
            self.reserve(&self.before, size)
            self.reserve(&self.centre, size)
            self.reserve(&self.diagonal, size)
            self.reserve(&self.gradient, size)
            self.reserve(&self.direction, size)
            self.descend()

    cdef int descend(self) except -1 nogil:
        cdef Py_ssize_t j
        cdef double last, value = self.objective()
        cdef int _step, _halving
        for _step in range(MOST_STEPS):
            for j in range(self.b.shape[0]):
                self.before[j] = self.b[j]
            self.newton_step(TOLERANCE * value)
            last = value
            for _halving in range(MOST_HALVINGS):
                value = self.objective()
                if value <= last * (1 + TOLERANCE):
                    break
                for j in range(self.b.shape[0]):
                    self.b[j] = (self.b[j] + self.before[j]) / 2
            if fabs(last - value) <= TOLERANCE * last:
                return 0
        return self.fail("Newton's method did not settle")

    cdef double objective(self) except -1 nogil:
        """Return the objective at `b`, and set the rows' scores and derivatives."""
        cdef Py_ssize_t i, j
        cdef double slope, penalty = 0
        for i in range(self.n):
            self.score[i] = self.b[0]
        for j in range(self.columns.shape[0]):
            slope = self.b[1 + j]
            if slope != 0:
                vec_add(self.n, slope, self.column(j), &self.score[0])
                penalty += self.l2 / 2 * slope * slope
                if self.sparse:
                    penalty += self.l1[j] * fabs(slope)
                self.spend(self.n)
        smooth_rows(self.n, &self.y[0], &self.share[0], &self.score[0], self.scratch,
                    &self.pull[0], self.curvature)
        return penalty + smooth_dot(self.n, &self.share[0], self.scratch)

    cdef int newton_step(self, double negligible) except -1 nogil:
        cdef Py_ssize_t i
        cdef double shift = 0, total = 0
        for i in range(self.n):
            shift += self.pull[i]
            total += self.curvature[i]
        shift /= total
        self.total_curvature = total
        self.b[0] += shift
        for i in range(self.n):
            self.residual[i] = self.pull[i] - shift * self.curvature[i]
        return self.coordinates(negligible) if self.sparse else self.conjugate(negligible)

    cdef inline const double* column(self, Py_ssize_t j) noexcept nogil:
        return &self.Zt[self.columns[j], 0]

    cdef void measure(self, Py_ssize_t j) noexcept nogil:
        """Set a column's centre, and its curvature about that centre."""
        cdef const double* z = self.column(j)
        cdef double moment = smooth_dot(self.n, self.curvature, z)
        smooth_product(self.n, self.curvature, z, self.scratch)
        self.centre[j] = moment / self.total_curvature
        self.diagonal[j] = max(smooth_dot(self.n, self.scratch, z) - moment * self.centre[j], 0)

    cdef int conjugate(self, double negligible) except -1 nogil:
        cdef Py_ssize_t j, count = self.columns.shape[0]
        cdef double gain = 0, last, enough, memory, centre, bend, step
        cdef int sweep
        for sweep in range(MOST_SWEEPS):
            last, gain = gain, 0
            for j in range(count):
                if sweep == 0:
                    self.measure(j)
                step = smooth_dot(self.n, self.column(j), self.residual) - self.l2 * self.b[1 + j]
                self.gradient[j] = step / (self.diagonal[j] + self.l2)
                gain += step * self.gradient[j]
                self.spend(8.0 * self.n)
            if sweep == 0:
                enough = max(SETTLED * gain, 1e-3 * negligible)
            if gain <= enough:
                break
            memory = gain / last if sweep else 0
            centre = bend = 0
            memset(self.scratch, 0, self.n * sizeof(double))
            for j in range(count):
                step = self.direction[j] = self.gradient[j] + memory * self.direction[j]
                vec_add(self.n, step, self.column(j), self.scratch)
                centre += step * self.centre[j]
                bend += self.l2 * step * step
            memset(self.change, 0, self.n * sizeof(double))
            smooth_move(self.n, 1, self.curvature, self.scratch, centre, self.change)
            step = gain / (bend + max(smooth_dot(self.n, self.change, self.scratch), 0))
            vec_add(self.n, -step, self.change, self.residual)
            for j in range(count):
                self.b[1 + j] += step * self.direction[j]
            self.b[0] -= step * centre
        return 0

    cdef int coordinates(self, double negligible) except -1 nogil:
        cdef Py_ssize_t j
        cdef double gain, enough
        cdef int sweep
        for sweep in range(MOST_SWEEPS):
            gain = 0
            for j in range(self.columns.shape[0]):
                if sweep == 0:
                    self.diagonal[j] = -1
                if sweep == 0 or self.b[1 + j] != 0:
                    gain += self.update(j)
                    self.spend(8.0 * self.n)
            if sweep == 0:
                enough = max(SETTLED * gain, 0.1 * negligible)
            if gain <= enough:
                break
        return 0

    cdef double update(self, Py_ssize_t j) noexcept nogil:
        """Minimise the step's quadratic in one slope, and return about twice the gain."""
        cdef double slope = self.b[1 + j], step
        cdef double target = smooth_dot(self.n, self.column(j), self.residual)
        if slope == 0 and fabs(target) <= self.l1[j]:
            return 0
        if self.diagonal[j] < 0:
            self.measure(j)
        target += self.diagonal[j] * slope
        self.b[1 + j] = (
            copysign(max(fabs(target) - self.l1[j], 0), target) / (self.diagonal[j] + self.l2)
        )
        step = self.b[1 + j] - slope
        self.b[0] -= step * self.centre[j]
        smooth_move(self.n, -step, self.curvature, self.column(j), self.centre[j], self.residual)
        return step * step * (self.diagonal[j] + self.l2)
