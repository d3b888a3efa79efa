/* What the files that write their rows out in full share. The rows of one name stand together. */
#pragma once

#include "lib/func/rows.h"
#include "lib/primitives.h"

extern const Functions GLM_ROWS, CATEGORICAL_ROWS, GAUSSIAN_ROWS, COVARIANCE_ROWS;

#define ROW(name, signatures, body, variant) \
    { name, signatures, body, .detail = VARIANT(variant) }

/* An argument declared `vectors`, with a column for each vector. */
static inline Matrix vectors_of(const Value *value) {
    bool array = value->type.array_rank;
    return (Matrix){value->dims[array], array ? value->dims[0] : 1, value->cells};
}

/* Vector n, or the only one. */
static inline Real *vector_at(const Value *value, int n) {
    return value->type.array_rank ? value->cells + (size_t)n * value->dims[1] : value->cells;
}

/* How many pairs two `vectors` arguments make. Their counts and their sizes must agree. */
static inline int paired_vectors(Graph *g, const char *name, const Value *a, const char *other,
                                 const Value *b) {
    Matrix first = vectors_of(a), second = vectors_of(b);
    if (a->type.array_rank && b->type.array_rank && first.cols != second.cols)
        graph_fail(g, "%s holds %d vectors, but %s holds %d", name, first.cols, other, second.cols);
    int count = a->type.array_rank ? first.cols : second.cols;
    if (count > 0 && first.rows != second.rows)
        graph_fail(g, "the sizes of %s (%d) and %s (%d) must be equal", name, first.rows, other,
                   second.rows);
    return count;
}

static inline Real sum_of_squares(Graph *g, const Real *x, size_t count) {
    return real_dot(g, x, 1, x, 1, count);
}
