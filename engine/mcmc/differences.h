/* Finite differences of a chain's density on the unconstrained scale. `scratch` has room for three
 * times its dimension. */
#pragma once

#include "mcmc/kernel.h"

/* Compares the gradient at the chain's point with central differences. */
bool differences_check_gradient(Chain *, double *scratch, GradientCheck *, Error *);

/* The diagonal of the negative Hessian at x, from differences of gradients; NaN where a
 * neighbouring point is rejected. */
bool differences_curvature(Chain *, const double *x, double *scratch, double *curvature, Error *);
