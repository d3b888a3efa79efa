/* Kinetic energy is Gamma(dim / 2), whose cube root is nearly normal (Wilson and Hilferty 1931).
 * That is reflected about its mean (Adler 1981), and a Metropolis test makes the move exact. */
#include "mcmc/overrelax.h"

#include <math.h>

#define CORRELATION (-0.9)
/* In fewer dimensions the energy mixes fast enough, and the test rejects too often. */
#define MIN_DIM 8
/* The move stands in for a fresh draw only between energies within this many standard deviations,
 * so that a chain that is falling from a far start still sheds its speed at once. */
#define USUAL_SCORE 3

void overrelax_momentum(Particle *particle, Chain *chain, double previous) {
    if (chain->dim < MIN_DIM)
        return;
    double shape = 0.5 * (double)chain->dim;
    double mean = cbrt(shape - 1.0 / 3), sd = 1 / (3 * sqrt(mean));
    double low = mean - USUAL_SCORE * sd, high = mean + USUAL_SCORE * sd;
    double from = cbrt(previous), fresh = particle->kinetic;
    if (!(from > low && from < high && fresh > low * low * low && fresh < high * high * high))
        return;

    double before = (from - mean) / sd;
    double after =
        CORRELATION * before + sqrt(1 - CORRELATION * CORRELATION) * rng_normal(&chain->rng);
    double to = mean + sd * after, kinetic = to * to * to;
    double log_ratio = (3 * shape - 1) * log(to / from) - (kinetic - previous) +
                       0.5 * (after * after - before * before);
    if (!(to > low && to < high && rng_chance(&chain->rng, exp(log_ratio), 1)))
        kinetic = previous;
    particle_set_kinetic(particle, chain->dim, kinetic);
}

double overrelax_jump_variance(size_t dim) {
    return (double)dim * (dim < MIN_DIM ? 1 : 1 - CORRELATION);
}
