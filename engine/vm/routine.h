/* A function from numbers to numbers, given as code over Reals. It is traced once and compiled.
 * Code whose shape depends on the numbers is interpreted at each point instead. */
#pragma once

#include "graph/graph.h"
#include "mcmc/target.h"

#include <stdatomic.h>

/* Immutable, and shared between threads. */
typedef struct Routine Routine;
/* One thread's workspace for a routine. */
typedef struct RoutineState RoutineState;

/* The arena must have a trap; freeing the arena frees the state. */
RoutineState *routine_start(const Routine *, Arena *);

/* These fill the Error only for EVAL_FAIL. The Rng may be NULL if nothing is drawn. */
Eval routine_run(RoutineState *, const double *in, Rng *, double *out, Error *);

/* Also pushes `width` directions through: tangents are (n_in or n_out) x width, by rows. */
Eval routine_tangents(RoutineState *, const double *in, const double *in_tangents, size_t width,
                      double *out, double *out_tangents, Error *);

/* Counted floating-point operations of one evaluation with its derivatives. */
double routine_cost(const Routine *);
