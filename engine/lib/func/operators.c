/* Arithmetic and comparisons. Integers are exact in doubles, and are held to 32 bits. */
#include "lib/func/rows.h"

#include <limits.h>
#include <math.h>

Real real_checked_int(Graph *g, Real x) {
    if (x.number >= INT_MIN && x.number <= INT_MAX)
        return real_constant(x.number + 0.0); /* no integer is -0 */
    if (!graph_require_range(g, x, INT_MIN, INT_MAX))
        graph_reject(g, "integer overflow: %.0f does not fit in 32 bits", graph_concrete(g, x));
    return x;
}

SCALAR(add) {
    return ADD(x[0], x[1]);
}

SCALAR(subtract) {
    return SUB(x[0], x[1]);
}

SCALAR(multiply) {
    return MUL(x[0], x[1]);
}

SCALAR(divide) {
    return DIV(x[0], x[1]);
}

SCALAR(minus) {
    return NEG(x[0]);
}

SCALAR(plus) {
    (void)g;
    return x[0];
}

SCALAR(int_add) {
    return real_checked_int(g, ADD(x[0], x[1]));
}

SCALAR(int_subtract) {
    return real_checked_int(g, SUB(x[0], x[1]));
}

SCALAR(int_multiply) {
    return real_checked_int(g, MUL(x[0], x[1]));
}

SCALAR(int_minus) {
    return real_checked_int(g, NEG(x[0]));
}

static double truncated_quotient(const double *x, unsigned wanted, double *partials) {
    if (wanted)
        partials[0] = partials[1] = 0;
    return trunc(x[0] / x[1]) + 0.0;
}

static const Primitive quotient = {.arity = 2, .evaluate = truncated_quotient};

static Real checked_quotient(Graph *g, const Real *x) {
    if (!graph_require_range(g, ABS(x[1]), 1, INFINITY))
        graph_reject(g, "integer division by zero");
    return real_primitive(g, &quotient, x);
}

SCALAR(int_divide) {
    return real_checked_int(g, checked_quotient(g, x));
}

/* It has the sign of the dividend. */
SCALAR(modulus) {
    return SUB(x[0], MUL(checked_quotient(g, x), x[1]));
}

SCALAR(negation) {
    return EQUAL(x[0], 0);
}

SCALAR(unequal) {
    return SUB(1, EQUAL(x[0], x[1]));
}

SCALAR(greater) {
    return LESS(x[1], x[0]);
}

SCALAR(greater_equal) {
    return LESS_EQUAL(x[1], x[0]);
}

SCALAR(both) {
    return SELECT(x[0], SUB(1, EQUAL(x[1], 0)), 0);
}

SCALAR(either) {
    return SELECT(x[0], 1, SUB(1, EQUAL(x[1], 0)));
}

static Value transpose(const Call *call) {
    return return_matrix(call, matrix_transpose(call->g, call->arena, call_matrix(call, 0)));
}

#define WITH_SCALAR                                                                                \
    "real(real, real); vector(real, vector); vector(vector, real); row_vector(real, row_vector); " \
    "row_vector(row_vector, real); matrix(real, matrix); matrix(matrix, real)"
#define CELL_BY_CELL \
    WITH_SCALAR      \
    "; vector(vector, vector); row_vector(row_vector, row_vector); matrix(matrix, matrix)"
#define INTS "int(int, int)"
#define COMPARISON "int(int, int); int(real, real)"

static const Function rows[] = {
    {"add", INTS, function_each, int_add, NULL},
    {"add", CELL_BY_CELL, function_each, add, NULL},
    {"subtract", INTS, function_each, int_subtract, NULL},
    {"subtract", CELL_BY_CELL, function_each, subtract, NULL},
    {"multiply", INTS, function_each, int_multiply, NULL},
    {"multiply", WITH_SCALAR, function_each, multiply, NULL},
    {"multiply",
     "real(row_vector, vector); matrix(vector, row_vector); vector(matrix, vector); "
     "row_vector(row_vector, matrix); matrix(matrix, matrix)",
     product_of_containers, NULL, NULL},
    {"divide", INTS, function_each, int_divide, NULL},
    {"divide",
     "real(real, real); vector(vector, real); row_vector(row_vector, real); matrix(matrix, real); "
     "vector(real, vector); row_vector(real, row_vector); matrix(real, matrix)",
     function_each, divide, NULL},
    {"int_divide", INTS, function_each, int_divide, NULL},
    {"modulus", INTS, function_each, modulus, NULL},
    {"elt_multiply", INTS, function_each, int_multiply, NULL},
    {"elt_multiply", CELL_BY_CELL, function_each, multiply, NULL},
    {"elt_divide", INTS, function_each, int_divide, NULL},
    {"elt_divide", CELL_BY_CELL, function_each, divide, NULL},
    {"pow", "each real(real, real)", function_each, scalar_binary, &(const Op){OP_POW}},
    {"minus", "each int(int)", function_each, int_minus, NULL},
    {"minus", "each real(real)", function_each, minus, NULL},
    {"plus", "int(int); real(real); vector(vector); row_vector(row_vector); matrix(matrix)",
     function_each, plus, NULL},
    {"transpose", "row_vector(vector); vector(row_vector); matrix(matrix)", transpose, NULL, NULL},
    {"logical_negation", "int(int)", function_each, negation, NULL},
    {"logical_and", INTS, function_each, both, NULL},
    {"logical_or", INTS, function_each, either, NULL},
    {"logical_eq", COMPARISON, function_each, scalar_binary, &(const Op){OP_EQUAL}},
    {"logical_neq", COMPARISON, function_each, unequal, NULL},
    {"logical_lt", COMPARISON, function_each, scalar_binary, &(const Op){OP_LESS}},
    {"logical_lte", COMPARISON, function_each, scalar_binary, &(const Op){OP_LESS_EQUAL}},
    {"logical_gt", COMPARISON, function_each, greater, NULL},
    {"logical_gte", COMPARISON, function_each, greater_equal, NULL},
};

const Functions operator_functions = {rows, COUNT_OF(rows)};
