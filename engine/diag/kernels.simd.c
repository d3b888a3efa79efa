#include "diag/kernels.h"

#include "base/lanes.h"
#include "base/macros.h"

#include <math.h>

static Extent extent(const double *x, size_t n) {
    Lanes lows = (Lanes){0} + INFINITY, highs = -lows, zeros = {0};
    size_t i = 0;
    for (; i + LANE_COUNT <= n; i += LANE_COUNT) {
        Lanes v = lanes_load(x + i);
        lows = lanes_choose(v < lows, v, lows);
        highs = lanes_choose(v > highs, v, highs);
        zeros += v * 0;
    }
    Extent result = {INFINITY, -INFINITY, lanes_sum(zeros) == 0};
    for (int k = 0; k < LANE_COUNT; k++) {
        result.low = MIN(result.low, lows[k]);
        result.high = MAX(result.high, highs[k]);
    }
    for (; i < n; i++) {
        result.low = MIN(result.low, x[i]);
        result.high = MAX(result.high, x[i]);
        result.is_finite &= isfinite(x[i]) != 0;
    }
    return result;
}

static double sum(const double *x, size_t n, double scale, double shift) {
    Lanes sums = {0};
    size_t i = 0;
    for (; i + LANE_COUNT <= n; i += LANE_COUNT)
        sums += lanes_load(x + i) * scale - shift;
    double total = lanes_sum(sums);
    for (; i < n; i++)
        total += x[i] * scale - shift;
    return total;
}

static double centre(const double *x, size_t n, double scale, double shift, double *out) {
    Lanes sums = {0};
    size_t i = 0;
    for (; i + LANE_COUNT <= n; i += LANE_COUNT) {
        Lanes c = lanes_load(x + i) * scale - shift;
        lanes_store(out + i, c);
        sums += c * c;
    }
    double total = lanes_sum(sums);
    for (; i < n; i++) {
        out[i] = x[i] * scale - shift;
        total += out[i] * out[i];
    }
    return total;
}

static double square(double *x, size_t n) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < n; i++) {
        x[i] *= x[i];
        total += x[i] * x[i];
    }
    return total;
}

static void indicate(const double *x, size_t n, double at_most, double *out) {
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] <= at_most ? 1.0 : 0.0;
}

static void lag_products(const double *x, size_t n, size_t lag, double *sums) {
    Lanes products[LAG_BATCH] = {{0}};
    for (size_t i = 0; i < n; i += LANE_COUNT) {
        Lanes here = lanes_load(x + i);
#if LANE_COUNT == LAG_BATCH /* each load between these two would straddle a cache line */
#define FROM(k) \
    __builtin_shufflevector(a, b, k, (k) + 1, (k) + 2, (k) + 3, (k) + 4, (k) + 5, (k) + 6, (k) + 7)
        Lanes a = lanes_load(x + i + lag), b = lanes_load(x + i + lag + LANE_COUNT);
#else
#define FROM(k) lanes_load(x + i + lag + (k))
#endif
        const Lanes later[] = {FROM(0), FROM(1), FROM(2), FROM(3),
                               FROM(4), FROM(5), FROM(6), FROM(7)};
#pragma GCC unroll 8
        for (size_t k = 0; k < LAG_BATCH; k++)
            products[k] += here * later[k];
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < LAG_BATCH; k++)
        sums[k] += lanes_sum(products[k]);
}

/* The transform reduces a polynomial modulo x^h - w and x^h + w, block by block, so that a whole
 * block shares one root w. */
ALWAYS_INLINE void butterfly(ComplexArray z, size_t a, size_t b, double w_re, double w_im,
                             bool back) {
    double a_re = z.re[a], a_im = z.im[a], b_re = z.re[b], b_im = z.im[b];
    if (back) {
        z.re[a] = a_re + b_re;
        z.im[a] = a_im + b_im;
        z.re[b] = (a_re - b_re) * w_re + (a_im - b_im) * w_im;
        z.im[b] = (a_im - b_im) * w_re - (a_re - b_re) * w_im;
    } else {
        double t_re = b_re * w_re - b_im * w_im, t_im = b_re * w_im + b_im * w_re;
        z.re[a] = a_re + t_re;
        z.im[a] = a_im + t_im;
        z.re[b] = a_re - t_re;
        z.im[b] = a_im - t_im;
    }
}

/* Short blocks are vectorised across blocks. */
ALWAYS_INLINE void short_blocks(ComplexArray z, size_t from, size_t to, size_t half,
                                ComplexArray roots, bool back) {
#pragma omp simd
    for (size_t k = from; k < to; k++) {
        size_t a = 2 * half * k;
        double w_re = roots.re[k], w_im = roots.im[k];
        butterfly(z, a, a + half, w_re, w_im, back);
        if (half > 1)
            butterfly(z, a + 1, a + 1 + half, w_re, w_im, back);
        if (half > 2) {
            butterfly(z, a + 2, a + 2 + half, w_re, w_im, back);
            butterfly(z, a + 3, a + 3 + half, w_re, w_im, back);
        }
    }
}

/* One level of the transform on the points from `first` to `first + n`. */
ALWAYS_INLINE void level(ComplexArray z, size_t first, size_t n, size_t half, ComplexArray roots,
                         bool back) {
    size_t from = first / (2 * half), to = (first + n) / (2 * half);
    if (half == 1) {
        short_blocks(z, from, to, 1, roots, back);
    } else if (half == 2) {
        short_blocks(z, from, to, 2, roots, back);
    } else if (half == 4) {
        short_blocks(z, from, to, 4, roots, back);
    } else {
        for (size_t k = from; k < to; k++) {
            double w_re = roots.re[k], w_im = roots.im[k];
            size_t a = 2 * half * k;
#pragma omp simd
            for (size_t i = 0; i < half; i++)
                butterfly(z, a + i, a + i + half, w_re, w_im, back);
        }
    }
}

/* Depth first down to this many points, which stay in the cache. */
#define CACHED_POINTS 1024

static void forward_part(ComplexArray z, size_t first, size_t n, ComplexArray roots) {
    for (size_t half = n / 2; half >= (n > CACHED_POINTS ? n / 2 : 1); half /= 2)
        level(z, first, n, half, roots, false);
    if (n > CACHED_POINTS) {
        forward_part(z, first, n / 2, roots);
        forward_part(z, first + n / 2, n / 2, roots);
    }
}

static void backward_part(ComplexArray z, size_t first, size_t n, ComplexArray roots) {
    if (n > CACHED_POINTS) {
        backward_part(z, first, n / 2, roots);
        backward_part(z, first + n / 2, n / 2, roots);
    }
    for (size_t half = n > CACHED_POINTS ? n / 2 : 1; half < n; half *= 2)
        level(z, first, n, half, roots, true);
}

static void transform(ComplexArray z, size_t n, ComplexArray roots) {
    forward_part(z, 0, n, roots);
}

static void transform_back(ComplexArray z, size_t n, ComplexArray roots) {
    backward_part(z, 0, n, roots);
}

static void add_power(ComplexArray z, size_t n, double *power) {
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        power[i] += z.re[i] * z.re[i] + z.im[i] * z.im[i];
}

static void add_cross(ComplexArray a, ComplexArray b, size_t n, ComplexArray sum) {
    for (size_t first = 0; first < n; first += n / 2) {
        double sign = first ? -1 : 1;
#pragma omp simd
        for (size_t i = first; i < first + n / 2; i++) {
            sum.re[i] += sign * (a.re[i] * b.re[i] + a.im[i] * b.im[i]);
            sum.im[i] += sign * (a.re[i] * b.im[i] - a.im[i] * b.re[i]);
        }
    }
}

const DiagKernels SIMD_NAME(diag_kernels) = {
    .extent = extent,
    .sum = sum,
    .centre = centre,
    .square = square,
    .indicate = indicate,
    .lag_products = lag_products,
    .transform = transform,
    .transform_back = transform_back,
    .add_power = add_power,
    .add_cross = add_cross,
};
