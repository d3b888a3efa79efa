#include "lib/dense.h"

#include "lib/small_cholesky.h"
#include "vm/program.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

/* Up to these, in multiplications and in rows, plain loops win. */
enum { TINY_WORK = 256, TINY_FACTOR = 16 };

static inline void add_multiple(size_t count, double factor, const double *x, double *y) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        y[i] += factor * x[i];
}

static inline double dot(size_t count, const double *x, const double *y) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += x[i] * y[i];
    return total;
}

void dense_multiply_add(DenseForm form, int m, int n, int k, double alpha, const double *a,
                        const double *b, double *c) {
    bool flip_a = form == DENSE_TRANSPOSE_A, flip_b = form == DENSE_TRANSPOSE_B;
    if ((double)m * n * k <= TINY_WORK) {
        for (size_t j = 0; j < (size_t)n; j++) {
            for (size_t i = 0; flip_a && i < (size_t)m; i++)
                c[j * m + i] += alpha * dot(k, a + i * k, b + j * k);
            for (size_t l = 0; !flip_a && l < (size_t)k; l++)
                add_multiple(m, alpha * b[flip_b ? l * n + j : j * k + l], a + l * m, c + j * m);
        }
    } else if (n == 1) {
        cblas_dgemv(CblasColMajor, flip_a ? CblasTrans : CblasNoTrans, flip_a ? k : m,
                    flip_a ? m : k, alpha, a, flip_a ? k : m, b, 1, 1, c, 1);
    } else if (k == 1) {
        cblas_dger(CblasColMajor, m, n, alpha, a, 1, b, 1, c, m);
    } else {
        cblas_dgemm(CblasColMajor, flip_a ? CblasTrans : CblasNoTrans,
                    flip_b ? CblasTrans : CblasNoTrans, m, n, k, alpha, a, flip_a ? k : m, b,
                    flip_b ? n : k, 1, c, m);
    }
}

void dense_multiply(DenseForm form, int m, int n, int k, const double *a, const double *b,
                    double *c) {
    dense_fill((size_t)m * n, 0, c);
    dense_multiply_add(form, m, n, k, 1, a, b, c);
}

/* OpenBLAS's solvers take a lock that all threads share. */
static void substitute(bool transposed, size_t n, const double *l, double *b) {
    for (size_t step = 0; step < n; step++) {
        size_t j = transposed ? n - 1 - step : step;
        double total = b[j];
        for (size_t k = 0; k < step; k++)
            total -= transposed ? l[j * n + n - 1 - k] * b[n - 1 - k] : l[k * n + j] * b[k];
        b[j] = total * (1 / l[j * n + j]);
    }
}

void dense_solve_lower(bool transposed, int n, int columns, const double *l, double *b) {
    CBLAS_TRANSPOSE flip = transposed ? CblasTrans : CblasNoTrans;
    if ((double)n * n * columns <= 2 * TINY_WORK)
        for (size_t c = 0; c < (size_t)columns; c++)
            substitute(transposed, n, l, b + c * n);
    else if (columns == 1)
        cblas_dtrsv(CblasColMajor, CblasLower, flip, CblasNonUnit, n, l, n, b, 1);
    else
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, flip, CblasNonUnit, n, columns, 1, l, n,
                    b, n);
}

bool dense_cholesky(int n, int stride, double *a) {
    return n <= SMALL_CHOLESKY ? SIMD_CHOOSE(small_cholesky)->factor(n, stride, a)
                               : LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, a, stride) == 0;
}

static void scale_diagonal(int n, size_t stride, double factor, double *a) {
    for (size_t j = 0; j < (size_t)n; j++)
        a[j * stride + j] *= factor;
}

/* Undoes L11 = chol(A11), L21 = A21 L11'^-1, L22 = chol(A22 - L21 L21'), last step first. */
void dense_cholesky_reverse(int n, int stride, const double *l, double *g) {
    if (n <= SMALL_CHOLESKY) {
        SIMD_CHOOSE(small_cholesky)->reverse(n, stride, l, g);
        return;
    }
    int top = (int)padded(n / 2), rest = n - top;
    size_t corner = (size_t)top * stride + top;
    dense_cholesky_reverse(rest, stride, l + corner, g + corner);
    scale_diagonal(rest, stride, 2, g + corner);
    cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, rest, top, -1, g + corner, stride, l + top,
                stride, 1, g + top, stride);
    scale_diagonal(rest, stride, 0.5, g + corner);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, rest, top, 1, l,
                stride, g + top, stride);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, top, top, rest, -1, g + top, stride,
                l + top, stride, 1, g, stride);
    dense_cholesky_reverse(top, stride, l, g);
}

static void swap(double *a, double *b) {
    double held = *a;
    *a = *b;
    *b = held;
}

void dense_lu(int n, double *a, int *pivots) {
    if (n > TINY_FACTOR) {
        LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, a, n, pivots);
        return;
    }
    for (size_t j = 0, size = n; j < size; j++) {
        double *column = a + j * size;
        size_t best = j;
        for (size_t i = j + 1; i < size; i++)
            best = fabs(column[i]) > fabs(column[best]) ? i : best;
        pivots[j] = (int)best + 1;
        for (size_t k = 0; k < size && best != j; k++)
            swap(&a[k * size + j], &a[k * size + best]);
        for (size_t i = j + 1; i < size && column[j] != 0; i++)
            column[i] /= column[j];
        for (size_t k = j + 1; k < size; k++)
            add_multiple(size - j - 1, -a[k * size + j], column + j + 1, a + k * size + j + 1);
    }
}

void dense_lu_solve(bool transposed, int n, int columns, const double *lu, const int *pivots,
                    double *b) {
    if (transposed || (double)n * n * columns > TINY_WORK) {
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, transposed ? 'T' : 'N', n, columns, lu, n, pivots, b,
                            n);
        return;
    }
    for (size_t c = 0, size = n; c < (size_t)columns; c++, b += size) {
        for (size_t j = 0; j < size; j++)
            swap(&b[j], &b[pivots[j] - 1]);
        for (size_t j = 0; j < size; j++)
            add_multiple(size - j - 1, -b[j], lu + j * size + j + 1, b + j + 1);
        for (size_t j = size; j-- > 0;) {
            b[j] /= lu[j * size + j];
            add_multiple(j, -b[j], lu + j * size, b);
        }
    }
}

void dense_identity(int n, double *a) {
    dense_fill((size_t)n * n, 0, a);
    for (size_t j = 0; j < (size_t)n; j++)
        a[j * n + j] = 1;
}

void dense_fill(size_t count, double number, double *x) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        x[i] = number;
}

bool dense_is_finite(size_t count, const double *x) {
    const uint64_t exponent = UINT64_C(0x7FF) << 52;
    uint64_t carries = 0; /* adding 1 to an exponent of all ones sets the sign bit */
#pragma omp simd reduction(| : carries)
    for (size_t i = 0; i < count; i++)
        carries |= (real_bits(real_constant(x[i])) & exponent) + (UINT64_C(1) << 52);
    return carries >> 63 == 0;
}

void *dense_start(const void *settings, Arena *arena) {
    const DenseShape *shape = settings;
    DenseWork *work = ARENA_NEW(arena, DenseWork, 1);
    work->numbers = vectors_new(arena, shape->n_numbers);
    work->pivots = ARENA_NEW(arena, int, shape->n_pivots);
    return work;
}
