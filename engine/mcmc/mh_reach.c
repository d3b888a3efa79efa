#include "mcmc/mh_reach.h"

#include <math.h>
#include <string.h>

/* The search costs the square of the dimension, and such proposals accept nothing far below it. */
#define MAX_AXES 256
#define DOUBLINGS 40
#define BISECTIONS 40
#define PROFILE_POINTS 16
/* A fall from the peak by this much leaves under 0.03% of a normal distribution beyond it. */
#define NEGLIGIBLE_FALL 6

/* Leaves x[i] just past the last value that the proposal reaches, if the result is EVAL_REJECT. */
static Eval find_edge(Chain *chain, Reaches *reaches, double *x, size_t i, double sign,
                      Error *error) {
    double start = x[i], inside = start, step = sign * 1e-3 * (start == 0 ? 1 : fabs(start));
    Eval eval = EVAL_OK;
    for (int k = 0; k < DOUBLINGS && eval == EVAL_OK; k++) {
        inside = x[i];
        x[i] = start + ldexp(step, k);
        eval = reaches(chain, x, error);
    }
    if (eval != EVAL_REJECT)
        return eval;
    double outside = x[i];
    for (int k = 0; k < BISECTIONS; k++) {
        x[i] = (inside + outside) / 2;
        eval = reaches(chain, x, error);
        if (eval == EVAL_FAIL)
            return eval;
        *(eval == EVAL_OK ? &inside : &outside) = x[i];
    }
    x[i] = outside + 1e-9 * (outside - start);
    return EVAL_REJECT;
}

/* Whether the density at x is near the highest on the way to it from the chain's point. */
static bool is_likely(Chain *chain, double *x, size_t i, bool *likely, Error *error) {
    double start = chain->point.x[i], edge = x[i], peak = chain->point.lp, at_edge, lp;
    if (chain_density(chain, x, &at_edge, NULL, error) == EVAL_FAIL)
        return false;
    for (int k = 1; k < PROFILE_POINTS && at_edge > peak - NEGLIGIBLE_FALL; k++) {
        x[i] = start + (edge - start) * k / PROFILE_POINTS;
        if (chain_density(chain, x, &lp, NULL, error) == EVAL_FAIL)
            return false;
        peak = fmax(peak, lp);
    }
    *likely = at_edge > peak - NEGLIGIBLE_FALL;
    return true;
}

bool mh_find_gap(Chain *chain, Reaches *reaches, double *scratch, ReachGap *gap, Error *error) {
    *gap = (ReachGap){0};
    memcpy(scratch, chain->point.x, chain->dim * sizeof *scratch);
    for (size_t k = 0; k < 2 * MIN(chain->dim, MAX_AXES) && !gap->found; k++) {
        size_t i = gap->coordinate = k / 2;
        Eval eval = find_edge(chain, reaches, scratch, i, k % 2 ? 1 : -1, error);
        gap->edge = fabs(scratch[i]) < 1e-8 * fabs(chain->point.x[i]) ? 0 : scratch[i];
        if (eval == EVAL_FAIL ||
            (eval == EVAL_REJECT && !is_likely(chain, scratch, i, &gap->found, error)))
            return false;
        scratch[i] = chain->point.x[i];
    }
    return true;
}
