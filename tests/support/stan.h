/* Stan programs without a daemon. They have no data block: transformed data serves. */
#pragma once

#include "model/model.h"

typedef struct {
    Arena arena;
    Model *model;
    Target *target;
    Error error;
    char printed[4096]; /* what print() wrote, a line a call */
} StanRun;

/* False, with run->error set, if the program is refused or its transformed data fails. Close it
 * either way. Unless `compiled`, it is interpreted at every point. */
bool stan_open(StanRun *, const char *source, bool compiled);
void stan_close(StanRun *);

/* The largest error of the gradient at x beside central differences, relative to 1 + its size.
 * Infinity if x is rejected. */
double stan_gradient_error(StanRun *, const double *x);
