/* The gamma function's logarithm, derivatives and ratios. */
#include "math/special.h"

#include "math/one_lane.h"
#include "math/stirling.h"

/* With r = x / (2 + x), log(1 + x) = 2 (r + r^3/3 + ...) and 2 r - x = -x r. */
double log1p_minus(double x) {
    if (!(fabs(x) < 0.25))
        return log1p(x) - x;
    double r = x / (2 + x), sum = 0;
#pragma GCC unroll 10
    for (int odd = 21; odd >= 3; odd -= 2)
        sum = (sum + 1.0 / odd) * r * r;
    return r * (2 * sum - x);
}

double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

double stirling_error(double x) {
    return stirling_series(1 / x, 0);
}

/* pi x reduced by whole periods of the tangent; NaN at the gamma function's poles. */
static double reflection_angle(double x) {
    double fraction = x - round(x);
    return fraction == 0 ? NAN : M_PI * fraction;
}

double digamma(double x) {
    if (x <= 0)
        return digamma(1 - x) - M_PI / tan(reflection_angle(x));
    double numerator = 0, denominator = 1; /* of 1/x + 1/(x + 1) + ... */
    while (x < STIRLING_FROM) {
        numerator = numerator * x + denominator;
        denominator *= x++;
    }
    return log(x) - 0.5 / x + stirling_series(1 / x, 1) - numerator / denominator;
}

double trigamma(double x) {
    if (x <= 0)
        return x == floor(x) ? INFINITY : pow(M_PI / sin(reflection_angle(x)), 2) - trigamma(1 - x);
    double sum = 0;
    while (x < STIRLING_FROM) {
        sum += 1 / (x * x);
        x++;
    }
    return sum + (1 + 0.5 / x) / x + stirling_series(1 / x, 2);
}

double tetragamma(double x) {
    if (x <= 0) {
        double angle = reflection_angle(x);
        return tetragamma(1 - x) - 2 * pow(M_PI / sin(angle), 3) * cos(angle);
    }
    double sum = 0;
    while (x < STIRLING_FROM) {
        sum -= 2 / (x * x * x);
        x++;
    }
    return sum - (1 + 1 / x) / (x * x) + stirling_series(1 / x, 3);
}

static bool both_large(double x, double n) {
    return x >= STIRLING_FROM && x + n >= STIRLING_FROM;
}

/* Small counts are the common case, and a short product is quicker than two gamma functions. */
static bool is_short_product(double x, double n) {
    return n >= 0 && n <= 16 && n == (int)n && x > 1e-10 && x < 1e3;
}

static double short_product(double x, int n, double *log_slope) {
    double product = 1, slope = 0;
    for (int k = 0; k < n; k++) {
        slope = slope * (x + k) + product;
        product *= x + k;
    }
    *log_slope = slope / product;
    return product;
}

double log_rising(double x, double n) {
    double slope;
    if (is_short_product(x, n))
        return log(short_product(x, (int)n, &slope));
    if (both_large(x, n))
        return log_gamma_ratio(x, n) + n * log(x);
    return log_gamma(x + n) - log_gamma(x);
}

double log_gamma_ratio(double x, double n) {
    if (!both_large(x, n))
        return log_rising(x, n) - n * log(x);
    return x * log1p_minus(n / x) + (n - 0.5) * log1p(n / x) +
           (stirling_error(x + n) - stirling_error(x));
}

/* digamma(x + n) - digamma(x) - log(1 + n/x), where both are large. */
static double digamma_correction(double x, double n) {
    return 0.5 * n / x / (x + n) + (stirling_series(1 / (x + n), 1) - stirling_series(1 / x, 1));
}

double log_gamma_ratio_slope(double x, double n) {
    if (!both_large(x, n))
        return digamma_difference(x, n) - n / x;
    return log1p_minus(n / x) + digamma_correction(x, n);
}

double digamma_difference(double x, double n) {
    double slope;
    if (is_short_product(x, n)) {
        short_product(x, (int)n, &slope);
        return slope;
    }
    if (both_large(x, n))
        return log1p(n / x) + digamma_correction(x, n);
    return digamma(x + n) - digamma(x);
}

double log_beta(double a, double b) {
    double small = a < b ? a : b, large = a < b ? b : a;
    if (!(small >= 0))
        return NAN;
    if (small == 0 || large == INFINITY)
        return small == 0 ? INFINITY : -INFINITY;
    return log_gamma(small) - log_rising(large, small);
}
