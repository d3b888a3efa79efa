#include "lib/ode/methods.h"

#include <float.h>
#include <math.h>

/* Unless stiffness is expected, a larger system is not worth the implicit method's matrices. */
enum { SMALL_SYSTEM = 32 };

double *ode_new_states(const Ode *ode, Arena *arena, size_t count) {
    return vectors_new(arena, count * ode_state_size(ode));
}

void ode_start(Ode *ode, Arena *arena) {
    ode->width = padded(ode->n_directions);
    ode->inputs = ARENA_NEW(arena, double, ode->n_inputs);
    ode->tangents = vectors_new(arena, ode->n_inputs * ode->width);
    ode->stages = ode_new_states(ode, arena, ODE_MOST_STAGES + 2);
    ode->radau = ode->expects_stiffness || ode->n <= SMALL_SYSTEM ? radau_new(ode, arena) : NULL;
}

static OdeStatus reach_stop(Ode *ode, OdeCourse *course) {
    /* A solve of another width may have left numbers where this one has padding. */
    memset(ode->stages, 0, (ODE_MOST_STAGES + 2) * ode_state_size(ode) * sizeof *ode->stages);
    OdeStatus status = SIMD_CHOOSE(ode_explicit)->solve(ode, course);
    return status == ODE_STIFF || (status != ODE_OK && ode->expects_stiffness)
               ? radau_solve(ode, course)
               : status;
}

/* f is never evaluated within rounding of a switch, where either side could answer. */
OdeStatus ode_solve(Ode *ode, OdeCourse *course) {
    const double end = course->times[course->n_times - 1], blur = 16 * DBL_EPSILON;
    double hop = 0;
    size_t stretches = 0; /* since the last output time; each takes a step at least */
    while (course->n_times) {
        if (!ode_value_slope(ode, course->t, course->state, ode->stages))
            return ODE_REJECTED;
        double near = blur * MAX(2 * fabs(course->t), DBL_EPSILON * (end - course->t));
        Outlook outlook = routine_outlook(ode->f, -near);
        if (outlook.wait <= near) {
            hop = MAX(2 * near, 2 * hop);
            course->t += hop;
            for (; course->n_times && *course->times <= course->t; stretches = 0)
                memcpy(ode_next_output(ode, course), course->state,
                       ode_state_size(ode) * sizeof(double));
            continue;
        }
        hop = 0;
        double at = course->t + outlook.wait;
        course->stop = at <= end ? at - blur * MAX(fabs(course->t), fabs(at)) : end;
        course->hazard = outlook.hazard;
        size_t n_times = course->n_times;
        OdeStatus status = reach_stop(ode, course);
        if (status != ODE_OK)
            return status;
        stretches = course->n_times == n_times ? stretches + 1 : 0;
        if ((double)stretches > ode->max_steps)
            return ODE_TOO_MANY_STEPS;
    }
    return ODE_OK;
}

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
    size_t first = padded(ode->n);
    memcpy(ode->tangents + ode->width, state + first, ode->n * ode->width * sizeof *state);
    return routine_tangents(ode->f, ode->inputs, ode->tangents, ode->width, slope, slope + first,
                            &ode->error) == EVAL_OK;
}

/* A hundredth of the time in which y would change by its own size (Hairer, Norsett and Wanner,
 * "Solving Ordinary Differential Equations I", II.4). */
double ode_first_step(const Ode *ode, const OdeCourse *course, const double *slope) {
    const double *state = course->state;
    double span = MIN(*course->times, course->stop) - course->t, size = 0, speed = 0;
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
