#include "mcmc/mode.h"

#include <lbfgs.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ITERATIONS 1000
#define MAX_RESTARTS 10

typedef struct {
    Target *target;
    Space space;
    ModeSearch *result;
    double *best, *best_gradient;
    Error *error;
    bool failed;
} Climb;

/* False at a rejected point, and for ever after a failure. */
static bool evaluate(Climb *climb, const double *x, double *lp, double *gradient) {
    if (climb->failed)
        return false;
    climb->result->gradients++;
    Eval eval =
        climb->target->log_density(climb->target, climb->space, x, lp, gradient, climb->error);
    climb->failed = eval == EVAL_FAIL;
    return eval == EVAL_OK;
}

/* A backtracking line search answers an infinite loss with a shorter step. */
static double loss(void *context, const double *x, double *gradient, const int n,
                   const double step) {
    (void)step;
    Climb *climb = context;
    size_t bytes = (size_t)n * sizeof *x;
    double lp;
    if (!evaluate(climb, x, &lp, gradient)) {
        memset(gradient, 0, bytes);
        return INFINITY;
    }
    if (lp >= climb->result->log_density) {
        climb->result->log_density = lp;
        memcpy(climb->best, x, bytes);
        memcpy(climb->best_gradient, gradient, bytes);
    }
    for (int i = 0; i < n; i++)
        gradient[i] = -gradient[i];
    return -lp;
}

static int count_iteration(void *context, const double *x, const double *gradient,
                           const double value, const double x_norm, const double gradient_norm,
                           const double step, int n, int iteration, int evaluations) {
    (void)x, (void)gradient, (void)value, (void)x_norm, (void)gradient_norm, (void)step;
    (void)n, (void)iteration, (void)evaluations;
    Climb *climb = context;
    return ++climb->result->iterations >= MAX_ITERATIONS;
}

/* Rounding often ends the line search before the gradient is small by any fixed measure. This test
 * needs no scale: along each axis, the slope is flat or turns within a negligible gain. */
static bool is_summit(Climb *climb, double *probe, double *gradient) {
    size_t dim = climb->target->dim;
    double negligible = 1e-6 + 1e-10 * fabs(climb->result->log_density), lp;
    memcpy(probe, climb->best, dim * sizeof *probe);
    for (size_t i = 0; i < dim; i++) {
        double slope = climb->best_gradient[i];
        if (fabs(slope) * fmax(1, fabs(probe[i])) <= 100 * negligible)
            continue;
        probe[i] += negligible / slope;
        if (!evaluate(climb, probe, &lp, gradient) || gradient[i] * slope > 0)
            return false;
        probe[i] = climb->best[i];
    }
    return true;
}

/* A line search that fails is tried again from the best point, with the history forgotten. */
static void climb_to_top(Climb *climb, double *x) {
    lbfgs_parameter_t settings;
    lbfgs_parameter_init(&settings);
    settings.m = 10;
    settings.epsilon = 1e-8;
    settings.linesearch = LBFGS_LINESEARCH_BACKTRACKING_STRONG_WOLFE;
    settings.max_linesearch = 60;
    size_t dim = climb->target->dim;
    for (int restart = 0; restart < MAX_RESTARTS; restart++) {
        double before = climb->result->log_density;
        memcpy(x, climb->best, dim * sizeof *x);
        int status = lbfgs((int)dim, x, NULL, loss, count_iteration, climb, &settings);
        if (status == LBFGSERR_OUTOFMEMORY)
            climb->failed = !error_set(climb->error, ERROR_LIMIT, "no memory to find the mode");
        if (status >= 0 || climb->failed || !(climb->result->log_density > before))
            return;
    }
}

bool mode_search(Target *target, Space space, double *x, ModeSearch *result, Error *error) {
    size_t dim = target->dim;
    *result = (ModeSearch){.log_density = -INFINITY};
    double *work = lbfgs_malloc((int)dim + 1), *kept = calloc(3 * dim + 1, sizeof *kept);
    Climb climb = {target, space, result, kept, NULL, error, false};
    if (!work || !kept) {
        climb.failed = !error_set(error, ERROR_LIMIT, "no memory to find the mode");
        goto done;
    }
    climb.best_gradient = kept + dim;
    memcpy(climb.best, x, dim * sizeof *x);
    if (dim > 0)
        climb_to_top(&climb, work);
    else
        loss(&climb, x, work, 0, 0);
    result->converged = isfinite(result->log_density) && is_summit(&climb, work, kept + 2 * dim);
    if (!climb.failed)
        memcpy(x, climb.best, dim * sizeof *x);
done:
    lbfgs_free(work);
    free(kept);
    return !climb.failed;
}
