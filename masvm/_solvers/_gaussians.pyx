"""Turn inner products into a kernel that is the sum of three Gaussians."""

cdef extern from "_gaussians.h" nogil:
    void gaussians_row(Py_ssize_t m, double* products, double square, const double* squares,
                       double a, double b, double c)


def sum_gaussians(double[:, ::1] products, const double[::1] rows, const double[::1] centres,
                  heights):
    """Replace each x'c by the sum over k = 0, 1, 2 of ``heights[k] * exp(-4^k |x - c|^2)``.

    `rows` and `centres` have the squared lengths of each x and each c.
    """
    cdef double a, b, c
    cdef Py_ssize_t i
    a, b, c = heights
    if rows.shape[0] != products.shape[0] or centres.shape[0] != products.shape[1]:
        raise ValueError("There must be a squared length for each row and each centre.")
    with nogil:
        for i in range(rows.shape[0]):
            gaussians_row(centres.shape[0], &products[i, 0], rows[i], &centres[0], a, b, c)
