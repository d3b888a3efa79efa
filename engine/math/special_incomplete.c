/* The incomplete gamma and beta functions, as a density times a continued fraction. The fraction
 * is that of DiDonato and Morris (1992, ACM TOMS 18, eq. 40), which does not cancel when one shape
 * is huge; the gamma function's two tails are its limits as one shape grows. */
#include "math/special.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

/* At the mean a fraction needs about 6 a^(1/3) steps, so this serves shapes up to 1e12. */
enum { MAX_STEPS = 100000 };

/* A number and its derivatives by the two shapes. */
typedef struct {
    double value, by_a, by_b;
} Dual;

static inline Dual plus(Dual x, Dual y) {
    return (Dual){x.value + y.value, x.by_a + y.by_a, x.by_b + y.by_b};
}

static inline Dual affine(Dual x, double factor, double offset) {
    return (Dual){x.value * factor + offset, x.by_a * factor, x.by_b * factor};
}

static inline Dual times(Dual x, Dual y) {
    return (Dual){x.value * y.value, x.by_a * y.value + x.value * y.by_a,
                  x.by_b * y.value + x.value * y.by_b};
}

static inline Dual over(Dual x, Dual y) {
    double inverse = 1 / y.value, ratio = x.value * inverse;
    return (Dual){ratio, (x.by_a - ratio * y.by_a) * inverse, (x.by_b - ratio * y.by_b) * inverse};
}

/* A tail from 0 to x of the beta distribution. In the limits x is 0 and bx stays finite (the lower
 * gamma tail), or a is infinite (the upper one). */
typedef struct {
    Dual a, bx;
    Dual lambda; /* a (1 - x) - b x */
    double x, y; /* y = 1 - x */
} Fraction;

static inline void fraction_terms(const Fraction *f, double m, Dual *numerator, Dual *denominator) {
    Dual rest = affine(f->bx, m, -m * m * f->x); /* m (b - m) x */
    Dual excess = affine(f->lambda, 1, 1 + m * (1 + f->y));
    if (f->a.value == INFINITY) {
        *numerator = rest;
        *denominator = affine(excess, 1, m);
        return;
    }
    *denominator = times(over(affine(f->a, 1, m), affine(f->a, 1, 2 * m + 1)), excess);
    if (m == 0)
        return;
    Dual width = affine(f->a, 1, 2 * m - 1), lower = affine(f->a, 1, m - 1);
    Dual total = plus(affine(lower, f->x, 0), f->bx); /* (a + b + m - 1) x */
    *numerator = times(times(over(lower, width), over(total, width)), rest);
    *denominator = plus(*denominator, affine(over(rest, width), 1, m));
}

/* The log of b_0 + a_1 / (b_1 + a_2 / ...), by Steed's sum of differences. With a whole b the value
 * ends before its derivative does, so that is tested too. */
static Dual log_fraction(const Fraction *f, bool differentiate) {
    const Dual one = {1, 0, 0};
    Dual numerator, denominator, sum;
    fraction_terms(f, 0, &numerator, &sum);
    fraction_terms(f, 1, &numerator, &denominator);
    Dual d = over(one, denominator), step = times(numerator, d);
    for (int m = 2; m < MAX_STEPS; m++) {
        sum = plus(sum, step);
        double size = fabs(step.value);
        if (differentiate)
            size += fabs(step.by_a) + fabs(step.by_b);
        if (!(size > 0.25 * DBL_EPSILON * sum.value))
            return (Dual){log(sum.value), sum.by_a / sum.value, sum.by_b / sum.value};
        fraction_terms(f, m, &numerator, &denominator);
        Dual carried = times(numerator, d);
        d = over(one, plus(denominator, carried));
        step = times(affine(times(carried, d), -1, 0), step);
    }
    return (Dual){NAN, NAN, NAN};
}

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
    Fraction f = above ? (Fraction){{INFINITY, 0, 0}, {a, 1, 0}, {x - a, -1, 0}, 1, 0}
                       : (Fraction){{a, 1, 0}, {x, 0, 0}, {a - x, 1, 0}, 0, 1};
    Dual fraction = log_fraction(&f, partials);
    double value = log_gamma_front(a, x) - fraction.value;
    if (partials) {
        partials[0] = log(x) - digamma(a) - fraction.by_a;
        partials[1] = (above ? -1 : 1) * exp(fraction.value) / x;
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
    double x = exp(log_x), y = exp(log_y);
    Fraction f = {{a, 1, 0}, {b * x, 0, x}, {a * y - b * x, y, -x}, x, y};
    Dual fraction = log_fraction(&f, partials);
    if (partials) {
        partials[0] = log_x + digamma_difference(a, b) - fraction.by_a;
        partials[1] = log_y + digamma_difference(b, a) - fraction.by_b;
        partials[2] = exp(fraction.value);
    }
    return log_beta_front(a, b, f.lambda.value, log_x, log_y) - fraction.value;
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
