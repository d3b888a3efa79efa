/* Dot products, quadratic forms and other special products. */
#include "lib/func/rows.h"

static void check_inner_sizes(Graph *g, Matrix a, Matrix b) {
    if (a.cols != b.rows)
        graph_fail(g, "sizes do not match: %d by %d cannot multiply %d by %d", a.rows, a.cols,
                   b.rows, b.cols);
}

static Matrix times(const Call *call, Matrix a, Matrix b) {
    check_inner_sizes(call->g, a, b);
    return matrix_multiply(call->g, call->arena, a, b);
}

static Matrix transposed(const Call *call, Matrix m) {
    return matrix_transpose(call->g, call->arena, m);
}

Value product_of_containers(const Call *call) {
    return return_matrix(call, times(call, call_matrix(call, 0), call_matrix(call, 1)));
}

static Value dot_product(const Call *call) {
    const Value *a = &call->args[0], *b = &call->args[1];
    check_same_size(call->g, "the size of the first argument", a->size, "that of the second",
                    b->size);
    return return_real(call, real_dot(call->g, a->cells, 1, b->cells, 1, a->size));
}

/* Of each column or each row, with the same one of the last argument, which may be the first. */
static Value line_dot_products(const Call *call) {
    Graph *g = call->g;
    Matrix a = call_matrix(call, 0), b = call_matrix(call, call->n_args - 1);
    check_same_size(g, "the number of rows in the first argument", a.rows, "that in the second",
                    b.rows);
    check_same_size(g, "the number of columns in the first argument", a.cols, "that in the second",
                    b.cols);
    bool by_rows = call->result.base == BASE_VECTOR;
    Value result = result_new(call, by_rows ? &a.rows : &a.cols);
    size_t along = by_rows ? a.rows : 1, across = by_rows ? 1 : a.rows;
    for (int i = 0; i < result.size && matrix_size(a); i++) {
        each_element(g, i, result.size);
        result.cells[i] = real_dot(g, a.cells + i * across, along, b.cells + i * across, along,
                                   by_rows ? a.cols : a.rows);
    }
    return result;
}

static Value return_square(const Call *call, Matrix a) {
    return return_matrix(call, matrix_tcrossprod(call->g, call->arena, a));
}

static Value tcrossprod(const Call *call) {
    return return_square(call, call_matrix(call, 0));
}

static Value crossprod(const Call *call) {
    return return_square(call, transposed(call, call_matrix(call, 0)));
}

static Value lower_tcrossprod(const Call *call) {
    Matrix l = matrix_copy(call->g, call->arena, call_matrix(call, 0));
    for (int j = 0; j < l.cols; j++)
        for (int i = 0; i < MIN(j, l.rows); i++)
            AT(l, i, j) = real_constant(0);
    return return_square(call, l);
}

/* B' A B, for the arguments A and B at `first`. */
static Matrix sandwich(const Call *call, int first) {
    Matrix b = call_matrix(call, first + 1);
    return times(call, transposed(call, b), times(call, call_square(call, first), b));
}

static Value quad_form(const Call *call) {
    return return_matrix(call, sandwich(call, 0));
}

static Value quad_form_sym(const Call *call) {
    Graph *g = call->g;
    Matrix m = sandwich(call, 0);
    check_symmetric(g, call->arena, "the matrix", &call->args[0]);
    for (int j = 0; j < m.cols; j++)
        for (int i = 0; i < j; i++)
            AT(m, i, j) = AT(m, j, i) = MUL(0.5, ADD(AT(m, i, j), AT(m, j, i)));
    return return_matrix(call, m);
}

/* trace(A B) */
static Value return_trace(const Call *call, Matrix a, Matrix b) {
    check_inner_sizes(call->g, a, b);
    check_inner_sizes(call->g, b, a);
    Real *by_rows = transposed(call, a).cells;
    return return_real(call, real_dot(call->g, by_rows, 1, b.cells, 1, matrix_size(b)));
}

static Value trace_dot(const Call *call) {
    return return_trace(call, call_matrix(call, 0), call_matrix(call, 1));
}

static Value trace_quad_form(const Call *call) {
    Matrix b = call_matrix(call, 1);
    return return_trace(call, transposed(call, b), times(call, call_square(call, 0), b));
}

static Value trace_gen_quad_form(const Call *call) {
    return return_trace(call, call_square(call, 0), sandwich(call, 1));
}

static Value trace(const Call *call) {
    Matrix m = call_matrix(call, 0);
    Real total = real_dot(call->g, m.cells, m.rows + (size_t)1, &(Real){1}, 0, MIN(m.rows, m.cols));
    return return_real(call, total);
}

/* diag(left) M diag(right); either may be NULL. */
static Value scale_lines(const Call *call, const Value *left, Matrix m, const Value *right) {
    Graph *g = call->g;
    if (left)
        check_same_size(g, "the size of the vector", left->size, "the number of rows", m.rows);
    if (right)
        check_same_size(g, "the size of the vector", right->size, "the number of columns", m.cols);
    Matrix result = matrix_new(g, call->arena, m.rows, m.cols);
    for (int j = 0; j < m.cols; j++) {
        for (int i = 0; i < m.rows; i++) {
            each_element(g, (size_t)j * m.rows + i, matrix_size(m));
            /* Mirrored cells take their factors in one order, so that symmetry is kept exactly. */
            Real factor = left && right ? MUL(left->cells[MIN(i, j)], right->cells[MAX(i, j)])
                          : left        ? left->cells[i]
                          : right       ? right->cells[j]
                                        : REAL(1);
            AT(result, i, j) = MUL(factor, AT(m, i, j));
        }
    }
    return return_matrix(call, result);
}

static Value diag_pre_multiply(const Call *call) {
    return scale_lines(call, &call->args[0], call_matrix(call, 1), NULL);
}

static Value diag_post_multiply(const Call *call) {
    return scale_lines(call, NULL, call_matrix(call, 0), &call->args[1]);
}

static Value quad_form_diag(const Call *call) {
    return scale_lines(call, &call->args[1], call_square(call, 0), &call->args[1]);
}

static Value matrix_power(const Call *call) {
    Matrix square = call_square(call, 0),
           power = matrix_identity(call->g, call->arena, square.rows);
    check_cells(call->g, call->arena, "the matrix", &call->args[0], DOMAIN_FINITE);
    check_real(call->g, "the power", call_real(call, 1), DOMAIN_NONNEGATIVE);
    for (int n = call_int(call, 1); n > 0; n /= 2) {
        if (n % 2)
            power = times(call, power, square);
        if (n > 1)
            square = times(call, square, square);
    }
    return return_matrix(call, power);
}

#define OF_PAIRS(type) \
    type "(vector, vector); " type "(row_vector, row_vector); " type "(matrix, matrix)"
#define OF_ONE(type) type "(vector); " type "(row_vector); " type "(matrix)"
#define QUADRATIC "matrix(matrix, matrix); real(matrix, vector)"
#define WITH_DIAGONAL "matrix(matrix, vector); matrix(matrix, row_vector)"

static const Function rows[] = {
    {"dot_product",
     "real(vector, vector); real(vector, row_vector); real(row_vector, vector); "
     "real(row_vector, row_vector); real(real[], real[])",
     dot_product, NULL, NULL},
    {"columns_dot_product", OF_PAIRS("row_vector"), line_dot_products, NULL, NULL},
    {"rows_dot_product", OF_PAIRS("vector"), line_dot_products, NULL, NULL},
    {"columns_dot_self", OF_ONE("row_vector"), line_dot_products, NULL, NULL},
    {"rows_dot_self", OF_ONE("vector"), line_dot_products, NULL, NULL},
    {"tcrossprod", "matrix(matrix)", tcrossprod, NULL, NULL},
    {"crossprod", "matrix(matrix)", crossprod, NULL, NULL},
    {"multiply_lower_tri_self_transpose", "matrix(matrix)", lower_tcrossprod, NULL, NULL},
    {"quad_form", QUADRATIC, quad_form, NULL, NULL},
    {"quad_form_sym", QUADRATIC, quad_form_sym, NULL, NULL},
    {"quad_form_diag", WITH_DIAGONAL, quad_form_diag, NULL, NULL},
    {"trace", "real(matrix)", trace, NULL, NULL},
    {"trace_dot", "real(matrix, matrix)", trace_dot, NULL, NULL},
    {"trace_quad_form", "real(matrix, matrix); real(matrix, vector)", trace_quad_form, NULL, NULL},
    {"trace_gen_quad_form", "real(matrix, matrix, matrix)", trace_gen_quad_form, NULL, NULL},
    {"diag_pre_multiply", "matrix(vector, matrix); matrix(row_vector, matrix)", diag_pre_multiply,
     NULL, NULL},
    {"diag_post_multiply", WITH_DIAGONAL, diag_post_multiply, NULL, NULL},
    {"matrix_power", "matrix(matrix, int)", matrix_power, NULL, NULL},
};

const Functions product_functions = {rows, COUNT_OF(rows)};
