/* Linear algebra over Reals. Callers check sizes. Results come from the arena, and no argument is
 * changed. Each function picks linear forms, scalar nodes or a block, whichever is fastest. */
#pragma once

#include "lib/value.h"

/* A view of column-major cells. A vector has one column. */
typedef struct {
    int rows, cols;
    Real *cells;
} Matrix;

#define AT(m, i, j) ((m).cells[(size_t)(j) * (m).rows + (i)])

static inline size_t matrix_size(Matrix m) {
    return (size_t)m.rows * m.cols;
}

/* Cells are 0. A negative or overflowing size fails. */
Matrix matrix_new(Graph *, Arena *, int rows, int cols);
Matrix matrix_copy(Graph *, Arena *, Matrix);
Matrix matrix_identity(Graph *, Arena *, int n);
/* A matrix, vector or row vector that is not an array, sharing its cells. */
Matrix matrix_of(const Value *);
/* The reverse, sharing the cells; the base may also be BASE_REAL, for 1 by 1. */
Value matrix_value(Arena *, BaseType, Matrix);
/* One of the value_inner_count vectors or matrices of a value, sharing its cells if it has any.
 * Here a row vector too has one column. */
static inline Matrix matrix_inner(const Value *value, size_t index) {
    const int *dims = value->dims + value->type.array_rank;
    Matrix m = {dims[0], value->type.base == BASE_MATRIX ? dims[1] : 1, value->cells};
    if (index)
        m.cells += index * matrix_size(m);
    return m;
}

/* Runs a block on the cells of `a` and then of `b`, filling `out`. It sets n_in and n_out. */
void matrix_block(Graph *, Arena *, Block, Matrix a, Matrix b, Matrix out);

Matrix matrix_transpose(Graph *, Arena *, Matrix);
Matrix matrix_multiply(Graph *, Arena *, Matrix a, Matrix b);
/* Copies the lower triangle over the upper one, in place. */
void matrix_mirror(Matrix);
/* A A', exactly symmetric. */
Matrix matrix_tcrossprod(Graph *, Arena *, Matrix a);

/* The lower factor, from the lower triangle alone. If the matrix is not positive definite the
 * point is rejected, with a message that starts with `name`. Symmetry is not checked. */
Matrix matrix_cholesky(Graph *, Arena *, const char *name, Matrix);
/* L^-1 B and L'^-1 B. They read the lower triangle of L alone. */
Matrix matrix_solve_lower(Graph *, Arena *, Matrix l, Matrix b);
Matrix matrix_solve_lower_transposed(Graph *, Arena *, Matrix l, Matrix b);
/* (L L')^-1 */
Matrix matrix_cholesky_inverse(Graph *, Arena *, Matrix l);
/* A^-1 B, by LU with pivoting. */
Matrix matrix_solve(Graph *, Arena *, Matrix a, Matrix b);

/* The sum of the logs of the diagonal: half of log det (L L'). */
Real matrix_log_diagonal(Graph *, Arena *, Matrix l);
Real matrix_determinant(Graph *, Arena *, Matrix);
/* log |det A| */
Real matrix_log_determinant(Graph *, Arena *, Matrix);

/* Combines pairwise, so that equal levels form batches. `count` is at least 1. */
Real reals_reduce(Graph *, Arena *, Real (*combine)(Graph *, Real, Real), const Real *x,
                  size_t count);
/* Running sums, in place. */
void reals_accumulate(Graph *, Real *x, size_t count);

/* Terms of -infinity are allowed, and have no gradient. An empty sum is -infinity. */
Real reals_log_sum_exp(Graph *, Arena *, const Real *x, size_t count);
void reals_softmax(Graph *, Arena *, const Real *x, size_t count, Real *out);
void reals_log_softmax(Graph *, Arena *, const Real *x, size_t count, Real *out);
