#include "mcmc/metric.h"

#include <cblas.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* Loads that straddle two lines of the cache take twice as long. */
static double *new_aligned(Arena *arena, size_t rows, size_t padded) {
    double *block = ARENA_NEW(arena, double, rows *padded + METRIC_LANES);
    return block + -(uintptr_t)block / sizeof *block % METRIC_LANES;
}

Metric metric_new(Arena *arena, size_t dim, size_t max_rank) {
    size_t padded = (dim + METRIC_LANES - 1) / METRIC_LANES * METRIC_LANES;
    Metric metric = {.kind = METRIC_UNIT, .dim = dim, .padded = padded, .max_rank = max_rank};
    metric.scale = ARENA_NEW(arena, double, padded);
    metric.work = new_aligned(arena, 2, padded);
    metric.stretch = ARENA_NEW(arena, double, max_rank + 1);
    metric.rows = new_aligned(arena, max_rank == dim ? padded : max_rank, padded);
    for (size_t i = 0; i < dim; i++)
        metric.scale[i] = 1;
    return metric;
}

static bool dense_is_quicker(size_t dim, size_t rank) {
    return 2 * rank >= dim;
}

double metric_cost(size_t dim, size_t rank) {
    return (double)dim * (dense_is_quicker(dim, rank) ? 4 * (double)dim : 8 * (double)rank);
}

static size_t row_count(const Metric *metric) {
    return metric->kind == METRIC_DENSE ? metric->dim : metric->rank;
}

void metric_clear_shape(Metric *metric) {
    metric->kind = METRIC_DIAGONAL;
    metric->rank = 0;
}

static void write_dense(Metric *metric, const double *directions, Arena *scratch) {
    size_t dim = metric->dim, padded = metric->padded;
    int d = (int)dim;
    double *stretched = arena_copy(scratch, directions, metric->rank * dim * sizeof(double));
    for (size_t k = 0; k < metric->rank; k++)
        cblas_dscal(d, metric->stretch[k], stretched + k * dim, 1);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, d, d, (int)metric->rank, 1, stretched, d,
                directions, d, 0, metric->rows, (int)padded);
    for (size_t i = 0; i < dim; i++) {
        double *row = metric->rows + i * padded;
        row[i] += 1;
        /* Leapfrog steps are symplectic only if B is exactly symmetric. */
        for (size_t j = 0; j < i; j++)
            row[j] = metric->rows[j * padded + i];
    }
}

void metric_set_shape(Metric *metric, const double *directions, const double *variances,
                      size_t rank, Arena *scratch) {
    size_t dim = metric->dim;
    bool dense = metric->max_rank == dim && dense_is_quicker(dim, rank);
    metric->kind = dense ? METRIC_DENSE : rank ? METRIC_LOW_RANK : METRIC_DIAGONAL;
    metric->rank = rank;
    for (size_t k = 0; k < rank; k++)
        metric->stretch[k] = sqrt(variances[k]) - 1;
    if (dense)
        write_dense(metric, directions, scratch);
    for (size_t k = 0; !dense && k < rank; k++)
        memcpy(metric->rows + k * metric->padded, directions + k * dim, dim * sizeof(double));
}

void metric_copy(Metric *to, const Metric *from) {
    to->kind = from->kind;
    to->rank = from->rank;
    memcpy(to->scale, from->scale, from->dim * sizeof(double));
    memcpy(to->stretch, from->stretch, from->rank * sizeof(double));
    memcpy(to->rows, from->rows, row_count(from) * from->padded * sizeof(double));
}

const char *metric_name(const Metric *metric) {
    static const char *const names[] = {"auto", "unit", "diagonal", "low_rank", "dense"};
    return names[metric->kind];
}

const double *metric_variances(Metric *metric) {
    double *variances = metric->work;
    bool dense = metric->kind == METRIC_DENSE;
    for (size_t i = 0; i < metric->dim; i++)
        variances[i] = dense ? 0 : 1;
    for (size_t k = 0; k < row_count(metric); k++) {
        const double *row = metric->rows + k * metric->padded;
        double weight = dense ? 1 : metric->stretch[k] * (metric->stretch[k] + 2);
        for (size_t i = 0; i < metric->dim; i++)
            variances[i] += weight * row[i] * row[i];
    }
    for (size_t i = 0; i < metric->dim; i++)
        variances[i] *= metric->scale[i] * metric->scale[i];
    return variances;
}

void metric_visit(Metric *metric, Codec *codec) {
    bool room_for_dense = metric->max_rank == metric->dim;
    CODEC_ENUM(codec, &metric->kind, room_for_dense ? METRIC_DENSE + 1 : METRIC_DENSE);
    codec_size(codec, &metric->rank, metric->max_rank);
    codec_doubles(codec, metric->scale, metric->dim);
    codec_doubles(codec, metric->stretch, metric->rank);
    for (size_t k = 0; k < row_count(metric); k++)
        codec_doubles(codec, metric->rows + k * metric->padded, metric->dim);
}
