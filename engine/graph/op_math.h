/* The value and partials of each kernel operation, written once for scalars and SIMD lanes. The
 * including file first defines `Lanes`, and on it lanes_choose, lanes_abs and lanes_exp, _log and
 * so on; graph/scalar_lanes.h does so for one lane. */
#pragma once

#include "graph/op.h"

#include <math.h>
#include <stdbool.h>

#define SPLAT(x) ((x) - (Lanes){0})
#define CHOOSE(mask, a, b) lanes_choose(mask, SPLAT(a), SPLAT(b))

typedef struct {
    Lanes value, partial[3];
} OpResult;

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
        return (OpResult){x * y, {y, x}};
    case OP_DIV:
        r = x / y;
        t = wanted ? 1.0 / y : zero;
        return (OpResult){r, {t, -r * t}};
    case OP_INV:
        r = 1.0 / x;
        return (OpResult){r, {-r * r}};
    case OP_SQUARE:
        return (OpResult){x * x, {x + x}};
    case OP_SCALED_SQUARE:
        t = x * y;
        return (OpResult){t * x, {t + t, x * x}};
    case OP_SQRT: /* at x = 0, here and for a power, the partials are taken as 0, as in Stan */
        r = lanes_sqrt(x);
        return (OpResult){r, {wanted ? CHOOSE(x == 0.0, 0.0, 0.5 / r) : zero}};
    case OP_POW:
        r = lanes_pow(x, y);
        return (OpResult){r,
                          {wanted & 1 ? CHOOSE(x == 0.0, 0.0, r * y / x) : zero,
                           wanted & 2 ? r * lanes_log(CHOOSE(x == 0.0, 1.0, x)) : zero}};
    case OP_ABS:
        return (OpResult){lanes_abs(x), {CHOOSE(x > 0.0, 1.0, CHOOSE(x < 0.0, -1.0, x))}};
    case OP_EXP:
        r = lanes_exp(x);
        return (OpResult){r, {r}};
    case OP_EXPM1: /* r + 1 would lose e^x for very negative x */
        return (OpResult){lanes_expm1(x), {wanted ? lanes_exp(x) : zero}};
    case OP_LOG:
        return (OpResult){lanes_log(x), {wanted ? 1.0 / x : zero}};
    case OP_LOG1P:
        return (OpResult){lanes_log1p(x), {wanted ? 1.0 / (1.0 + x) : zero}};
    case OP_XLOGY:
        t = CHOOSE(lanes_abs(x) + lanes_abs(y) == 0.0, 1.0, y);
        r = lanes_log(t);
        return (OpResult){x * r, {r, wanted & 2 ? x / t : zero}};
    case OP_SOFTPLUS:
        t = exp_of_negative(-lanes_abs(x));
        return (OpResult){CHOOSE(x > 0.0, x, 0.0) + lanes_log1p(t),
                          {wanted ? CHOOSE(x > 0.0, 1.0, t) / (1.0 + t) : zero}};
    case OP_INV_LOGIT:
        t = exp_of_negative(-lanes_abs(x));
        r = 1.0 / (1.0 + t);
        return (OpResult){CHOOSE(x > 0.0, r, t * r), {t * r * r}};
    case OP_LOG_SUM_EXP: /* the test for equality covers two equal infinities */
        t = exp_of_negative(CHOOSE(x == y, 0.0, -lanes_abs(x - y)));
        r = wanted ? 1.0 / (1.0 + t) : zero;
        return (OpResult){CHOOSE(x > y, x, y) + lanes_log1p(t),
                          {CHOOSE(x > y, r, t * r), CHOOSE(x > y, t * r, r)}};
    case OP_TANH:
        r = lanes_tanh(x);
        return (OpResult){r, {1.0 - r * r}};
    case OP_SIN:
        return (OpResult){lanes_sin(x), {wanted ? lanes_cos(x) : zero}};
    case OP_COS:
        return (OpResult){lanes_cos(x), {wanted ? -lanes_sin(x) : zero}};
    case OP_ERFC:
        return (OpResult){lanes_erfc(x), {wanted ? -M_2_SQRTPI * exp_of_negative(-x * x) : zero}};
    case OP_MIN:
        t = CHOOSE(x < y, 1.0, CHOOSE(y != y, 1.0, 0.0));
        return (OpResult){CHOOSE(t != 0.0, x, y), {t, 1.0 - t}};
    case OP_MAX:
    case OP_SHIFT:
        t = CHOOSE(x > y, 1.0, CHOOSE(y != y, 1.0, 0.0));
        return (OpResult){CHOOSE(t != 0.0, x, y), {t, 1.0 - t}};
    case OP_SELECT:
        t = CHOOSE(x != 0.0, 1.0, 0.0);
        return (OpResult){CHOOSE(x != 0.0, y, z), {zero, t, 1.0 - t}};
    case OP_LESS:
        return (OpResult){CHOOSE(x < y, 1.0, 0.0), {zero}};
    case OP_LESS_EQUAL:
        return (OpResult){CHOOSE(x <= y, 1.0, 0.0), {zero}};
    case OP_EQUAL:
        return (OpResult){CHOOSE(x == y, 1.0, 0.0), {zero}};
    default:
        __builtin_unreachable();
    }
}
