/* The constrained vector and matrix types, one element at a time. */
#pragma once

#include "lib/constraint.h"
#include "lib/matrix.h"

typedef struct {
    size_t (*free_size)(size_t rows, size_t cols);
    /* Fills x, whose cells are 0, and returns the log Jacobian determinant. */
    Real (*apply)(Graph *, Arena *, const Real *y, Matrix x);
    void (*remove)(Graph *, Arena *, Matrix x, Real *y);
    /* Of a whole variable, arrays included. */
    void (*check)(Graph *, Arena *, const char *name, const Value *);
    int least_rows, least_cols;
} ConstrainedType;

/* For any kind but CONSTRAINT_NONE. */
const ConstrainedType *constrained_type(ConstraintKind);
