/* Hamiltonian dynamics in a metric's whitened coordinates, where momentum is standard normal. */
#pragma once

#include "base/cpu.h"
#include "mcmc/kernel.h"
#include "mcmc/metric.h"

/* A trajectory whose energy rises by more than this has diverged. */
#define DIVERGENT_ENERGY 1000.0

typedef struct {
    double *x, *gradient;
    double *force; /* A' gradient */
    double *momentum;
    double lp, kinetic, energy;
} Particle;

/* One step is: momentum += kick * force; x += drift * A momentum; momentum += kick * force.
 * Any such step is reversible and keeps volume. */
typedef struct {
    double kick, drift;
} Stride;

/* The textbook leapfrog. */
static inline Stride stride_plain(double step_size) {
    return (Stride){0.5 * step_size, step_size};
}

/* For a fitted metric: the step that turns a standard normal's orbit by exactly the angle
 * 2 asin(step_size / 2), so that only departures from that normal cost energy. step_size < 2. */
Stride stride_matched(double step_size);

/* A stride of the same kind, with the step size divided by `parts`. */
Stride stride_part(Stride, int parts);

/* The same step, back in time. */
static inline Stride stride_reversed(Stride stride) {
    return (Stride){-stride.kick, -stride.drift};
}

/* The ends of a stretch of trajectory, in the order of integration, and its summed momentum. */
typedef struct {
    const double *first, *last, *sum;
} Momenta;

/* The vector loops, compiled for each instruction set. */
typedef struct {
    /* Sets `force` from `gradient`. */
    void (*whiten)(const Metric *, Particle *);
    /* The first kick and the drift. */
    void (*depart)(const Metric *, Stride, const Particle *from, Particle *to);
    /* The second kick; returns the kinetic energy. */
    double (*arrive)(const Metric *, Stride, Particle *);
    /* Sums two adjacent stretches into `sum`, which may be either's own, and says whether the
     * whole makes a U-turn, or either does when extended by the other's nearest point. */
    bool (*join)(size_t padded, const Momenta *early, const Momenta *late, double *sum);
} Dynamics;

SIMD_DECLARE(Dynamics, dynamics);

Particle particle_new(const Metric *, Arena *);
/* Copies the chain's point, and nothing else, into the particle. */
void particle_place(Particle *, const Chain *);
/* Puts the particle at the chain's point, with fresh momentum. */
void particle_launch(Particle *, Chain *, const Metric *);
/* Rescales a launched particle's momentum. */
void particle_set_kinetic(Particle *, size_t dim, double kinetic);
/* Moves the chain's point to the particle. */
void particle_accept(const Particle *, Chain *);

/* `to` may be `from`. A rejected point gets infinite energy; false means that the Error is set. */
bool leapfrog(Chain *, const Metric *, Stride, const Particle *from, Particle *to, Error *);
