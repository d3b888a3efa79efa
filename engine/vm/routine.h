/* A function from numbers to numbers, given as code over Reals. It is traced once and compiled.
 * Code whose shape depends on the numbers is interpreted at each point instead. */
#pragma once

#include "base/printer.h"
#include "graph/graph.h"
#include "graph/hazard.h"
#include "mcmc/target.h"

#include <stdatomic.h>

/* Immutable, and shared between threads. */
typedef struct Routine Routine;
/* One thread's workspace for a routine. */
typedef struct RoutineState RoutineState;

typedef enum {
    ROUTINE_VALUES,   /* no derivatives; it may draw, and rounds as its source does */
    ROUTINE_DENSITY,  /* one output, with its gradient */
    ROUTINE_TANGENTS, /* the right side of an ODE: its inputs are t, the states and the rest */
} RoutineKind;

typedef struct {
    /* Runs again and again, on symbols or numbers, in any thread. */
    void (*body)(const void *context, Graph *, const Real *in, Real *out);
    const void *context;
    RoutineKind kind;
    size_t n_in, n_out;
    bool interpreted; /* not worth compiling */
    const atomic_bool *stop;
    Printer printer;
} RoutineSettings;

/* The arena must have a trap. Code that fails at every point throws here if the kind is
 * ROUTINE_TANGENTS, and otherwise fails when it is run. */
const Routine *routine_new(Arena *, const RoutineSettings *);
bool routine_is_compiled(const Routine *);

/* The arena must have a trap; freeing the arena frees the state. */
RoutineState *routine_start(const Routine *, Arena *);

/* These fill the Error only for EVAL_FAIL. The Rng may be NULL if nothing is drawn. On failure,
 * the outputs that were computed before it are valid. */
Eval routine_run(RoutineState *, const double *in, Rng *, double *out, Error *);

/* `gradient` may be NULL. */
Eval routine_gradient(RoutineState *, const double *in, double *value, double *gradient, Error *);

/* Interprets, without printing, and fills the Error for EVAL_REJECT too. Its draws come in
 * another order than those of routine_run. */
Eval routine_explain(RoutineState *, const double *in, Rng *, double *out, Error *);

/* routine_run, and then routine_explain into `spare` if it rejects. */
Eval routine_run_explained(RoutineState *, const double *in, Rng *, double *out, double *spare,
                           Error *);

/* Also pushes `width` directions through: tangents are (n_in or n_out) x width, by rows.
 * The width is a multiple of PADDING. */
Eval routine_tangents(RoutineState *, const double *in, const double *in_tangents, size_t width,
                      double *out, double *out_tangents, Error *);

/* What lies ahead of an ODE, from the last point that was evaluated. */
typedef struct {
    double wait; /* until the first switch in t that is at least `from` away; or infinity */
    Hazard hazard;
} Outlook;

Outlook routine_outlook(const RoutineState *, double from);

/* Counted floating-point operations of one evaluation with its derivatives. */
double routine_cost(const Routine *);
