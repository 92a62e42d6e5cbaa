from masvm._runtime cimport Runtime


cdef enum Outcome:
    OPTIMAL
    UNBOUNDED
    STALLED


cdef class Simplex(Runtime):
    cdef int d, width
    # Rows first:m are in play. Rows before `head` are penalties or constraints, the rest data.
    cdef Py_ssize_t first, head, m
    cdef double *A
    cdef double *b
    cdef double *lower
    cdef double *upper
    cdef double *side  # +1 if alpha is at its upper bound, -1 at its lower, 0 if basic or absent
    cdef double *gap  # the perturbed residual
    cdef double *rate
    cdef double *ratio
    cdef int *passed

    cdef int *basis
    cdef double *inverse  # row k is the change in beta that moves only basic row k
    cdef double *alpha  # of the basic rows
    cdef double *norm  # squared, of the inverse's rows
    cdef double *beta
    cdef double *h  # sum(alpha_i a_i) over the nonbasic rows
    cdef double mass  # the sum of squares of what went into h: the scale of its rounding error
    cdef int age  # pivots since the inverse was computed afresh
    cdef readonly long long pivots
    cdef double *edge
    cdef double *entering
    cdef double *theta

    cdef int allocate(self, int width, Py_ssize_t rows) except -1 nogil
    cdef double dual_tolerance(self, int k) noexcept nogil
    cdef int bound_met(self, int k) noexcept nogil
    cdef void flip(self, Py_ssize_t i) noexcept nogil
    cdef void rebound(self, Py_ssize_t i, double lower, double upper) noexcept nogil
    cdef void update_alpha(self) noexcept nogil
    cdef void take_sides(self, Py_ssize_t start, Py_ssize_t stop, double tolerance) noexcept nogil
    cdef bint certified(self, double tolerance) noexcept nogil
    cdef int invert(self) except -1 nogil
    cdef int iterate(self) except -1 nogil
    cdef int advance(self, Py_ssize_t pivots) except -1 nogil

    # A pivot reaches the inverse only through these and `express`, so a subclass can defer work.
    cdef void read_edge(self, int k) noexcept nogil
    cdef void exchange(self, int k, Py_ssize_t i) noexcept nogil

    # Only these touch A, so a subclass can store the rows in its own way.
    cdef void read(self, Py_ssize_t i, double* out) noexcept nogil
    cdef void express(self, Py_ssize_t i) noexcept nogil
    cdef void accumulate(self, Py_ssize_t i, double change) noexcept nogil
    cdef void find_ratios(self, const double* direction, double tiny, double* least) noexcept nogil
    cdef double violation(self, const double* beta, Py_ssize_t start,
                          Py_ssize_t stop) noexcept nogil


cdef inline double at_bound(Simplex lp, Py_ssize_t i) noexcept nogil:
    """Row i's alpha if it is nonbasic, and otherwise 0."""
    return lp.upper[i] if lp.side[i] > 0 else lp.lower[i] if lp.side[i] < 0 else 0
