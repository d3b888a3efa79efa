/* The value and partials of each kernel operation, written once for scalars and SIMD lanes. The
 * including file first defines `Lanes`, and on it lanes_choose, lanes_abs and lanes_exp, _log and
 * so on; graph/scalar_lanes.h does so for one lane. */
#pragma once

#include "graph/op.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

#define SPLAT(x) ((x) - (Lanes){0})
#define CHOOSE(mask, a, b) lanes_choose(mask, SPLAT(a), SPLAT(b))

typedef struct {
    Lanes value, partial[3];
    Lanes base, tail; /* for some, value = base + log(1 + tail), with the tail in [0, 1] */
} OpResult;

static inline bool op_has_tail(Op op) {
    return op == OP_SOFTPLUS || op == OP_LOG_SUM_EXP;
}

static inline OpResult with_tail(Lanes base, Lanes tail, Lanes x_partial, Lanes y_partial) {
    return (OpResult){base + lanes_log1p(tail), {x_partial, y_partial}, base, tail};
}

/* e^x for x <= 0. Flushing what would be subnormal keeps vector exp off its slow path. */
static inline Lanes exp_of_negative(Lanes x) {
    return CHOOSE(x < -707.0, 0.0, lanes_exp(CHOOSE(x < -707.0, 0.0, x)));
}

/* With a constant `op`, only its case remains. Bit i of `wanted` asks for partial i. */
static inline __attribute__((always_inline)) OpResult op_apply(Op op, Lanes x, Lanes y, Lanes z,
                                                               unsigned wanted) {
    const Lanes zero = {0};
    Lanes r, t;
    switch (op) {
    case OP_MUL:
        return (OpResult){.value = x * y, {y, x}};
    case OP_DIV:
        r = x / y;
        t = wanted ? 1.0 / y : zero;
        return (OpResult){.value = r, {t, -r * t}};
    case OP_INV:
        r = 1.0 / x;
        return (OpResult){.value = r, {-r * r}};
    case OP_SQUARE:
        return (OpResult){.value = x * x, {x + x}};
    case OP_SCALED_SQUARE:
        t = x * y;
        return (OpResult){.value = t * x, {t + t, x * x}};
    case OP_SQRT: /* at x = 0, here and for a power, the partials are taken as 0, as in Stan */
        r = lanes_sqrt(x);
        return (OpResult){.value = r, {wanted ? CHOOSE(x == 0.0, 0.0, 0.5 / r) : zero}};
    case OP_POW:
        r = lanes_pow(x, y);
        return (OpResult){.value = r,
                          {wanted & 1 ? CHOOSE(x == 0.0, 0.0, r * y / x) : zero,
                           wanted & 2 ? r * lanes_log(CHOOSE(x == 0.0, 1.0, x)) : zero}};
    case OP_ABS:
        return (OpResult){.value = lanes_abs(x), {CHOOSE(x > 0.0, 1.0, CHOOSE(x < 0.0, -1.0, x))}};
    case OP_EXP:
        r = lanes_exp(x);
        return (OpResult){.value = r, {r}};
    case OP_EXPM1: /* r + 1 would lose e^x for very negative x */
        return (OpResult){.value = lanes_expm1(x), {wanted ? lanes_exp(x) : zero}};
    case OP_LOG:
        return (OpResult){.value = lanes_log(x), {wanted ? 1.0 / x : zero}};
    case OP_LOG1P:
        return (OpResult){.value = lanes_log1p(x), {wanted ? 1.0 / (1.0 + x) : zero}};
    case OP_XLOGY:
        t = CHOOSE(lanes_abs(x) + lanes_abs(y) == 0.0, 1.0, y);
        r = lanes_log(t);
        return (OpResult){.value = x * r, {r, wanted & 2 ? x / t : zero}};
    case OP_SOFTPLUS:
        r = x * y;
        t = exp_of_negative(-lanes_abs(r));
        return with_tail(CHOOSE(r > 0.0, r, 0.0), t,
                         wanted ? CHOOSE(r > 0.0, y, y * t) / (1.0 + t) : zero, zero);
    case OP_INV_LOGIT:
        t = exp_of_negative(-lanes_abs(x));
        r = 1.0 / (1.0 + t);
        return (OpResult){.value = CHOOSE(x > 0.0, r, t * r), {t * r * r}};
    case OP_LOG_SUM_EXP: /* the test for equality covers two equal infinities */
        t = exp_of_negative(CHOOSE(x == y, 0.0, -lanes_abs(x - y)));
        r = wanted ? 1.0 / (1.0 + t) : zero;
        return with_tail(CHOOSE(x > y, x, y), t, CHOOSE(x > y, r, t * r), CHOOSE(x > y, t * r, r));
    case OP_TANH:
        r = lanes_tanh(x);
        return (OpResult){.value = r, {1.0 - r * r}};
    case OP_SIN:
        return (OpResult){.value = lanes_sin(x), {wanted ? lanes_cos(x) : zero}};
    case OP_COS:
        return (OpResult){.value = lanes_cos(x), {wanted ? -lanes_sin(x) : zero}};
    case OP_ERFC:
        return (OpResult){.value = lanes_erfc(x),
                          {wanted ? -M_2_SQRTPI * exp_of_negative(-x * x) : zero}};
    case OP_MIN:
        t = CHOOSE(x < y, 1.0, CHOOSE(y != y, 1.0, 0.0));
        return (OpResult){.value = CHOOSE(t != 0.0, x, y), {t, 1.0 - t}};
    case OP_SHIFT:
        r = CHOOSE(x > y, x, y);
        return (OpResult){.value = CHOOSE(r > -DBL_MAX, CHOOSE(r < DBL_MAX, r, DBL_MAX), -DBL_MAX),
                          {zero}};
    case OP_MAX:
        t = CHOOSE(x > y, 1.0, CHOOSE(y != y, 1.0, 0.0));
        return (OpResult){.value = CHOOSE(t != 0.0, x, y), {t, 1.0 - t}};
    case OP_SELECT:
        t = CHOOSE(x != 0.0, 1.0, 0.0);
        return (OpResult){.value = CHOOSE(x != 0.0, y, z), {zero, t, 1.0 - t}};
    case OP_LESS:
        return (OpResult){.value = CHOOSE(x < y, 1.0, 0.0), {zero}};
    case OP_LESS_EQUAL:
        return (OpResult){.value = CHOOSE(x <= y, 1.0, 0.0), {zero}};
    case OP_EQUAL:
        return (OpResult){.value = CHOOSE(x == y, 1.0, 0.0), {zero}};
    default:
        __builtin_unreachable();
    }
}
