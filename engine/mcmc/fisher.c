/* Matrices are row-major. With C_x and C_g the sums of outer products of scaled draws and scaled
 * gradients, the best B^2 is the S that solves S C_g S = C_x. When that is too costly or there are
 * too few draws, it is solved in the subspace where C_x and C_g differ most. */
#include "mcmc/fisher.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#define MIN_SCALE 1e-50
#define MAX_SCALE 1e50
/* Added to both diagonals, relative to their means: a direction with no evidence gets S = 1. */
#define RIDGE 1e-10

enum { MIN_DRAWS = 8, SMALL_SUBSPACE = 12, POWER_ITERATIONS = 2 };

/* A direction is kept if its variance is outside [1 / cutoff, cutoff]. */
static const double cutoffs[] = {INFINITY, 8, 4, 2, 1.4, 1};
enum { N_CUTOFFS = COUNT_OF(cutoffs), LOW_RANK_CUTOFF = 3 };

/* Centred rows of x / scale and g * scale, or their projections. */
typedef struct {
    const double *x, *g;
    size_t count, dim;
} Sample;

/* The eigenvectors of S, as rows, and its eigenvalues. */
typedef struct {
    double *directions, *variances;
    size_t count;
} Spectrum;

void fisher_fit_scale(Metric *metric, const Windows *const *windows, size_t chains) {
    for (size_t i = 0; i < metric->dim; i++) {
        double x = 0, g = 0;
        for (size_t c = 0; c < chains; c++) {
            x += windows_squares(windows[c], i);
            g += windows_squares(windows[c], metric->dim + i);
        }
        double scale = sqrt(sqrt(x / g));
        if (scale > 0 && isfinite(scale))
            metric->scale[i] = MIN(MAX(scale, MIN_SCALE), MAX_SCALE);
    }
    if (metric->kind == METRIC_UNIT)
        metric->kind = METRIC_DIAGONAL;
}

static double *new_matrix(Arena *arena, size_t rows, size_t columns) {
    return arena_alloc(arena, rows, columns * sizeof(double));
}

/* Each chain is centred on its own mean, so chains in different modes do not stretch the metric. */
static Sample gather(const Metric *metric, const Windows *const *windows, size_t chains,
                     Arena *arena) {
    size_t dim = metric->dim, count = 0;
    for (size_t c = 0; c < chains; c++)
        count += windows[c]->kept;
    double *x = new_matrix(arena, count + 1, dim), *g = new_matrix(arena, count + 1, dim);
    double *mean = new_matrix(arena, 2, dim);
    for (size_t c = 0, row = 0; c < chains; c++) {
        size_t kept = windows[c]->kept;
        memset(mean, 0, 2 * dim * sizeof *mean);
        for (size_t age = 0; age < kept; age++)
            cblas_daxpy(2 * (int)dim, 1 / (double)kept, windows_draw(windows[c], age), 1, mean, 1);
        for (size_t age = 0; age < kept; age++, row++) {
            const double *draw = windows_draw(windows[c], age);
#pragma omp simd
            for (size_t i = 0; i < dim; i++) {
                x[row * dim + i] = (draw[i] - mean[i]) / metric->scale[i];
                g[row * dim + i] = (draw[dim + i] - mean[dim + i]) * metric->scale[i];
            }
        }
    }
    return (Sample){x, g, count, dim};
}

static Sample slice(Sample sample, size_t first, size_t count) {
    return (Sample){sample.x + first * sample.dim, sample.g + first * sample.dim, count,
                    sample.dim};
}

static Sample project(Sample sample, const double *directions, size_t count, Arena *arena) {
    int n = (int)sample.count, d = (int)sample.dim, m = (int)count;
    double *x = new_matrix(arena, sample.count, count), *g = new_matrix(arena, sample.count, count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, m, d, 1, sample.x, d, directions, d, 0,
                x, m);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, m, d, 1, sample.g, d, directions, d, 0,
                g, m);
    return (Sample){x, g, sample.count, count};
}

/* Orthonormal rows near the eigenvectors of C_x - C_g that are largest in magnitude, by subspace
 * iteration. In directions that are already white g = -x, so their sampling noise cancels. */
static double *find_subspace(Sample sample, size_t count, Arena *arena) {
    int n = (int)sample.count, d = (int)sample.dim, m = (int)count;
    double *basis = new_matrix(arena, count, sample.dim), *reflectors = new_matrix(arena, count, 1);
    for (size_t k = 0; k < count; k++) {
        Sample draw = slice(sample, k * sample.count / count, 1);
        for (size_t i = 0; i < sample.dim; i++)
            basis[k * sample.dim + i] = draw.x[i] + draw.g[i];
    }
    for (int pass = 0; pass < POWER_ITERATIONS; pass++) {
        ArenaMark mark = arena_mark(arena);
        Sample along = project(sample, basis, count, arena);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, m, d, n, 1, along.x, m, sample.x, d, 0,
                    basis, d);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, m, d, n, -1, along.g, m, sample.g, d,
                    1, basis, d);
        arena_release(arena, mark);
        if (LAPACKE_dgeqrf(LAPACK_COL_MAJOR, d, m, basis, d, reflectors) != 0 ||
            LAPACKE_dorgqr(LAPACK_COL_MAJOR, d, m, m, basis, d, reflectors) != 0)
            return NULL;
    }
    return basis;
}

/* The lower triangle, as LAPACK reads it, of the rows' outer products. */
static double *outer_products(const double *rows, size_t count, size_t dim, Arena *arena) {
    double *sums = new_matrix(arena, dim, dim), trace = 0;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, (int)dim, (int)count, 1, rows, (int)dim, 0,
                sums, (int)dim);
    for (size_t i = 0; i < dim; i++)
        trace += sums[i * dim + i];
    for (size_t i = 0; i < dim; i++)
        sums[i * dim + i] += RIDGE * trace / (double)dim;
    return sums;
}

/* With C_g = L L', S = L^-T (L' C_x L)^(1/2) L^-1. The calls here are column-major. */
static bool solve(Sample sample, Spectrum *spectrum, Arena *arena) {
    size_t dim = sample.dim;
    int d = (int)dim;
    double *inner = outer_products(sample.x, sample.count, dim, arena);
    double *factor = outer_products(sample.g, sample.count, dim, arena);
    double *values = new_matrix(arena, dim, 1), *solution = new_matrix(arena, dim, dim);
    if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', d, factor, d) != 0 ||
        LAPACKE_dsygst(LAPACK_COL_MAJOR, 2, 'L', d, inner, d, factor, d) != 0 ||
        LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', d, inner, d, values) != 0)
        return false;
    for (size_t k = 0; k < dim; k++)
        cblas_dscal(d, sqrt(sqrt(MAX(values[k], 1e-24 * values[dim - 1]))), inner + k * dim, 1);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, d, d, 1, factor, d,
                inner, d);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, d, d, 1, inner, d, 0, solution, d);
    *spectrum = (Spectrum){solution, values, dim};
    return LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', d, solution, d, values) == 0 &&
           values[0] > 0 && isfinite(values[dim - 1]);
}

/* Finds `count` directions; all of them if that is the dimension. */
static bool fit(Sample sample, size_t count, Spectrum *spectrum, Arena *arena) {
    if (count == sample.dim)
        return solve(sample, spectrum, arena);
    double *basis = find_subspace(sample, count, arena);
    if (!basis || !solve(project(sample, basis, count, arena), spectrum, arena))
        return false;
    double *lifted = new_matrix(arena, count, sample.dim);
    int d = (int)sample.dim, m = (int)count;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, d, m, 1, spectrum->directions, m,
                basis, d, 0, lifted, d);
    spectrum->directions = lifted;
    return true;
}

static bool is_kept(double variance, double cutoff) {
    return variance >= cutoff || variance * cutoff <= 1;
}

static double sum_of_squares(const double *values, size_t count, size_t stride) {
    return cblas_ddot((int)count, values, (int)stride, values, (int)stride);
}

/* Adds to each cutoff's score the log of what an independent draw should cost: the operations in
 * a step, times the root of the condition number, times the divergence, all on unseen draws. */
static void score(const Spectrum *spectrum, Sample unseen, const ShapeRequest *request,
                  double *scores, Arena *arena) {
    size_t m = spectrum->count, cells = unseen.count * unseen.dim;
    Sample along = project(unseen, spectrum->directions, m, arena);
    double *x = new_matrix(arena, m, 1), *g = new_matrix(arena, m, 1);
    for (size_t k = 0; k < m; k++) {
        x[k] = sum_of_squares(along.x + k, along.count, m);
        g[k] = sum_of_squares(along.g + k, along.count, m);
    }
    double unfitted = sum_of_squares(unseen.x, cells, 1) + sum_of_squares(unseen.g, cells, 1);
    /* The tree's own work; dense products run several times faster for each operation. */
    double step_cost = request->gradient_cost + 300 + 10 * (double)unseen.dim;
    for (size_t c = 0; c < N_CUTOFFS; c++) {
        double divergence = unfitted, widest = 1, narrowest = 1;
        size_t rank = 0;
        for (size_t k = 0; k < m; k++) {
            bool kept = is_kept(spectrum->variances[k], cutoffs[c]);
            double fitted = kept ? spectrum->variances[k] : 1, left = sqrt(x[k] / g[k]) / fitted;
            rank += kept;
            divergence += x[k] * (1 / fitted - 1) + g[k] * (fitted - 1);
            widest = MAX(left, widest);
            narrowest = MIN(left, narrowest);
        }
        scores[c] += log((step_cost + metric_cost(unseen.dim, rank) / 8) *
                         sqrt(widest / narrowest) * MAX(divergence, 1e-12 * unfitted));
    }
}

static double choose_cutoff(Sample sample, size_t count, const ShapeRequest *request,
                            Arena *arena) {
    size_t half = sample.count / 2;
    Sample folds[2] = {slice(sample, 0, half), slice(sample, half, sample.count - half)};
    double scores[N_CUTOFFS] = {0};
    for (size_t f = 0; f < 2; f++) {
        ArenaMark mark = arena_mark(arena);
        Spectrum spectrum;
        if (fit(folds[f], count, &spectrum, arena))
            score(&spectrum, folds[1 - f], request, scores, arena);
        arena_release(arena, mark);
    }
    size_t best = 0;
    for (size_t c = 1; c < N_CUTOFFS; c++)
        if (scores[c] < scores[best])
            best = c;
    return cutoffs[best];
}

/* Counted operations for the three fits of `count` directions. */
static double fit_cost(Sample sample, size_t count) {
    double m = (double)count;
    return 40 * (double)sample.count * (double)sample.dim * m + 300 * m * m * m;
}

/* As many directions as the draws can tell apart, the metric can hold and the budget allows. */
static size_t count_directions(Sample sample, const Metric *metric, const ShapeRequest *request) {
    size_t count = MIN(metric->max_rank, sample.count / 3);
    while (request->kind != METRIC_DENSE && count > SMALL_SUBSPACE &&
           fit_cost(sample, count) > request->budget)
        count = MAX(count * 3 / 4, SMALL_SUBSPACE);
    return count;
}

void fisher_fit_shape(Metric *metric, const Windows *const *windows, size_t chains,
                      ShapeRequest request, Arena *scratch) {
    metric_set_shape(metric, NULL, NULL, 0);
    Sample sample = gather(metric, windows, chains, scratch);
    if (sample.count < MIN_DRAWS || sample.dim == 1)
        return;
    size_t count = count_directions(sample, metric, &request);
    double cutoff = request.kind == METRIC_DENSE ? 1
                    : request.kind == METRIC_LOW_RANK
                        ? cutoffs[LOW_RANK_CUTOFF]
                        : choose_cutoff(sample, count, &request, scratch);
    Spectrum spectrum;
    if (isinf(cutoff) || !fit(sample, count, &spectrum, scratch))
        return;
    size_t rank = 0;
    for (size_t k = 0; k < count; k++) {
        if (!is_kept(spectrum.variances[k], cutoff))
            continue;
        memmove(spectrum.directions + rank * sample.dim, spectrum.directions + k * sample.dim,
                sample.dim * sizeof(double));
        spectrum.variances[rank++] = spectrum.variances[k];
    }
    metric_set_shape(metric, spectrum.directions, spectrum.variances, rank);
}
