/* What the files of library rows share. A new file's table is listed here and in library.c. */
#pragma once

#include "lib/check.h"
#include "lib/each.h"
#include "lib/formula.h"
#include "lib/library.h"
#include "lib/matrix.h"

extern const Functions operator_functions, scalar_functions, elementary_functions,
    special_functions, reduction_functions, shape_functions, builder_functions, sort_functions,
    product_functions, solve_functions, transform_functions, decomposition_functions,
    exponential_functions, covariance_functions, sparse_functions, hmm_functions, map_functions,
    ode_functions;

/* Defines `static Real name(...)`, for a row's `scalar`; the arguments are x[0], x[1]... */
#define SCALAR(name) \
    static Real name(Graph *g, const Function *function __attribute__((unused)), const Real *x)

/* A Primitive of one argument. Both formulas are in x; the slope may also use the value y. */
#define WITH_SLOPE(name, value, slope, ...)                                                \
    static double name##_evaluate(const double *args, unsigned wanted, double *partials) { \
        double x = args[0], y = (value);                                                   \
        if (wanted)                                                                        \
            partials[0] = (slope);                                                         \
        return y;                                                                          \
    }                                                                                      \
    static const Primitive name##_primitive = {.arity = 1, .evaluate = name##_evaluate, __VA_ARGS__}

/* The same for two arguments, a and b. */
#define WITH_PARTIALS(name, value, by_a, by_b, ...)                                        \
    static double name##_evaluate(const double *args, unsigned wanted, double *partials) { \
        double a = args[0], b = args[1], y = (value);                                      \
        if (wanted) {                                                                      \
            partials[0] = (by_a);                                                          \
            partials[1] = (by_b);                                                          \
        }                                                                                  \
        return y;                                                                          \
    }                                                                                      \
    static const Primitive name##_primitive = {.arity = 2, .evaluate = name##_evaluate, __VA_ARGS__}

/* A row's `detail` may be a small integer. */
#define VARIANT(number) (&(const int){number})

static inline int call_variant(const Call *call) {
    return *(const int *)call->function->detail;
}

static inline Real call_real(const Call *call, int index) {
    return call->args[index].cells[0];
}

/* A size or an index, which shapes the graph. */
static inline int call_int(const Call *call, int index) {
    return (int)graph_concrete(call->g, call_real(call, index));
}

static inline Matrix call_matrix(const Call *call, int index) {
    return matrix_of(&call->args[index]);
}

static inline Matrix call_square(const Call *call, int index) {
    check_square(call->g, "the matrix", &call->args[index]);
    return call_matrix(call, index);
}

static inline Value return_real(const Call *call, Real x) {
    return value_scalar(call->arena, call->result.base, x);
}

static inline Value return_matrix(const Call *call, Matrix m) {
    return matrix_value(call->arena, call->result.base, m);
}

static inline Value result_new(const Call *call, const int *dims) {
    return value_new(call->g, call->arena, call->result, dims);
}

/* x, once it is known to fit 32 bits. */
Real real_checked_int(Graph *, Real x);

/* The body of `*`, for two containers. */
Value product_of_containers(const Call *);
