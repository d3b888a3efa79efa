#include "diag/describe.h"

#include "diag/autocovariance.h"
#include "diag/select.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { STRETCH_VALUES = 16384 };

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

/* Deviations are gathered a stretch at a time, which stays in the cache while its products are
 * added. */
void describe_covariance(const SeriesSet *columns, size_t count, const atomic_bool *stop,
                         double *matrix) {
    double means[DESCRIBE_MOST_COLUMNS], stretch[STRETCH_VALUES];
    memset(matrix, 0, count * count * sizeof *matrix);
    for (size_t v = 0; v < count; v++)
        means[v] = describe_mean(columns[v]);
    for (size_t c = 0; count > 0 && c < columns->n_chains; c++) {
        size_t length = columns->chains[c].count;
        for (size_t i = 0, n; i < length && !(stop && *stop); i += n) {
            n = MIN(length - i, STRETCH_VALUES / count);
            for (size_t v = 0; v < count; v++)
                SIMD_CHOOSE(diag_kernels)
                    ->centre(columns[v].chains[c].values + i, n, 1, means[v], stretch + v * n);
            cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)count, (int)n, 1, stretch,
                        (int)n, 1, matrix, (int)count);
        }
    }
    for (size_t v = 0; v < count; v++) {
        size_t total = series_total(columns[v]);
        for (size_t w = 0; w <= v; w++)
            matrix[v * count + w] = matrix[w * count + v] =
                total > 1 ? matrix[v * count + w] / (double)(total - 1) : NAN;
    }
}
