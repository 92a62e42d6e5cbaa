/* The simplex's inner loops.

   A matrix is stored in panels of LANES rows: entry (i, j) is at
   [(i / LANES * width + j) * LANES + i % LANES]. Each loop works down the lanes, so it vectorises
   without reordering a sum, and every instruction set gives the same bits. */
#ifndef MASVM_VECTOR_H
#define MASVM_VECTOR_H

#include <math.h>
#include <stddef.h>

#include "_clones.h"

#define LANES 16

#if defined(__GNUC__) && !defined(__clang__)
/* Unrolled early, a lane loop would be left scalar. */
#define EACH_LANE(l) _Pragma("GCC unroll 4") for (int l = 0; l < LANES; l++)
#else
#define EACH_LANE(l) for (int l = 0; l < LANES; l++)
#endif

#define PANEL_TIMES(panel, d, x, sum)                                \
    double sum[LANES];                                               \
    EACH_LANE(l) sum[l] = (panel)[l] * (x)[0];                       \
    for (int j = 1; j < (d); j++) {                                  \
        EACH_LANE(l) sum[l] += (panel)[j * LANES + l] * (x)[j];      \
    }

/* out = A x, for the first `rows` rows. */
MASVM_CLONES static void vec_product(const double *__restrict A, int width, int d, ptrdiff_t rows,
                                     const double *__restrict x, double *__restrict out) {
    for (ptrdiff_t i = 0; i < rows; i += LANES) {
        PANEL_TIMES(A + i * width, d, x, sum)
        EACH_LANE(l) out[i + l] = sum[l];
    }
}

/* out = A' x. */
MASVM_CLONES static void vec_combine(const double *__restrict A, int width, int d, ptrdiff_t rows,
                                     const double *__restrict x, double *__restrict out) {
    for (int j = 0; j < d; j++) {
        double sum[LANES] = {0};
        for (ptrdiff_t i = 0; i < rows; i += LANES) {
            EACH_LANE(l) sum[l] += A[i * width + j * LANES + l] * x[i + l];
        }
        out[j] = 0;
        for (int l = 0; l < LANES; l++) out[j] += sum[l];
    }
}

/* residual = b - A x. Returns how far the worst one is on the wrong side of zero; inf for a NaN. */
MASVM_CLONES static double vec_violation(const double *__restrict A, int width, int d,
                                         ptrdiff_t rows, const double *__restrict x,
                                         const double *__restrict b, const double *__restrict side,
                                         double *__restrict residual) {
    double least[LANES] = {0}, worst = 0;
    for (ptrdiff_t i = 0; i < rows; i += LANES) {
        PANEL_TIMES(A + i * width, d, x, sum)
        EACH_LANE(l) {
            double r = b[i + l] - sum[l], signed_r = r * side[i + l];
            residual[i + l] = r;
            signed_r = r == r ? signed_r : -INFINITY;
            least[l] = signed_r < least[l] ? signed_r : least[l];
        }
    }
    for (int l = 0; l < LANES; l++) worst = least[l] < worst ? least[l] : worst;
    return -worst;
}

/* rate = A x, and the step along x at which each gap closes, with the least of each lane. */
MASVM_CLONES static void vec_ratios(const double *__restrict A, int width, int d, ptrdiff_t rows,
                                    const double *__restrict x, const double *__restrict side,
                                    const double *__restrict gap, double tiny,
                                    double *__restrict rate, double *__restrict ratio,
                                    double *__restrict least) {
    EACH_LANE(l) least[l] = INFINITY;
    for (ptrdiff_t i = 0; i < rows; i += LANES) {
        PANEL_TIMES(A + i * width, d, x, sum)
        EACH_LANE(l) {
            double step = gap[i + l] / sum[l];
            step = step > 0 ? step : 0;
            step = sum[l] * side[i + l] > tiny ? step : INFINITY;
            rate[i + l] = sum[l];
            ratio[i + l] = step;
            least[l] = step < least[l] ? step : least[l];
        }
    }
}

/* C -= theta c'; then alpha = -C h, and each row's squared norm. */
MASVM_CLONES static void vec_exchange(double *__restrict C, int width, int d,
                                      const double *__restrict theta, const double *__restrict c,
                                      const double *__restrict h, double *__restrict alpha,
                                      double *__restrict norm) {
    for (ptrdiff_t i = 0; i < d; i += LANES) {
        double sum[LANES] = {0}, squares[LANES] = {0};
        for (int j = 0; j < d; j++) {
            double *entries = C + i * width + j * LANES;
            EACH_LANE(l) {
                double entry = entries[l] - theta[i + l] * c[j];
                entries[l] = entry;
                sum[l] -= entry * h[j];
                squares[l] += entry * entry;
            }
        }
        EACH_LANE(l) {
            alpha[i + l] = sum[l];
            norm[i + l] = squares[l];
        }
    }
}

/* y += t x. */
MASVM_CLONES static void vec_add(ptrdiff_t n, double t, const double *__restrict x,
                                 double *__restrict y) {
    for (ptrdiff_t i = 0; i < n; i++) y[i] += t * x[i];
}

/* sums += t x and squares += t x^2. */
MASVM_CLONES static void vec_moments(ptrdiff_t n, double t, const double *__restrict x,
                                     double *__restrict sums, double *__restrict squares) {
    for (ptrdiff_t i = 0; i < n; i++) {
        sums[i] += t * x[i];
        squares[i] += t * x[i] * x[i];
    }
}

static inline double vec_dot(int n, const double *x, const double *y) {
    double sum[4] = {0};
    int i = 0;
    for (; i + 4 <= n; i += 4)
        for (int l = 0; l < 4; l++) sum[l] += x[i + l] * y[i + l];
    for (; i < n; i++) sum[0] += x[i] * y[i];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

#endif
