/* Constants, and scalar functions composed from the kernels. */
#include "lib/func/rows.h"

#include <float.h>
#include <math.h>

SCALAR(constant) {
    (void)g, (void)x;
    return real_constant(*(const double *)function->detail);
}

SCALAR(int_abs) {
    return real_checked_int(g, ABS(x[0]));
}

SCALAR(step) {
    return SUB(1, LESS(x[0], 0));
}

SCALAR(int_step) {
    return LESS(0, x[0]);
}

SCALAR(is_inf) {
    return EQUAL(ABS(x[0]), INFINITY);
}

SCALAR(is_nan) {
    return SUB(1, LESS_EQUAL(x[0], INFINITY));
}

SCALAR(positive_difference) {
    return SELECT(LESS_EQUAL(x[0], x[1]), 0, SUB(x[0], x[1]));
}

SCALAR(multiply_add) {
    if (real_is_constant(x[0]) && real_is_constant(x[1]) && real_is_constant(x[2]))
        return real_constant(fma(x[0].number, x[1].number, x[2].number));
    return ADD(MUL(x[0], x[1]), x[2]);
}

SCALAR(inv_sqrt) {
    return INV(SQRT(x[0]));
}

SCALAR(inv_square) {
    return INV(SQUARE(x[0]));
}

SCALAR(logit) {
    return LOG(DIV(x[0], SUB(1, x[0])));
}

SCALAR(inv_cloglog) {
    return NEG(EXPM1(NEG(EXP(x[0]))));
}

SCALAR(log_inv_logit) {
    return NEG(SOFTPLUS(NEG(x[0])));
}

SCALAR(log1m_inv_logit) {
    return NEG(SOFTPLUS(x[0]));
}

SCALAR(binary_log_loss) {
    return NEG(SELECT(x[0], LOG(x[1]), LOG1P(NEG(x[1]))));
}

SCALAR(log_mix) {
    check_real(g, "theta", x[0], DOMAIN_UNIT);
    return LOG_SUM_EXP(ADD(LOG(x[0]), x[1]), ADD(LOG1P(NEG(x[0])), x[2]));
}

SCALAR(squared_distance) {
    return SQUARE(SUB(x[0], x[1]));
}

#define CONSTANT(number)                                 \
    "real()", function_each, constant, &(const double) { \
        number                                           \
    }
#define ONE "each real(real)", function_each

static const Function rows[] = {
    {"pi", CONSTANT(M_PI)},
    {"e", CONSTANT(M_E)},
    {"sqrt2", CONSTANT(M_SQRT2)},
    {"log2", CONSTANT(M_LN2)},
    {"log10", CONSTANT(M_LN10)},
    {"not_a_number", CONSTANT(NAN)},
    {"positive_infinity", CONSTANT(INFINITY)},
    {"negative_infinity", CONSTANT(-INFINITY)},
    {"machine_precision", CONSTANT(DBL_EPSILON)},
    {"abs", "each int(int)", function_each, int_abs, NULL},
    {"abs", ONE, scalar_unary, &(const Op){OP_ABS}},
    {"step", "real(real)", function_each, step, NULL},
    {"int_step", "int(real)", function_each, int_step, NULL},
    {"is_inf", "int(real)", function_each, is_inf, NULL},
    {"is_nan", "int(real)", function_each, is_nan, NULL},
    {"fdim", "each real(real, real)", function_each, positive_difference, NULL},
    {"fma", "each real(real, real, real)", function_each, multiply_add, NULL},
    {"inv_sqrt", ONE, inv_sqrt, NULL},
    {"inv_square", ONE, inv_square, NULL},
    {"logit", ONE, logit, NULL},
    {"inv_cloglog", ONE, inv_cloglog, NULL},
    {"log_inv_logit", ONE, log_inv_logit, NULL},
    {"log1m_inv_logit", ONE, log1m_inv_logit, NULL},
    {"binary_log_loss", "each real(int, real)", function_each, binary_log_loss, NULL},
    {"log_mix", "real(real, real, real)", function_each, log_mix, NULL},
    {"squared_distance", "real(real, real)", function_each, squared_distance, NULL},
};

const Functions scalar_functions = {rows, COUNT_OF(rows)};
