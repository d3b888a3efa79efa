/* Special functions of plain doubles. Outside its domain each returns NaN, promptly. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LOG_PI 1.14472988584940017414
#define LOG_SQRT_2PI 0.91893853320467274178

/* The standard normal distribution, accurate far into both tails. */
double normal_cdf(double z);
double normal_log_cdf(double z);
/* The derivative of normal_log_cdf. */
double normal_log_cdf_slope(double z);
double normal_quantile(double p);
/* The quantiles at first, first + step and so on, which must not pass 1/2. */
void normal_quantile_grid(double first, double step, size_t count, double *quantiles);
double normal_quantile_of_log(double log_p);

/* log(1 - e^x) for x <= 0. */
double log1m_exp(double x);
/* log(1 + x) - x. */
double log1p_minus(double x);

/* log |Gamma(x)|; unlike lgamma, it is thread-safe. */
double log_gamma(double x);
double digamma(double x);
double trigamma(double x);
double tetragamma(double x);
/* log Gamma(x) less Stirling's approximation, for x >= STIRLING_FROM. */
enum { STIRLING_FROM = 10 };
double stirling_error(double x);
/* For x > 0 and x + n > 0, and without cancellation however large x is: log (Gamma(x + n) /
 * Gamma(x)); the same less n log x, with its derivative by x; digamma(x + n) - digamma(x). */
double log_rising(double x, double n);
double log_gamma_ratio(double x, double n);
double log_gamma_ratio_slope(double x, double n);
double digamma_difference(double x, double n);
double log_beta(double a, double b);

/* From here on, `partials` is NULL or receives the derivative by each real argument in order. */

/* The logs of the regularised incomplete gamma functions P and, if `upper`, Q. */
double log_incomplete_gamma(double a, double x, bool upper, double *partials);
/* log I_x(a, b). As x is given by its logit, 1 - x is exact too: swap a and b and negate the logit
 * for the upper tail. */
double log_incomplete_beta(double a, double b, double logit, double *partials);
/* The logit at which I_x(a, b) = p. */
double incomplete_beta_inverse(double a, double b, double p);

enum { MAX_SERIES_PARAMETERS = 64 };

/* The sum over k of z^k / k! times the rising factorials of the upper parameters over those of the
 * lower ones. */
typedef struct {
    int n_upper, n_lower;
    const double *parameters; /* the upper, then the lower */
    double z;
    double terms; /* how many to add; INFINITY to go on until it converges */
} SeriesSum;

/* Returns the sum divided by e^(*log_scale); so are the partials, by the parameters and then z.
 * NaN if it needs too many terms, or if they cancel and leave fewer than eight digits. */
double hypergeometric_series(const SeriesSum *, double *log_scale, double *partials);

/* log (I_v(x) e^-x) for v > -1 and x >= 0. */
double log_bessel_i_scaled(double v, double x, double *partials);
/* K_n(x) for x > 0, in time proportional to n. */
double bessel_k(int n, double x);

/* The two real branches of the inverse of w e^w. */
double lambert_w(double x, bool lower_branch);

double owens_t(double h, double a);
double skew_normal_log_cdf(double z, double alpha, double *partials);
/* The log of the integral of exp(kappa (cos t - 1)) over an arc of at most one turn. */
double von_mises_log_arc(double from, double to, double kappa, double *partials);
