/* What formulas that are written for SIMD lanes need in order to run on one double. */
#pragma once

#include <math.h>
#include <stdbool.h>

typedef double Lanes;

static inline double lanes_choose(bool condition, double a, double b) {
    return condition ? a : b;
}

static inline bool lanes_differ(double a, double b) {
    return a != b;
}

#define lanes_abs fabs
