/* Stan's constrained types, in the unconstrained coordinates of Stan 2.39. */
#pragma once

#include "lib/value.h"

typedef enum {
    CONSTRAINT_NONE, /* or bounds, or an offset and multiplier */
    CONSTRAINT_SIMPLEX,
    CONSTRAINT_UNIT_VECTOR,
    CONSTRAINT_SUM_TO_ZERO_VECTOR,
    CONSTRAINT_ORDERED,
    CONSTRAINT_POSITIVE_ORDERED,
    CONSTRAINT_SUM_TO_ZERO_MATRIX,
    CONSTRAINT_COLUMN_STOCHASTIC_MATRIX,
    CONSTRAINT_ROW_STOCHASTIC_MATRIX,
    CONSTRAINT_CHOLESKY_FACTOR_CORR,
    CONSTRAINT_CHOLESKY_FACTOR_COV,
    CONSTRAINT_CORR_MATRIX,
    CONSTRAINT_COV_MATRIX,
} ConstraintKind;

typedef struct {
    ConstraintKind kind;
    /* NULL, a scalar, or a container of the variable's type (whose size these functions check). */
    const Value *lower, *upper, *offset, *multiplier;
} Constraint;

/* Each takes a whole variable, arrays included, and uses the arena for scratch. */

/* How many unconstrained values the variable has. Only its type and dims are read. */
size_t constraint_free_size(Graph *, ConstraintKind, const Value *);
/* Fills the variable's cells, and returns the log Jacobian determinant. */
Real constraint_apply(Graph *, Arena *, const Constraint *, const Real *free_values, Value *);
/* The inverse, for a value that passes constraint_check. */
void constraint_remove(Graph *, Arena *, const Constraint *, const Value *, Real *free_values);
/* Rejects with a message that starts with the name and index, as in "y[2] is -1, but ...". */
void constraint_check(Graph *, Arena *, const Constraint *, const char *name, const Value *);
