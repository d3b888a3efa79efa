#include "mcmc/differences.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The cube root of the machine epsilon, which balances truncation against rounding. */
#define RELATIVE_STEP 6e-6
/* In standard deviations, once their scale is known. */
#define PROBE_STEP 1e-4
enum { BALANCING_PASSES = 10, BALANCING_PROBES = 3 };
#define GRADIENT_TOLERANCE 1e-5

/* Evaluates on both sides of x along axis i, and makes *step half their exact distance. */
static Eval straddle(Chain *chain, double *x, size_t i, double *step, double lp[2],
                     double *const gradients[2], Error *error) {
    double centre = x[i], sides[2] = {centre - *step, centre + *step};
    *step = (sides[1] - sides[0]) / 2;
    Eval eval = EVAL_OK;
    for (int side = 0; side < 2 && eval == EVAL_OK; side++) {
        x[i] = sides[side];
        ++*(gradients[side] ? &chain->gradients : &chain->densities);
        eval = chain->target->log_density(chain->target, SPACE_UNCONSTRAINED, x, &lp[side],
                                          gradients[side], error);
    }
    x[i] = centre;
    return eval;
}

/* Relative to a large slope, absolute for a small one, and allowing for rounding. A wrong
 * gradient is wrong at every step, so the best of a few steps counts. NaN if all are rejected. */
static bool slope_error(Chain *chain, double *x, size_t i, double *least, Error *error) {
    static const double factors[] = {1, 1e-2, 1e2, 1e-4};
    double slope = chain->point.gradient[i], lp[2];
    double usual_step = RELATIVE_STEP * fmax(1, fabs(x[i]));
    double rounding = 4 * DBL_EPSILON * fabs(chain->point.lp) / usual_step;
    double unit = fmax(1, fabs(slope)) + rounding / GRADIENT_TOLERANCE;
    *least = NAN;
    for (size_t k = 0; k < COUNT_OF(factors) && !(*least <= GRADIENT_TOLERANCE); k++) {
        double step = factors[k] * usual_step;
        Eval eval = straddle(chain, x, i, &step, lp, (double *[]){NULL, NULL}, error);
        if (eval == EVAL_FAIL)
            return false;
        if (eval == EVAL_REJECT)
            continue;
        double gap = fabs((lp[1] - lp[0]) / (2 * step) - slope);
        *least = fmin(*least, gap / unit);
    }
    return true;
}

bool differences_check_gradient(Chain *chain, double *scratch, GradientCheck *check, Error *error) {
    GradientCheck result = {.done = true};
    memcpy(scratch, chain->point.x, chain->dim * sizeof *scratch);
    for (size_t i = 0; i < chain->dim; i++) {
        double gap;
        if (!slope_error(chain, scratch, i, &gap, error))
            return false;
        if (gap > result.max_error) {
            result.max_error = gap;
            result.worst = i;
        }
    }
    result.passed = result.max_error <= GRADIENT_TOLERANCE;
    *check = result;
    return true;
}

static bool probe_each(Chain *chain, const double *x, double *scratch, double *curvature,
                       Error *error) {
    size_t dim = chain->target->dim;
    double *const gradients[2] = {scratch + dim, scratch + 2 * dim};
    memcpy(scratch, x, dim * sizeof *scratch);
    for (size_t i = 0; i < dim; i++) {
        double step = RELATIVE_STEP * fmax(1, fabs(x[i])), lp[2];
        Eval eval = straddle(chain, scratch, i, &step, lp, gradients, error);
        if (eval == EVAL_FAIL)
            return false;
        curvature[i] = eval == EVAL_OK ? (gradients[0][i] - gradients[1][i]) / (2 * step) : NAN;
    }
    return true;
}

/* Probes that move many parameters at once. With H the negative Hessian and D = diag(steps), they
 * estimate the diagonal of DHD, and the squared lengths of its rows. */
typedef struct {
    Chain *chain;
    const double *centre;
    double *steps, *diagonal, *squares;
    double *x, *gradients[2];
    Rng rng;
} Probes;

/* Moves every `stride`-th parameter from `first`, with random signs (Bekas et al. 2007). */
static Eval probe_group(Probes *p, size_t first, size_t stride, Error *error) {
    Target *target = p->chain->target;
    Eval eval = EVAL_OK;
    for (int side = 0; side < 2 && eval == EVAL_OK; side++) {
        double lp;
        memcpy(p->x, p->centre, target->dim * sizeof(double));
        Rng signs = p->rng;
        for (size_t i = first; i < target->dim; i += stride)
            p->x[i] += (side ? 1 : -1) * copysign(p->steps[i], rng_uniform(&signs) - 0.5);
        p->chain->gradients++;
        eval =
            target->log_density(target, SPACE_UNCONSTRAINED, p->x, &lp, p->gradients[side], error);
    }
    for (size_t i = 0; i < target->dim; i++) {
        double response =
            eval == EVAL_OK ? p->steps[i] * (p->gradients[0][i] - p->gradients[1][i]) / 2 : NAN;
        p->squares[i] += response * response;
        if (i == first) {
            p->diagonal[i] = copysign(1, rng_uniform(&p->rng) - 0.5) * response;
            first += stride;
        }
    }
    return eval;
}

static bool probe_all(Probes *p, size_t count, Error *error) {
    memset(p->squares, 0, p->chain->target->dim * sizeof(double));
    for (size_t k = 0; k < count; k++)
        if (probe_group(p, k, count, error) == EVAL_FAIL)
            return false;
    return true;
}

static bool probe_groups(Probes *p, size_t count, Error *error) {
    size_t dim = p->chain->target->dim;
    for (size_t i = 0; i < dim; i++)
        p->steps[i] = RELATIVE_STEP * fmax(1, fabs(p->centre[i]));
    /* Rows of equal length keep a stiff parameter from drowning its group (Ruiz 2001). */
    for (int pass = 0; pass < BALANCING_PASSES; pass++) {
        if (!probe_all(p, BALANCING_PROBES, error))
            return false;
        for (size_t i = 0; i < dim; i++)
            if (p->squares[i] > 0 && isfinite(p->squares[i]))
                p->steps[i] *= PROBE_STEP / sqrt(sqrt(p->squares[i]));
    }
    if (!probe_all(p, count, error))
        return false;
    for (size_t i = 0; i < dim; i++) {
        double noise = sqrt(p->squares[i] / (double)count);
        p->diagonal[i] =
            (p->diagonal[i] < noise ? noise : p->diagonal[i]) / p->steps[i] / p->steps[i];
    }
    return true;
}

bool differences_curvature(Chain *chain, const double *x, size_t most_probes, double *scratch,
                           double *curvature, Error *error) {
    size_t dim = chain->target->dim;
    if (dim <= most_probes)
        return probe_each(chain, x, scratch, curvature, error);
    Probes probes = {chain,
                     x,
                     .diagonal = curvature,
                     .rng = rng_stream(0, 0),
                     .steps = scratch,
                     .squares = scratch + dim,
                     .x = scratch + 2 * dim,
                     .gradients = {scratch + 3 * dim, scratch + 4 * dim}};
    return probe_groups(&probes, most_probes, error);
}
