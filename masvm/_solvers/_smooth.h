/* The row loops of _smooth.pyx. */
#ifndef MASVM_SMOOTH_H
#define MASVM_SMOOTH_H

#include <math.h>

#include "_clones.h"

/* Partial sums in a fixed number of lanes give the same bits at every vector width. */
MASVM_CLONES static double smooth_dot(int n, const double *a, const double *b) {
    double sum[16] = {0}, total = 0;
    int i = 0;
    for (; i + 16 <= n; i += 16)
        for (int l = 0; l < 16; l++) sum[l] += a[i + l] * b[i + l];
    for (; i < n; i++) total += a[i] * b[i];
    for (int l = 0; l < 8; l++) sum[l] += sum[l + 8];
    for (int l = 0; l < 4; l++) sum[l] += sum[l + 4];
    return total + ((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

/* out += step * weight * (z - centre) */
MASVM_CLONES static void smooth_move(int n, double step, const double *weight, const double *z,
                                     double centre, double *out) {
    for (int i = 0; i < n; i++) out[i] += step * weight[i] * (z[i] - centre);
}

MASVM_CLONES static void smooth_product(int n, const double *a, const double *b, double *out) {
    for (int i = 0; i < n; i++) out[i] = a[i] * b[i];
}

/* Each row's loss, and its share of minus the first derivative and of the second. */
MASVM_CLONES static void smooth_rows(int n, const double *y, const double *share,
                                     const double *score, double *loss, double *pull,
                                     double *curvature) {
    for (int i = 0; i < n; i++) {
        double root = sqrt(4 + score[i] * score[i]);
        loss[i] = (root - y[i] * score[i]) / 2;
        curvature[i] = 1 / root;
    }
    for (int i = 0; i < n; i++) pull[i] = share[i] * y[i] * loss[i] * curvature[i];
    for (int i = 0; i < n; i++)
        curvature[i] = 2 * share[i] * curvature[i] * curvature[i] * curvature[i];
}

#endif
