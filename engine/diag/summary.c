#include "diag/summary.h"

#include "diag/autocovariance.h"
#include "diag/order.h"
#include "diag/select.h"
#include "math/special.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MIN_SPLIT_LENGTH 3
#define MIN_STILL_DRAWS 10
#define TAIL_PROBABILITY 0.05
#define HEAD_PROBABILITY 0.95

struct Summarizer {
    size_t capacity;
    double *x; /* the split chains, then the draws that they leave out */
    Order order;
    double *series; /* shares memory with the order's scratch */
    double *scores; /* for ranks 1, 1.5, 2, ... up to the middle one */
    size_t n_scored;
    Autocovariance autocovariance;
};

/* m half-chains of n draws. */
typedef struct {
    size_t m, n;
    size_t length; /* of each chain that takes part, after cutting */
} Split;

Summarizer *summarizer_new(void) {
    return calloc(1, sizeof(Summarizer));
}

void summarizer_free(Summarizer *s) {
    if (!s)
        return;
    free(s->x);
    autocovariance_free(&s->autocovariance);
    free(s);
}

static bool reserve(Summarizer *s, size_t total) {
    if (total <= s->capacity)
        return true;
    free(s->x);
    s->capacity = s->n_scored = 0;
    s->x = total < UINT32_MAX ? malloc(5 * total * sizeof(double)) : NULL;
    if (!s->x)
        return false;
    s->capacity = total;
    s->scores = s->x + total;
    s->series = s->x + 2 * total;
    s->order = (Order){.scratch = (uint64_t *)s->series,
                       .values = s->x + 3 * total,
                       .items = (uint64_t *)(s->x + 4 * total)};
    return true;
}

static Split choose_split(SeriesSet draws) {
    size_t longest = 0;
    for (size_t c = 0; c < draws.n_chains; c++)
        longest = MAX(longest, draws.chains[c].count);
    Split split = {.length = longest};
    for (size_t c = 0; c < draws.n_chains; c++) {
        if (2 * draws.chains[c].count >= longest) {
            split.length = MIN(split.length, draws.chains[c].count);
            split.m += 2;
        }
    }
    split.n = split.length / 2;
    return split;
}

static double *append(double *to, const double *from, size_t count) {
    if (count > 0)
        memcpy(to, from, count * sizeof *to);
    return to + count;
}

static void lay_out(SeriesSet draws, Split split, double *x) {
    double *rest = x + split.m * split.n;
    for (size_t c = 0; c < draws.n_chains; c++) {
        Series chain = draws.chains[c];
        if (chain.count < split.length) {
            rest = append(rest, chain.values, chain.count);
            continue;
        }
        x = append(x, chain.values, split.n);
        rest = append(rest, chain.values + split.n, split.length % 2);
        x = append(x, chain.values + split.length - split.n, split.n);
        rest = append(rest, chain.values + split.length, chain.count - split.length);
    }
}

static uint32_t first_still_chain(SeriesSet draws) {
    for (size_t c = 0; c < draws.n_chains; c++) {
        Series chain = draws.chains[c];
        size_t i = 1;
        while (i < chain.count && chain.values[i] == chain.values[0])
            i++;
        if (i == chain.count && chain.count >= MIN_STILL_DRAWS)
            return (uint32_t)c + 1;
    }
    return 0;
}

/* Either the draws differ in their last bits only, or they are what is left when terms cancel, as
 * in the sum of a sum-to-zero vector: tiny, and with few significant bits. */
static bool is_rounding_noise(const double *x, size_t n, double low, double high) {
    double size = fmax(fabs(low), fabs(high));
    if (high - low <= 64 * DBL_EPSILON * size)
        return true;
    if (size > 1e-12)
        return false;
    for (size_t i = 0; i < n; i++)
        if (x[i] != (double)(float)x[i])
            return false;
    return true;
}

/* Type 7 of Hyndman and Fan (1996): a quantile lies a fraction of the way from one place to the
 * next. */
static size_t quantile_place(size_t n, double probability, double *fraction) {
    double place = 1 + (double)(n - 1) * probability;
    *fraction = place - floor(place);
    return (size_t)place - 1;
}

static double interpolate(const double *below, double fraction) {
    if (fraction == 0 || below[0] == below[1])
        return below[0];
    return (1 - fraction) * below[0] + fraction * below[1];
}

static double quantile(const double *sorted, size_t n, double probability) {
    double fraction;
    size_t place = quantile_place(n, probability, &fraction);
    return interpolate(sorted + place, fraction);
}

/* Geyer's initial monotone sequence, on the loaded series. */
static double loaded_ess(Autocovariance *a) {
    double n = (double)a->n, size = (double)a->m * n;
    double unbiased = a->within * n / (n - 1), variance = a->within + a->between;
    if (!(variance > 0))
        return NAN;
    double even = 1, pair = even + 1 - (unbiased - autocovariance_at(a, 1)) / variance;
    double earlier = 0, ceiling = INFINITY;
    size_t lag = 0;
    while (lag + 5 < a->n && pair > 0) {
        ceiling = MIN(ceiling, pair);
        earlier += ceiling;
        lag += 2;
        even = 1 - (unbiased - autocovariance_at(a, lag)) / variance;
        pair = even + 1 - (unbiased - autocovariance_at(a, lag + 1)) / variance;
    }
    double tau = lag == 0 ? 2 : -1 + 2 * earlier + (even > 0 || pair >= 0 ? even : 0);
    return size / fmax(tau, 1 / log10(size));
}

static double loaded_rhat(const Autocovariance *a) {
    double n = (double)a->n;
    return sqrt((a->within + a->between) / (a->within * n / (n - 1)));
}

static double series_ess(Summarizer *s, Split split) {
    autocovariance_load(&s->autocovariance, s->series, split.m, split.n);
    return loaded_ess(&s->autocovariance);
}

static double indicator_ess(Summarizer *s, Split split, double at_most) {
    SIMD_CHOOSE(diag_kernels)->indicate(s->x, split.m * split.n, at_most, s->series);
    return series_ess(s, split);
}

static void prepare_scores(Summarizer *s, size_t size) {
    if (s->n_scored == size)
        return;
    double n = (double)size + 0.25; /* Blom's scores: (rank - 3/8) / (size + 1/4) */
    normal_quantile_grid(0.625 / n, 0.5 / n, size, s->scores);
    s->n_scored = size;
}

/* Of a run of ties, whose first and last places, counted from 0, add up to `places`. */
static inline double score(const Summarizer *s, size_t places) {
    size_t size = s->n_scored;
    return places < size ? s->scores[places] : -s->scores[2 * size - 2 - places];
}

/* Puts the scores in the order of the draws, in `series`, and loads that. */
static void load_scores(Summarizer *s, Split split, Order order, double *series) {
    const double *sorted = order.values;
    size_t size = s->n_scored;
    for (size_t first = 0, end; first < size; first = end) {
        end = first + 1;
        while (end < size && sorted[end] == sorted[first])
            end++;
        double z = score(s, first + end - 1);
        for (size_t i = first; i < end; i++)
            series[order_origin(order.items[i])] = z;
    }
    autocovariance_load(&s->autocovariance, series, split.m, split.n);
}

/* Falling order only flips the signs of the scores. This uses up s->x and the order. */
static void load_folded_scores(Summarizer *s, Split split, double median) {
    Order folded = {s->x, s->order.scratch, NULL};
    order_fold(s->order, s->n_scored, median, folded);
    load_scores(s, split, folded, s->order.values);
}

static void keep_split_draws(Order order, size_t total, size_t size) {
    for (size_t i = 0, kept = 0; i < total; i++) {
        if (order_origin(order.items[i]) < size) {
            order.values[kept] = order.values[i];
            order.items[kept++] = order.items[i];
        }
    }
}

static void summarize_ranks(Summarizer *s, Split split, size_t total, ColumnSummary *summary) {
    const double *sorted = s->order.values;
    double median = quantile(sorted, total, 0.5);
    double lower = indicator_ess(s, split, quantile(sorted, total, TAIL_PROBABILITY));
    double upper = indicator_ess(s, split, quantile(sorted, total, HEAD_PROBABILITY));
    summary->ess_tail = isnan(lower + upper) ? NAN : fmin(lower, upper);

    size_t size = split.m * split.n;
    if (size < total)
        keep_split_draws(s->order, total, size);
    prepare_scores(s, size);
    load_scores(s, split, s->order, s->series);
    summary->ess_bulk = loaded_ess(&s->autocovariance);
    summary->rhat = loaded_rhat(&s->autocovariance);
    /* Two values equally far from the median have no folded R-hat: then the bulk's stands. */
    load_folded_scores(s, split, median);
    summary->rhat = fmax(summary->rhat, loaded_rhat(&s->autocovariance));
}

/* Works on deviations scaled by a power of two, so that fourth powers stay in range. */
static void summarize_moments(Summarizer *s, Split split, size_t total, bool with_errors,
                              ColumnSummary *summary) {
    const DiagKernels *kernels = SIMD_CHOOSE(diag_kernels);
    const double *sorted = s->order.values;
    int exponent;
    frexp(fmax(fabs(sorted[0]), fabs(sorted[total - 1])), &exponent);
    double scale = ldexp(1, -MAX(exponent, DBL_MIN_EXP)), count = (double)total;
    double middle = sorted[total / 2] * scale;
    double mean = middle + kernels->sum(s->x, total, scale, middle) / count;
    double second = kernels->centre(s->x, total, scale, mean, s->series) / count;
    summary->mean = mean / scale;
    summary->sd = total > 1 ? sqrt(second * count / (count - 1)) / scale : NAN;
    if (!with_errors)
        return;
    summary->mcse_mean = summary->sd / sqrt(series_ess(s, split));
    double fourth = kernels->square(s->series, total) / count;
    double excess = fmax(fourth - second * second, 0);
    summary->mcse_sd = sqrt(excess / (4 * second * series_ess(s, split))) / scale;
}

static bool run_out(size_t total, Error *error) {
    return error_set(error, ERROR_LIMIT, "not enough memory to summarise %zu draws", total);
}

bool summarize_column(Summarizer *s, SeriesSet draws, const double *probabilities,
                      size_t n_probabilities, ColumnSummary *summary, double *quantiles,
                      Error *error) {
    *summary = (ColumnSummary){NAN, NAN, NAN, NAN, NAN, NAN, NAN, 0, 0, false};
    for (size_t k = 0; k < n_probabilities; k++)
        quantiles[k] = NAN;
    size_t total = series_total(draws);
    if (total == 0)
        return true;
    if (!reserve(s, total))
        return run_out(total, error);
    Split split = choose_split(draws);
    lay_out(draws, split, s->x);
    summary->still_chain = first_still_chain(draws);

    Extent extent = SIMD_CHOOSE(diag_kernels)->extent(s->x, total);
    if (!extent.is_finite) {
        bool has_nan = false;
        for (size_t i = 0; i < total; i++) {
            summary->n_nonfinite += !isfinite(s->x[i]);
            has_nan |= isnan(s->x[i]) != 0;
        }
        if (has_nan)
            return true;
        summary->is_constant = extent.high == -INFINITY;
    }
    order_sort(s->x, total, extent.low, extent.high, s->order);
    for (size_t k = 0; k < n_probabilities; k++)
        quantiles[k] = quantile(s->order.values, total, probabilities[k]);
    if (!extent.is_finite)
        return true;

    summary->is_constant = is_rounding_noise(s->x, total, extent.low, extent.high);
    bool is_chain = !summary->is_constant && split.n >= MIN_SPLIT_LENGTH;
    s->autocovariance.out_of_memory = false;
    summarize_moments(s, split, total, is_chain, summary);
    if (is_chain)
        summarize_ranks(s, split, total, summary);
    return !s->autocovariance.out_of_memory || run_out(total, error);
}

bool summarize_quantiles(Summarizer *s, SeriesSet draws, const double *probabilities,
                         size_t n_probabilities, double *quantiles, Error *error) {
    enum { AT_ONCE = 32 };
    Span span = select_span(draws);
    size_t total = series_total(draws);
    if (total == 0 || span.count < total)
        return summarize_column(s, draws, probabilities, n_probabilities, &(ColumnSummary){0},
                                quantiles, error);
    if (!reserve(s, total))
        return run_out(total, error);
    s->n_scored = 0; /* the scores become scratch */
    for (size_t first = 0; first < n_probabilities; first += AT_ONCE) {
        size_t count = MIN(n_probabilities - first, (size_t)AT_ONCE), places[2 * AT_ONCE];
        double fractions[AT_ONCE], values[2 * AT_ONCE];
        for (size_t k = 0; k < count; k++) {
            places[2 * k] = quantile_place(total, probabilities[first + k], &fractions[k]);
            places[2 * k + 1] = MIN(places[2 * k] + 1, total - 1);
        }
        select_places(draws, span, places, 2 * count, values, s->x);
        for (size_t k = 0; k < count; k++)
            quantiles[first + k] = interpolate(values + 2 * k, fractions[k]);
    }
    return true;
}
