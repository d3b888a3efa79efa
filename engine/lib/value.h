/* Stan's types and values. */
#pragma once

#include "graph/graph.h"

typedef enum { BASE_VOID, BASE_INT, BASE_REAL, BASE_VECTOR, BASE_ROW_VECTOR, BASE_MATRIX } BaseType;

typedef struct {
    uint8_t base; /* a BaseType */
    uint8_t array_rank;
} Type;

enum { MAX_RANK = 16 };

/* A view of cells. Array dimensions come first and run row-major; a matrix within them is
 * column-major, and its dimensions are (rows, columns). Integers are held as Reals too. */
typedef struct {
    Type type;
    int size;        /* of cells */
    const int *dims; /* type_rank(type) of them */
    Real *cells;
} Value;

static inline int type_base_rank(Type type) {
    return type.base == BASE_MATRIX ? 2 : type.base >= BASE_VECTOR;
}

static inline int type_rank(Type type) {
    return type.array_rank + type_base_rank(type);
}

static inline bool type_is_scalar(Type type) {
    return type_rank(type) == 0;
}

/* As declared without sizes, such as "array[,] vector". */
const char *type_name(Arena *, Type);

/* The product of the dims. A negative or overflowing size fails. */
int value_size(Graph *, Arena *, int rank, const int *dims);

/* Cells are 0, and dims are copied. */
Value value_new(Graph *, Arena *, Type, const int *dims);
Value value_scalar(Arena *, BaseType, Real);
Value value_copy(Arena *, const Value *);

/* Element `index` (from 0) of an array, sharing its cells. */
Value value_element(const Value *array, int index);

/* How many scalars, vectors or matrices its array dimensions hold; 1 if it is no array. */
size_t value_inner_count(const Value *);
/* Where one of them stands, as "[2,1]"; "" if it is no array. */
const char *value_inner_text(Arena *, const Value *, int index);

/* The dimension that is `step`-th slowest in memory. */
static inline int value_dim_in_memory(Type type, int step) {
    return type.base == BASE_MATRIX && step >= type.array_rank ? 2 * type.array_rank + 1 - step
                                                               : step;
}

/* For each dimension, the distance between neighbouring cells. */
void value_strides(const Value *, int *strides);

bool value_is_constant(const Value *);
bool value_same_dims(const Value *, const Value *);

/* "[3, 2]"; "[]" for a scalar. */
const char *value_dims_text(Arena *, int rank, const int *dims);
/* "[2,1]" for a cell, counted from 1; "" for a scalar. */
const char *value_index_text(Arena *, const Value *, int cell);
