/* One adaptive solver for y' = f(t, y, p), with forward sensitivities. It is explicit until the
 * problem proves stiff, and implicit from there on. It starts afresh wherever f switches at a known
 * time, so that it never steps over a dose.
 *
 * A state is y, of size n, and then S = dy/d(directions), n rows of `width`. Both y and the rows
 * are padded with zeros to whole vectors. S obeys S' = f_y S + f_p dp, which is one pass of
 * tangents, and its error is controlled like y's. */
#pragma once

#include "vm/program.h"
#include "vm/routine.h"

typedef enum {
    ODE_OK,
    ODE_REJECTED,
    ODE_TOO_MANY_STEPS,
    ODE_STEP_VANISHED,
    ODE_STIFF /* only between the methods */
} OdeStatus;

typedef struct {
    RoutineState *f;
    size_t n, n_inputs, n_directions;
    double relative, absolute, max_steps;
    bool expects_stiffness;

    /* Set by ode_start. */
    size_t width;     /* the directions, padded; or 0 for a solve of y alone */
    double *inputs;   /* t, y and p, as last given to f */
    double *tangents; /* n_inputs rows; those of t and p stay fixed during a solve */
    double *stages;
    struct Radau *radau; /* or NULL */
    Error error;
} Ode;

/* What is left of a solve. The times do not decrease, and follow t. */
typedef struct {
    double t, *state;
    const double *times;
    size_t n_times;
    double *states; /* for the state at each time, one after another */
    double stop;    /* the methods go this far: to the last time, or to just before a switch */
    Hazard hazard;
} OdeCourse;

static inline size_t ode_state_size(const Ode *ode) {
    return padded(ode->n) + ode->n * ode->width;
}

/* The arena must have a trap. */
void ode_start(Ode *, Arena *);
/* Zeroed and aligned. */
double *ode_new_states(const Ode *, Arena *, size_t count);

OdeStatus ode_solve(Ode *, OdeCourse *);

/* These return false if f rejects the point. The first gives y' alone. */
bool ode_value_slope(Ode *, double t, const double *y, double *slope);
bool ode_slope(Ode *, double t, const double *state, double *slope);
