/* Finite differences of a chain's density on the unconstrained scale. `scratch` has room for
 * DIFFERENCES_VECTORS times its dimension. */
#pragma once

#include "mcmc/kernel.h"

enum { DIFFERENCES_VECTORS = 5 };

/* Compares the gradient at the chain's point with central differences. */
bool differences_check_gradient(Chain *, double *scratch, GradientCheck *, Error *);

/* The diagonal of the negative Hessian at x, from differences of gradients; NaN where a
 * neighbouring point is rejected. It is exact for up to `most_probes` parameters. For more, that
 * many probes move several at once, and their correlations add noise. */
bool differences_curvature(Chain *, const double *x, size_t most_probes, double *scratch,
                           double *curvature, Error *);
