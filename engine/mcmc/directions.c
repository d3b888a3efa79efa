#include "mcmc/directions.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Sweeps to an independent draw, once the directions are good. */
#define SWEEPS_PER_DRAW 4

void directions_init(Directions *d, size_t dim, bool may_turn, Arena *arena) {
    *d = (Directions){.dim = dim, .log_scale = ARENA_NEW(arena, double, dim)};
    if (!may_turn || dim < 2 || dim > DIRECTIONS_MAX_TURNED)
        return;
    d->factor = ARENA_NEW(arena, double, dim *dim);
    d->comoment = ARENA_NEW(arena, double, dim *dim);
    d->position = ARENA_NEW(arena, double, dim);
    d->mean = ARENA_NEW(arena, double, dim);
    d->jumps = ARENA_NEW(arena, double, dim);
    for (size_t j = 0; j < dim; j++)
        d->factor[j * dim + j] = 1;
}

void directions_visit(Directions *d, Codec *codec) {
    codec_i64(codec, &d->sweeps);
    codec_i64(codec, &d->window_start);
    codec_doubles(codec, d->log_scale, d->dim);
    if (!d->factor)
        return;
    codec_doubles(codec, d->position, d->dim);
    codec_doubles(codec, d->mean, d->dim);
    codec_doubles(codec, d->jumps, d->dim);
    for (size_t j = 0; j < d->dim; j++) {
        codec_doubles(codec, d->factor + j * d->dim + j, d->dim - j);
        codec_doubles(codec, d->comoment + j * d->dim + j, d->dim - j);
    }
}

void directions_move(const Directions *d, size_t j, const double *from, double distance,
                     double *to) {
    if (!d->factor) {
        to[j] = from[j] + distance;
        return;
    }
    const double *column = d->factor + j * d->dim;
#pragma omp simd
    for (size_t i = j; i < d->dim; i++)
        to[i] = from[i] + distance * column[i];
}

void directions_copy(const Directions *d, size_t j, const double *from, double *to) {
    memcpy(to + j, from + j, (d->factor ? d->dim - j : 1) * sizeof *to);
}

/* Welford's update, on the lower triangle. */
static void accumulate(Directions *d, const double *distances, double count) {
    size_t dim = d->dim;
    for (size_t j = 0; j < dim; j++) {
        d->position[j] += distances[j];
        d->jumps[j] += distances[j] * distances[j];
    }
    for (size_t j = 0; j < dim; j++) {
        double weight = (d->position[j] - d->mean[j]) * (count - 1) / count;
        for (size_t i = j; i < dim; i++)
            d->comoment[j * dim + i] += weight * (d->position[i] - d->mean[i]);
        d->mean[j] += (d->position[j] - d->mean[j]) / count;
    }
}

/* The share of the correlations' squares that is noise (Schaefer and Strimmer 2005), with
 * Bartlett's variance for a pair of autoregressive series. It is capped and squared, since a slow
 * drift shows a long ridge, and shrinking it away would hide the ridge. */
static double noise_share(const Directions *d, double count) {
    size_t dim = d->dim;
    double noise = 0, total = 0;
    for (size_t j = 0; j < dim; j++) {
        for (size_t i = j + 1; i < dim; i++) {
            double squares_i = d->comoment[i * dim + i], squares_j = d->comoment[j * dim + j];
            if (!(squares_i > 0 && squares_j > 0))
                continue;
            double c = d->comoment[j * dim + i], r2 = c / squares_i * (c / squares_j);
            double memory = fmax(0, 1 - d->jumps[i] / (2 * squares_i)) *
                            fmax(0, 1 - d->jumps[j] / (2 * squares_j));
            noise +=
                (1 - r2) * (1 - r2) * fmin((1 + memory) / (1 - memory), SWEEPS_PER_DRAW) / count;
            total += r2;
        }
    }
    return noise < total ? fmax(pow(noise / total, 2), 1e-6) : 1;
}

static void turn(Directions *d, double count) {
    size_t dim = d->dim;
    double *c = d->comoment, kept = 1 - noise_share(d, count), trace = 0;
    for (size_t j = 0; j < dim; j++) {
        /* The spread along a direction is at least that with the others held still. */
        c[j * dim + j] = fmax(c[j * dim + j] / count, 0.25 * exp(2 * d->log_scale[j]));
        for (size_t i = j + 1; i < dim; i++)
            c[j * dim + i] *= kept / count;
        trace += c[j * dim + j];
    }
    lapack_int n = (lapack_int)dim;
    if (!isfinite(trace) || LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, c, n) != 0)
        return;
    cblas_dtrmm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, n, n, 1, c, n,
                d->factor, n);
    memset(d->log_scale, 0, dim * sizeof *d->log_scale);
}

/* A window with fewer draws than dimensions would flatten the directions that it missed. */
static int64_t min_window(const Directions *d) {
    return 25 + (d->factor ? (SWEEPS_PER_DRAW + 1) * (int64_t)d->dim : 0);
}

/* Windows grow by a sixth, and end where the last fifth of the sweeps begins. */
static int64_t last_turn(int64_t planned) {
    return planned - planned / 5;
}

static int64_t window_end(const Directions *d, int64_t planned) {
    int64_t length = MAX(min_window(d), d->window_start / 6), end = d->window_start + length;
    return end + length > last_turn(planned) ? last_turn(planned) : end;
}

bool directions_are_final(const Directions *d, int64_t planned) {
    return d->sweeps >= last_turn(planned);
}

bool directions_observe(Directions *d, const double *distances, int64_t planned) {
    bool is_final = directions_are_final(d, planned);
    int64_t count = ++d->sweeps - d->window_start;
    if (is_final)
        return false;
    if (d->factor)
        accumulate(d, distances, (double)count);
    if (d->sweeps < window_end(d, planned))
        return false;
    d->window_start = d->sweeps;
    if (d->factor) {
        if (count >= min_window(d))
            turn(d, (double)count);
        memset(d->comoment, 0, d->dim * d->dim * sizeof(double));
        memset(d->position, 0, d->dim * sizeof(double));
        memset(d->mean, 0, d->dim * sizeof(double));
        memset(d->jumps, 0, d->dim * sizeof(double));
    }
    return true;
}

double directions_typical_scale(const Directions *d) {
    double sum = 0;
    for (size_t j = 0; j < d->dim; j++)
        sum += d->log_scale[j] + (d->factor ? log(d->factor[j * d->dim + j]) : 0);
    return exp(sum / (double)MAX(d->dim, 1));
}

int64_t directions_default_sweeps(size_t dim) {
    if (dim <= DIRECTIONS_MAX_TURNED)
        return 800 + 100 * (int64_t)MIN(dim, 64);
    return MAX(100, 200000 / (int64_t)dim);
}
