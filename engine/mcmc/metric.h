/* A metric as a change of variables x = A z, under which the posterior is near a standard normal.
 * The inverse mass matrix is A A'. A = diag(scale) B, with B symmetric:
 *
 *   unit, diagonal   B = I
 *   low rank         B = I + U' diag(stretch) U, for `rank` orthonormal rows U
 *   dense            B, written out */
#pragma once

#include "base/arena.h"
#include "base/codec.h"

/* Also what a user may ask for, and then METRIC_AUTO lets warm-up choose. */
typedef enum {
    METRIC_AUTO,
    METRIC_UNIT,
    METRIC_DIAGONAL,
    METRIC_LOW_RANK,
    METRIC_DENSE
} MetricKind;

/* Vectors are padded with zeros to a multiple of this. */
enum { METRIC_LANES = 4 };

typedef struct {
    MetricKind kind;
    size_t dim, padded;
    size_t rank, max_rank; /* max_rank == dim leaves room for the dense form */
    double *scale;
    double *rows; /* U or B, `padded` apart; B has `padded` rows too */
    double *stretch;
    double *work; /* scratch for two vectors */
} Metric;

/* The unit metric. The arena throws when memory runs out. */
Metric metric_new(Arena *, size_t dim, size_t max_rank);

/* `directions` holds `rank` orthonormal rows of `dim`, along which the variance of x / scale is
 * `variances`. Keeps the scale, and takes whichever form is quicker to apply. */
void metric_set_shape(Metric *, const double *directions, const double *variances, size_t rank,
                      Arena *scratch);
/* Leaves the scale alone. */
void metric_clear_shape(Metric *);
/* Between metrics made with the same sizes. */
void metric_copy(Metric *to, const Metric *from);

/* Floating-point operations that B adds to one leapfrog step. */
double metric_cost(size_t dim, size_t rank);
const char *metric_name(const Metric *);
/* The diagonal of A A', in the metric's scratch. */
const double *metric_variances(Metric *);
void metric_visit(Metric *, Codec *);
