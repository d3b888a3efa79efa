#include "lib/sparse_product.h"

enum { WIDEST = 8, SUMS = 4 };

/* Several sums run side by side, so that each add need not wait for the last. */
ALWAYS_INLINE void multiply_columns(const SparseRows *a, size_t width, const double *in,
                                    double *out, int count) {
    for (size_t i = 0; i < a->n_rows; i++, out += width) {
        double sums[SUMS][WIDEST] = {{0}};
        size_t at = a->starts[i], end = a->starts[i + 1];
        for (; at + SUMS <= end; at += SUMS) {
#pragma GCC unroll 4
            for (int s = 0; s < SUMS; s++)
#pragma omp simd
                for (int j = 0; j < count; j++)
                    sums[s][j] += a->entries[at + s] * in[a->columns[at + s] * width + j];
        }
        for (; at < end; at++) {
#pragma omp simd
            for (int j = 0; j < count; j++)
                sums[0][j] += a->entries[at] * in[a->columns[at] * width + j];
        }
#pragma omp simd
        for (int j = 0; j < count; j++)
            out[j] = (sums[0][j] + sums[1][j]) + (sums[2][j] + sums[3][j]);
    }
}

/* The last few columns are covered by a pass that overlaps the one before. */
static void multiply(const SparseRows *a, size_t width, const double *in, double *out) {
    size_t j = 0;
    for (; j + WIDEST <= width; j += WIDEST)
        multiply_columns(a, width, in + j, out + j, WIDEST);
    for (; j < width; j += 4) {
        size_t first = MIN(j, width - 4);
        multiply_columns(a, width, in + first, out + first, 4);
    }
}

const SparseKernel SIMD_NAME(sparse_kernel) = {multiply};
