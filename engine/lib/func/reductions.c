/* Functions from a container to one number, and their running and normalised forms. */
#include "lib/func/rows.h"

#include <math.h>

static const Value *nonempty(const Call *call) {
    if (call->args[0].size == 0)
        graph_fail(call->g, "the container must not be empty");
    return &call->args[0];
}

static Real of_result_type(const Call *call, Real x) {
    return call->result.base == BASE_INT ? real_checked_int(call->g, x) : x;
}

static Value sum(const Call *call) {
    Real total = real_sum(call->g, call->args[0].cells, call->args[0].size);
    return return_real(call, of_result_type(call, total));
}

static Value reduce(const Call *call, Real (*combine)(Graph *, Real, Real), double if_empty) {
    const Value *x = &call->args[0];
    Real result = x->size ? reals_reduce(call->g, call->arena, combine, x->cells, x->size)
                          : real_constant(if_empty);
    return return_real(call, of_result_type(call, result));
}

static Value prod(const Call *call) {
    return reduce(call, real_mul, 1);
}

static Real smaller(Graph *g, Real a, Real b) {
    return BINARY(MIN, a, b);
}

static Real larger(Graph *g, Real a, Real b) {
    return BINARY(MAX, a, b);
}

static Value extreme(const Call *call) {
    if (call->result.base == BASE_INT)
        nonempty(call);
    return call_variant(call) == OP_MIN ? reduce(call, smaller, INFINITY)
                                        : reduce(call, larger, -INFINITY);
}

static Real mean_of(Graph *g, const Value *x) {
    return DIV(real_sum(g, x->cells, x->size), x->size);
}

static Value mean(const Call *call) {
    return return_real(call, mean_of(call->g, nonempty(call)));
}

/* The sum of op(x - y); y has stride 0 or 1. */
static Real sum_of_gaps(const Call *call, Op op, const Value *x, const Real *y, size_t stride) {
    Graph *g = call->g;
    Real *terms = ARENA_NEW(call->arena, Real, x->size);
    for (int i = 0; i < x->size; i++) {
        each_element(g, i, x->size);
        terms[i] = real_unary(g, op, SUB(x->cells[i], y[i * stride]));
    }
    each_done(g);
    return real_sum(g, terms, x->size);
}

enum { PLAIN, ROOT };

static Value return_squares(const Call *call, Real squares) {
    Graph *g = call->g;
    return return_real(call, call_variant(call) == ROOT ? SQRT(squares) : squares);
}

static Value variance(const Call *call) {
    Graph *g = call->g;
    const Value *x = nonempty(call);
    if (x->size == 1)
        return return_real(call, REAL(0));
    Real centre = mean_of(g, x);
    return return_squares(call, DIV(sum_of_gaps(call, OP_SQUARE, x, &centre, 0), x->size - 1));
}

static Value norm1(const Call *call) {
    return return_real(call, sum_of_gaps(call, OP_ABS, &call->args[0], &(Real){0}, 0));
}

static Value dot_self(const Call *call) {
    return return_squares(call, sum_of_gaps(call, OP_SQUARE, &call->args[0], &(Real){0}, 0));
}

static Value squared_distance(const Call *call) {
    const Value *x = &call->args[0], *y = &call->args[1];
    check_same_size(call->g, "the size of the first vector", x->size, "that of the second",
                    y->size);
    return return_squares(call, sum_of_gaps(call, OP_SQUARE, x, y->cells, 1));
}

static Value log_sum_exp(const Call *call) {
    const Value *x = &call->args[0];
    return return_real(call, reals_log_sum_exp(call->g, call->arena, x->cells, x->size));
}

/* The sum of the log mixtures of each vector of log densities. */
static Value log_mix(const Call *call) {
    Graph *g = call->g;
    const Value *theta = &call->args[0], *densities = &call->args[1];
    int rank = type_rank(densities->type), n = theta->size;
    check_same_size(g, "the size of theta", n, "the size of the log densities",
                    densities->dims[rank - 1]);
    check_cells(g, call->arena, "theta", theta, DOMAIN_UNIT);
    Real *terms = ARENA_NEW(call->arena, Real, n), total = REAL(0);
    for (int first = 0; first < densities->size; first += n) {
        for (int k = 0; k < n; k++)
            terms[k] = ADD(LOG(theta->cells[k]), densities->cells[first + k]);
        total = ADD(total, reals_log_sum_exp(g, call->arena, terms, n));
        graph_tick(g);
    }
    return return_real(call, total);
}

static Value cumulative_sum(const Call *call) {
    Value result = value_copy(call->arena, &call->args[0]);
    reals_accumulate(call->g, result.cells, result.size);
    for (int i = 1; i < result.size; i++)
        result.cells[i] = of_result_type(call, result.cells[i]);
    return result;
}

static Value softmax(const Call *call) {
    const Value *x = &call->args[0];
    Value result = result_new(call, x->dims);
    int n = x->dims[x->type.array_rank];
    for (int first = 0; first < x->size; first += n) {
        (call_variant(call) ? reals_log_softmax : reals_softmax)(
            call->g, call->arena, x->cells + first, n, result.cells + first);
        graph_tick(call->g);
    }
    return result;
}

#define LINES "real(real[]); real(vector); real(row_vector)"
#define CONTAINERS LINES "; real(matrix)"
#define WITH_INTS "int(int[]); " CONTAINERS
#define TWO_VECTORS                                                                               \
    "real(vector, vector); real(vector, row_vector); real(row_vector, vector); real(row_vector, " \
    "row_vector)"
#define MIXTURE(theta)                                                                           \
    "real(" theta ", real[]); real(" theta ", vector); real(" theta ", row_vector); real(" theta \
    ", vector[]); real(" theta ", row_vector[])"
#define NORMALISED \
    "vector(vector); row_vector(row_vector); vector[](vector[]); row_vector[](row_vector[])"

static const Function rows[] = {
    {"sum", WITH_INTS, sum, NULL, NULL},
    {"prod", WITH_INTS, prod, NULL, NULL},
    {"min", WITH_INTS, extreme, NULL, VARIANT(OP_MIN)},
    {"max", WITH_INTS, extreme, NULL, VARIANT(OP_MAX)},
    {"mean", CONTAINERS, mean, NULL, NULL},
    {"variance", CONTAINERS, variance, NULL, VARIANT(PLAIN)},
    {"sd", CONTAINERS, variance, NULL, VARIANT(ROOT)},
    {"norm1", LINES, norm1, NULL, NULL},
    {"norm2", LINES, dot_self, NULL, VARIANT(ROOT)},
    {"dot_self", "real(vector); real(row_vector)", dot_self, NULL, VARIANT(PLAIN)},
    {"squared_distance", TWO_VECTORS, squared_distance, NULL, VARIANT(PLAIN)},
    {"distance", TWO_VECTORS, squared_distance, NULL, VARIANT(ROOT)},
    {"log_sum_exp", CONTAINERS, log_sum_exp, NULL, NULL},
    {"log_mix", MIXTURE("real[]") "; " MIXTURE("vector") "; " MIXTURE("row_vector"), log_mix, NULL,
     NULL},
    {"cumulative_sum", "int[](int[]); real[](real[]); vector(vector); row_vector(row_vector)",
     cumulative_sum, NULL, NULL},
    {"softmax", NORMALISED, softmax, NULL, VARIANT(false)},
    {"log_softmax", NORMALISED, softmax, NULL, VARIANT(true)},
};

const Functions reduction_functions = {rows, COUNT_OF(rows)};
