/* Leapfrog steps that split where the posterior curves too sharply for them (after Bou-Rabee,
 * Carpenter, Kleppe and Liu 2025).
 *
 * A step that changes the energy too much is taken in the fewest of 2, 4, 8 ... parts that keep it
 * steady, or whole if none do. It may join a trajectory only if the same rule leads back from its
 * end, so that the trajectory is the same from each of its points. */
#pragma once

#include "mcmc/hamiltonian.h"

/* Takes the steps of one trajectory. */
typedef struct {
    Chain *chain;
    const Metric *metric;
    Particle *spare;
    int64_t steps;     /* leapfrog steps so far, those tried in vain included */
    int most_parts;    /* into which a step has been split; 0 if none has */
    double split_rise; /* the most energy that a step would have added, had it not been split */
    bool may_split;
    Error *error;
} Integrator;

typedef enum {
    SPLIT_NEEDLESS,
    SPLIT_DONE,    /* in parts, or whole since none will do */
    SPLIT_ONE_WAY, /* the rule does not lead back */
    SPLIT_FAILED,  /* the Error is set */
} Split;

/* Takes one step. `to` may trade its vectors with the spare particle. */
Split split_step(Integrator *, Stride, const Particle *from, Particle *to);
