#include "mcmc/hamiltonian.h"

#include <math.h>
#include <string.h>

Stride stride_matched(double step_size) {
    /* With angle t: kick = tan(t / 2) and drift = sin(t). */
    double cosine = sqrt(1 - 0.25 * step_size * step_size);
    return (Stride){0.5 * step_size / cosine, step_size * cosine};
}

Stride stride_part(Stride stride, int parts) {
    /* This is the square of the cosine above, or 1 for the plain stride. */
    double square = stride.drift / (2 * stride.kick);
    double cosine = sqrt(1 - (1 - square) / (parts * parts));
    double step_size = stride.drift / sqrt(square) / parts;
    return (Stride){0.5 * step_size / cosine, step_size * cosine};
}

Particle particle_new(const Metric *metric, Arena *arena) {
    size_t n = metric->padded;
    double *block = ARENA_NEW(arena, double, 4 * n);
    return (Particle){
        .x = block, .gradient = block + n, .force = block + 2 * n, .momentum = block + 3 * n};
}

void particle_place(Particle *particle, const Chain *chain) {
    memcpy(particle->x, chain->point.x, chain->dim * sizeof(double));
    memcpy(particle->gradient, chain->point.gradient, chain->dim * sizeof(double));
    particle->lp = chain->point.lp;
}

void particle_launch(Particle *particle, Chain *chain, const Metric *metric) {
    particle_place(particle, chain);
    double squares = 0;
    for (size_t i = 0; i < chain->dim; i++) {
        double p = particle->momentum[i] = rng_normal(&chain->rng);
        squares += p * p;
    }
    SIMD_CHOOSE(dynamics)->whiten(metric, particle);
    particle->kinetic = 0.5 * squares;
    particle->energy = particle->kinetic - particle->lp;
}

void particle_set_kinetic(Particle *particle, size_t dim, double kinetic) {
    double factor = sqrt(kinetic / particle->kinetic);
#pragma omp simd
    for (size_t i = 0; i < dim; i++)
        particle->momentum[i] *= factor;
    particle->kinetic = kinetic;
    particle->energy = kinetic - particle->lp;
}

void particle_accept(const Particle *particle, Chain *chain) {
    memcpy(chain->point.x, particle->x, chain->dim * sizeof(double));
    memcpy(chain->point.gradient, particle->gradient, chain->dim * sizeof(double));
    chain->point.lp = particle->lp;
}

bool leapfrog(Chain *chain, const Metric *metric, Stride stride, const Particle *from, Particle *to,
              Error *error) {
    const Dynamics *loops = SIMD_CHOOSE(dynamics);
    loops->depart(metric, stride, from, to);
    Eval eval = chain_density(chain, to->x, &to->lp, to->gradient, error);
    to->kinetic = eval == EVAL_OK ? loops->arrive(metric, stride, to) : INFINITY;
    to->energy = to->kinetic - to->lp;
    if (isnan(to->energy))
        to->energy = INFINITY;
    return eval != EVAL_FAIL;
}
