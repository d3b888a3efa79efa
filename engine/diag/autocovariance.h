/* Autocovariances of several series of one length, averaged over the series. Short lags are
 * summed directly, as they are asked for; a long one brings many more by FFT. */
#pragma once

#include "diag/kernels.h"

#include <stdbool.h>

#define DIRECT_LAGS 64

/* Zeroed is ready. It keeps its memory from one load to the next. */
typedef struct {
    /* Set by a load: the mean of the series' variances, with divisor n, and the variance of their
     * means, with divisor m - 1. */
    double within, between;
    bool out_of_memory; /* at some time, so that a result was NaN */

    size_t m, n, stride, n_known;
    const double *sums; /* of products, for n_known lags */
    double direct[DIRECT_LAGS];
    double *centred; /* m rows, padded with zeros */
    size_t centred_capacity;
    double *spectra; /* the roots of unity, the summed spectrum and two transforms */
    size_t spectra_points;
} Autocovariance;

void autocovariance_free(Autocovariance *);

/* Takes m series of n values each, one after the other. */
void autocovariance_load(Autocovariance *, const double *x, size_t m, size_t n);

/* With divisor n; lag < n. */
double autocovariance_at(Autocovariance *, size_t lag);
