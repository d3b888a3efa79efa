/* A proposal that cannot reach part of the posterior cuts that part off, and no statistic of the
 * draws shows it. So the chain looks for such a part before it samples. */
#pragma once

#include "mcmc/kernel.h"

/* EVAL_OK if the proposal can land on x, and EVAL_REJECT if not. */
typedef Eval Reaches(Chain *, const double *x, Error *);

typedef struct {
    bool found;
    size_t coordinate;
    double edge; /* where the proposal ends and the posterior goes on */
} ReachGap;

/* Searches along each axis from the chain's point. `scratch` has room for `dim` values. */
bool mh_find_gap(Chain *, Reaches *, double *scratch, ReachGap *, Error *);
