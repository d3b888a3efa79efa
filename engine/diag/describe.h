/* Descriptions of draws beyond the summary. What is undefined is NaN. */
#pragma once

#include "base/error.h"
#include "diag/series.h"

#include <stdatomic.h>
#include <stdint.h>

/* Fills lags 0 to n_lags - 1, with divisor n. Fails only for want of memory. */
bool describe_autocorrelation(Series, size_t n_lags, double *correlations, Error *);

/* Bins of equal width that cover the finite draws; the last includes its upper edge. */
typedef struct {
    double low, high; /* the outer edges */
    size_t n_bins;    /* 0 when no draw is finite */
} Histogram;

/* Fills `n_bins` counts, at most `max_bins`. Whole numbers get bins of whole width, with edges
 * halfway between them. */
Histogram describe_histogram(SeriesSet, size_t max_bins, uint64_t *counts);

/* Over all chains. */
double describe_mean(SeriesSet);

enum { DESCRIBE_MOST_COLUMNS = 500 };

/* Fills the matrix of columns that have one shape: over all chains, with divisor n - 1. It is
 * meaningless if `stop`, which may be NULL, has been raised. */
void describe_covariance(const SeriesSet *columns, size_t count, const atomic_bool *stop,
                         double *matrix);
