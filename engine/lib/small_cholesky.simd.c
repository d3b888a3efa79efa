#include "lib/small_cholesky.h"

#include "base/lanes.h"

#include <math.h>

enum { UNROLL = 4 };

/* Rows `first` to `end` of a column, less a weighted sum of the same rows of other columns. */
typedef struct {
    double *column;
    size_t first, end, stride;
    const double *others, *weights;
    size_t n_others, weight_stride;
} Update;

ALWAYS_INLINE Lanes in_rows(const Update *u, size_t i, Lanes inside, Lanes outside) {
    return lanes_choose(lanes_first((int64_t)u->first - (int64_t)i), outside,
                        lanes_choose(lanes_first((int64_t)(u->end - i)), inside, outside));
}

ALWAYS_INLINE void update_vectors(const Update *u, size_t i, int vectors, double scale) {
    Lanes totals[UNROLL] = {{0}};
    for (size_t k = 0; k < u->n_others; k++) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++)
            totals[v] += u->weights[k * u->weight_stride] *
                         lanes_load(u->others + k * u->stride + i + (size_t)v * LANE_COUNT);
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++, i += LANE_COUNT) {
        Lanes old = lanes_load(u->column + i);
        lanes_store(u->column + i, in_rows(u, i, (old - totals[v]) * scale, old));
    }
}

/* Then scales those rows. */
ALWAYS_INLINE void update(const Update *u, double scale) {
    size_t i = u->first / LANE_COUNT * LANE_COUNT;
    for (; i + (size_t)(UNROLL - 1) * LANE_COUNT < u->end; i += (size_t)UNROLL * LANE_COUNT)
        update_vectors(u, i, UNROLL, scale);
    if (i + 2 * (size_t)LANE_COUNT < u->end)
        update_vectors(u, i, 3, scale);
    else if (i + LANE_COUNT < u->end)
        update_vectors(u, i, 2, scale);
    else if (i < u->end)
        update_vectors(u, i, 1, scale);
}

static bool factor(size_t n, size_t stride, double *a) {
    for (size_t j = 0; j < n; j++) {
        double *column = a + j * stride;
        update(&(Update){column, j, n, stride, a, a + j, j, stride}, 1);
        if (!(column[j] > 0))
            return false;
        update(&(Update){column, j, .end = n}, 1 / sqrt(column[j]));
    }
    return true;
}

/* The columns after j hold their adjoints as a whole symmetric matrix, with its diagonal doubled.
 */
static void reverse(size_t n, size_t stride, const double *l, double *adjoint) {
    for (size_t j = n; j-- > 0;) {
        const double *known = l + j * stride;
        double *column = adjoint + j * stride, scale = 1 / known[j], diagonal = column[j];
        Update below = {column, j + 1, n, stride, column + stride, known + j + 1, n - j - 1, 1};
        update(&below, scale);
        Lanes products = {0};
        for (size_t i = (j + 1) / LANE_COUNT * LANE_COUNT; i < n; i += LANE_COUNT)
            products +=
                in_rows(&below, i, lanes_load(column + i) * lanes_load(known + i), (Lanes){0});
        column[j] = (diagonal - lanes_sum(products)) * scale;
        for (size_t k = j + 1; k < n; k++)
            adjoint[k * stride + j] = column[k];
    }
    for (size_t j = 0; j < n; j++)
        adjoint[j * stride + j] /= 2;
}

const SmallCholesky SIMD_NAME(small_cholesky) = {factor, reverse};
