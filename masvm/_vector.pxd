"""The loops of _vector.h, and addressing within its panels."""

from libc.stdint cimport uint64_t


cdef extern from "_vector.h" nogil:
    enum: LANES
    void vec_product(const double* A, int width, int d, Py_ssize_t rows, const double* x,
                     double* out)
    void vec_combine(const double* A, int width, int d, Py_ssize_t rows, const double* x,
                     double* out)
    double vec_violation(const double* A, int width, int d, Py_ssize_t rows, const double* x,
                         const double* b, const double* side, double* residual)
    void vec_ratios(const double* A, int width, int d, Py_ssize_t rows, const double* x,
                    const double* side, const double* gap, double tiny, double* rate,
                    double* ratio, double* least)
    void vec_exchange(double* C, int width, int d, const double* theta, const double* c,
                      const double* h, double* alpha, double* norm)
    void vec_add(Py_ssize_t n, double t, const double* x, double* y)
    void vec_moments(Py_ssize_t n, double t, const double* x, double* sums, double* squares)
    double vec_dot(int n, const double* x, const double* y)


cdef inline Py_ssize_t whole_panels(Py_ssize_t rows) noexcept nogil:
    return (rows + LANES - 1) // LANES * LANES


cdef inline double* row_of(double* A, int width, size_t i) noexcept nogil:
    """Row i's first entry. The others follow at steps of LANES."""
    return A + i // LANES * LANES * width + i % LANES


cdef inline void read_row(double* A, int width, int d, size_t i, double* out) noexcept nogil:
    cdef double* row = row_of(A, width, i)
    cdef Py_ssize_t j
    for j in range(d):
        out[j] = row[j * LANES]


cdef inline void write_row(double* A, int width, int d, size_t i, const double* x) noexcept nogil:
    cdef double* row = row_of(A, width, i)
    cdef Py_ssize_t j
    for j in range(d):
        row[j * LANES] = x[j]


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """A hash in which every bit depends on every bit of x."""
    x = (x ^ (x >> 31)) * 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 29)) * 0xD6E8FEB86659FD93ULL
    return x ^ (x >> 32)
