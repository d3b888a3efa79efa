/* The mode of a density, by L-BFGS. */
#pragma once

#include "mcmc/target.h"

typedef struct {
    double log_density;
    int64_t iterations, gradients;
    bool converged; /* false also where there is no mode, as in the neck of a funnel */
} ModeSearch;

/* Climbs from the `dim` values of x, in SPACE_MODE or SPACE_UNCONSTRAINED, and leaves the best
 * point found in x. Rejected points only shorten a step. Fails, leaving x alone, on EVAL_FAIL
 * (so also on the stop flag) or for want of memory. */
bool mode_search(Target *, Space, double *x, ModeSearch *, Error *);

/* Climbs in SPACE_UNCONSTRAINED from x, whose log density is `lp`, only while a few iterations
 * gain more than `min_gain`. Leaves in x the last point that did, even on failure. */
bool mode_approach(Target *, double *x, double lp, double min_gain, ModeSearch *, Error *);
