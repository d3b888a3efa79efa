#include "mcmc/start_mode.h"

#include "mcmc/differences.h"
#include "mcmc/mode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In standard deviations, as the curvature gives them. */
#define DISPERSION 2.0
#define ATTEMPTS 60
#define CURVATURE_PROBES 61

typedef struct {
    Chain *chain;
    double *start, *mode, *spread, *q; /* unconstrained */
    double *estimate;                  /* as declared */
    double *scratch;
    Point point;
} Work;

static bool climb(Work *work, Space space, ModeSearch *search, Error *error) {
    memcpy(work->mode, work->start, work->chain->target->dim * sizeof(double));
    if (!mode_search(work->chain->target, space, work->mode, search, error))
        return false;
    work->chain->gradients += search->gradients;
    return true;
}

/* Sets work->point from q. */
static Eval place(Work *work, const double *q, Error *error) {
    Chain *chain = work->chain;
    Eval eval = EVAL_OK;
    if (chain->space == SPACE_DECLARED)
        eval = chain->target->constrain(chain->target, q, work->point.x, error);
    else
        memcpy(work->point.x, q, chain->dim * sizeof *q);
    return eval != EVAL_OK
               ? eval
               : chain_density(chain, work->point.x, &work->point.lp, work->point.gradient, error);
}

/* Closes in on the mode while the density is far lower than its curvature promised. */
static Eval disperse(Work *work, Error *error) {
    Chain *chain = work->chain;
    size_t dim = chain->target->dim;
    Eval eval = place(work, work->mode, error);
    if (eval != EVAL_OK)
        return eval;
    double lowest = work->point.lp - 4 * DISPERSION * DISPERSION * (double)(dim + 2);
    if (!differences_curvature(chain, work->mode, CURVATURE_PROBES, work->scratch, work->spread,
                               error))
        return EVAL_FAIL;
    for (size_t i = 0; i < dim; i++)
        work->spread[i] = work->spread[i] > 0 ? DISPERSION / sqrt(work->spread[i]) : DISPERSION;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        for (size_t i = 0; i < dim; i++)
            work->q[i] = work->mode[i] + ldexp(work->spread[i], -attempt) * rng_normal(&chain->rng);
        eval = place(work, work->q, error);
        if (eval == EVAL_FAIL || (eval == EVAL_OK && work->point.lp >= lowest))
            return eval;
    }
    return EVAL_REJECT;
}

static bool optimize(Work *work, Error *error) {
    Chain *chain = work->chain;
    Target *target = chain->target;
    bool is_declared = chain->space == SPACE_DECLARED;
    if (!is_declared)
        memcpy(work->start, chain->point.x, chain->dim * sizeof(double));
    else if (target->unconstrain(target, chain->point.x, work->start, error) != EVAL_OK)
        return false;

    ModeSearch estimate;
    if (!climb(work, SPACE_MODE, &estimate, error) ||
        target->constrain(target, work->mode, work->estimate, error) != EVAL_OK)
        return false;
    /* The estimate may lie on a bound, infinitely far away on the unconstrained scale. */
    ModeSearch search = estimate;
    if ((!is_declared || chain->index > 0) && !climb(work, SPACE_UNCONSTRAINED, &search, error))
        return false;
    Eval eval = !search.converged ? EVAL_REJECT
                : chain->index    ? disperse(work, error)
                                  : place(work, work->mode, error);
    if (eval == EVAL_FAIL)
        return false;
    if (eval == EVAL_OK) {
        memcpy(chain->point.x, work->point.x, chain->dim * sizeof(double));
        if (chain->point.gradient)
            memcpy(chain->point.gradient, work->point.gradient, chain->dim * sizeof(double));
        chain->point.lp = work->point.lp;
    }
    memcpy(chain->mode_values, work->estimate, target->declared_dim * sizeof(double));
    chain->mode = (ModeFacts){chain->mode_values, estimate.log_density, estimate.iterations,
                              estimate.converged};
    return true;
}

bool start_from_mode(Chain *chain, Error *error) {
    size_t room = MAX(chain->target->dim, chain->target->declared_dim) + 1;
    double *memory = calloc((7 + DIFFERENCES_VECTORS) * room, sizeof *memory);
    if (!memory)
        return out_of_memory(error);
    Work work = {.chain = chain,
                 .start = memory,
                 .mode = memory + room,
                 .spread = memory + 2 * room,
                 .q = memory + 3 * room,
                 .estimate = memory + 4 * room,
                 .point.x = memory + 5 * room,
                 .point.gradient = chain->point.gradient ? memory + 6 * room : NULL,
                 .scratch = memory + 7 * room};
    bool done = optimize(&work, error);
    free(memory);
    return done;
}
