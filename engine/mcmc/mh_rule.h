/* The Metropolis-Hastings rule. */
#pragma once

#include "math/rng.h"

#include <math.h>
#include <stdbool.h>

/* min(1, exp(log_ratio)), and 0 for NaN. */
static inline double mh_probability(double log_ratio) {
    return log_ratio >= 0 ? 1 : log_ratio < 0 ? exp(log_ratio) : 0;
}

static inline bool mh_accepts(double probability, Rng *rng) {
    return rng_uniform(rng) < probability;
}
