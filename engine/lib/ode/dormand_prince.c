/* The explicit pair of orders 5 and 4 by Dormand and Prince (1980), with Shampine's (1986)
 * interpolant of order 4. Steps take no notice of output times. */
#include "lib/ode/solver.h"

#include <math.h>

enum { STAGES = 7 };

static const double NODES[STAGES] = {0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};

/* The last row gives the solution, whose slope is the next step's first stage. */
static const double WEIGHTS[STAGES][STAGES - 1] = {
    {0},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
};

static const double ERROR_WEIGHTS[STAGES] = {
    71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

static const double QUARTIC_WEIGHTS[STAGES] = {
    -12715105075.0 / 11282082432,  0,
    87487479700.0 / 32700410799,   -10690763975.0 / 1880347072,
    701980252875.0 / 199316789632, -1453857185.0 / 822651844,
    69997945.0 / 29380423};

typedef struct {
    size_t size;
    double t, h;
    double *from, *to, *slopes; /* one state, one state, and a state for each stage */
} Step;

/* Cell i of the weighted sum of the first `count` stages. */
static inline double blend(const Step *s, const double *weights, int count, size_t i) {
    double total = 0;
#pragma GCC unroll 7
    for (int stage = 0; stage < count; stage++)
        total += weights[stage] * s->slopes[stage * s->size + i];
    return s->h * total;
}

static bool take(Ode *ode, const Step *step) {
    const Step s = *step;
#pragma GCC unroll 7
    for (int stage = 1; stage < STAGES; stage++) {
#pragma omp simd
        for (size_t i = 0; i < s.size; i++)
            s.to[i] = s.from[i] + blend(&s, WEIGHTS[stage], stage, i);
        if (!ode_slope(ode, s.t + NODES[stage] * s.h, s.to, s.slopes + stage * s.size))
            return false;
    }
    return true;
}

/* The largest error, as a share of its tolerance; infinite if any is not a number. */
static double error_ratio(const Ode *ode, const Step *s) {
    double worst = 0;
    for (size_t i = 0; i < s->size; i++) {
        double scale =
            ode->absolute + ode->relative * (fabs(s->from[i]) + fabs(s->to[i] - s->from[i]));
        double ratio = fabs(blend(s, ERROR_WEIGHTS, STAGES, i)) / scale;
        if (isnan(ratio) || isinf(scale))
            return INFINITY;
        worst = MAX(worst, ratio);
    }
    return worst;
}

/* The cubic through both ends and their slopes, plus a quartic that vanishes there. */
static void interpolate(const Step *s, double t, double *state) {
    double u = (t - s->t) / s->h, v = 1 - u;
    const double *last = s->slopes + (STAGES - 1) * s->size;
#pragma omp simd
    for (size_t i = 0; i < s->size; i++) {
        double rise = s->to[i] - s->from[i], bend = s->h * s->slopes[i] - rise;
        double twist = rise - s->h * last[i] - bend + v * blend(s, QUARTIC_WEIGHTS, STAGES, i);
        state[i] = s->from[i] + u * (rise + v * (bend + u * twist));
    }
}

static void *start(Arena *arena, size_t n, size_t width, size_t n_inputs) {
    (void)n_inputs;
    return ARENA_NEW(arena, double, (STAGES + 1) * n * (1 + width));
}

static OdeStatus solve(void *work, Ode *ode, double t, double *state, const double *times,
                       size_t n_times, double *states) {
    size_t size = ode_state_size(ode), done = 0, steps = 0;
    Step s = {size, t, 0, state, work, (double *)work + size};
    double end = times[n_times - 1], most_growth = 10;
    if (!ode_slope(ode, t, s.from, s.slopes))
        return ODE_REJECTED;
    s.h = ode_first_step(ode, s.from, s.slopes, times[0] - t);
    while (done < n_times) {
        bool last = s.t + 1.01 * s.h >= end;
        s.h = last ? end - s.t : s.h;
        if (!take(ode, &s))
            return ODE_REJECTED;
        double error = error_ratio(ode, &s);
        double growth = fmin(fmax(0.9 * pow(error, -0.2), 0.2), most_growth);
        most_growth = error <= 1 ? 5 : 1;
        if (error <= 1) {
            if ((double)++steps > ode->max_steps)
                return ODE_TOO_MANY_STEPS;
            for (; done < n_times && (last || times[done] <= s.t + s.h); done++, steps = 0)
                interpolate(&s, times[done], states + done * size);
            s.t += s.h;
            memcpy(s.from, s.to, size * sizeof *state);
            memcpy(s.slopes, s.slopes + (STAGES - 1) * size, size * sizeof *state);
        }
        s.h *= growth;
        if (!(error <= 1) && ode_step_vanished(s.t, s.h))
            return ODE_STEP_VANISHED;
    }
    return ODE_OK;
}

const OdeMethod ode_dormand_prince = {start, solve};
