/* Special functions of plain doubles. Outside its domain each returns NaN, promptly. */
#pragma once

#define LOG_PI 1.14472988584940017414
#define LOG_SQRT_2PI 0.91893853320467274178

/* The standard normal distribution, accurate far into both tails. */
double normal_cdf(double z);
double normal_log_cdf(double z);
/* The derivative of normal_log_cdf. */
double normal_log_cdf_slope(double z);
double normal_quantile(double p);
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
/* log Gamma(x) less Stirling's approximation, for x > 0, and its derivative. */
double stirling_error(double x);
double stirling_error_slope(double x);
/* log (Gamma(x + n) / (Gamma(x) x^n)), which tends to 0 as x grows, for x > 0 and x + n > 0.
 * Unless NULL, by_x receives its derivative by x. */
double log_gamma_ratio(double x, double n, double *by_x);
/* digamma(x + n) - digamma(x), without cancellation. */
double digamma_difference(double x, double n);
double log_beta(double a, double b);
