/* Variates of standard distributions. Outside its domain each returns NaN, promptly. */
#pragma once

#include "math/rng.h"

/* With rate 1. The log form does not underflow for tiny shapes. */
double random_gamma(Rng *, double shape);
double random_log_gamma(Rng *, double shape);
double random_poisson(Rng *, double rate);
double random_binomial(Rng *, double trials, double p);
/* The successes among `draws` taken without replacement. */
double random_hypergeometric(Rng *, double draws, double successes, double failures);
/* An angle in [-pi, pi], about 0. */
double random_von_mises(Rng *, double kappa);
