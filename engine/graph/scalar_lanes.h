/* The kernel operations on one double. */
#pragma once

#include "graph/op.h"
#include "math/one_lane.h"

#define X(name)                                   \
    static inline double lanes_##name(double x) { \
        return name(x);                           \
    }
LIBM_FUNCTIONS(X)
#undef X
#define lanes_sqrt sqrt
#define lanes_pow pow

#include "graph/op_math.h"
