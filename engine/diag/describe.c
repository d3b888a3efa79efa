#include "diag/describe.h"

#include "diag/autocovariance.h"
#include "diag/select.h"

#include <math.h>
#include <string.h>

bool describe_autocorrelation(Series chain, size_t n_lags, double *correlations, Error *error) {
    Autocovariance autocovariance = {0};
    if (chain.count > 0)
        autocovariance_load(&autocovariance, chain.values, 1, chain.count);
    for (size_t lag = n_lags; lag-- > 0;) /* the longest first, so that one pass finds them all */
        correlations[lag] = lag < chain.count ? autocovariance_at(&autocovariance, lag) : NAN;
    for (size_t lag = n_lags; lag-- > 0;)
        correlations[lag] /= correlations[0];
    autocovariance_free(&autocovariance);
    return !autocovariance.out_of_memory ||
           error_set(error, ERROR_LIMIT, "not enough memory for the autocorrelations of %zu draws",
                     chain.count);
}

static bool is_whole(SeriesSet draws) {
    for (size_t c = 0; c < draws.n_chains; c++) {
        for (size_t i = 0; i < draws.chains[c].count; i++) {
            double x = draws.chains[c].values[i];
            if (isfinite(x) && !(fabs(x) < 0x1p50 && x == (double)(int64_t)x))
                return false;
        }
    }
    return true;
}

static Histogram choose_bins(SeriesSet draws, size_t max_bins) {
    Span span = select_span(draws);
    double low = span.low, high = span.high;
    if (low > high || max_bins == 0)
        return (Histogram){NAN, NAN, 0};
    if (!is_whole(draws))
        return (Histogram){low, high, low < high ? max_bins : 1};
    double values = high - low + 1, width = ceil(values / (double)max_bins);
    double n_bins = ceil(values / width);
    return (Histogram){low - 0.5, low - 0.5 + n_bins * width, (size_t)n_bins};
}

Histogram describe_histogram(SeriesSet draws, size_t max_bins, uint64_t *counts) {
    Histogram histogram = choose_bins(draws, max_bins);
    if (histogram.n_bins == 0)
        return histogram;
    memset(counts, 0, histogram.n_bins * sizeof *counts);
    /* Halves, so that the widest range does not overflow. */
    double start = histogram.low / 2, range = histogram.high / 2 - start;
    for (size_t c = 0; c < draws.n_chains; c++) {
        for (size_t i = 0; i < draws.chains[c].count; i++) {
            double x = draws.chains[c].values[i];
            if (!isfinite(x))
                continue;
            double place = range > 0 ? (x / 2 - start) / range * (double)histogram.n_bins : 0;
            counts[MIN((size_t)(int64_t)place, histogram.n_bins - 1)]++;
        }
    }
    return histogram;
}

double describe_mean(SeriesSet draws) {
    double origin = NAN, sum = 0;
    for (size_t c = 0; c < draws.n_chains; c++) {
        Series chain = draws.chains[c];
        if (isnan(origin) && chain.count > 0)
            origin = chain.values[0];
        sum += SIMD_CHOOSE(diag_kernels)->sum(chain.values, chain.count, 1, origin);
    }
    return origin + sum / (double)series_total(draws);
}

double describe_covariance(SeriesSet a, SeriesSet b) {
    size_t total = series_total(a);
    if (total < 2)
        return NAN;
    double mean_a = describe_mean(a), mean_b = describe_mean(b), sum = 0;
    for (size_t c = 0; c < a.n_chains; c++) {
        const double *x = a.chains[c].values, *y = b.chains[c].values;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < a.chains[c].count; i++)
            sum += (x[i] - mean_a) * (y[i] - mean_b);
    }
    return sum / (double)(total - 1);
}

double describe_ebfmi(Series energy) {
    double jumps = 0;
    for (size_t i = 1; i < energy.count; i++) {
        double jump = energy.values[i] - energy.values[i - 1];
        jumps += jump * jump;
    }
    SeriesSet set = {&energy, 1};
    return jumps / (describe_covariance(set, set) * ((double)energy.count - 1));
}
