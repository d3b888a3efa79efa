#include "lib/each.h"

enum { MAX_ARGUMENTS = 8 };

static const int *common_dims(const Call *call) {
    const Value *first = NULL;
    for (int k = 0; k < call->n_args; k++) {
        const Value *arg = &call->args[k];
        if (type_is_scalar(arg->type))
            continue;
        if (first && !value_same_dims(first, arg))
            graph_fail(call->g, "the sizes %s and %s must be the same",
                       value_dims_text(call->arena, type_rank(first->type), first->dims),
                       value_dims_text(call->arena, type_rank(arg->type), arg->dims));
        first = arg;
    }
    return first ? first->dims : NULL;
}

/* An array that is paired with a matrix holds its cells by rows, and the matrix by columns. */
static const Real *cells_by_columns(Arena *arena, const Value *array) {
    int rank = type_rank(array->type), rows = array->dims[rank - 2], cols = array->dims[rank - 1];
    Real *cells = ARENA_NEW(arena, Real, array->size);
    for (int i = 0; i < array->size; i++) {
        int within = i % (rows * cols);
        cells[i] = array->cells[i - within + within % rows * cols + within / rows];
    }
    return cells;
}

Value function_each(const Call *call) {
    Value result = value_new(call->g, call->arena, call->result, common_dims(call));
    const Real *cells[MAX_ARGUMENTS];
    size_t strides[MAX_ARGUMENTS];
    for (int k = 0; k < call->n_args; k++) {
        const Value *arg = &call->args[k];
        strides[k] = !type_is_scalar(arg->type);
        bool by_rows =
            strides[k] && result.type.base == BASE_MATRIX && arg->type.base != BASE_MATRIX;
        cells[k] = by_rows ? cells_by_columns(call->arena, arg) : arg->cells;
    }
    for (int i = 0; i < result.size; i++) {
        Real args[MAX_ARGUMENTS];
        for (int k = 0; k < call->n_args; k++)
            args[k] = cells[k][i * strides[k]];
        each_element(call->g, i, result.size);
        result.cells[i] = call->function->scalar(call->g, call->function, args);
    }
    return result;
}

Real scalar_primitive(Graph *g, const Function *function, const Real *args) {
    return real_primitive(g, function->detail, args);
}

Real scalar_unary(Graph *g, const Function *function, const Real *args) {
    return real_unary(g, *(const Op *)function->detail, args[0]);
}

Real scalar_binary(Graph *g, const Function *function, const Real *args) {
    return real_binary(g, *(const Op *)function->detail, args[0], args[1]);
}
