/* The standard normal distribution function, its logarithm and its inverse. */
#include "math/special.h"

#include "math/one_lane.h"
#include "math/quantile_step.h"

/* Below this erfc nears underflow, and the asymptotic series is exact to rounding. */
#define FAR_TAIL (-25.0)

double log1m_exp(double x) {
    return x > -M_LN2 ? log(-expm1(x)) : log1p(-exp(x));
}

double normal_cdf(double z) {
    return 0.5 * erfc(-z * M_SQRT1_2);
}

/* Phi(z) |z| / phi(z) = 1 - 1/z^2 + 3/z^4 - 15/z^6 + ... */
static double tail_series(double z) {
    double w = 1 / (z * z), sum = 1;
    for (int odd = 17; odd > 0; odd -= 2)
        sum = 1 - odd * w * sum;
    return sum;
}

double normal_log_cdf(double z) {
    if (z > 0)
        return log1p(-normal_cdf(-z));
    if (z > FAR_TAIL)
        return log(normal_cdf(z));
    return -0.5 * z * z - LOG_SQRT_2PI + log(tail_series(z) / -z);
}

double normal_log_cdf_slope(double z) {
    if (z > FAR_TAIL)
        return exp(-0.5 * z * z - LOG_SQRT_2PI) / normal_cdf(z);
    return -z / tail_series(z);
}

static double rough_quantile(double log_p) {
    double t = M_SQRT2 * sqrt(-log_p);
    return t > 1e50 ? -t : quantile_guess(t);
}

/* Newton's method on log Phi, which is concave. */
static double tail_quantile(double log_p) {
    double z = rough_quantile(log_p);
    for (int step = 0; step < 4 && z > -1e50; step++)
        z -= (normal_log_cdf(z) - log_p) / normal_log_cdf_slope(z);
    return z;
}

double normal_quantile(double p) {
    if (p > 0.5)
        return -normal_quantile(1 - p);
    if (p < 1e-12)
        return tail_quantile(log(p));
    double centred = p - 0.5;
    if (centred > -1e-3)
        return quantile_series(0, centred * sqrt(2 * M_PI));
    double z = rough_quantile(log(p));
    double gap = p > 0.25 ? centred - 0.5 * erf(z * M_SQRT1_2) : p - normal_cdf(z);
    return quantile_series(z, gap * exp(0.5 * z * z + LOG_SQRT_2PI));
}

/* One series serves while p grows by 1/200, where its seventh power is lost in rounding. */
void normal_quantile_grid(double first, double step, size_t count, double *quantiles) {
    for (size_t i = 0; i < count;) {
        double p = first + (double)i * step, z = normal_quantile(p);
        double slope = step * exp(0.5 * z * z + LOG_SQRT_2PI);
        size_t reach = (size_t)fmin(p / step / 200 + 1, (double)(count - i));
        for (size_t k = 0; k < reach; k++)
            quantiles[i++] = quantile_series(z, (double)k * slope);
    }
}

double normal_quantile_of_log(double log_p) {
    if (log_p > -M_LN2)
        return -normal_quantile(-expm1(log_p));
    return log_p > -20 ? normal_quantile(exp(log_p)) : tail_quantile(log_p);
}
