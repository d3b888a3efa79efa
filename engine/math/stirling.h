/* Stirling's series, for scalars or SIMD lanes: the including file first defines `Lanes`. */
#pragma once

#include "base/macros.h"

/* The derivative of that order of the sum of B_2k / (2k (2k - 1) x^(2k - 1)), from 1 / x. */
static inline __attribute__((always_inline)) Lanes stirling_series(Lanes inverse, int order) {
    static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                       5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
    Lanes sum = {0};
#pragma GCC unroll 8
    for (int k = COUNT_OF(bernoulli); k >= 1; k--) {
        double coefficient = bernoulli[k - 1] / (2 * k * (2 * k - 1));
        for (int i = 0; i < order; i++)
            coefficient *= 1 - 2 * k - i;
        sum = sum * (inverse * inverse) + coefficient;
    }
    for (int i = 0; i <= order; i++)
        sum *= inverse;
    return sum;
}
