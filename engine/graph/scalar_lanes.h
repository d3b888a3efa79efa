/* The kernel operations on one double. */
#pragma once

#include "graph/op.h"

#include <math.h>
#include <stdbool.h>

typedef double Lanes;

static inline double lanes_choose(bool condition, double a, double b) {
    return condition ? a : b;
}

#define X(name)                                   \
    static inline double lanes_##name(double x) { \
        return name(x);                           \
    }
LIBM_FUNCTIONS(X)
#undef X
#define lanes_abs fabs
#define lanes_sqrt sqrt
#define lanes_pow pow

#include "graph/op_math.h"
