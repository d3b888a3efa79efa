/* Radau IIA with three stages: order 5 and L-stable. The method, its error estimate and its
 * Newton iteration follow Hairer and Wanner, "Solving Ordinary Differential Equations II", IV.8.
 *
 * The stage increments Z solve A^-1 Z / h = f(state + Z). In the eigenvectors T of A^-1, Newton's
 * matrix splits into a real block and a complex one, here held as a real one of twice the size.
 * The values converge first, and the sensitivities then reuse their matrices. Steps end on output
 * times, where the order is highest. */
#include "lib/dense.h"
#include "lib/ode/methods.h"

#include <float.h>
#include <math.h>

enum { STAGES = 3, MOST_ITERATIONS = 7 };

#define SQRT6 2.4494897427831781

static const double NODES[STAGES] = {(4 - SQRT6) / 10, (4 + SQRT6) / 10, 1};
static const double INVERSE_A[STAGES][STAGES] = {
    {2 + SQRT6 / 2, -1.2 + 29 * SQRT6 / 30, 0.4 - 4 * SQRT6 / 15},
    {-1.2 - 29 * SQRT6 / 30, 2 - SQRT6 / 2, 0.4 + 4 * SQRT6 / 15},
    {-1 + 8 * SQRT6 / 3, -1 - 8 * SQRT6 / 3, 5}};
static const double ERROR_WEIGHTS[STAGES] = {-(13 + 7 * SQRT6) / 3, (-13 + 7 * SQRT6) / 3,
                                             -1.0 / 3};

/* T^-1 A^-1 T = [GAMMA, 0, 0; 0, ALPHA, -BETA; 0, BETA, ALPHA] */
static const double GAMMA = 3.6378342527444957, ALPHA = 2.6810828736277521,
                    BETA = 3.0504301992474106;
static const double T[STAGES][STAGES] = {
    {0.094438762488975241, -0.14125529502095421, -0.030029194105147424},
    {0.25021312296533331, 0.20412935229379993, 0.38294211275726194},
    {1, 1, 0}};
static const double INVERSE_T[STAGES][STAGES] = {
    {4.1787185915519047, 0.32768282076106239, 0.52337644549944955},
    {-4.1787185915519047, -0.32768282076106239, 0.47662355450055045},
    {-0.50287263494578688, 2.5719269498556054, -0.59603920482822492}};

/* The values, or the sensitivities: n rows of `width` cells, from cell `first` of a state. */
typedef struct {
    size_t first, width, used; /* the rest of a row is padding */
    double caution; /* rate / (1 - rate) of the last iteration: error left per unit of change */
} Part;

typedef struct Radau {
    Ode *ode;
    size_t n, size;
    double t, h, newton_tolerance;
    double rate; /* the slowest contraction in this step */
    Part values, sensitivities;
    double *state, *slope, *scale, *point;          /* a state each */
    double *z, *previous_z, *f, *residual, *change; /* a state for each stage */
    double *jacobian, *unit_tangents;               /* by padded rows */
    double *real_inverse, *complex_inverse, *lu;
    int *pivots;
} Radau;

Radau *radau_new(const Ode *ode, Arena *arena) {
    size_t n = ode->n;
    Radau *r = ARENA_NEW(arena, Radau, 1);
    double **states[] = {&r->slope,      &r->scale, &r->point,    &r->z,
                         &r->previous_z, &r->f,     &r->residual, &r->change};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        *states[i] = ode_new_states(ode, arena, STAGES);
    double **matrices[] = {&r->real_inverse, &r->complex_inverse, &r->lu};
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        *matrices[i] = ARENA_NEW(arena, double, 4 * n * n);
    r->pivots = ARENA_NEW(arena, int, 2 * n);
    r->jacobian = vectors_new(arena, n * padded(n));
    r->unit_tangents = vectors_new(arena, ode->n_inputs * padded(n));
    for (size_t i = 0; i < n; i++)
        r->unit_tangents[(1 + i) * padded(n) + i] = 1;
    return r;
}

static double blend(const double *weights, const double *stages, size_t stride) {
    return weights[0] * stages[0] + weights[1] * stages[stride] + weights[2] * stages[2 * stride];
}

static bool update_jacobian(Radau *r) {
    Ode *ode = r->ode;
    ode->inputs[0] = r->t;
    memcpy(ode->inputs + 1, r->state, r->n * sizeof *r->state);
    if (routine_tangents(ode->f, ode->inputs, r->unit_tangents, padded(r->n), r->point, r->jacobian,
                         &ode->error) != EVAL_OK)
        return false;
    /* Newton needs only an approximation, which may do without an infinite slope. */
    for (size_t i = 0; i < r->n * padded(r->n); i++)
        r->jacobian[i] = isfinite(r->jacobian[i]) ? r->jacobian[i] : 0;
    return true;
}

/* Inverts `copies` diagonal blocks of shift - J, which BETA couples if there are two. */
static void invert(Radau *r, size_t copies, double shift, double *inverse) {
    size_t n = r->n, m = copies * n;
    dense_fill(m * m, 0, r->lu);
    for (size_t c = 0; c < m; c += n) {
        for (size_t j = 0; j < n; j++) {
            for (size_t i = 0; i < n; i++)
                r->lu[(c + j) * m + c + i] =
                    (i == j ? shift / r->h : 0) - r->jacobian[i * padded(n) + j];
            if (copies == 2)
                r->lu[(c + j) * m + n - c + j] = (c ? -BETA : BETA) / r->h;
        }
    }
    dense_identity((int)m, inverse);
    dense_lu((int)m, r->lu, r->pivots);
    dense_lu_solve(false, (int)m, (int)m, r->lu, r->pivots, inverse);
}

/* out = inverse in, for `rows` rows of the part's width. */
static void apply(const Part *part, size_t rows, const double *inverse, const double *in,
                  double *out) {
    dense_multiply(DENSE_TRANSPOSE_B, (int)part->width, (int)rows, (int)rows, in, inverse, out);
}

static bool stage_slopes(Radau *r, const Part *part) {
    size_t count = part->first + r->n * part->width;
    for (size_t s = 0; s < STAGES; s++) {
        for (size_t i = 0; i < count; i++)
            r->point[i] = r->state[i] + r->z[s * r->size + i];
        if (!(part->first ? ode_slope : ode_value_slope)(r->ode, r->t + NODES[s] * r->h, r->point,
                                                         r->f + s * r->size))
            return false;
    }
    return true;
}

/* One Newton step on a part of Z. Returns its size, as a share of the tolerance. */
static double newton_step(Radau *r, const Part *part) {
    size_t count = r->n * part->width, size = r->size;
    double *z = r->z + part->first, total = 0, per_h = 1 / r->h;
    for (size_t i = 0; i < count; i++) {
        double gap[STAGES];
        for (size_t s = 0; s < STAGES; s++)
            gap[s] = r->f[s * size + part->first + i] - blend(INVERSE_A[s], z + i, size) * per_h;
        for (size_t s = 0; s < STAGES; s++)
            r->residual[s * count + i] = blend(INVERSE_T[s], gap, 1);
    }
    apply(part, r->n, r->real_inverse, r->residual, r->change);
    apply(part, 2 * r->n, r->complex_inverse, r->residual + count, r->change + count);
    for (size_t i = 0; i < count; i++) {
        for (size_t s = 0; s < STAGES; s++) {
            double change = blend(T[s], r->change + i, count),
                   ratio = change * r->scale[part->first + i];
            z[s * size + i] += change;
            total += ratio * ratio;
        }
    }
    return sqrt(total / (double)(STAGES * r->n * part->used));
}

typedef enum { CONVERGED, DIVERGED, REJECTED } Newton;

static Newton converge(Radau *r, Part *part) {
    double previous = 0;
    part->caution = pow(fmax(part->caution, DBL_EPSILON), 0.8);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        if (!stage_slopes(r, part))
            return REJECTED;
        double change = newton_step(r, part), rate = iteration ? change / previous : 0;
        if (change <= r->newton_tolerance / 10)
            return CONVERGED;
        if (!isfinite(change) || rate >= 0.99)
            break;
        r->rate = fmax(r->rate, rate);
        part->caution = iteration ? rate / (1 - rate) : part->caution;
        if (part->caution * change <= r->newton_tolerance)
            return CONVERGED;
        previous = change;
    }
    part->caution = 1;
    return DIVERGED;
}

/* The largest error of an embedded formula of order 3, damped where the problem is stiff. */
static double error_ratio(Radau *r, const Part *part) {
    size_t count = r->n * part->width, first = part->first;
    for (size_t i = 0; i < count; i++)
        r->residual[i] =
            r->slope[first + i] + blend(ERROR_WEIGHTS, r->z + first + i, r->size) / r->h;
    apply(part, r->n, r->real_inverse, r->residual, r->change);
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        double ratio = fabs(r->change[i]) * r->scale[first + i];
        worst = isnan(ratio) ? INFINITY : MAX(worst, ratio);
    }
    return worst;
}

/* Starts Z on the cubic through the last step's stages, which was 1 / stretch times as long. */
static void predict(Radau *r, double stretch) {
    for (size_t s = 0; s < STAGES; s++) {
        double x = 1 + NODES[s] * stretch, weights[STAGES];
        for (size_t j = 0; j < STAGES; j++) {
            double a = NODES[(j + 1) % STAGES], b = NODES[(j + 2) % STAGES], c = NODES[j];
            weights[j] = x * (x - a) * (x - b) / (c * (c - a) * (c - b)) - (j == STAGES - 1);
        }
        for (size_t i = 0; i < r->size; i++)
            r->z[s * r->size + i] = stretch > 0 ? blend(weights, r->previous_z + i, r->size) : 0;
    }
}

/* No tighter than rounding lets Newton reach. */
static double relative_tolerance(const Ode *ode) {
    return fmax(ode->relative, 50 * DBL_EPSILON);
}

/* How large the error estimate of a cell of this size may be. Relative to that size, the estimate
 * goes as h^4 and the error as h^6, so the estimate may reach the tolerance to the power 2/3. */
static double allowance(const Ode *ode, double size) {
    double tolerance = ode->absolute + relative_tolerance(ode) * size;
    return tolerance * fmax(1, 0.1 * cbrt(size / tolerance));
}

/* Tries a step. `error` is its error ratio, and is left alone unless Newton converges. */
static Newton attempt(Radau *r, double *error) {
    r->rate = 0;
    for (size_t i = 0; i < r->size; i++)
        r->scale[i] = 1 / allowance(r->ode, fabs(r->state[i]) + fabs(r->h * r->slope[i]));
    Newton outcome = converge(r, &r->values);
    if (outcome != CONVERGED)
        return outcome;
    *error = error_ratio(r, &r->values);
    if (*error > 1 || r->sensitivities.width == 0)
        return CONVERGED;
    outcome = converge(r, &r->sensitivities);
    if (outcome == CONVERGED)
        *error = fmax(*error, error_ratio(r, &r->sensitivities));
    return outcome;
}

/* The new slope is the collocation cubic's: f itself would magnify Newton's error when stiff. */
static void accept(Radau *r) {
    for (size_t i = 0; i < r->size; i++) {
        r->state[i] += r->z[(STAGES - 1) * r->size + i];
        r->slope[i] = blend(INVERSE_A[STAGES - 1], r->z + i, r->size) / r->h;
    }
    memcpy(r->previous_z, r->z, STAGES * r->size * sizeof *r->z);
}

/* What carries over from one step to the next. */
typedef struct {
    double wanted, previous, inverted; /* step sizes; 0 if there is none */
    bool jacobian_wanted, jacobian_fresh, failed;
} Control;

static OdeStatus advance(Radau *r, Control *c, double end) {
    for (size_t steps = 0; r->t < end;) {
        double left = end - r->t, error = INFINITY;
        bool last = 1.05 * c->wanted >= left;
        r->h = last ? left : fmin(c->wanted, left / 2);
        if (c->jacobian_wanted && !c->jacobian_fresh) {
            if (!update_jacobian(r))
                return ODE_REJECTED;
            c->jacobian_fresh = true;
            c->inverted = 0;
        }
        if (fabs(r->h - c->inverted) > 1e-6 * r->h) {
            invert(r, 1, GAMMA, r->real_inverse);
            invert(r, 2, ALPHA, r->complex_inverse);
            c->inverted = r->h;
        }
        predict(r, c->previous > r->h / 100 ? r->h / c->previous : 0);
        Newton outcome = attempt(r, &error);
        if (outcome == REJECTED)
            return ODE_REJECTED;
        double growth = fmin(fmax(0.85 / sqrt(sqrt(error)), 0.2), c->failed ? 1 : 8);
        c->failed = outcome == DIVERGED || error > 1;
        c->jacobian_wanted = c->failed || r->rate > 1e-3;
        if (c->failed) {
            c->wanted = r->h * (outcome == DIVERGED ? 0.5 : growth);
            if (ode_step_vanished(r->t, c->wanted))
                return ODE_STEP_VANISHED;
            continue;
        }
        if ((double)++steps > r->ode->max_steps)
            return ODE_TOO_MANY_STEPS;
        accept(r);
        r->t = last ? end : r->t + r->h;
        c->previous = r->h;
        c->jacobian_fresh = false;
        /* A small gain is not worth new inverses. */
        c->wanted = ode_next_step(c->wanted, r->h, growth >= 1 && growth <= 1.2 ? 1 : growth);
    }
    return ODE_OK;
}

OdeStatus radau_solve(Ode *ode, OdeCourse *course) {
    Radau *r = ode->radau;
    r->ode = ode;
    r->n = ode->n;
    r->size = ode_state_size(ode);
    r->t = course->t;
    r->state = course->state;
    r->values = (Part){0, 1, 1, 1};
    r->sensitivities = (Part){padded(ode->n), ode->width, ode->n_directions, 1};
    r->newton_tolerance = fmin(0.03, cbrt(relative_tolerance(ode)));
    if (!ode_slope(ode, r->t, r->state, r->slope))
        return ODE_REJECTED;
    Control control = {.wanted = ode_first_step(ode, course, r->slope), .jacobian_wanted = true};
    while (course->n_times && *course->times <= course->stop) {
        OdeStatus status = advance(r, &control, *course->times);
        if (status != ODE_OK)
            return status;
        memcpy(ode_next_output(ode, course), r->state, r->size * sizeof *r->state);
    }
    course->t = course->stop;
    return advance(r, &control, course->stop);
}
