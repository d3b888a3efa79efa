/* The formulas are those of the Stan Reference Manual, "Constraint Transforms". Throughout, y is
 * unconstrained and x is constrained. */
#include "lib/constraint_types.h"

#include "lib/check.h"
#include "lib/formula.h"

#include <math.h>

static size_t all_cells(size_t rows, size_t cols) {
    return rows * cols;
}

static size_t one_row_less(size_t rows, size_t cols) {
    return (rows - 1) * cols;
}

static size_t one_column_less(size_t rows, size_t cols) {
    return rows * (cols - 1);
}

static size_t one_of_each_less(size_t rows, size_t cols) {
    return (rows - 1) * (cols - 1);
}

static size_t below_diagonal(size_t rows, size_t cols) {
    return rows * cols - cols * (cols + 1) / 2;
}

static size_t lower_triangle(size_t rows, size_t cols) {
    return below_diagonal(rows, cols) + cols;
}

/* Ordered vectors */

static Real increments_apply(Graph *g, const Real *y, Matrix x, int first_positive) {
    for (int i = 0; i < x.rows; i++)
        x.cells[i] = i < first_positive ? y[i] : EXP(y[i]);
    reals_accumulate(g, x.cells, x.rows);
    return x.rows ? real_sum(g, y + first_positive, x.rows - first_positive) : real_constant(0);
}

static void increments_remove(Graph *g, Matrix x, Real *y, int first_positive) {
    for (int i = 0; i < x.rows; i++) {
        Real increment = i ? SUB(x.cells[i], x.cells[i - 1]) : x.cells[0];
        y[i] = i < first_positive ? increment : LOG(increment);
    }
}

static Real ordered_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    (void)arena;
    return increments_apply(g, y, x, 1);
}

static void ordered_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    (void)arena;
    increments_remove(g, x, y, 1);
}

static Real positive_ordered_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    (void)arena;
    return increments_apply(g, y, x, 0);
}

static void positive_ordered_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    (void)arena;
    increments_remove(g, x, y, 0);
}

/* Unit vectors: the direction of y, whose length gets a normal density. */

static Real unit_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    (void)arena;
    Real squares = real_dot(g, y, 1, y, 1, x.rows), scale = INV(SQRT(squares));
    check_real(g, "the squared length behind a unit vector", squares, DOMAIN_POSITIVE_FINITE);
    for (int i = 0; i < x.rows; i++)
        x.cells[i] = MUL(y[i], scale);
    return MUL(-0.5, squares);
}

static void unit_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    (void)g, (void)arena;
    memcpy(y, x.cells, x.rows * sizeof *y);
}

/* Sums to zero: x = H y for the n by n - 1 Helmert matrix, whose columns are orthonormal. Both
 * vectors have the same stride. */

static void helmert(Graph *g, Arena *arena, int n, size_t stride, const Real *y, Real *x) {
    Real *tails = ARENA_NEW(arena, Real, n); /* tails[k] sums the last k weighted values */
    for (int i = 1; i < n; i++) {
        tails[n - i] = MUL(1 / sqrt(i * (i + 1.0)), y[(i - 1) * stride]);
        x[i * stride] = MUL(-i, tails[n - i]);
    }
    reals_accumulate(g, tails, n);
    for (int i = 0; i < n; i++)
        x[i * stride] = i ? ADD(tails[n - 1 - i], x[i * stride]) : tails[n - 1];
}

/* y = H' x */
static void helmert_transposed(Graph *g, int n, size_t stride, const Real *x, Real *y) {
    Real head = x[0];
    for (int i = 1; i < n; i++) {
        y[(i - 1) * stride] = MUL(1 / sqrt(i * (i + 1.0)), SUB(head, MUL(i, x[i * stride])));
        head = ADD(head, x[i * stride]);
    }
}

static Real zero_sum_vector_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    helmert(g, arena, x.rows, 1, y, x.cells);
    return real_constant(0);
}

static void zero_sum_vector_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    (void)arena;
    helmert_transposed(g, x.rows, 1, x.cells, y);
}

/* A matrix is H Y H', with its first row and its first column then moved to the end. */
static Real *rotated_cell(Matrix m, int i, int j) {
    return &AT(m, (i + 1) % m.rows, (j + 1) % m.cols);
}

static Real zero_sum_matrix_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    Matrix half = matrix_new(g, arena, x.rows, x.cols), full = matrix_copy(g, arena, half);
    for (int j = 0; j < x.cols - 1; j++)
        helmert(g, arena, x.rows, 1, y + (size_t)j * (x.rows - 1), &AT(half, 0, j));
    for (int i = 0; i < x.rows; i++)
        helmert(g, arena, x.cols, x.rows, &AT(half, i, 0), &AT(full, i, 0));
    for (int j = 0; j < x.cols; j++)
        for (int i = 0; i < x.rows; i++)
            AT(x, i, j) = *rotated_cell(full, i, j);
    return real_constant(0);
}

static void zero_sum_matrix_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    Matrix half = matrix_new(g, arena, x.rows, x.cols), full = matrix_copy(g, arena, half);
    for (int j = 0; j < x.cols; j++)
        for (int i = 0; i < x.rows; i++)
            *rotated_cell(full, i, j) = AT(x, i, j);
    for (int i = 0; i < x.rows; i++)
        helmert_transposed(g, x.cols, x.rows, &AT(full, i, 0), &AT(half, i, 0));
    for (int j = 0; j < x.cols - 1; j++)
        helmert_transposed(g, x.rows, 1, &AT(half, 0, j), y + (size_t)j * (x.rows - 1));
}

/* Simplexes, one to a column: x = softmax(H y), with Jacobian sqrt(n) prod(x). */

static Real simplex_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    int n = x.rows;
    Real *z = ARENA_NEW(arena, Real, n), log_jacobian = real_constant(x.cols * log(n) / 2);
    for (int j = 0; j < x.cols; j++) {
        helmert(g, arena, n, 1, y + (size_t)j * (n - 1), z);
        Real total = reals_log_sum_exp(g, arena, z, n);
        for (int i = 0; i < n; i++)
            AT(x, i, j) = EXP(SUB(z[i], total));
        log_jacobian = SUB(log_jacobian, MUL(n, total));
    }
    return log_jacobian;
}

static void simplex_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    Real *z = ARENA_NEW(arena, Real, x.rows);
    for (int j = 0; j < x.cols; j++) {
        for (int i = 0; i < x.rows; i++)
            z[i] = LOG(AT(x, i, j));
        helmert_transposed(g, x.rows, 1, z, y + (size_t)j * (x.rows - 1));
    }
}

static void store_transposed(Graph *g, Arena *arena, Matrix m, Real *out) {
    memcpy(out, matrix_transpose(g, arena, m).cells, matrix_size(m) * sizeof *out);
}

static Real row_simplex_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    Matrix by_rows = matrix_transpose(g, arena, (Matrix){x.rows, x.cols - 1, (Real *)y});
    Matrix columns = matrix_new(g, arena, x.cols, x.rows);
    Real log_jacobian = simplex_apply(g, arena, by_rows.cells, columns);
    store_transposed(g, arena, columns, x.cells);
    return log_jacobian;
}

static void row_simplex_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    Matrix by_rows = matrix_new(g, arena, x.cols - 1, x.rows);
    simplex_remove(g, arena, matrix_transpose(g, arena, x), by_rows.cells);
    store_transposed(g, arena, by_rows, y);
}

/* Covariances: the lower triangle of the factor by rows, with logs on the diagonal. For L L',
 * diagonal cell j enters the Jacobian to a further power of n - j. */

static Real factor_apply(Graph *g, const Real *y, Matrix l, bool squared) {
    Real log_jacobian = real_constant(squared ? l.rows * M_LN2 : 0);
    for (int i = 0; i < l.rows; i++) {
        for (int j = 0; j <= i && j < l.cols; j++, y++) {
            AT(l, i, j) = i == j ? EXP(*y) : *y;
            if (i == j)
                log_jacobian = ADD(log_jacobian, MUL(squared ? l.rows - j + 1 : 1, *y));
        }
    }
    return log_jacobian;
}

static Real cov_factor_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    (void)arena;
    return factor_apply(g, y, x, false);
}

static void cov_factor_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    (void)arena;
    for (int i = 0; i < x.rows; i++)
        for (int j = 0; j <= i && j < x.cols; j++)
            *y++ = i == j ? LOG(AT(x, i, j)) : AT(x, i, j);
}

static void square_in_place(Graph *g, Arena *arena, Matrix l) {
    memcpy(l.cells, matrix_tcrossprod(g, arena, l).cells, matrix_size(l) * sizeof(Real));
}

static Real cov_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    Real log_jacobian = factor_apply(g, y, x, true);
    square_in_place(g, arena, x);
    return log_jacobian;
}

static void cov_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    cov_factor_remove(g, arena, matrix_cholesky(g, arena, "the covariance matrix", x), y);
}

/* Correlations: tanh(y) are partial correlations, and each takes its share of the length left in
 * its row of the factor. A factor lists them by rows, and a full matrix (`squared`) by columns. */

static size_t partial_index(size_t n, size_t i, size_t j, bool squared) {
    return squared ? below_diagonal(n, j) + i - j - 1 : below_diagonal(i, i) + j;
}

static Real partials_apply(Graph *g, const Real *y, Matrix l, bool squared) {
    Real log_jacobian = real_constant(0);
    for (int i = 0; i < l.rows; i++) {
        Real log_length = real_constant(0);
        for (int j = 0; j < i; j++) {
            Real free_value = y[partial_index(l.rows, i, j, squared)];
            /* log sqrt(1 - tanh^2), without its cancellation */
            Real log_sech = SUB(ADD(free_value, M_LN2), SOFTPLUS(MUL(2, free_value)));
            AT(l, i, j) = MUL(UNARY(TANH, free_value), EXP(log_length));
            log_length = ADD(log_length, log_sech);
            log_jacobian = ADD(log_jacobian, MUL(squared ? l.rows - j : i - j + 1, log_sech));
        }
        AT(l, i, i) = EXP(log_length);
        graph_tick(g);
    }
    return log_jacobian;
}

/* atanh(cell / length) = asinh(cell / rest), where `rest` is the length to the right of the cell.
 */
static void partials_remove(Graph *g, Matrix l, Real *y, bool squared) {
    for (int i = 0; i < l.rows; i++) {
        Real rest = SQUARE(AT(l, i, i));
        for (int j = i - 1; j >= 0; j--) {
            Real cell = AT(l, i, j), whole = ADD(rest, SQUARE(cell));
            Real sign = SUB(1, MUL(2, LESS(cell, 0)));
            Real ratio = DIV(ADD(SQRT(whole), MUL(sign, cell)), SQRT(rest));
            y[partial_index(l.rows, i, j, squared)] = MUL(sign, LOG(ratio));
            rest = whole;
        }
    }
}

static Real corr_factor_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    (void)arena;
    return partials_apply(g, y, x, false);
}

static void corr_factor_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    (void)arena;
    partials_remove(g, x, y, false);
}

static Real corr_apply(Graph *g, Arena *arena, const Real *y, Matrix x) {
    Real log_jacobian = partials_apply(g, y, x, true);
    square_in_place(g, arena, x);
    for (int i = 0; i < x.rows; i++)
        AT(x, i, i) = real_constant(1);
    return log_jacobian;
}

static void corr_remove(Graph *g, Arena *arena, Matrix x, Real *y) {
    partials_remove(g, matrix_cholesky(g, arena, "the correlation matrix", x), y, true);
}

/* Checks that no distribution needs */

/* Every column, or every row, of every element must have that sum. */
static void check_sums(Graph *g, Arena *arena, const char *name, const Value *value, bool by_rows,
                       double sum) {
    bool matrix = value->type.base == BASE_MATRIX;
    int rows = matrix_inner(value, 0).rows, cols = matrix_inner(value, 0).cols;
    const Real one = real_constant(1);
    for (int first = 0; first < value->size; first += rows * cols) {
        for (int line = 0; line < (by_rows ? rows : cols); line++) {
            const Real *cells = value->cells + first + (by_rows ? line : line * rows);
            Real total = real_dot(g, cells, by_rows ? rows : 1, &one, 0, by_rows ? cols : rows);
            if (graph_require_range(g, total, sum - CONSTRAINT_TOLERANCE,
                                    sum + CONSTRAINT_TOLERANCE))
                continue;
            const char *part = by_rows ? "row" : "column";
            graph_reject(g, "%s%s sums to %.15g%s, but must sum to %g", name,
                         value_inner_text(arena, value, first / (rows * cols)),
                         graph_concrete(g, total),
                         matrix ? arena_printf(arena, " in %s %d", part, line + 1) : "", sum);
        }
    }
}

static void check_zero_sums(Graph *g, Arena *arena, const char *name, const Value *value) {
    check_sums(g, arena, name, value, false, 0);
    if (value->type.base == BASE_MATRIX)
        check_sums(g, arena, name, value, true, 0);
}

static void check_column_simplexes(Graph *g, Arena *arena, const char *name, const Value *value) {
    check_cells(g, arena, name, value, DOMAIN_NONNEGATIVE);
    check_sums(g, arena, name, value, false, 1);
}

static void check_row_simplexes(Graph *g, Arena *arena, const char *name, const Value *value) {
    check_cells(g, arena, name, value, DOMAIN_NONNEGATIVE);
    check_sums(g, arena, name, value, true, 1);
}

const ConstrainedType *constrained_type(ConstraintKind kind) {
    static const ConstrainedType types[] = {
        [CONSTRAINT_SIMPLEX] = {one_row_less, simplex_apply, simplex_remove, check_simplex, 1, 0},
        [CONSTRAINT_UNIT_VECTOR] = {all_cells, unit_apply, unit_remove, check_unit_vector, 1, 0},
        [CONSTRAINT_SUM_TO_ZERO_VECTOR] = {one_row_less, zero_sum_vector_apply,
                                           zero_sum_vector_remove, check_zero_sums, 1, 0},
        [CONSTRAINT_ORDERED] = {all_cells, ordered_apply, ordered_remove, check_ordered, 0, 0},
        [CONSTRAINT_POSITIVE_ORDERED] = {all_cells, positive_ordered_apply, positive_ordered_remove,
                                         check_positive_ordered, 0, 0},
        [CONSTRAINT_SUM_TO_ZERO_MATRIX] = {one_of_each_less, zero_sum_matrix_apply,
                                           zero_sum_matrix_remove, check_zero_sums, 1, 1},
        [CONSTRAINT_COLUMN_STOCHASTIC_MATRIX] = {one_row_less, simplex_apply, simplex_remove,
                                                 check_column_simplexes, 1, 0},
        [CONSTRAINT_ROW_STOCHASTIC_MATRIX] = {one_column_less, row_simplex_apply,
                                              row_simplex_remove, check_row_simplexes, 0, 1},
        [CONSTRAINT_CHOLESKY_FACTOR_CORR] = {below_diagonal, corr_factor_apply, corr_factor_remove,
                                             check_cholesky_factor_corr, 0, 0},
        [CONSTRAINT_CHOLESKY_FACTOR_COV] = {lower_triangle, cov_factor_apply, cov_factor_remove,
                                            check_cholesky_factor, 0, 0},
        [CONSTRAINT_CORR_MATRIX] = {below_diagonal, corr_apply, corr_remove, check_corr_matrix, 0,
                                    0},
        [CONSTRAINT_COV_MATRIX] = {lower_triangle, cov_apply, cov_remove, check_cov_matrix, 0, 0},
    };
    return &types[kind];
}
