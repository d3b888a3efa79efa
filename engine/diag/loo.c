/* A draw's importance ratio is 1 / likelihood. Here ratios are divided by the largest, and draws
 * are sorted by rising likelihood, so the tail comes first. */
#include "diag/loo.h"

#include "diag/kernels.h"
#include "diag/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GRID_BASE = 30, PRIOR_DRAWS = 10 };
#define PRIOR_K 0.5
/* Within this range of log likelihoods, neither a ratio nor its inverse leaves a double's. */
#define SAFE_RANGE 700.0

struct Loo {
    size_t n_draws, n_tail;
    double *x;
    Order order;
    double *tail;         /* its ratios, falling; then their smoothed values */
    double *log_survival; /* of the quantile that takes the place of each */
};

Loo *loo_new(size_t n_draws) {
    double draws = (double)n_draws;
    size_t n_tail = (size_t)ceil(fmin(0.2 * draws, 3 * sqrt(draws)));
    Loo *loo = malloc(sizeof *loo + n_draws * LOO_BYTES_PER_DRAW + 2 * n_tail * sizeof(double));
    if (!loo)
        return NULL;
    double *x = (double *)(loo + 1);
    *loo = (Loo){.n_draws = n_draws,
                 .n_tail = n_tail,
                 .x = x,
                 .order = {.values = x + n_draws,
                           .items = (uint64_t *)(x + 2 * n_draws),
                           .scratch = (uint64_t *)(x + 3 * n_draws)},
                 .tail = x + 4 * n_draws,
                 .log_survival = x + 4 * n_draws + n_tail};
    for (size_t i = 0; i < n_tail; i++)
        loo->log_survival[i] = log(((double)i + 0.5) / (double)n_tail);
    return loo;
}

void loo_free(Loo *loo) {
    free(loo);
}

/* The mean of log(1 - theta x), from products, which take far fewer logarithms. */
static double shape_at(double theta, const double *x, size_t n) {
    double total = 0, product = 1;
    for (size_t i = 0; i < n; i++) {
        product *= 1 - theta * x[i];
        if (product > 1e50 || product < 1e-50) {
            total += log(product);
            product = 1;
        }
    }
    return (total + log(product)) / (double)n;
}

/* The posterior mean of theta = -k / sigma for a generalised Pareto distribution of falling x, over
 * the grid of Zhang and Stephens (2009). */
static double fit_theta(const double *x, size_t n) {
    size_t n_grid = GRID_BASE + (size_t)sqrt((double)n);
    double quartile = x[n - (n + 2) / 4], best = -INFINITY, weights = 0, weighted = 0;
    for (size_t j = 0; j < n_grid; j++) {
        double theta = 1 / x[0] + (1 - sqrt((double)n_grid / ((double)j + 0.5))) / (3 * quartile);
        double k = shape_at(theta, x, n), profile = (double)n * (log(-theta / k) - k - 1);
        double top = fmax(best, profile), kept = exp(best - top), weight = exp(profile - top);
        weights = weights * kept + weight;
        weighted = weighted * kept + weight * theta;
        best = top;
    }
    return weighted / weights;
}

/* Replaces the tail by the quantiles of its fit, and returns k; or leaves it, for an infinite k. */
static double smooth_tail(Loo *loo, double cutoff) {
    size_t n = loo->n_tail;
    double *excess = loo->x;
    for (size_t i = 0; i < n; i++)
        excess[i] = loo->tail[i] - cutoff;
    double theta = fit_theta(excess, n), k = shape_at(theta, excess, n), sigma = -k / theta;
    if (!isfinite(k) || !(sigma > 0) || excess[0] == excess[n - 1])
        return INFINITY;
    k = (k * (double)n + PRIOR_K * PRIOR_DRAWS) / (double)(n + PRIOR_DRAWS);
    for (size_t i = 0; i < n; i++)
        loo->tail[i] = fmin(cutoff + sigma * expm1(-k * loo->log_survival[i]) / k, 1);
    return k;
}

/* The log of the sum of ratio x likelihood, in units of the least likelihood. Each draw whose ratio
 * is not smoothed adds 1. */
static double log_weighted_likelihood(Loo *loo) {
    const double *sorted = loo->order.values;
    double *terms = loo->x, top = 0;
    for (size_t i = 0; i < loo->n_tail; i++) {
        terms[i] = log(loo->tail[i]) + (sorted[i] - sorted[0]);
        top = MAX(top, terms[i]);
    }
    double sum = (double)(loo->n_draws - loo->n_tail) * exp(-top);
    for (size_t i = 0; i < loo->n_tail; i++)
        sum += exp(terms[i] - top);
    return top + log(sum);
}

bool loo_point(Loo *loo, SeriesSet log_lik, LooPoint *point) {
    size_t n = 0;
    for (size_t c = 0; c < log_lik.n_chains; n += log_lik.chains[c++].count)
        if (log_lik.chains[c].count > 0)
            memcpy(loo->x + n, log_lik.chains[c].values, log_lik.chains[c].count * sizeof *loo->x);
    Extent extent = SIMD_CHOOSE(diag_kernels)->extent(loo->x, n);
    double low = extent.low, high = extent.high;
    if (!extent.is_finite || low == high) {
        *point = (LooPoint){low, low, NAN};
        return extent.is_finite;
    }
    order_sort(loo->x, n, low, high, loo->order);
    const double *sorted = loo->order.values;

    double least_ratio = exp(low - high), ratios = 0, likelihoods = 0;
    for (size_t i = 0; i < n; i++) {
        double ratio = exp(low - sorted[i]);
        likelihoods += high - low < SAFE_RANGE ? least_ratio / ratio : exp(sorted[i] - high);
        if (i < loo->n_tail)
            loo->tail[i] = ratio;
        else
            ratios += ratio;
    }
    point->lpd = high + log(likelihoods / (double)n);
    point->pareto_k = smooth_tail(loo, exp(low - sorted[loo->n_tail]));
    for (size_t i = 0; i < loo->n_tail; i++)
        ratios += loo->tail[i];
    double weighted = isinf(point->pareto_k) ? log((double)n) : log_weighted_likelihood(loo);
    point->elpd = low + weighted - log(ratios);
    return true;
}

double loo_k_threshold(size_t n_draws) {
    return fmin(1 - 1 / log10((double)n_draws), 0.7);
}

/* Welford's running moments. */
typedef struct {
    double count, mean, squares;
} Moments;

static void add_term(Moments *moments, double term) {
    double offset = term - moments->mean;
    moments->mean += offset / ++moments->count;
    moments->squares += offset * (term - moments->mean);
}

static LooEstimate total(Moments moments) {
    double n = moments.count;
    return (LooEstimate){n * moments.mean, n > 1 ? sqrt(n * moments.squares / (n - 1)) : NAN};
}

LooEstimate loo_elpd(const LooPoint *points, size_t count) {
    Moments moments = {0};
    for (size_t i = 0; i < count; i++)
        add_term(&moments, points[i].elpd);
    return total(moments);
}

LooEstimate loo_p(const LooPoint *points, size_t count) {
    Moments moments = {0};
    for (size_t i = 0; i < count; i++)
        add_term(&moments, points[i].lpd - points[i].elpd);
    return total(moments);
}

LooEstimate loo_difference(const LooPoint *model, const LooPoint *base, size_t count) {
    Moments moments = {0};
    for (size_t i = 0; i < count; i++)
        add_term(&moments, model[i].elpd - base[i].elpd);
    return total(moments);
}
