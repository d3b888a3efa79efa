#include "diag/autocovariance.h"

#include "base/macros.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CACHE_LINE 64
/* More values than this do not stay in the cache from one pass to the next. */
#define CACHED_VALUES (1 << 17)
#define STRETCH_VALUES 2048
/* The lags of the first transform, and the factor from one to the next. */
#define FIRST_BLOCK 512
#define BLOCK_GROWTH 16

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

/* Adds batches until `wanted` is known. Where a pass is dear, each takes many more. */
static void add_direct(Autocovariance *a, size_t wanted) {
    const DiagKernels *kernels = SIMD_CHOOSE(diag_kernels);
    size_t ahead =
        a->m * a->n > CACHED_VALUES ? MIN(MIN(4 * a->n_known, a->n), (size_t)DIRECT_LAGS) : 0;
    size_t end = whole_batches(MAX(ahead, wanted + 1));
    memset(a->direct + a->n_known, 0, (end - a->n_known) * sizeof(double));
    for (size_t j = 0; j < a->m; j++)
        for (size_t i = 0; i < a->n; i += STRETCH_VALUES)
            for (size_t lag = a->n_known; lag < end && i + lag < a->n; lag += LAG_BATCH)
                kernels->lag_products(a->centred + j * a->stride + i,
                                      MIN(a->n - lag - i, (size_t)STRETCH_VALUES), lag,
                                      a->direct + lag);
    a->n_known = end;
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
    a->spectra = aligned_alloc(CACHE_LINE, 7 * points * sizeof(double));
    a->spectra_points = a->spectra ? points : 0;
    if (a->spectra)
        fill_roots(roots_of(a), points / 2);
    return a->spectra != NULL;
}

static void fill_padded(double *to, size_t points, const double *from, size_t count) {
    memcpy(to, from, count * sizeof *to);
    memset(to + count, 0, (points - count) * sizeof *to);
}

/* Finds `block` lags by Wiener-Khinchin, a block at a time, so that the cost of a draw does not
 * grow with the series (Rader 1970). Each block is padded to twice its length, and is correlated
 * with itself and with the next; moving that by half the points negates half of its transform. Two
 * real series go through one transform, as its real and imaginary parts: the real part of the
 * result is the sum of their autocovariances. */
static bool add_by_blocks(Autocovariance *a, size_t block) {
    const DiagKernels *kernels = SIMD_CHOOSE(diag_kernels);
    size_t points = 2 * block;
    if (!reserve_spectra(a, points))
        return false;
    double *room = a->spectra + a->spectra_points;
    ComplexArray sum = {room, room + points};
    ComplexArray z[] = {{room + 2 * points, room + 3 * points},
                        {room + 4 * points, room + 5 * points}};
    memset(room, 0, 2 * points * sizeof *room);
    for (size_t j = 0; j < a->m; j += 2) {
        for (size_t i = 0, turn = 0; i < a->n; i += block, turn ^= 1) {
            const double *x = a->centred + j * a->stride + i;
            size_t count = MIN(a->n - i, block);
            bool has_pair = j + 1 < a->m;
            fill_padded(z[turn].re, points, x, count);
            fill_padded(z[turn].im, points, has_pair ? x + a->stride : x, has_pair ? count : 0);
            kernels->transform(z[turn], points, roots_of(a));
            kernels->add_power(z[turn], points, sum.re);
            if (i > 0)
                kernels->add_cross(z[turn ^ 1], z[turn], points, sum);
        }
    }
    kernels->transform_back(sum, points, roots_of(a));
    a->n_known = MIN(block, a->n);
    kernels->centre(sum.re, a->n_known, 1 / (double)points, 0, sum.re);
    a->sums = sum.re;
    return true;
}

static size_t block_for(const Autocovariance *a, size_t lag) {
    size_t least = a->sums == a->direct ? FIRST_BLOCK : BLOCK_GROWTH * a->n_known;
    size_t block = DIRECT_LAGS;
    while (block <= lag || block < MIN(least, a->n))
        block *= 2;
    return block;
}

double autocovariance_at(Autocovariance *a, size_t lag) {
    if (!a->centred)
        return NAN;
    if (lag >= a->n_known && lag < DIRECT_LAGS) {
        add_direct(a, lag);
    } else if (lag >= a->n_known && !add_by_blocks(a, block_for(a, lag))) {
        a->out_of_memory = true;
        return NAN;
    }
    return a->sums[lag] / (double)(a->m * a->n);
}
