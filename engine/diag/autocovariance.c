#include "diag/autocovariance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CACHE_LINE 64

void autocovariance_free(Autocovariance *a) {
    free(a->centred);
    free(a->spectra);
}

static size_t whole_batches(size_t n) {
    return (n + LAG_BATCH - 1) / LAG_BATCH * LAG_BATCH;
}

void autocovariance_load(Autocovariance *a, const double *x, size_t m, size_t n) {
    const DiagKernels *kernels = SIMD_CHOOSE(diag_kernels);
    a->m = m;
    a->n = n;
    a->stride = whole_batches(n) + 2 * (size_t)LAG_BATCH;
    a->n_known = 0;
    a->sums = a->direct;
    a->within = a->between = NAN;
    if (m * a->stride > a->centred_capacity) {
        free(a->centred);
        a->centred = aligned_alloc(CACHE_LINE, m * a->stride * sizeof(double));
        a->centred_capacity = a->centred ? m * a->stride : 0;
    }
    if (!a->centred) {
        a->out_of_memory = true;
        return;
    }
    double squares = 0, grand_mean = 0, spread = 0;
    for (size_t j = 0; j < m; j++, x += n) {
        double *row = a->centred + j * a->stride;
        /* Summing differences makes the mean of a constant series exact. */
        double mean = x[0] + kernels->sum(x, n, 1, x[0]) / (double)n;
        squares += kernels->centre(x, n, 1, mean, row);
        memset(row + n, 0, (a->stride - n) * sizeof *row);
        double change = mean - grand_mean;
        grand_mean += change / (double)(j + 1);
        spread += change * (mean - grand_mean);
    }
    a->within = squares / (double)(m * n);
    a->between = m > 1 ? spread / (double)(m - 1) : 0;
}

static void add_direct_batch(Autocovariance *a) {
    const DiagKernels *kernels = SIMD_CHOOSE(diag_kernels);
    size_t lag = a->n_known;
    memset(a->direct + lag, 0, LAG_BATCH * sizeof(double));
    for (size_t j = 0; j < a->m; j++)
        kernels->lag_products(a->centred + j * a->stride, a->n - lag, lag, a->direct + lag);
    a->n_known += LAG_BATCH;
}

/* Root k is exp(i pi r), where r mirrors the bits of k at the binary point. In this order the
 * table for one size begins with the tables for all smaller ones. */
static void fill_roots(ComplexArray roots, size_t count) {
    roots.re[0] = 1;
    roots.im[0] = 0;
    for (size_t known = 1; known < count; known *= 2) {
        double angle = M_PI / (double)(2 * known), re = cos(angle), im = sin(angle);
        for (size_t k = 0; k < known; k++) {
            roots.re[known + k] = roots.re[k] * re - roots.im[k] * im;
            roots.im[known + k] = roots.re[k] * im + roots.im[k] * re;
        }
    }
}

static ComplexArray roots_of(const Autocovariance *a) {
    return (ComplexArray){a->spectra, a->spectra + a->spectra_points / 2};
}

static bool reserve_spectra(Autocovariance *a, size_t points) {
    if (points <= a->spectra_points)
        return true;
    free(a->spectra);
    a->spectra = aligned_alloc(CACHE_LINE, 4 * points * sizeof(double));
    a->spectra_points = a->spectra ? points : 0;
    if (a->spectra)
        fill_roots(roots_of(a), points / 2);
    return a->spectra != NULL;
}

/* Wiener-Khinchin. Two real series go through one transform, as its real and imaginary parts: the
 * real part of the result is the sum of their autocovariances. */
static bool add_all_lags(Autocovariance *a) {
    const DiagKernels *kernels = SIMD_CHOOSE(diag_kernels);
    size_t n = a->n, points = DIRECT_LAGS;
    while (points < 2 * n)
        points *= 2;
    if (!reserve_spectra(a, points))
        return false;
    double *power = a->spectra + a->spectra_points;
    ComplexArray z = {power + points, power + 2 * points};
    memset(power, 0, points * sizeof *power);
    for (size_t j = 0; j < a->m; j += 2) {
        memset(z.re, 0, 2 * points * sizeof *z.re);
        memcpy(z.re, a->centred + j * a->stride, n * sizeof *z.re);
        if (j + 1 < a->m)
            memcpy(z.im, a->centred + (j + 1) * a->stride, n * sizeof *z.im);
        kernels->transform(z, points, roots_of(a));
        kernels->add_power(z, points, power);
    }
    memset(z.im, 0, points * sizeof *z.im);
    kernels->transform_back((ComplexArray){power, z.im}, points, roots_of(a));
    kernels->centre(power, n, 1 / (double)points, 0, power);
    a->sums = power;
    a->n_known = n;
    return true;
}

double autocovariance_at(Autocovariance *a, size_t lag) {
    if (!a->centred)
        return NAN;
    while (lag >= a->n_known) {
        if (lag < DIRECT_LAGS) {
            add_direct_batch(a);
        } else if (!add_all_lags(a)) {
            a->out_of_memory = true;
            return NAN;
        }
    }
    return a->sums[lag] / (double)(a->m * a->n);
}
