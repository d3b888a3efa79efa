/* Adaptive solvers for y' = f(t, y, p), with forward sensitivities.
 *
 * A state is y, of size n, followed by S = dy/d(directions), n by `width` and stored by rows. S
 * obeys S' = f_y S + f_p dp, which is one pass of tangents, and its error is controlled like y's.
 */
#pragma once

#include "vm/routine.h"

typedef enum { ODE_OK, ODE_REJECTED, ODE_TOO_MANY_STEPS, ODE_STEP_VANISHED } OdeStatus;

typedef struct {
    RoutineState *f;
    size_t n, n_inputs, width;
    double *inputs;   /* t, y and p, as last given to f */
    double *tangents; /* n_inputs by width; the rows for t and p stay fixed during a solve */
    double relative, absolute, max_steps;
    Error error;
} Ode;

static inline size_t ode_state_size(const Ode *ode) {
    return ode->n * (1 + ode->width);
}

/* These return false if f rejects the point. The first gives y' alone. */
bool ode_value_slope(Ode *, double t, const double *y, double *slope);
bool ode_slope(Ode *, double t, const double *state, double *slope);

/* A first step, for a state and its slope. */
double ode_first_step(const Ode *, const double *state, const double *slope, double span);
/* Whether a step is too small to move t. */
bool ode_step_vanished(double t, double h);

typedef struct {
    /* A workspace for states of n values and up to `width` directions. */
    void *(*start)(Arena *, size_t n, size_t width, size_t n_inputs);
    /* Writes the state at each time, one after another. The times do not decrease, and follow
     * t. `state` holds the state at t, and is overwritten. */
    OdeStatus (*solve)(void *work, Ode *, double t, double *state, const double *times,
                       size_t n_times, double *states);
} OdeMethod;

extern const OdeMethod ode_dormand_prince, ode_radau;
