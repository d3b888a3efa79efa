/* A constant matrix that is mostly zeros, times a matrix of several columns. */
#pragma once

#include "base/cpu.h"
#include "lib/matrix.h"

/* Row i has the entries from starts[i] to starts[i + 1]. */
typedef struct {
    size_t n_rows;
    const uint32_t *starts, *columns;
    const double *entries;
} SparseRows;

typedef struct {
    /* out = A in, where `in` and `out` are stored by rows of `width`, which is at least 4. */
    void (*multiply)(const SparseRows *, size_t width, const double *in, double *out);
} SparseKernel;

SIMD_DECLARE(SparseKernel, sparse_kernel);

/* A B as a block, for a constant A. */
Matrix sparse_product(Graph *, Arena *, Matrix a, Matrix b);
