/* L-BFGS stalls where parameters differ in scale by orders of magnitude. So it runs in rounds, each
 * from the best point so far, in coordinates z with x = origin + scale z that are rescaled to the
 * curvature there; until a round gains nothing. */
#include "mcmc/mode.h"

#include <lbfgs.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ITERATIONS 3000
#define FIRST_ROUND_ITERATIONS 50
#define MAX_ROUNDS 20
#define RESCALINGS 3
#define PROBES 4
#define PROBE_STEP 1e-4
#define MAX_RESCALING 1e3
#define APPROACH_PATIENCE 5

typedef struct {
    Target *target;
    Space space;
    ModeSearch *result;
    int64_t round_end; /* in iterations */
    double *best, *best_gradient, *origin, *scale;
    double *x, *gradient, *response; /* scratch */
    /* For mode_approach: the last point to have gained `min_gain` on the one before. */
    double *foothold, foothold_lp, min_gain;
    Error *error;
    bool failed;
} Climb;

enum { CLIMB_VECTORS = 7 };

/* At climb->x. False at a rejected point, and for ever after a failure. */
static bool evaluate(Climb *climb, double *lp) {
    if (climb->failed)
        return false;
    climb->result->gradients++;
    Eval eval = climb->target->log_density(climb->target, climb->space, climb->x, lp,
                                           climb->gradient, climb->error);
    climb->failed = eval == EVAL_FAIL;
    return eval == EVAL_OK;
}

/* A backtracking line search answers an infinite loss with a shorter step. */
static double loss(void *context, const double *z, double *slope, const int n, const double step) {
    (void)step;
    Climb *climb = context;
    for (int i = 0; i < n; i++)
        climb->x[i] = climb->origin[i] + climb->scale[i] * z[i];
    double lp;
    bool is_valid = evaluate(climb, &lp);
    for (int i = 0; i < n; i++)
        slope[i] = is_valid ? -climb->scale[i] * climb->gradient[i] : 0;
    if (is_valid && lp >= climb->result->log_density) {
        climb->result->log_density = lp;
        memcpy(climb->best, climb->x, (size_t)n * sizeof *z);
        memcpy(climb->best_gradient, climb->gradient, (size_t)n * sizeof *z);
    }
    return is_valid ? -lp : INFINITY;
}

static int count_iteration(void *context, const double *z, const double *slope, const double value,
                           const double z_norm, const double slope_norm, const double step, int n,
                           int iteration, int evaluations) {
    (void)z, (void)slope, (void)value, (void)z_norm, (void)slope_norm, (void)step;
    (void)iteration, (void)evaluations;
    Climb *climb = context;
    ModeSearch *result = climb->result;
    if (climb->foothold && result->log_density > climb->foothold_lp + climb->min_gain) {
        memcpy(climb->foothold, climb->best, (size_t)n * sizeof *z);
        climb->foothold_lp = result->log_density;
        climb->round_end = MIN(result->iterations + 1 + APPROACH_PATIENCE, MAX_ITERATIONS);
    }
    return ++result->iterations >= climb->round_end;
}

/* Brings the rows of the Hessian in z towards length 1 (Ruiz 2001). The length of a row is the
 * root mean square of how its slope responds to steps of random signs. */
static void rescale(Climb *climb, Rng *rng) {
    size_t dim = climb->target->dim;
    double n_probes = 0, lp;
    memset(climb->response, 0, dim * sizeof(double));
    for (int k = 0; k < PROBES; k++) {
        for (size_t i = 0; i < dim; i++)
            climb->x[i] =
                climb->best[i] + climb->scale[i] * (rng_bits(rng) >> 63 ? 1 : -1) * PROBE_STEP;
        if (!evaluate(climb, &lp))
            continue;
        n_probes++;
        for (size_t i = 0; i < dim; i++) {
            double change = climb->scale[i] * (climb->gradient[i] - climb->best_gradient[i]);
            climb->response[i] += change * change;
        }
    }
    for (size_t i = 0; i < dim && n_probes > 0; i++) {
        double length = sqrt(climb->response[i] / n_probes) / PROBE_STEP;
        climb->scale[i] *= fmax(1 / MAX_RESCALING, fmin(1 / sqrt(length), MAX_RESCALING));
    }
}

static double negligible_gain(const Climb *climb) {
    return 1e-6 + 1e-10 * fabs(climb->result->log_density);
}

/* A round also gains nothing at the edge of a rejected region, or of the range of doubles. At a
 * summit, the slope along each axis is flat, or turns within a negligible gain. */
static bool is_summit(Climb *climb) {
    size_t dim = climb->target->dim;
    double negligible = negligible_gain(climb), lp;
    memcpy(climb->x, climb->best, dim * sizeof(double));
    for (size_t i = 0; i < dim; i++) {
        double slope = climb->best_gradient[i];
        if (fabs(slope) * fmax(1, fabs(climb->x[i])) <= 100 * negligible)
            continue;
        climb->x[i] += negligible / slope;
        if (!evaluate(climb, &lp) || climb->gradient[i] * slope > 0)
            return false;
        climb->x[i] = climb->best[i];
    }
    return true;
}

static void run_round(Climb *climb, double *z) {
    lbfgs_parameter_t settings;
    lbfgs_parameter_init(&settings);
    settings.m = 10;
    settings.epsilon = 1e-8;
    settings.linesearch = LBFGS_LINESEARCH_BACKTRACKING_STRONG_WOLFE;
    settings.max_linesearch = 60;
    size_t dim = climb->target->dim;
    memcpy(climb->origin, climb->best, dim * sizeof *z);
    memset(z, 0, dim * sizeof *z);
    if (dim == 0)
        loss(climb, z, z, 0, 0);
    else if (lbfgs((int)dim, z, NULL, loss, count_iteration, climb, &settings) ==
             LBFGSERR_OUTOFMEMORY)
        climb->failed = !out_of_memory(climb->error);
}

static void reset_scale(Climb *climb, Rng *rng) {
    for (size_t i = 0; i < climb->target->dim; i++)
        climb->scale[i] = 1;
    for (int k = 0; k < RESCALINGS; k++)
        rescale(climb, rng);
}

/* Returns whether it converged. */
static bool climb_to_top(Climb *climb, double *z) {
    ModeSearch *result = climb->result;
    Rng rng = rng_stream(0, 0);
    climb->round_end = FIRST_ROUND_ITERATIONS;
    for (int round = 0; round < MAX_ROUNDS && result->iterations < MAX_ITERATIONS; round++) {
        double before = result->log_density;
        run_round(climb, z);
        if (climb->failed || !isfinite(result->log_density))
            return false;
        if (result->log_density - before <= negligible_gain(climb))
            return is_summit(climb);
        reset_scale(climb, &rng);
        climb->round_end = MIN(4 * result->iterations + FIRST_ROUND_ITERATIONS, MAX_ITERATIONS);
    }
    return false;
}

static void climb_while_steep(Climb *climb, double *z) {
    Rng rng = rng_stream(0, 0);
    for (int round = 0; round < 20; round++) {
        double before = climb->foothold_lp;
        climb->round_end = MIN(climb->result->iterations + APPROACH_PATIENCE, MAX_ITERATIONS);
        run_round(climb, z);
        if (climb->failed || climb->foothold_lp == before)
            return;
        reset_scale(climb, &rng);
    }
}

static bool search(Climb climb, double *x) {
    size_t dim = climb.target->dim;
    ModeSearch *result = climb.result;
    Error *error = climb.error;
    *result = (ModeSearch){.log_density = -INFINITY};
    double *z = lbfgs_malloc((int)dim + 1), *memory = calloc(CLIMB_VECTORS * dim + 1, sizeof *z);
    if (!z || !memory) {
        climb.failed = !out_of_memory(error);
        goto done;
    }
    double **vectors[CLIMB_VECTORS] = {
        &climb.best, &climb.best_gradient, &climb.origin,  &climb.scale,
        &climb.x,    &climb.gradient,      &climb.response};
    for (size_t k = 0; k < CLIMB_VECTORS; k++)
        *vectors[k] = memory + k * dim;
    for (size_t i = 0; i < dim; i++) {
        climb.best[i] = x[i];
        climb.scale[i] = 1;
    }
    if (climb.foothold)
        climb_while_steep(&climb, z);
    else
        result->converged = climb_to_top(&climb, z);
    if (!climb.failed && !climb.foothold)
        memcpy(x, climb.best, dim * sizeof *x);
done:
    lbfgs_free(z);
    free(memory);
    return !climb.failed;
}

bool mode_search(Target *target, Space space, double *x, ModeSearch *result, Error *error) {
    return search((Climb){.target = target, .space = space, .result = result, .error = error}, x);
}

bool mode_approach(Target *target, double *x, double lp, double min_gain, ModeSearch *result,
                   Error *error) {
    Climb climb = {.target = target,
                   .space = SPACE_UNCONSTRAINED,
                   .result = result,
                   .foothold = x,
                   .foothold_lp = lp,
                   .min_gain = min_gain,
                   .error = error};
    return search(climb, x);
}
