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
/* A gradient that varies by less than this share of itself is constant. */
#define ROUNDING 1e-13
/* Added to both diagonals, relative to their means: a direction with no evidence gets S = 1. */
#define RIDGE 1e-10

/* Fits of these small sizes take well under a millisecond, and need no budget. */
enum { SMALL_DIM = 32, SMALL_SUBSPACE = 12 };
enum { MIN_DRAWS = 8, POWER_ITERATIONS = 2 };

/* A direction is kept if its variance is outside [1 / cutoff, cutoff]. */
static const double cutoffs[] = {INFINITY, 8, 4, 2, 1.4, 1};
enum { N_CUTOFFS = COUNT_OF(cutoffs), LOW_RANK_CUTOFF = 3 };

/* Centred rows of x / scale and g * scale, or their projections. */
typedef struct {
    const double *x, *g;
    size_t count, dim;
} Sample;

/* One way of fitting, and how it did on unseen draws. */
typedef struct {
    size_t count; /* of directions */
    double cutoff;
    double divergence;
} Trial;

/* Sums over the folds, of logs. */
typedef struct {
    double cost, divergence;
} Score;

/* The eigenvectors of S, as rows, and its eigenvalues. */
typedef struct {
    double *directions, *variances;
    size_t count;
} Spectrum;

void fisher_fit_scale(Metric *metric, const Windows *const *windows, size_t chains) {
    for (size_t i = 0; i < metric->dim; i++) {
        double x = 0, g = 0, count = 0, slope = 0;
        for (size_t c = 0; c < chains; c++) {
            x += windows_squares(windows[c], i);
            g += windows_squares(windows[c], metric->dim + i);
            count += windows_count(windows[c]);
            slope = fmax(slope, fabs(windows[c]->current.mean[metric->dim + i]));
        }
        bool is_straight = g <= count * slope * slope * ROUNDING * ROUNDING;
        double scale = is_straight ? sqrt(x / count) : sqrt(sqrt(x / g));
        if (scale > 0 && isfinite(scale))
            metric->scale[i] = MIN(MAX(scale, MIN_SCALE), MAX_SCALE);
    }
    if (metric->kind == METRIC_UNIT)
        metric->kind = METRIC_DIAGONAL;
}

static void heed_stop(const ShapeRequest *request, const Arena *arena) {
    if (request->stop && *request->stop)
        trap_throw(arena->budget->trap, ERROR_STOPPED, (Position){0}, "stopped");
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
static bool solve(Sample sample, const ShapeRequest *request, Spectrum *spectrum, Arena *arena) {
    size_t dim = sample.dim;
    int d = (int)dim;
    double *inner = outer_products(sample.x, sample.count, dim, arena);
    double *factor = outer_products(sample.g, sample.count, dim, arena);
    double *values = new_matrix(arena, dim, 1), *solution = new_matrix(arena, dim, dim);
    if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', d, factor, d) != 0 ||
        LAPACKE_dsygst(LAPACK_COL_MAJOR, 2, 'L', d, inner, d, factor, d) != 0)
        return false;
    heed_stop(request, arena);
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', d, inner, d, values) != 0)
        return false;
    heed_stop(request, arena);
    for (size_t k = 0; k < dim; k++)
        cblas_dscal(d, sqrt(sqrt(MAX(values[k], 1e-24 * values[dim - 1]))), inner + k * dim, 1);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, d, d, 1, factor, d,
                inner, d);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, d, d, 1, inner, d, 0, solution, d);
    heed_stop(request, arena);
    *spectrum = (Spectrum){solution, values, dim};
    return LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', d, solution, d, values) == 0 &&
           values[0] > 0 && isfinite(values[dim - 1]);
}

/* Finds `count` directions; all of them if that is the dimension. */
static bool fit(Sample sample, size_t count, const ShapeRequest *request, Spectrum *spectrum,
                Arena *arena) {
    heed_stop(request, arena);
    if (count == sample.dim)
        return solve(sample, request, spectrum, arena);
    double *basis = find_subspace(sample, count, arena);
    if (!basis || !solve(project(sample, basis, count, arena), request, spectrum, arena))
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
                  Score *scores, Arena *arena) {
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
        divergence = log(MAX(divergence, 1e-12 * unfitted));
        scores[c].divergence += divergence;
        scores[c].cost += divergence + log((step_cost + metric_cost(unseen.dim, rank) / 8) *
                                           sqrt(widest / narrowest));
    }
}

/* Holds out the first quarter of the draws, and then the last: with four chains, a chain. */
static Trial try_fit(Sample sample, size_t count, const ShapeRequest *request, Arena *arena) {
    size_t unseen = sample.count / 4, seen = sample.count - unseen;
    Score scores[N_CUTOFFS] = {0};
    for (size_t fold = 0; fold < 2; fold++) {
        ArenaMark mark = arena_mark(arena);
        Spectrum spectrum;
        if (!fit(slice(sample, fold ? 0 : unseen, seen), count, request, &spectrum, arena))
            return (Trial){count, INFINITY, INFINITY};
        score(&spectrum, slice(sample, fold ? seen : 0, unseen), request, scores, arena);
        arena_release(arena, mark);
    }
    size_t best = 0;
    for (size_t c = 1; c < N_CUTOFFS; c++)
        if (scores[c].cost < scores[best].cost)
            best = c;
    return (Trial){count, cutoffs[best], scores[best].divergence};
}

/* Counted operations for the three fits of `count` directions. */
static double fit_cost(Sample sample, size_t count) {
    double m = (double)count;
    return (count == sample.dim ? 8 : 50) * (double)sample.count * (double)sample.dim * m +
           300 * m * m * m;
}

/* A subspace as large as the draws can tell apart, the metric can hold and the budget allows. */
static size_t count_directions(Sample sample, const Metric *metric, double budget) {
    size_t count = MIN(metric->max_rank, sample.count / 3);
    while (count > SMALL_SUBSPACE && fit_cost(sample, count) > budget)
        count--;
    return count;
}

/* With few draws for its dimension, a fit of every direction is exact for a normal posterior but
 * wild for others, so it competes with a fit in a subspace. */
static Trial choose_fit(Sample sample, const Metric *metric, const ShapeRequest *request,
                        Arena *arena) {
    size_t dim = sample.dim;
    /* A rank that has made trajectories short must not be lost because they are. */
    double budget =
        MAX(request->budget, fit_cost(sample, 2 * metric->rank >= dim ? dim : metric->rank));
    if (request->kind == METRIC_DENSE || dim <= SMALL_DIM)
        budget = INFINITY;
    bool may_fit_all = metric->max_rank == dim && 3 * sample.count >= 4 * (dim + MIN_DRAWS) &&
                       fit_cost(sample, dim) <= budget;
    size_t count = count_directions(sample, metric, budget);
    if (request->kind == METRIC_DENSE)
        return (Trial){.count = may_fit_all ? dim : count, .cutoff = 1};
    if (request->kind == METRIC_LOW_RANK)
        return (Trial){.count = count, .cutoff = cutoffs[LOW_RANK_CUTOFF]};
    if (!may_fit_all || count == dim)
        return try_fit(sample, count, request, arena);
    Trial all = try_fit(sample, dim, request, arena);
    Trial part = try_fit(sample, MIN(count, dim / 2), request, arena);
    return all.divergence < part.divergence ? all : part;
}

void fisher_fit_shape(Metric *metric, const Windows *const *windows, size_t chains,
                      ShapeRequest request, Arena *scratch) {
    Sample sample = gather(metric, windows, chains, scratch);
    Trial trial = {.cutoff = INFINITY};
    if (sample.count >= MIN_DRAWS && sample.dim > 1)
        trial = choose_fit(sample, metric, &request, scratch);
    metric_clear_shape(metric);
    Spectrum spectrum;
    if (isinf(trial.cutoff) || !fit(sample, trial.count, &request, &spectrum, scratch))
        return;
    size_t rank = 0;
    for (size_t k = 0; k < spectrum.count; k++) {
        if (!is_kept(spectrum.variances[k], trial.cutoff))
            continue;
        memmove(spectrum.directions + rank * sample.dim, spectrum.directions + k * sample.dim,
                sample.dim * sizeof(double));
        spectrum.variances[rank++] = spectrum.variances[k];
    }
    metric_set_shape(metric, spectrum.directions, spectrum.variances, rank, scratch);
}
