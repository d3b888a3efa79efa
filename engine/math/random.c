#include "math/random.h"

#include "math/special.h"

#include <math.h>

/* Below this mean a count is found by inversion, and from it on by transformed rejection. */
#define REJECTION_FROM 10
#define LARGEST_COUNT 0x1p40

/* Marsaglia and Tsang (2000), for shape >= 1. */
static double gamma_by_rejection(Rng *rng, double shape) {
    double d = shape - 1.0 / 3, c = 1 / (3 * sqrt(d));
    for (;;) {
        double z = rng_normal(rng), w = c * z;
        if (w <= -1)
            continue;
        double excess = w * (3 + w * (3 + w)), u = rng_uniform(rng); /* (1 + w)^3 - 1 */
        if (u < 1 - 0.0331 * (z * z) * (z * z) || log(u) < 0.5 * z * z + d * log1p_minus(excess))
            return d * (1 + w) * (1 + w) * (1 + w);
    }
}

double random_gamma(Rng *rng, double shape) {
    if (shape >= 1 && shape < INFINITY)
        return gamma_by_rejection(rng, shape);
    return exp(random_log_gamma(rng, shape));
}

/* Gamma(a) is Gamma(a + 1) U^(1/a). */
double random_log_gamma(Rng *rng, double shape) {
    if (!(shape > 0 && shape < INFINITY))
        return NAN;
    if (shape >= 1)
        return log(gamma_by_rejection(rng, shape));
    double boosted = gamma_by_rejection(rng, shape + 1);
    return log(boosted) + log(rng_uniform(rng)) / shape;
}

/* For masses with p(k) / p(k - 1) = a / k - b. */
static double count_by_inversion(Rng *rng, double mass_at_0, double a, double b) {
    for (;;) {
        double u = rng_uniform(rng), mass = mass_at_0;
        for (int k = 0; mass > 1e-300; k++) {
            if (u <= mass)
                return k;
            u -= mass;
            mass *= a / (k + 1) - b;
        }
    }
}

/* Hormann's hat (1993, PTRS and BTRS): a count is floor((2 a / s + b) u + centre), where u is
 * uniform about 0 and s = 1/2 - |u|. */
typedef struct {
    double a, b, centre, squeeze, height;
} Hat;

/* Returns a candidate, and the level that its mass must reach: 0 inside the squeeze. */
static double propose_count(Rng *rng, const Hat *hat, double *level) {
    double u = rng_uniform(rng) - 0.5, v = rng_uniform(rng), s = 0.5 - fabs(u);
    *level = s >= 0.07 && v <= hat->squeeze ? 0 : v * hat->height / (hat->a / (s * s) + hat->b);
    return floor((2 * hat->a / s + hat->b) * u + hat->centre);
}

double random_poisson(Rng *rng, double rate) {
    if (!(rate >= 0 && rate <= LARGEST_COUNT))
        return NAN;
    if (rate < REJECTION_FROM)
        return count_by_inversion(rng, exp(-rate), rate, 0);
    double b = 0.931 + 2.53 * sqrt(rate), level;
    Hat hat = {0.02483 * b - 0.059, b, rate + 0.43, 0.9277 - 3.6224 / (b - 2),
               1.1239 + 1.1328 / (b - 3.4)};
    for (;;) {
        double k = propose_count(rng, &hat, &level);
        if (k >= 0 && (level == 0 || log(level) <= k * log(rate) - rate - log_gamma(k + 1)))
            return k;
    }
}

double random_binomial(Rng *rng, double trials, double p) {
    if (!(trials >= 0 && trials <= LARGEST_COUNT && p >= 0 && p <= 1))
        return NAN;
    if (p > 0.5)
        return trials - random_binomial(rng, trials, 1 - p);
    double odds = p / (1 - p);
    if (trials * p < REJECTION_FROM)
        return fmin(trials,
                    count_by_inversion(rng, exp(trials * log1p(-p)), (trials + 1) * odds, odds));
    double sd = sqrt(trials * p * (1 - p)), b = 1.15 + 2.53 * sd;
    double mode = floor((trials + 1) * p), level;
    Hat hat = {0.0248 * b + 0.01 * p - 0.0873, b, trials * p + 0.5, 0.92 - 4.2 / b,
               (2.83 + 5.1 / b) * sd};
    for (;;) {
        double k = propose_count(rng, &hat, &level), away = k - mode;
        if (k < 0 || k > trials)
            continue;
        if (level == 0 || log(level) <= away * log(odds) - log_rising(mode + 1, away) -
                                            log_rising(trials - mode + 1, -away))
            return k;
    }
}

static double log_choose(double n, double k) {
    return -log1p(n) - log_beta(n - k + 1, k + 1);
}

/* Inversion outward from the mode, in time proportional to the standard deviation. */
double random_hypergeometric(Rng *rng, double draws, double successes, double failures) {
    double total = successes + failures, spare = failures - draws;
    if (!(draws >= 0 && successes >= 0 && failures >= 0 && draws <= total && total <= 0x1p32))
        return NAN;
    double mode = floor((draws + 1) * (successes + 1) / (total + 2));
    mode = fmax(-spare, fmin(mode, fmin(draws, successes)));
    double peak = exp(log_choose(successes, mode) + log_choose(failures, draws - mode) -
                      log_choose(total, draws));
    double u = rng_uniform(rng) - peak, up = peak, down = peak;
    for (int away = 1; u > 0 && up + down > 1e-20; away++) {
        double high = mode + away, low = mode - away;
        up *= (successes - high + 1) * (draws - high + 1) / (high * (spare + high));
        u -= up;
        if (u <= 0)
            return high;
        down *= (low + 1) * (spare + low + 1) / ((successes - low) * (draws - low));
        u -= down;
        if (u <= 0)
            return low;
    }
    return mode;
}

/* Best and Fisher (1979), in terms of s = r - 1 and 1 - f, which stay exact as kappa grows. */
double random_von_mises(Rng *rng, double kappa) {
    if (!(kappa >= 0 && kappa < INFINITY))
        return NAN;
    if (kappa < 1e-16)
        return M_PI * (2 * rng_uniform(rng) - 1);
    double h = 0.5 / kappa, s = h + h * h / (1 + hypot(1, h));
    for (;;) {
        double angle = M_PI * (2 * rng_uniform(rng) - 1), z = cos(angle);
        double drop = s * (1 - z) / (s + (1 + z)), c = kappa * (s + drop);
        if (rng_uniform(rng) <= c * exp(1 - c))
            return copysign(2 * asin(sqrt(fmin(1, 0.5 * drop))), angle);
    }
}
