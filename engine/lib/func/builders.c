/* Containers made from a size and a rule. */
#include "lib/func/rows.h"

static Value filled(const Call *call, int n, Real x) {
    Value result = result_new(call, &n);
    for (int i = 0; i < n; i++)
        result.cells[i] = x;
    return result;
}

static Value all_equal(const Call *call) {
    return filled(call, call_int(call, 0), real_constant(call_variant(call)));
}

static Value uniform_simplex(const Call *call) {
    check_real(call->g, "the size", call_real(call, 0), DOMAIN_POSITIVE);
    return filled(call, call_int(call, 0),
                  real_unary(call->g, OP_INV, graph_size(call->g, call_int(call, 0))));
}

/* The sizes come first, then the dimensions of the value that is repeated. */
static Value repeat(const Call *call) {
    const Value *x = &call->args[0];
    int sizes[MAX_RANK], rank = call->n_args - 1;
    if (rank + type_rank(x->type) > MAX_RANK)
        graph_fail(call->g, "a container may have at most %d dimensions", MAX_RANK);
    for (int d = 0; d < rank + type_rank(x->type); d++)
        sizes[d] = d < rank ? call_int(call, d + 1) : x->dims[d - rank];
    Value result = result_new(call, sizes);
    for (int first = 0; first < result.size; first += x->size)
        for (int i = 0; i < x->size; i++)
            result.cells[first + i] = x->cells[i];
    return result;
}

static Value repeat_line(const Call *call) {
    const Value *x = &call->args[0];
    bool column = x->type.base == BASE_VECTOR;
    int n = call_int(call, 1);
    Matrix m = matrix_new(call->g, call->arena, column ? x->size : n, column ? n : x->size);
    for (int j = 0; j < m.cols; j++)
        for (int i = 0; i < m.rows; i++)
            AT(m, i, j) = x->cells[column ? i : j];
    return return_matrix(call, m);
}

static Value one_hot(const Call *call) {
    Graph *g = call->g;
    Value result = result_new(call, (int[]){call_int(call, 0)});
    check_real_between(g, "the position", call_real(call, 1), 1, result.size);
    for (int i = 0; i < result.size; i++)
        result.cells[i] = EQUAL(call_real(call, 1), i + 1);
    return result;
}

static Value checked_range(const Call *call) {
    check_real(call->g, "lower", call_real(call, 1), DOMAIN_FINITE);
    check_real(call->g, "upper", call_real(call, 2), DOMAIN_FINITE);
    check_at_most(call->g, "lower", call_real(call, 1), "upper", call_real(call, 2));
    return result_new(call, (int[]){call_int(call, 0)});
}

static Value linspaced(const Call *call) {
    Graph *g = call->g;
    Value result = checked_range(call);
    Real lower = call_real(call, 1), upper = call_real(call, 2);
    Real step =
        DIV(SUB(upper, lower), result.size > 1 ? SUB(graph_size(g, result.size), 1) : REAL(1));
    for (int i = 0; i < result.size; i++)
        result.cells[i] = i == result.size - 1 ? upper : ADD(lower, MUL(i, step));
    return result;
}

/* Whole steps if the range is wide enough; otherwise each value is repeated equally often. */
static Value linspaced_ints(const Call *call) {
    Value result = checked_range(call);
    long n = result.size, lower = call_int(call, 1), span = call_int(call, 2) - lower;
    for (long i = 0; i < n; i++) {
        long offset = n == 1         ? span
                      : span + 1 < n ? i / ((n + span) / (span + 1))
                                     : i * (span / (n - 1));
        result.cells[i] = real_constant((double)(lower + offset));
    }
    return result;
}

static Value identity_matrix(const Call *call) {
    return return_matrix(call, matrix_identity(call->g, call->arena, call_int(call, 0)));
}

static Value diag_matrix(const Call *call) {
    const Value *x = &call->args[0];
    Matrix m = matrix_new(call->g, call->arena, x->size, x->size);
    for (int i = 0; i < x->size; i++)
        AT(m, i, i) = x->cells[i];
    return return_matrix(call, m);
}

static Value add_diag(const Call *call) {
    Graph *g = call->g;
    Matrix m = matrix_copy(g, call->arena, call_matrix(call, 0));
    const Value *d = &call->args[1];
    bool scalar = type_is_scalar(d->type);
    int n = MIN(m.rows, m.cols);
    if (!scalar)
        check_same_size(g, "the size of the diagonal", n, "the size of the vector", d->size);
    for (int i = 0; i < n; i++)
        AT(m, i, i) = ADD(AT(m, i, i), d->cells[scalar ? 0 : i]);
    return return_matrix(call, m);
}

static Value symmetrize(const Call *call) {
    Matrix m = matrix_copy(call->g, call->arena, call_square(call, 0));
    matrix_mirror(m);
    return return_matrix(call, m);
}

static const Function rows[] = {
    {"rep_array", "T[](T, int); T[,](T, int, int); T[,,](T, int, int, int)", repeat, NULL, NULL},
    {"rep_vector", "vector(real, int)", repeat, NULL, NULL},
    {"rep_row_vector", "row_vector(real, int)", repeat, NULL, NULL},
    {"rep_matrix", "matrix(real, int, int)", repeat, NULL, NULL},
    {"rep_matrix", "matrix(vector, int); matrix(row_vector, int)", repeat_line, NULL, NULL},
    {"zeros_int_array", "int[](int)", all_equal, NULL, VARIANT(0)},
    {"zeros_array", "real[](int)", all_equal, NULL, VARIANT(0)},
    {"zeros_vector", "vector(int)", all_equal, NULL, VARIANT(0)},
    {"zeros_row_vector", "row_vector(int)", all_equal, NULL, VARIANT(0)},
    {"ones_int_array", "int[](int)", all_equal, NULL, VARIANT(1)},
    {"ones_array", "real[](int)", all_equal, NULL, VARIANT(1)},
    {"ones_vector", "vector(int)", all_equal, NULL, VARIANT(1)},
    {"ones_row_vector", "row_vector(int)", all_equal, NULL, VARIANT(1)},
    {"one_hot_int_array", "int[](int, int)", one_hot, NULL, NULL},
    {"one_hot_array", "real[](int, int)", one_hot, NULL, NULL},
    {"one_hot_vector", "vector(int, int)", one_hot, NULL, NULL},
    {"one_hot_row_vector", "row_vector(int, int)", one_hot, NULL, NULL},
    {"linspaced_int_array", "int[](int, int, int)", linspaced_ints, NULL, NULL},
    {"linspaced_array", "real[](int, data real, data real)", linspaced, NULL, NULL},
    {"linspaced_vector", "vector(int, data real, data real)", linspaced, NULL, NULL},
    {"linspaced_row_vector", "row_vector(int, data real, data real)", linspaced, NULL, NULL},
    {"uniform_simplex", "vector(int)", uniform_simplex, NULL, NULL},
    {"identity_matrix", "matrix(int)", identity_matrix, NULL, NULL},
    {"diag_matrix", "matrix(vector)", diag_matrix, NULL, NULL},
    {"add_diag", "matrix(matrix, real); matrix(matrix, vector); matrix(matrix, row_vector)",
     add_diag, NULL, NULL},
    {"symmetrize_from_lower_tri", "matrix(matrix)", symmetrize, NULL, NULL},
};

const Functions builder_functions = {rows, COUNT_OF(rows)};
