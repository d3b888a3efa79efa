/* Leapfrog steps that split where the posterior curves too sharply for them (after Bou-Rabee,
 * Carpenter, Kleppe and Liu 2025).
 *
 * A step that changes the energy too much is taken in the fewest of 2, 4, 8 ... parts that keep it
 * steady, or whole if none do. It may join a trajectory only if the same rule leads back from its
 * end, so that the trajectory is the same from each of its points. */
#pragma once

#include "mcmc/hamiltonian.h"

/* The most that a whole step may change the energy. A lower limit would block useful moves, since
 * steps that barely break it seldom lead back. */
#define WHOLE_STEP_ENERGY 7.0

/* Takes the steps of one trajectory. */
typedef struct {
    Chain *chain;
    const Metric *metric;
    Particle *spare;
    int64_t steps;  /* leapfrog steps so far, those tried in vain included */
    int most_parts; /* into which a step has been split; 0 if none has */
    Error *error;
} Integrator;

typedef enum {
    SPLIT_DONE,
    SPLIT_ONE_WAY, /* the rule does not lead back */
    SPLIT_FAILED,  /* the Error is set */
} Split;

/* `to` holds the whole step from `from`, which broke WHOLE_STEP_ENERGY, and gets the step to take.
 * It may trade its vectors with the spare particle. */
Split split_step(Integrator *, Stride, const Particle *from, Particle *to);
