#include "mcmc/start.h"

#include <math.h>

enum { ATTEMPTS = 100, WIDE_ATTEMPTS = 70 };

#define RADIUS 2.0

/* The last attempts close in on zero, where models with many parameters overflow least. */
static double radius_at(int attempt) {
    return attempt < WIDE_ATTEMPTS ? RADIUS : RADIUS * pow(0.8, attempt - WIDE_ATTEMPTS);
}

static size_t count_given(const Chain *chain) {
    size_t given = 0;
    for (size_t i = 0; chain->init_values && i < chain->target->declared_dim; i++)
        given += !isnan(chain->init_values[i]);
    return given;
}

/* Uniform values. At a chain's first try, each lies in a slice of its range that no other chain's
 * does, so that chains never all start on one side. */
static void scatter(Chain *chain, int attempt, double *q) {
    size_t slices = attempt == 0 && chain->phase == PHASE_STARTING ? chain->settings->chains : 1;
    Rng shared = rng_stream(chain->settings->seed, CHAIN_STREAMS - 1);
    double radius = radius_at(attempt);
    for (size_t i = 0; i < chain->target->dim; i++) {
        size_t slice = (rng_bits(&shared) % slices + chain->index) % slices;
        q[i] = radius * (2 * ((double)slice + rng_uniform(&chain->rng)) / (double)slices - 1);
    }
}

/* Fills chain->point.x, and the Error unless EVAL_OK. */
static Eval propose_start(Chain *chain, int attempt, Error *error) {
    Target *target = chain->target;
    const double *given = chain->init_values;
    double *q = chain->space == SPACE_DECLARED ? chain->scratch : chain->point.x;
    scatter(chain, attempt, q);
    Eval eval = given ? target->unconstrain(target, given, q, error) : EVAL_OK;
    if (eval != EVAL_OK || chain->space != SPACE_DECLARED)
        return eval;
    eval = target->constrain(target, q, chain->point.x, error);
    /* The round trip may have changed the last bits. */
    for (size_t i = 0; given && i < target->declared_dim; i++)
        if (!isnan(given[i]))
            chain->point.x[i] = given[i];
    return eval;
}

/* Turns the cause of the last rejection into the chain's error. */
static bool give_up(const Chain *chain, int attempts, Error *error) {
    if (error->kind == ERROR_STOPPED)
        return false;
    error->kind = ERROR_START;
    if (attempts > 1)
        error_prepend(error, "chain %zu found no start with a finite density in %d random tries: ",
                      chain->index + 1, attempts);
    else if (chain->dim > 0)
        error_prepend(error, "chain %zu cannot start at its initial values: ", chain->index + 1);
    if (chain->init_values && !error->field[0])
        error_at_field(error, "init");
    return false;
}

bool start_find(Chain *chain, Error *error) {
    Point *point = &chain->point;
    int attempts = count_given(chain) == chain->target->declared_dim ? 1 : ATTEMPTS;
    bool any_start = false; /* whether the given values ever met their constraints */
    for (int attempt = 0; attempt < attempts; attempt++) {
        Eval eval = propose_start(chain, attempt, error);
        if (eval == EVAL_OK) {
            any_start = true;
            eval = chain_density(chain, point->x, &point->lp, point->gradient, error);
            if (eval == EVAL_REJECT && attempt == attempts - 1)
                chain->target->explain(chain->target, chain->space, point->x, error);
        }
        if (eval != EVAL_REJECT)
            return eval == EVAL_OK;
    }
    return give_up(chain, any_start || !chain->init_values ? attempts : 1, error);
}
