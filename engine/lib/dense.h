/* Linear algebra on column-major doubles, for blocks. Tiny sizes use plain loops, which beat the
 * overhead of a BLAS call. Nothing allocates. */
#pragma once

#include "graph/graph.h"

typedef enum { DENSE_PLAIN, DENSE_TRANSPOSE_A, DENSE_TRANSPOSE_B } DenseForm;

/* C += alpha A B, where C is m by n and the inner size is k. */
void dense_multiply_add(DenseForm, int m, int n, int k, double alpha, const double *a,
                        const double *b, double *c);
/* C = A B */
void dense_multiply(DenseForm, int m, int n, int k, const double *a, const double *b, double *c);

/* B = L^-1 B or L'^-1 B, for n by n L. */
void dense_solve_lower(bool transposed, int n, int columns, const double *l, double *b);

/* In place, on the lower triangle. False unless the matrix is positive definite. Columns are
 * `stride` apart, which is padded. */
bool dense_cholesky(int n, int stride, double *a);
/* Turns the adjoint of the factor into that of the matrix's lower triangle, in place. */
void dense_cholesky_reverse(int n, int stride, const double *l, double *adjoint);

/* P A = L U in place, with LAPACK's pivots. */
void dense_lu(int n, double *a, int *pivots);
/* B = A^-1 B or A'^-1 B. */
void dense_lu_solve(bool transposed, int n, int columns, const double *lu, const int *pivots,
                    double *b);

void dense_identity(int n, double *a);
void dense_fill(size_t count, double number, double *x);
bool dense_is_finite(size_t count, const double *x);

/* The settings of most blocks: their sizes, a variant, and how much workspace they need. */
typedef struct {
    int m, n, k, variant;
    size_t n_numbers, n_pivots;
} DenseShape;

typedef struct {
    double *numbers;
    int *pivots;
} DenseWork;

/* A BlockType's `start`, for a DenseShape; it returns a DenseWork. */
void *dense_start(const void *settings, Arena *);
