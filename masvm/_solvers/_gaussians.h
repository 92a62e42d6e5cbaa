/* Three Gaussians for the price of one exponential, in a loop that vectorises, as libm's does not. */
#ifndef MASVM_GAUSSIANS_H
#define MASVM_GAUSSIANS_H

#include <stddef.h>

#include "_clones.h"

/* exp(x) for x <= 0, as the 128th power of a Taylor series, with a relative error under 1e-13.
   Below -36 it is 0 to rounding, and stays at that value, since subnormal numbers are slow. */
static inline double gaussians_exp(double x) {
    x = x < -36 ? -36 : x;
    x = (x > 0 ? 0 : x) * (1.0 / 128);
    double x2 = x * x, x4 = x2 * x2;
    double low = x + x2 * (1.0 / 2 + x * (1.0 / 6));
    double middle = (1.0 / 24 + x * (1.0 / 120)) + x2 * (1.0 / 720 + x * (1.0 / 5040));
    double high = (1.0 / 40320 + x * (1.0 / 362880)) + x2 * (1.0 / 3628800 + x * (1.0 / 39916800));
    double e = 1 + (low + x4 * (middle + x4 * high));
    e *= e, e *= e, e *= e, e *= e, e *= e, e *= e;
    return e * e;
}

/* Replace each product x'c by a g + b g^4 + c g^16, where g = exp(-|x - c|^2). */
MASVM_CLONES static void gaussians_row(ptrdiff_t m, double *__restrict products, double square,
                                       const double *__restrict squares, double a, double b,
                                       double c) {
    for (ptrdiff_t j = 0; j < m; j++) {
        double g = gaussians_exp(2 * products[j] - squares[j] - square);
        double g4 = (g * g) * (g * g);
        products[j] = a * g + b * g4 + c * ((g4 * g4) * (g4 * g4));
    }
}

#endif
