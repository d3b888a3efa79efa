/* The incomplete gamma and beta functions, as a density over a continued fraction. */
#include "math/special.h"

#include "math/one_lane.h"

#include "math/fraction.h" /* after Lanes */

#include <stddef.h>

/* Turns a log probability and its partials into those of the other tail. */
static double complement(double log_p, double *partials, int count) {
    log_p = log_p > 0 ? 0 : log_p;
    for (int i = 0; partials && i < count; i++)
        partials[i] /= -expm1(-log_p);
    return log1m_exp(log_p);
}

static double flat(double value, double *partials, int count) {
    for (int i = 0; partials && i < count; i++)
        partials[i] = 0;
    return value;
}

/* log (x^a e^-x / Gamma(a)) */
static double log_gamma_front(double a, double x) {
    if (a < STIRLING_FROM || fabs(x - a) > 0.5 * a)
        return a * log(x) - x - log_gamma(a);
    return a * log1p_minus((x - a) / a) + 0.5 * log(a) - LOG_SQRT_2PI - stirling_error(a);
}

double log_incomplete_gamma(double a, double x, bool upper, double *partials) {
    if (!(a > 0 && a < INFINITY && x >= 0))
        return flat(NAN, partials, 2);
    if (x == 0 || x == INFINITY)
        return flat((x == 0) == upper ? 0 : -INFINITY, partials, 2);
    bool above = x > a + 0.5;
    Fraction f = gamma_fraction(a, x, above);
    Dual sum = fraction_sum(&f, partials);
    double value = log_gamma_front(a, x) - log(sum.value);
    if (partials) {
        partials[0] = log(x) - digamma(a) - sum.by_a / sum.value;
        partials[1] = (above ? -sum.value : sum.value) / x;
    }
    return above == upper ? value : complement(value, partials, 2);
}

/* log (x^a y^b / B(a, b)) */
static double log_beta_front(double a, double b, double lambda, double log_x, double log_y) {
    double small = fmin(a, b);
    if (small < STIRLING_FROM || fabs(lambda) > 0.5 * small)
        return a * log_x + b * log_y - log_beta(a, b);
    return a * log1p_minus(-lambda / a) + b * log1p_minus(lambda / b) + 0.5 * log(a / (a + b) * b) -
           LOG_SQRT_2PI + stirling_error(a + b) - stirling_error(a) - stirling_error(b);
}

static double log_inv_logit(double t) {
    return fmin(t, 0) - log1p(exp(-fabs(t)));
}

static double log_near_beta_tail(double a, double b, double logit, double *partials) {
    double log_x = log_inv_logit(logit), log_y = log_inv_logit(-logit);
    Fraction f = beta_fraction(a, b, exp(log_x), exp(log_y));
    Dual sum = fraction_sum(&f, partials);
    if (partials) {
        partials[0] = log_x + digamma_difference(a, b) - sum.by_a / sum.value;
        partials[1] = log_y + digamma_difference(b, a) - sum.by_b / sum.value;
        partials[2] = sum.value;
    }
    return log_beta_front(a, b, f.lambda.value, log_x, log_y) - log(sum.value);
}

double log_incomplete_beta(double a, double b, double logit, double *partials) {
    if (!(a > 0 && b > 0 && a + b < INFINITY) || isnan(logit))
        return flat(NAN, partials, 3);
    if (isinf(logit))
        return flat(logit > 0 ? 0 : -INFINITY, partials, 3);
    if (logit <= log((a + 0.5) / (b + 0.5)))
        return log_near_beta_tail(a, b, logit, partials);
    double mirrored[3], other = log_near_beta_tail(b, a, -logit, partials ? mirrored : NULL);
    if (partials) {
        partials[0] = mirrored[1];
        partials[1] = mirrored[0];
        partials[2] = -mirrored[2];
    }
    return complement(other, partials, 3);
}

/* Newton's method on log I, which is concave in the logit: after one step it rises to the root. */
double incomplete_beta_inverse(double a, double b, double p) {
    if (p > 0.5)
        return -incomplete_beta_inverse(b, a, 1 - p);
    if (p == 0)
        return -INFINITY;
    double logit = log(a) - log(b), partials[3];
    for (int i = 0; i < 200; i++) {
        double step = (log(p) - log_incomplete_beta(a, b, logit, partials)) / partials[2];
        logit += step;
        if (!(fabs(step) > 1e-14 * (1 + fabs(logit))))
            break;
    }
    return logit;
}
