/* Hypergeometric series, the modified Bessel functions and Lambert's W. */
#include "math/special.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

enum { MAX_SERIES_TERMS = 2000000 };

/* A term or a sum, with its derivatives by the parameters and z. The extra bits of a long double
 * make up for terms that cancel. */
typedef struct {
    long double value, by[MAX_SERIES_PARAMETERS + 1];
} Term;

static void scale_term(Term *term, int n_partials, long double factor) {
    term->value *= factor;
    for (int i = 0; i < n_partials; i++)
        term->by[i] *= factor;
}

/* From term k to term k + 1. A factor of 0 ends the series but not its derivative. */
static void advance_term(const SeriesSum *s, double k, Term *term, int n_partials) {
    int count = s->n_upper + s->n_lower;
    for (int i = 0; i <= count; i++) {
        long double before = term->value;
        if (i == count) {
            scale_term(term, n_partials, s->z / (k + 1.0L));
            before /= k + 1;
        } else if (i < s->n_upper) {
            scale_term(term, n_partials, (long double)s->parameters[i] + k);
        } else {
            long double inverse = 1 / ((long double)s->parameters[i] + k);
            scale_term(term, n_partials, inverse);
            before *= -inverse * inverse;
        }
        if (n_partials)
            term->by[i] += before;
    }
}

/* Terms may shrink and then grow again while a parameter plus k is still negative. */
static double last_turn(const SeriesSum *s) {
    double turn = 0;
    for (int i = s->n_upper; i < s->n_upper + s->n_lower; i++)
        turn = fmax(turn, -s->parameters[i]);
    return turn;
}

/* After how many terms a whole upper parameter of at most 0 makes the series a polynomial. */
static double polynomial_length(const SeriesSum *s) {
    double length = INFINITY;
    for (int i = 0; i < s->n_upper; i++)
        if (s->parameters[i] <= 0 && s->parameters[i] == floor(s->parameters[i]))
            length = fmin(length, 1 - s->parameters[i]);
    return length;
}

double hypergeometric_series(const SeriesSum *s, double *log_scale, double *partials) {
    int count = s->n_upper + s->n_lower, n_partials = partials ? count + 1 : 0;
    bool endless = s->terms == INFINITY;
    int most = MAX_SERIES_TERMS / (1 + count * count / 32); /* a term costs count^2 */
    *log_scale = 0;
    if (count > MAX_SERIES_PARAMETERS || !(endless || s->terms <= most))
        return NAN;
    double turn = last_turn(s), terms = s->terms;
    bool converges = s->n_upper <= s->n_lower || (s->n_upper == s->n_lower + 1 && fabs(s->z) < 1);
    if (!partials || !converges || turn > 0)
        terms = fmin(terms, polynomial_length(s));
    Term term = {.value = 1}, sum = {.value = 1};
    long double largest = 1;
    for (int k = 0; k + 1 < terms; k++) {
        advance_term(s, k, &term, n_partials);
        long double size = fabsl(term.value);
        largest = size > largest ? size : largest;
        sum.value += term.value;
        for (int i = 0; i < n_partials; i++) {
            sum.by[i] += term.by[i];
            size += fabsl(term.by[i]);
        }
        if (k > most || !(size < INFINITY))
            return NAN;
        double tolerance = k < most ? 0.25 * DBL_EPSILON : 1e-8;
        /* The factor k bounds the rest of a series that falls only as a power. */
        if (endless && k > turn && size * (k + 1) <= tolerance * fabsl(sum.value))
            break;
        if (largest > 0x1p500) {
            scale_term(&term, n_partials, 0x1p-500);
            scale_term(&sum, n_partials, 0x1p-500);
            largest *= 0x1p-500;
            *log_scale += 500 * M_LN2;
        }
    }
    for (int i = 0; i < n_partials; i++)
        partials[i] = (double)sum.by[i];
    bool cancelled = largest > 1e3 && largest * LDBL_EPSILON > 1e-9 * fabsl(sum.value);
    return cancelled ? NAN : (double)sum.value;
}

/* Hankel's expansion: I_v(x) e^-x sqrt(2 pi x) ~ 2F0(1/2 + v, 1/2 - v; ; 1 / 2x). */
static double log_bessel_i_far(double v, double x, double *partials) {
    double by[3] = {0}, scale;
    SeriesSum series = {2, 0, (double[]){0.5 + v, nextafter(0.5 - v, INFINITY)}, 0.5 / x, 20};
    double sum = hypergeometric_series(&series, &scale, partials ? by : NULL);
    if (partials) {
        partials[0] = (by[0] - by[1]) / sum;
        partials[1] = -(0.5 + by[2] / sum * series.z) / x;
    }
    return log(sum) - 0.5 * log(x) - LOG_SQRT_2PI;
}

/* Debye's expansion (DLMF 10.41), written in s = hypot(v, x) and q = (v / s)^2. */
static double log_bessel_i_uniform(double v, double x, double *partials) {
    static const double u[3][4] = {
        {3.0 / 24, -5.0 / 24},
        {81.0 / 1152, -462.0 / 1152, 385.0 / 1152},
        {30375.0 / 414720, -369603.0 / 414720, 765765.0 / 414720, -425425.0 / 414720}};
    double s = hypot(v, x), q = (v / s) * (v / s), excess = v * (v / (s + x)); /* s - x */
    double sum = 1, by_log_v = 0, by_log_s = 0;
    for (int k = 1; k <= 3; k++)
        for (int j = 0; j <= k; j++) {
            double term = u[k - 1][j] * pow(q, j) * pow(s, -k);
            sum += term;
            by_log_v += 2 * j * term;
            by_log_s -= (2 * j + k) * term;
        }
    if (partials) {
        double by_s = (by_log_s / sum - 0.5) / s;
        partials[0] = -asinh(v / x) + by_log_v / sum / v + by_s * v / s;
        partials[1] = excess / x + by_s * x / s;
    }
    return excess - v * asinh(v / x) - 0.5 * log(s) - LOG_SQRT_2PI + log(sum);
}

/* I_v(x) = (x/2)^v 0F1(; v + 1; x^2 / 4) / Gamma(v + 1) */
double log_bessel_i_scaled(double v, double x, double *partials) {
    if (!(v > -1 && x >= 0))
        return NAN;
    if (x > 30 && x > v * v)
        return log_bessel_i_far(v, x, partials);
    if (x > 1000)
        return log_bessel_i_uniform(v, x, partials);
    double by[2] = {0}, scale;
    SeriesSum series = {0, 1, (double[]){v + 1}, 0.25 * x * x, INFINITY};
    double sum = hypergeometric_series(&series, &scale, partials ? by : NULL);
    if (partials) {
        partials[0] = log(0.5 * x) - digamma(v + 1) + by[0] / sum;
        partials[1] = (v == 0 ? 0 : v / x) + 0.5 * x * by[1] / sum - 1;
    }
    return (v == 0 ? 0 : v * log(0.5 * x)) - log_gamma(v + 1) + log(sum) + scale - x;
}

/* K_n(x) is the integral of exp(-x cosh t) cosh(n t) over t > 0, for which the trapezoid rule
 * converges geometrically. That gives orders 0 and 1, and the recurrence upward is stable. */
double bessel_k(int n, double x) {
    if (!(x > 0) || x == INFINITY)
        return x == INFINITY ? 0 : NAN;
    double step = fmin(0.2, 0.5 / sqrt(x)), current = 0.5, next = 0.5, height = 1;
    for (int i = 1; height > 1e-20; i++) {
        double rise = 2 * pow(sinh(0.5 * i * step), 2); /* cosh t - 1 */
        height = exp(-x * rise);
        current += height;
        next += height * (1 + rise);
    }
    double log_scale = -x;
    for (int k = 1; k <= fabs((double)n) && current < INFINITY; k++) {
        double after = current + 2 * k / x * next;
        current = next;
        next = after;
        if (current > 0x1p500 && current < INFINITY) {
            current *= 0x1p-500;
            next *= 0x1p-500;
            log_scale += 500 * M_LN2;
        }
    }
    return exp(log(step * current) + log_scale);
}

/* Newton's method on w + log(w / x), from the series at the branch point or at infinity. */
double lambert_w(double x, bool lower_branch) {
    const double inverse_e = 0.36787944117144233, its_remainder = -1.2428753672788363e-17;
    if (!(x >= -inverse_e) || (lower_branch && x > 0))
        return NAN;
    if (x == 0 || x == INFINITY)
        return lower_branch ? -INFINITY : x;
    double w;
    if (x < -0.25) {
        double p = sqrt(fmax(0, 2 * M_E * (x + inverse_e + its_remainder)));
        p = lower_branch ? -p : p;
        w = -1 + p * (1 + p * (-1.0 / 3 + p * (11.0 / 72 + p * (-43.0 / 540 + p * 769 / 17280))));
        if (fabs(p) < 1e-2)
            return w;
    } else {
        w = lower_branch ? log(-x) - log(-log(-x)) : log1p(x);
    }
    for (int i = 0; i < 8; i++)
        w -= (w + (lower_branch ? log(-w) - log(-x) : log(w / x))) * w / (1 + w);
    return w;
}
