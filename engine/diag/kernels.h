/* The vector loops of the diagnostics. */
#pragma once

#include "base/cpu.h"

#include <stdbool.h>
#include <stddef.h>

/* Lags come in batches of this many, and centred series are padded to a multiple of it. */
#define LAG_BATCH 8

typedef struct {
    double *re, *im;
} ComplexArray;

typedef struct {
    double low, high; /* meaningless if a value is NaN */
    bool is_finite;
} Extent;

typedef struct {
    Extent (*extent)(const double *x, size_t n);
    /* The sum of x * scale - shift. */
    double (*sum)(const double *x, size_t n, double scale, double shift);
    /* Writes out = x * scale - shift, and returns the sum of its squares. */
    double (*centre)(const double *x, size_t n, double scale, double shift, double *out);
    /* Squares x, and returns the sum of its fourth powers. */
    double (*square)(double *x, size_t n);
    void (*indicate)(const double *x, size_t n, double at_most, double *out);
    /* Adds the sum of x[i] x[i + lag + k] over i < n to sums[k], for each k of a batch. */
    void (*lag_products)(const double *x, size_t n, size_t lag, double *sums);
    /* Radix-2 transforms of n points, from natural to bit-reversed order and back, unscaled. */
    void (*transform)(ComplexArray z, size_t n, ComplexArray roots);
    void (*transform_back)(ComplexArray z, size_t n, ComplexArray roots);
    void (*add_power)(ComplexArray z, size_t n, double *power);
    /* Adds conj(a) b over the first half of n points, and subtracts it over the second. */
    void (*add_cross)(ComplexArray a, ComplexArray b, size_t n, ComplexArray sum);
} DiagKernels;

SIMD_DECLARE(DiagKernels, diag_kernels);
