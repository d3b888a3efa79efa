/* The special functions and generators that the library is written with. */
#pragma once

#include "lib/formula.h"
#include "math/special.h"

#include <math.h>

extern const Primitive PRIMITIVE_LOG_GAMMA, PRIMITIVE_LOG_BETA, PRIMITIVE_LOG_RISING,
    PRIMITIVE_LOG_GAMMA_RATIO, PRIMITIVE_LOG1M_EXP, PRIMITIVE_LOG_DIFF_EXP,
    PRIMITIVE_LOG_INV_CLOGLOG, PRIMITIVE_LOG_PHI, PRIMITIVE_NORMAL_BETWEEN,
    PRIMITIVE_NORMAL_QUANTILE, PRIMITIVE_LOG_GAMMA_P, PRIMITIVE_LOG_GAMMA_Q, PRIMITIVE_LOG_INC_BETA,
    PRIMITIVE_STUDENT_T_TAIL, PRIMITIVE_LOG_BESSEL_I_SCALED;

/* math/special.h defines most of these. */
#define LOG_GAMMA(x) APPLY(PRIMITIVE_LOG_GAMMA, REAL(x))
#define LOG_FACTORIAL(n) LOG_GAMMA(ADD(n, 1))
#define LOG_BETA(a, b) APPLY(PRIMITIVE_LOG_BETA, REAL(a), REAL(b))
#define LOG_RISING(x, n) real_log_rising(g, REAL(x), REAL(n))
#define LOG_GAMMA_RATIO(x, n) APPLY(PRIMITIVE_LOG_GAMMA_RATIO, REAL(x), REAL(n))
#define LOG_CHOOSE(n, k) real_log_choose(g, REAL(n), REAL(k))
#define LOG1M(x) LOG1P(NEG(x))
#define LOGIT(x) real_logit(g, REAL(x))
#define LOG1M_EXP(x) APPLY(PRIMITIVE_LOG1M_EXP, REAL(x))
/* log(1 - exp(-e^x)) */
#define LOG_INV_CLOGLOG(x) APPLY(PRIMITIVE_LOG_INV_CLOGLOG, REAL(x))
#define LOG_PHI(z) APPLY(PRIMITIVE_LOG_PHI, REAL(z))
#define LOG_INC_GAMMA(a, x, upper) \
    APPLY(*((upper) ? &PRIMITIVE_LOG_GAMMA_Q : &PRIMITIVE_LOG_GAMMA_P), REAL(a), REAL(x))
#define LOG_INC_BETA(a, b, logit, upper) real_log_inc_beta(g, REAL(a), REAL(b), REAL(logit), upper)
#define LOG_BESSEL_I_SCALED(v, x) APPLY(PRIMITIVE_LOG_BESSEL_I_SCALED, REAL(v), REAL(x))

Real real_log_rising(Graph *, Real x, Real n);
Real real_log_choose(Graph *, Real n, Real k);
Real real_logit(Graph *, Real x);
Real real_log_inc_beta(Graph *, Real a, Real b, Real logit, bool upper);
/* The log of the multivariate gamma function. */
Real real_log_multigamma(Graph *, int dimension, Real x);

/* A hypergeometric series, or its log. `in` holds the upper parameters, the lower ones, z, and the
 * number of terms (see SeriesSum). */
Real real_series(Graph *, int n_upper, int n_lower, const Real *in, bool log);

/* The log of a power, from the log of its base: 0 for the constant exponent 0, even at base 0. */
Real log_power(Graph *, Real exponent, Real log_base);
/* The same for an integer exponent, which may also be 0 as a symbol. */
Real log_count_power(Graph *, Real count, Real log_base);

Real draw_uniform(Graph *);
Real draw_normal(Graph *);
Real draw_exponential(Graph *);
Real draw_logistic(Graph *);
/* With rate 1. */
Real draw_gamma(Graph *, Real shape);
Real draw_log_gamma(Graph *, Real shape);
Real draw_chi_square(Graph *, Real nu);
/* The logit of a beta variate. */
Real draw_beta_logit(Graph *, Real a, Real b);
Real draw_binomial(Graph *, Real trials, Real p);
