/* Matrix division, inverses and determinants. */
#include "lib/func/rows.h"

enum { GENERAL, LOWER, POSITIVE_DEFINITE };

static Matrix checked_cholesky(const Call *call, int index) {
    Matrix a = call_square(call, index);
    check_symmetric(call->g, call->arena, "the matrix", &call->args[index]);
    return matrix_cholesky(call->g, call->arena, "the matrix", a);
}

/* A^-1 B or A'^-1 B, where A is the argument at `index`. */
static Matrix solve(const Call *call, int index, bool transposed, Matrix b) {
    Graph *g = call->g;
    Arena *arena = call->arena;
    Matrix a = call_square(call, index);
    check_same_size(g, "the size of the divisor", a.rows, "the size of the dividend", b.rows);
    if (call_variant(call) == GENERAL)
        return matrix_solve(g, arena, transposed ? matrix_transpose(g, arena, a) : a, b);
    if (call_variant(call) == LOWER)
        return (transposed ? matrix_solve_lower_transposed : matrix_solve_lower)(g, arena, a, b);
    Matrix l = checked_cholesky(call, index);
    return matrix_solve_lower_transposed(g, arena, l, matrix_solve_lower(g, arena, l, b));
}

static Value divide_left(const Call *call) {
    return return_matrix(call, solve(call, 0, false, call_matrix(call, 1)));
}

static Value divide_right(const Call *call) {
    Matrix b = matrix_transpose(call->g, call->arena, call_matrix(call, 0));
    return return_matrix(call, matrix_transpose(call->g, call->arena, solve(call, 1, true, b)));
}

static Value inverse(const Call *call) {
    Matrix identity = matrix_identity(call->g, call->arena, call_square(call, 0).rows);
    return return_matrix(call, solve(call, 0, false, identity));
}

static Value inverse_spd(const Call *call) {
    return return_matrix(call,
                         matrix_cholesky_inverse(call->g, call->arena, checked_cholesky(call, 0)));
}

static Value chol2inv(const Call *call) {
    Matrix l = call_square(call, 0);
    check_lower_triangular(call->g, call->arena, "the matrix", &call->args[0]);
    return return_matrix(call, matrix_cholesky_inverse(call->g, call->arena, l));
}

static Value cholesky_decompose(const Call *call) {
    return return_matrix(call, checked_cholesky(call, 0));
}

static Value determinant(const Call *call) {
    return return_real(call, matrix_determinant(call->g, call->arena, call_square(call, 0)));
}

static Value log_determinant(const Call *call) {
    return return_real(call, matrix_log_determinant(call->g, call->arena, call_square(call, 0)));
}

static Value log_determinant_spd(const Call *call) {
    Graph *g = call->g;
    return return_real(call,
                       MUL(2, matrix_log_diagonal(g, call->arena, checked_cholesky(call, 0))));
}

#define LEFT "vector(matrix, vector); matrix(matrix, matrix)", divide_left, NULL
#define RIGHT "row_vector(row_vector, matrix); matrix(matrix, matrix)", divide_right, NULL

static const Function rows[] = {
    {"mdivide_left", LEFT, VARIANT(GENERAL)},
    {"mdivide_left_tri_low", LEFT, VARIANT(LOWER)},
    {"mdivide_left_spd", LEFT, VARIANT(POSITIVE_DEFINITE)},
    {"divide", RIGHT, VARIANT(GENERAL)},
    {"mdivide_right", RIGHT, VARIANT(GENERAL)},
    {"mdivide_right_tri_low", RIGHT, VARIANT(LOWER)},
    {"mdivide_right_spd", RIGHT, VARIANT(POSITIVE_DEFINITE)},
    {"inverse", "matrix(matrix)", inverse, NULL, VARIANT(GENERAL)},
    {"inverse_spd", "matrix(matrix)", inverse_spd, NULL, NULL},
    {"chol2inv", "matrix(matrix)", chol2inv, NULL, NULL},
    {"cholesky_decompose", "matrix(matrix)", cholesky_decompose, NULL, NULL},
    {"determinant", "real(matrix)", determinant, NULL, NULL},
    {"log_determinant", "real(matrix)", log_determinant, NULL, NULL},
    {"log_determinant_spd", "real(matrix)", log_determinant_spd, NULL, NULL},
};

const Functions solve_functions = {rows, COUNT_OF(rows)};
