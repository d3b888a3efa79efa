/* The transforms of constrained types, as functions. */
#include "lib/constraint.h"
#include "lib/func/rows.h"

typedef enum { CONSTRAIN, JACOBIAN, UNCONSTRAIN } Direction;
typedef enum { STRUCTURE, LOWER, UPPER, LOWER_UPPER, OFFSET_MULTIPLIER } Settings;

typedef struct {
    Direction direction;
    Settings settings;
    ConstraintKind kind;
} Transform;

static Constraint constraint_of(const Call *call, const Transform *transform) {
    const Value *first = call->args + 1, *last = call->args + call->n_args - 1;
    switch (transform->settings) {
    case LOWER:
        return (Constraint){.lower = first};
    case UPPER:
        return (Constraint){.upper = first};
    case LOWER_UPPER:
        return (Constraint){.lower = first, .upper = last};
    case OFFSET_MULTIPLIER:
        return (Constraint){.offset = first, .multiplier = last};
    default:
        return (Constraint){.kind = transform->kind};
    }
}

/* Adds `change` to each dimension that the constraint lengthens. */
static void lengthen(ConstraintKind kind, int change, int *dims) {
    bool both = kind == CONSTRAINT_SUM_TO_ZERO_MATRIX;
    if (both || kind == CONSTRAINT_SIMPLEX || kind == CONSTRAINT_SUM_TO_ZERO_VECTOR ||
        kind == CONSTRAINT_COLUMN_STOCHASTIC_MATRIX)
        dims[0] += change;
    if (both || kind == CONSTRAINT_ROW_STOCHASTIC_MATRIX)
        dims[1] += change;
}

static Value constrain(const Call *call, const Constraint *c, int *dims, bool jacobian) {
    Graph *g = call->g;
    const Value *y = &call->args[0];
    int *element = dims + y->type.array_rank;
    lengthen(c->kind, 1, element);
    if (c->kind != CONSTRAINT_NONE && call->n_args > 1) {
        element[0] = call_int(call, 1);
        element[1] = call_int(call, call->n_args - 1);
    }
    Value x = result_new(call, dims);
    check_same_size(g, "the size of the unconstrained argument", y->size,
                    "the number of free values in the result",
                    (int)constraint_free_size(g, c->kind, &x));
    Real log_jacobian = constraint_apply(g, call->arena, c, y->cells, &x);
    if (jacobian)
        *call->jacobian = ADD(*call->jacobian, log_jacobian);
    return x;
}

static Value unconstrain(const Call *call, const Constraint *c, int *dims) {
    Graph *g = call->g;
    const Value *x = &call->args[0];
    int *element = dims + x->type.array_rank;
    constraint_check(g, call->arena, c, "x", x);
    Value one = {.type = {x->type.base, 0}, .dims = element};
    int free_size = (int)constraint_free_size(g, c->kind, &one);
    lengthen(c->kind, -1, element);
    if (call->result.base == BASE_VECTOR)
        element[0] = free_size;
    Value y = result_new(call, dims);
    constraint_remove(g, call->arena, c, x, y.cells);
    return y;
}

static Value transform(const Call *call) {
    const Transform *transform = call->function->detail;
    Constraint c = constraint_of(call, transform);
    const Value *given = &call->args[0];
    if (transform->settings != STRUCTURE && type_rank(given->type) != type_rank(call->result))
        graph_fail(call->g, "a scalar cannot have a container as its bound, offset or multiplier");
    int dims[MAX_RANK] = {0};
    for (int d = 0; d < type_rank(given->type); d++)
        dims[d] = given->dims[d];
    return transform->direction == UNCONSTRAIN
               ? unconstrain(call, &c, dims)
               : constrain(call, &c, dims, transform->direction == JACOBIAN);
}

#define ROW(name, signatures, ...)                              \
    {                                                           \
        name, signatures, transform, NULL, &(const Transform) { \
            __VA_ARGS__                                         \
        }                                                       \
    }
#define THREE_ROWS(name, forward, inverse, ...)                \
    ROW(name "_constrain", forward, CONSTRAIN, __VA_ARGS__),   \
        ROW(name "_jacobian", forward, JACOBIAN, __VA_ARGS__), \
        ROW(name "_unconstrain", inverse, UNCONSTRAIN, __VA_ARGS__)
#define BY_CELL(name, signature, settings) \
    THREE_ROWS(name, signature, signature, settings, CONSTRAINT_NONE)

#define STRUCTURED(name, kind, constrained, unconstrained, sizes)        \
    THREE_ROWS(name, "arrayed " constrained "(" unconstrained sizes ")", \
               "arrayed " unconstrained "(" constrained ")", STRUCTURE, CONSTRAINT_##kind)

static const Function rows[] = {
    BY_CELL("lower_bound", "each real(real, real)", LOWER),
    BY_CELL("upper_bound", "each real(real, real)", UPPER),
    BY_CELL("lower_upper_bound", "each real(real, real, real)", LOWER_UPPER),
    BY_CELL("offset_multiplier", "each real(real, real, real)", OFFSET_MULTIPLIER),
    STRUCTURED("ordered", ORDERED, "vector", "vector", ""),
    STRUCTURED("positive_ordered", POSITIVE_ORDERED, "vector", "vector", ""),
    STRUCTURED("simplex", SIMPLEX, "vector", "vector", ""),
    STRUCTURED("unit_vector", UNIT_VECTOR, "vector", "vector", ""),
    STRUCTURED("sum_to_zero", SUM_TO_ZERO_VECTOR, "vector", "vector", ""),
    STRUCTURED("sum_to_zero", SUM_TO_ZERO_MATRIX, "matrix", "matrix", ""),
    STRUCTURED("stochastic_column", COLUMN_STOCHASTIC_MATRIX, "matrix", "matrix", ""),
    STRUCTURED("stochastic_row", ROW_STOCHASTIC_MATRIX, "matrix", "matrix", ""),
    STRUCTURED("cholesky_factor_corr", CHOLESKY_FACTOR_CORR, "matrix", "vector", ", int"),
    STRUCTURED("cholesky_factor_cov", CHOLESKY_FACTOR_COV, "matrix", "vector", ", int, int"),
    STRUCTURED("corr_matrix", CORR_MATRIX, "matrix", "vector", ", int"),
    STRUCTURED("cov_matrix", COV_MATRIX, "matrix", "vector", ", int"),
};

const Functions transform_functions = {rows, COUNT_OF(rows)};
