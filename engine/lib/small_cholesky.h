/* Cholesky's factorisation and its reverse, for sizes at which LAPACK's calls take longer than
 * their work. Columns are `stride` apart, which is a whole number of vectors. */
#pragma once

#include "base/cpu.h"

#include <stdbool.h>
#include <stddef.h>

enum { SMALL_CHOLESKY = 64 };

/* As dense_cholesky and dense_cholesky_reverse. */
typedef struct {
    bool (*factor)(size_t n, size_t stride, double *a);
    void (*reverse)(size_t n, size_t stride, const double *l, double *adjoint);
} SmallCholesky;

SIMD_DECLARE(SmallCholesky, small_cholesky);
