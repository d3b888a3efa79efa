/* A draw's importance ratio is 1 / likelihood. Here ratios are divided by the largest, so the
 * tail is the draws of least likelihood. Only they are sorted. */
#include "diag/loo.h"

#include "base/macros.h"
#include "diag/select.h"

#include <math.h>
#include <stdlib.h>

enum { GRID_BASE = 30, PRIOR_DRAWS = 10 };
#define PRIOR_K 0.5
/* Within this range of log likelihoods, neither a ratio nor its inverse leaves a double's. */
#define SAFE_RANGE 700.0

struct Loo {
    size_t n_draws, n_tail;
    double *x;            /* scratch */
    size_t *places;       /* 0 to n_tail */
    double *lowest;       /* the log likelihoods there */
    double *tail;         /* its ratios, falling; then their smoothed values */
    double *log_survival; /* of the quantile that takes the place of each */
};

Loo *loo_new(size_t n_draws) {
    double draws = (double)n_draws;
    size_t n_tail = (size_t)ceil(fmin(0.2 * draws, 3 * sqrt(draws)));
    size_t room = n_tail + 1;
    Loo *loo = malloc(sizeof *loo + 4 * room * sizeof(double) + n_draws * SELECT_BYTES_PER_DRAW);
    if (!loo)
        return NULL;
    double *lowest = (double *)(loo + 1);
    *loo = (Loo){.n_draws = n_draws,
                 .n_tail = n_tail,
                 .lowest = lowest,
                 .tail = lowest + room,
                 .log_survival = lowest + 2 * room,
                 .places = (size_t *)(lowest + 3 * room),
                 .x = lowest + 4 * room};
    for (size_t i = 0; i < room; i++)
        loo->places[i] = i;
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
    const double *sorted = loo->lowest;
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

/* Sets the lpd, and returns the sum of the ratios outside the tail. */
static double sum_body(const Loo *loo, SeriesSet log_lik, Span span, LooPoint *point) {
    double low = span.low, high = span.high, cutoff = loo->lowest[loo->n_tail];
    double least_ratio = exp(low - high), ratios = 0, likelihoods = 0;
    size_t n_tied = loo->n_draws - loo->n_tail; /* with the cutoff, and outside the tail */
    for (size_t c = 0; c < log_lik.n_chains; c++) {
        for (size_t i = 0; i < log_lik.chains[c].count; i++) {
            double x = log_lik.chains[c].values[i], ratio = exp(low - x);
            likelihoods += high - low < SAFE_RANGE ? least_ratio / ratio : exp(x - high);
            ratios += ratio * (x > cutoff);
            n_tied -= x > cutoff;
        }
    }
    point->lpd = high + log(likelihoods / (double)loo->n_draws);
    return ratios + (double)n_tied * exp(low - cutoff);
}

bool loo_point(Loo *loo, SeriesSet log_lik, LooPoint *point) {
    Span span = select_span(log_lik);
    size_t n = loo->n_draws;
    double low = span.low;
    if (span.count < n || low == span.high) {
        *point = (LooPoint){low, low, NAN};
        return span.count == n;
    }
    select_places(log_lik, span, loo->places, loo->n_tail + 1, loo->lowest, loo->x);
    double ratios = sum_body(loo, log_lik, span, point);
    for (size_t i = 0; i < loo->n_tail; i++)
        loo->tail[i] = exp(low - loo->lowest[i]);
    point->pareto_k = smooth_tail(loo, exp(low - loo->lowest[loo->n_tail]));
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
