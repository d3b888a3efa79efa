/* Scalar functions that are one kernel, or one call of the C library with its derivative. */
#include "lib/func/rows.h"
#include "lib/primitives.h"

#include <math.h>

WITH_SLOPE(floor, floor(x), 0, .shape = SHAPE_STAIRS);
WITH_SLOPE(ceil, ceil(x), 0, .shape = SHAPE_STAIRS);
WITH_SLOPE(round, round(x), 0);
WITH_SLOPE(trunc, trunc(x), 0, .shape = SHAPE_STAIRS);
WITH_SLOPE(cbrt, cbrt(x), 1 / (3 * y * y));
WITH_SLOPE(exp2, exp2(x), M_LN2 *y);
WITH_SLOPE(log2, log2(x), M_LOG2E / x);
WITH_SLOPE(log10, log10(x), M_LOG10E / x);
WITH_SLOPE(tan, tan(x), 1 + y * y);
WITH_SLOPE(acos, acos(x), -1 / sqrt((1 - x) * (1 + x)));
WITH_SLOPE(asin, asin(x), 1 / sqrt((1 - x) * (1 + x)));
WITH_SLOPE(atan, atan(x), 1 / (1 + x * x));
WITH_SLOPE(cosh, cosh(x), sinh(x));
WITH_SLOPE(sinh, sinh(x), cosh(x));
WITH_SLOPE(acosh, acosh(x), 1 / (sqrt(x - 1) * sqrt(x + 1)));
WITH_SLOPE(asinh, asinh(x), 1 / hypot(x, 1));
WITH_SLOPE(atanh, atanh(x), 1 / ((1 - x) * (1 + x)));

WITH_PARTIALS(fmod, fmod(a, b), 1, -round((a - y) / b), .shape = SHAPE_SAWTOOTH);
WITH_PARTIALS(hypot, hypot(a, b), a / y, b / y);
WITH_PARTIALS(atan2, atan2(a, b), b / (a * a + b * b), -a / (a * a + b * b));
WITH_PARTIALS(ldexp, scalbln(a, lrint(b)), scalbln(1, lrint(b)), 0);

/* Stan refuses an argument outside the domain of these few, but lets NaN through. */
static Real at_least(Graph *g, Real x, double low) {
    if (!graph_require_range(g, LESS(x, low), 0, 0))
        graph_reject(g, "the argument is %g, but must be at least %g", graph_concrete(g, x), low);
    return x;
}

static Real at_most(Graph *g, Real x, double high) {
    if (!graph_require_range(g, LESS(high, x), 0, 0))
        graph_reject(g, "the argument is %g, but must be at most %g", graph_concrete(g, x), high);
    return x;
}

SCALAR(checked_log1p) {
    return LOG1P(at_least(g, x[0], -1));
}

SCALAR(checked_log1m) {
    return LOG1P(NEG(at_most(g, x[0], 1)));
}

SCALAR(checked_acosh) {
    return APPLY(acosh_primitive, at_least(g, x[0], 1));
}

SCALAR(checked_atanh) {
    return APPLY(atanh_primitive, at_most(g, at_least(g, x[0], -1), 1));
}

SCALAR(to_int) {
    check_real(g, "the argument", x[0], DOMAIN_NOT_NAN);
    return real_checked_int(g, APPLY(trunc_primitive, x[0]));
}

/* log(inv_logit(a) - inv_logit(b)) */
SCALAR(log_inv_logit_diff) {
    Real gap = LOG1M_EXP(SUB(x[1], x[0]));
    return SUB(SUB(gap, SOFTPLUS(NEG(x[0]))), SOFTPLUS(x[1]));
}

#define ONE "each real(real)", function_each
#define TWO "each real(real, real)", function_each
#define KERNEL(op) \
    &(const Op) {  \
        OP_##op    \
    }

static const Function rows[] = {
    {"sqrt", ONE, scalar_unary, KERNEL(SQRT)},
    {"square", ONE, scalar_unary, KERNEL(SQUARE)},
    {"inv", ONE, scalar_unary, KERNEL(INV)},
    {"exp", ONE, scalar_unary, KERNEL(EXP)},
    {"expm1", ONE, scalar_unary, KERNEL(EXPM1)},
    {"log", ONE, scalar_unary, KERNEL(LOG)},
    {"log1p_exp", ONE, scalar_unary, KERNEL(SOFTPLUS)},
    {"inv_logit", ONE, scalar_unary, KERNEL(INV_LOGIT)},
    {"tanh", ONE, scalar_unary, KERNEL(TANH)},
    {"sin", ONE, scalar_unary, KERNEL(SIN)},
    {"cos", ONE, scalar_unary, KERNEL(COS)},
    {"fmin", TWO, scalar_binary, KERNEL(MIN)},
    {"fmax", TWO, scalar_binary, KERNEL(MAX)},
    {"lmultiply", TWO, scalar_binary, KERNEL(XLOGY)},
    {"log_sum_exp", TWO, scalar_binary, KERNEL(LOG_SUM_EXP)},
    {"min", "int(int, int)", function_each, scalar_binary, KERNEL(MIN)},
    {"max", "int(int, int)", function_each, scalar_binary, KERNEL(MAX)},
    {"floor", ONE, scalar_primitive, &floor_primitive},
    {"ceil", ONE, scalar_primitive, &ceil_primitive},
    {"round", ONE, scalar_primitive, &round_primitive},
    {"trunc", ONE, scalar_primitive, &trunc_primitive},
    {"cbrt", ONE, scalar_primitive, &cbrt_primitive},
    {"exp2", ONE, scalar_primitive, &exp2_primitive},
    {"log2", ONE, scalar_primitive, &log2_primitive},
    {"log10", ONE, scalar_primitive, &log10_primitive},
    {"tan", ONE, scalar_primitive, &tan_primitive},
    {"acos", ONE, scalar_primitive, &acos_primitive},
    {"asin", ONE, scalar_primitive, &asin_primitive},
    {"atan", ONE, scalar_primitive, &atan_primitive},
    {"cosh", ONE, scalar_primitive, &cosh_primitive},
    {"sinh", ONE, scalar_primitive, &sinh_primitive},
    {"asinh", ONE, scalar_primitive, &asinh_primitive},
    {"log1m_exp", ONE, scalar_primitive, &PRIMITIVE_LOG1M_EXP},
    {"fmod", TWO, scalar_primitive, &fmod_primitive},
    {"hypot", TWO, scalar_primitive, &hypot_primitive},
    {"atan2", TWO, scalar_primitive, &atan2_primitive},
    {"log_diff_exp", TWO, scalar_primitive, &PRIMITIVE_LOG_DIFF_EXP},
    {"ldexp", "each real(real, int)", function_each, scalar_primitive, &ldexp_primitive},
    {"log1p", ONE, checked_log1p, NULL},
    {"log1m", ONE, checked_log1m, NULL},
    {"acosh", ONE, checked_acosh, NULL},
    {"atanh", ONE, checked_atanh, NULL},
    {"log_inv_logit_diff", TWO, log_inv_logit_diff, NULL},
    {"to_int", "each int(data real)", function_each, to_int, NULL},
};

const Functions elementary_functions = {rows, COUNT_OF(rows)};
