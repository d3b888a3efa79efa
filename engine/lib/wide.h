/* The WideFunctions of the special functions that likelihoods spend their time in. */
#pragma once

#include "graph/graph.h"

#define WIDE_FUNCTIONS(X) \
    X(log_gamma)          \
    X(log_beta)           \
    X(log_rising)         \
    X(log_gamma_ratio)    \
    X(log1m_exp)          \
    X(log_diff_exp)       \
    X(log_inv_cloglog)    \
    X(log_phi)            \
    X(normal_between)     \
    X(normal_quantile)    \
    X(log_gamma_p)        \
    X(log_gamma_q)        \
    X(log_inc_beta)       \
    X(student_t_tail)

#define X(name) WideFunction SIMD_EACH(wide_##name);
WIDE_FUNCTIONS(X)
#undef X

/* For a Primitive's initialiser. */
#define WIDE(name) .wide = {SIMD_EACH(wide_##name)}
