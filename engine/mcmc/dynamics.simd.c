/* The vector loops of hamiltonian.h. Vectors are padded with zeros, so no loop has a remainder. */
#include "mcmc/hamiltonian.h"

typedef double Lanes
    __attribute__((vector_size(METRIC_LANES * sizeof(double)), aligned(8), may_alias));

#define AT(vector, i) (*(Lanes *)((vector) + (i)))
#define TOTAL(lanes) (((lanes)[0] + (lanes)[2]) + ((lanes)[1] + (lanes)[3]))

enum { BLOCK = 4 * METRIC_LANES };

/* out = base + rows' weights. Four sums at a time hide the latency of each. */
static inline void add_rows(const Metric *metric, const double *weights, const double *base,
                            double *out) {
    size_t padded = metric->padded, count = metric->rank, i = 0;
    for (; i + BLOCK <= padded; i += BLOCK) {
        Lanes sums[4] = {0};
        const double *row = metric->rows + i;
        for (size_t k = 0; k < count; k++, row += padded) {
#pragma GCC unroll 4
            for (size_t j = 0; j < 4; j++)
                sums[j] += weights[k] * AT(row, j * METRIC_LANES);
        }
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++)
            AT(out, i + j * METRIC_LANES) = sums[j] + AT(base, i + j * METRIC_LANES);
    }
    for (; i < padded; i += METRIC_LANES) {
        Lanes sum = {0};
        for (size_t k = 0; k < count; k++)
            sum += weights[k] * AT(metric->rows, k * padded + i);
        AT(out, i) = sum + AT(base, i);
    }
}

static inline double dot(size_t padded, const double *a, const double *b) {
    Lanes sums[4] = {0};
    size_t i = 0;
    for (; i + BLOCK <= padded; i += BLOCK)
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++)
            sums[j] += AT(a, i + j * METRIC_LANES) * AT(b, i + j * METRIC_LANES);
    Lanes sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; i < padded; i += METRIC_LANES)
        sum += AT(a, i) * AT(b, i);
    return TOTAL(sum);
}

/* Reading the rows takes longer than the arithmetic, so each band of METRIC_LANES rows serves
 * twice: left of the diagonal it also stands for its mirror image. */
static void apply_dense(const Metric *metric, const double *in, double *out) {
    size_t padded = metric->padded;
    for (size_t k = 0; k < padded; k += METRIC_LANES) {
        const double *band = metric->rows + k * padded;
        Lanes weights = AT(in, k), dots[METRIC_LANES];
#pragma GCC unroll 4
        for (size_t j = 0; j < METRIC_LANES; j++)
            dots[j] = AT(band + j * padded, k) * weights;
        for (size_t i = 0; i < k; i += METRIC_LANES) {
            Lanes sum = AT(out, i);
#pragma GCC unroll 4
            for (size_t j = 0; j < METRIC_LANES; j++) {
                Lanes entries = AT(band + j * padded, i);
                dots[j] += entries * AT(in, i);
                sum += entries * weights[j];
            }
            AT(out, i) = sum;
        }
        AT(out, k) = (Lanes){TOTAL(dots[0]), TOTAL(dots[1]), TOTAL(dots[2]), TOTAL(dots[3])};
    }
}

/* out = B in, for a metric of some rank. */
static void apply_shape(const Metric *metric, const double *in, double *out) {
    if (metric->kind == METRIC_DENSE) {
        apply_dense(metric, in, out);
        return;
    }
    double *weights = metric->work + metric->padded;
    for (size_t k = 0; k < metric->rank; k++)
        weights[k] =
            metric->stretch[k] * dot(metric->padded, metric->rows + k * metric->padded, in);
    add_rows(metric, weights, in, out);
}

static inline void whiten(const Metric *metric, Particle *particle) {
    const double *scale = metric->scale, *gradient = particle->gradient;
    double *scaled = metric->rank ? metric->work : particle->force;
    size_t padded = metric->padded;
    for (size_t i = 0; i < padded; i += METRIC_LANES) {
        AT(scaled, i) = AT(scale, i) * AT(gradient, i);
    }
    if (metric->rank)
        apply_shape(metric, scaled, particle->force);
}

static void depart(const Metric *metric, Stride stride, const Particle *from, Particle *to) {
    const double *scale = metric->scale, *force = from->force, *before = from->momentum;
    const double *origin = from->x, *velocity = to->momentum;
    double *momentum = to->momentum, *x = to->x;
    size_t padded = metric->padded;
    for (size_t i = 0; i < padded; i += METRIC_LANES) {
        AT(momentum, i) = AT(before, i) + stride.kick * AT(force, i);
    }
    if (metric->rank) {
        apply_shape(metric, momentum, metric->work);
        velocity = metric->work;
    }
    for (size_t i = 0; i < padded; i += METRIC_LANES) {
        AT(x, i) = AT(origin, i) + stride.drift * AT(scale, i) * AT(velocity, i);
    }
}

static double arrive(const Metric *metric, Stride stride, Particle *particle) {
    const double *force = particle->force;
    double *momentum = particle->momentum;
    size_t padded = metric->padded;
    whiten(metric, particle);
    for (size_t i = 0; i < padded; i += METRIC_LANES) {
        AT(momentum, i) += stride.kick * AT(force, i);
    }
    return 0.5 * dot(padded, momentum, momentum);
}

static bool join(size_t padded, const Momenta *early, const Momenta *late, double *sum) {
    const Momenta a = *early, b = *late;
    Lanes dots[6] = {0};
    for (size_t i = 0; i < padded; i += METRIC_LANES) {
        Lanes whole = AT(a.sum, i) + AT(b.sum, i);
        Lanes front = AT(a.sum, i) + AT(b.first, i), back = AT(a.last, i) + AT(b.sum, i);
        dots[0] += whole * AT(a.first, i);
        dots[1] += whole * AT(b.last, i);
        dots[2] += front * AT(a.first, i);
        dots[3] += front * AT(b.first, i);
        dots[4] += back * AT(a.last, i);
        dots[5] += back * AT(b.last, i);
        AT(sum, i) = whole;
    }
    bool onward = true;
#pragma GCC unroll 6
    for (size_t j = 0; j < 6; j++)
        onward &= TOTAL(dots[j]) > 0;
    return !onward;
}

const Dynamics SIMD_NAME(dynamics) = {whiten, depart, arrive, join};
