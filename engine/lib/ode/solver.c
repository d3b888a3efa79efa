#include "lib/ode/solver.h"

#include <float.h>
#include <math.h>

static void set_point(Ode *ode, double t, const double *y) {
    ode->inputs[0] = t;
    for (size_t i = 0; i < ode->n; i++)
        ode->inputs[1 + i] = y[i];
}

bool ode_value_slope(Ode *ode, double t, const double *y, double *slope) {
    set_point(ode, t, y);
    return routine_run(ode->f, ode->inputs, NULL, slope, &ode->error) == EVAL_OK;
}

bool ode_slope(Ode *ode, double t, const double *state, double *slope) {
    if (ode->width == 0)
        return ode_value_slope(ode, t, state, slope);
    set_point(ode, t, state);
    memcpy(ode->tangents + ode->width, state + ode->n, ode->n * ode->width * sizeof *state);
    return routine_tangents(ode->f, ode->inputs, ode->tangents, ode->width, slope, slope + ode->n,
                            &ode->error) == EVAL_OK;
}

/* A hundredth of the time in which y would change by its own size (Hairer, Norsett and Wanner,
 * "Solving Ordinary Differential Equations I", II.4). */
double ode_first_step(const Ode *ode, const double *state, const double *slope, double span) {
    double size = 0, speed = 0;
    for (size_t i = 0; i < ode->n; i++) {
        double scale = ode->absolute + ode->relative * fabs(state[i]);
        size = fmax(size, fabs(state[i]) / scale);
        speed = fmax(speed, fabs(slope[i]) / scale);
    }
    return size > 1e-5 && speed > 1e-5 ? fmin(fmax(0.01 * size / speed, 1e-8 * span), span)
                                       : 1e-4 * span;
}

bool ode_step_vanished(double t, double h) {
    return !(h > 2 * DBL_EPSILON * fabs(t) && h > DBL_MIN);
}
