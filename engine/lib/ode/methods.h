/* What the solver's two methods share. Each advances a course as far as it can. */
#pragma once

#include "lib/ode/solver.h"

enum { ODE_MOST_STAGES = 16 };

typedef struct {
    /* Uses ODE_MOST_STAGES + 2 states at Ode.stages. */
    OdeStatus (*solve)(Ode *, OdeCourse *);
} ExplicitMethod;

SIMD_DECLARE(ExplicitMethod, ode_explicit);

struct Radau *radau_new(const Ode *, Arena *);
OdeStatus radau_solve(Ode *, OdeCourse *);

/* A first step, for the course's state and its slope. */
double ode_first_step(const Ode *, const OdeCourse *, const double *slope);

/* The step to try after h, when `wanted` was to be tried. One cut short says little of the next. */
static inline double ode_next_step(double wanted, double h, double growth) {
    return growth >= 1 ? MAX(h * growth, wanted) : h * growth;
}

/* Whether a step is too small to move t. */
bool ode_step_vanished(double t, double h);

/* The place for the state at the next time, which is then taken off the course. */
static inline double *ode_next_output(const Ode *ode, OdeCourse *course) {
    course->times++;
    course->n_times--;
    course->states += ode_state_size(ode);
    return course->states - ode_state_size(ode);
}
