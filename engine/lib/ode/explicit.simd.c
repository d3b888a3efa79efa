/* Explicit Runge-Kutta steps. They pass over output times, unless f drifts with t: a calm stretch
 * then says nothing of what follows, and the output times show how finely to look. */
#include "lib/dense.h"
#include "lib/ode/pairs.h"
#include "vm/lane_ops.h"

/* Below this relative tolerance, the higher order takes fewer evaluations. But its steps are so
 * long that they could miss a brief pulse, or a state's brief stay past a threshold. */
static const double TIGHT_TOLERANCE = 1e-7;

typedef struct {
    Ode *ode;
    size_t size;
    double t, h;
    double *from, *to, *trial, *slopes; /* a state each, and one for each stage */
} Stride;

/* Cells from i of the weighted sum of the first `count` stages. */
ALWAYS_INLINE Lanes blend(const Stride *s, const double *weights, int count, size_t i) {
    Lanes total = {0};
#pragma GCC unroll 16
    for (int stage = 0; stage < count; stage++)
        if (weights[stage] != 0)
            total += weights[stage] * lanes_load(s->slopes + stage * s->size + i);
    return s->h * total;
}

ALWAYS_INLINE bool take_stages(const Pair *pair, const Stride *s, int first, int end) {
#pragma GCC unroll 16
    for (int stage = first; stage < end; stage++) {
        double *point = stage == pair->last ? s->to : s->trial;
        for (size_t i = 0; i < s->size; i += LANE_COUNT)
            lanes_store(point + i,
                        lanes_load(s->from + i) + blend(s, pair->weights[stage], stage, i));
        if (!ode_slope(s->ode, s->t + pair->nodes[stage] * s->h, point,
                       s->slopes + stage * s->size))
            return false;
    }
    return true;
}

/* The largest error, as a share of its tolerance; infinite if any is not a number. */
ALWAYS_INLINE double error_ratio(const Pair *pair, const Stride *s) {
    Lanes fine = {0}, coarse = {0}, all = {0};
    for (size_t i = 0; i < s->size; i += LANE_COUNT) {
        Lanes from = lanes_load(s->from + i), rise = lanes_load(s->to + i) - from;
        Lanes scale = s->ode->absolute + s->ode->relative * (lanes_abs(from) + lanes_abs(rise));
        Lanes a = lanes_abs(blend(s, pair->error, pair->last + 1, i)) / scale,
              b = lanes_abs(blend(s, pair->coarse_error, pair->last + 1, i)) / scale;
        fine = CHOOSE(a > fine, a, fine);
        coarse = CHOOSE(b > coarse, b, coarse);
        all += a + b + scale + lanes_abs(lanes_load(s->slopes + pair->last * s->size + i));
    }
    if (!isfinite(lanes_sum(all)))
        return INFINITY;
    double a = lanes_max(fine), b = lanes_max(coarse);
    return a == 0 ? 0 : a / sqrt(1 + 0.01 * (b / a) * (b / a));
}

/* Whether stability limited the step. The two stages at its end estimate f's largest eigenvalue. */
ALWAYS_INLINE bool is_at_limit(const Pair *pair, const Stride *s) {
    const double *slopes = s->slopes + pair->last * s->size;
    Lanes rise = {0}, run = {0};
    for (size_t i = 0; i < s->size; i += LANE_COUNT) {
        Lanes dy = lanes_load(slopes + i) - lanes_load(slopes - s->size + i),
              dx = lanes_load(s->to + i) - lanes_load(s->trial + i);
        rise += dy * dy;
        run += dx * dx;
    }
    return s->h * s->h * lanes_sum(rise) > pair->stable * pair->stable * lanes_sum(run);
}

/* The cubic through both ends and their slopes, plus terms that vanish there. */
ALWAYS_INLINE void interpolate(const Pair *pair, const Stride *s, double t, double *state) {
    double u = (t - s->t) / s->h, v = 1 - u;
    for (size_t i = 0; i < s->size; i += LANE_COUNT) {
        Lanes from = lanes_load(s->from + i), rise = lanes_load(s->to + i) - from, rest = {0};
#pragma GCC unroll 4
        for (int k = pair->n_bends - 1; k >= 0; k--)
            rest = (k % 2 ? u : v) * (rest + blend(s, pair->bends[k], pair->n_stages, i));
        Lanes bend = s->h * lanes_load(s->slopes + i) - rise;
        Lanes twist = rise - s->h * lanes_load(s->slopes + pair->last * s->size + i) - bend + rest;
        lanes_store(state + i, from + u * (rise + v * (bend + u * twist)));
    }
}

/* Counts the steps at the limit of stability, and forgives them slowly. */
ALWAYS_INLINE bool proves_stiff(const Pair *pair, const Stride *s, double end, int *evidence) {
    enum { AT_LIMIT = 3, CONVINCING = 30 };
    /* What the implicit method would cost, in explicit steps. */
    double n = (double)s->ode->n, rival = 200 + n * n;
    if (!s->ode->radau || end - s->t < rival * s->h)
        return false;
    *evidence = is_at_limit(pair, s) ? *evidence + AT_LIMIT : MAX(*evidence - 1, 0);
    return *evidence >= CONVINCING;
}

/* A stage that f rejects may lie off the solution, so it only shortens the step. */
ALWAYS_INLINE OdeStatus solve_with(const Pair *pair, Ode *ode, OdeCourse *course) {
    size_t size = ode_state_size(ode), steps = 0;
    Stride s = {ode,           size,        course->t,          0,
                course->state, ode->stages, ode->stages + size, ode->stages + 2 * size};
    double end = course->stop, most_growth = 10;
    if (!ode_slope(ode, s.t, s.from, s.slopes))
        return ODE_REJECTED;
    double wanted = ode_first_step(ode, course, s.slopes);
    for (int evidence = 0; s.t < end;) {
        double goal = course->hazard == HAZARD_DRIFT ? MIN(*course->times, end) : end;
        bool last = s.t + 1.01 * wanted >= goal;
        s.h = last ? goal - s.t : wanted;
        double reach = last ? goal : s.t + s.h;
        bool defined = take_stages(pair, &s, 1, pair->last + 1);
        double error = defined ? error_ratio(pair, &s) : INFINITY;
        if (error <= 1 && proves_stiff(pair, &s, end, &evidence))
            return ODE_STIFF;
        if (error <= 1 && *course->times <= reach) {
            defined = take_stages(pair, &s, pair->last + 1, pair->n_stages);
            error = defined && dense_is_finite(size, s.slopes + (pair->n_stages - 1) * size)
                        ? error
                        : INFINITY;
        }
        double growth = 0.9 * powf((float)error, -1.0F / (float)pair->order);
        growth = MIN(MAX(growth, 0.2), most_growth);
        most_growth = error <= 1 ? 5 : 1;
        if (error <= 1) {
            if ((double)++steps > ode->max_steps)
                return ODE_TOO_MANY_STEPS;
            for (; course->n_times && *course->times <= reach; steps = 0) {
                double t = *course->times;
                interpolate(pair, &s, t, ode_next_output(ode, course));
            }
            course->t = s.t = reach;
            memcpy(s.from, s.to, size * sizeof *s.from);
            memcpy(s.slopes, s.slopes + pair->last * size, size * sizeof *s.slopes);
        }
        wanted = ode_next_step(wanted, s.h, growth);
        if (error > 1 && ode_step_vanished(s.t, wanted))
            return defined ? ODE_STEP_VANISHED : ODE_REJECTED;
    }
    return ODE_OK;
}

static OdeStatus solve(Ode *ode, OdeCourse *course) {
    return ode->relative < TIGHT_TOLERANCE && course->hazard == HAZARD_NONE
               ? solve_with(&EIGHTH_ORDER, ode, course)
               : solve_with(&FIFTH_ORDER, ode, course);
}

const ExplicitMethod SIMD_NAME(ode_explicit) = {solve};
