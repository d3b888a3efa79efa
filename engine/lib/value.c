#include "lib/value.h"

#include <limits.h>

const char *type_name(Arena *arena, Type type) {
    static const char *const names[] = {"void", "int", "real", "vector", "row_vector", "matrix"};
    static const char commas[MAX_RANK] = ",,,,,,,,,,,,,,,";
    if (type.array_rank == 0)
        return names[type.base];
    return arena_printf(arena, "array[%.*s] %s", type.array_rank - 1, commas, names[type.base]);
}

int value_size(Graph *g, Arena *arena, int rank, const int *dims) {
    double size = 1, extent = 1;
    for (int d = 0; d < rank; d++) {
        if (dims[d] < 0)
            graph_fail(g, "a size must not be negative, but is %d", dims[d]);
        size *= dims[d];
        extent *= MAX(dims[d], 1);
    }
    if (extent > INT_MAX)
        graph_fail(g, "a container of size %s is too large", value_dims_text(arena, rank, dims));
    return (int)size;
}

Value value_new(Graph *g, Arena *arena, Type type, const int *dims) {
    int rank = type_rank(type), size = value_size(g, arena, rank, dims);
    Real *cells = arena_alloc(arena, size * sizeof(Real) + rank * sizeof(int), 1);
    int *own_dims = (int *)(cells + size);
    for (int d = 0; d < rank; d++)
        own_dims[d] = dims[d];
    return (Value){type, size, own_dims, cells};
}

Value value_scalar(Arena *arena, BaseType base, Real x) {
    return (Value){{base, 0}, 1, NULL, arena_copy(arena, &x, sizeof x)};
}

Value value_copy(Arena *arena, const Value *value) {
    return (Value){value->type, value->size,
                   arena_copy(arena, value->dims, type_rank(value->type) * sizeof(int)),
                   arena_copy(arena, value->cells, value->size * sizeof(Real))};
}

Value value_element(const Value *array, int index) {
    int size = array->dims[0] ? array->size / array->dims[0] : 0;
    Type type = {array->type.base, array->type.array_rank - 1};
    return (Value){type, size, array->dims + 1, array->cells + (size_t)index * size};
}

size_t value_inner_count(const Value *value) {
    size_t count = 1;
    for (int d = 0; d < value->type.array_rank; d++)
        count *= value->dims[d];
    return count;
}

const char *value_inner_text(Arena *arena, const Value *value, int index) {
    Value array = {.type = {BASE_REAL, value->type.array_rank}, .dims = value->dims};
    return value_index_text(arena, &array, index);
}

void value_strides(const Value *value, int *strides) {
    int rank = type_rank(value->type), stride = 1;
    for (int step = rank - 1; step >= 0; step--) {
        int d = value_dim_in_memory(value->type, step);
        strides[d] = stride;
        stride *= value->dims[d];
    }
}

bool value_is_constant(const Value *value) {
    for (int i = 0; i < value->size; i++)
        if (!real_is_constant(value->cells[i]))
            return false;
    return true;
}

bool value_same_dims(const Value *a, const Value *b) {
    int rank = type_rank(a->type);
    if (rank != type_rank(b->type))
        return false;
    for (int d = 0; d < rank; d++)
        if (a->dims[d] != b->dims[d])
            return false;
    return true;
}

static const char *bracketed(Arena *arena, int count, const int *numbers, const char *separator) {
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = arena_printf(arena, "%s%s%d", text, i ? separator : "", numbers[i]);
    return arena_printf(arena, "[%s]", text);
}

const char *value_dims_text(Arena *arena, int rank, const int *dims) {
    return bracketed(arena, rank, dims, ", ");
}

const char *value_index_text(Arena *arena, const Value *value, int cell) {
    int rank = type_rank(value->type), index[MAX_RANK];
    for (int step = rank - 1; step >= 0; step--) {
        int d = value_dim_in_memory(value->type, step);
        index[d] = cell % value->dims[d] + 1;
        cell /= value->dims[d];
    }
    return rank ? bracketed(arena, rank, index, ",") : "";
}
