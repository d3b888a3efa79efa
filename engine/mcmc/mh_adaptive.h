/* The normal random walk that tunes itself. Most of warm-up is sweeps along learnt directions
 * (directions.h); the rest moves along all of them at once, as sampling does, and tunes the length
 * of that step. Nothing changes after warm-up. */
#pragma once

#include "mcmc/directions.h"
#include "mcmc/kernel.h"

typedef struct {
    Directions directions;
    int64_t planned_sweeps;
    double *reversals; /* for each direction, how often its adaptation has changed sign */
    double *last_push;
    double log_step; /* the length of a joint step, in scales */
    /* Scratch. */
    double *scales; /* exp(log_scale), or NaN first while it is stale */
    double *current, *trial, *distances, *log_ratios;
} AdaptiveWalk;

/* Also sets the chain's warm-up, if the user left that open. */
void adaptive_walk_init(AdaptiveWalk *, Chain *);
void adaptive_walk_visit(AdaptiveWalk *, Codec *);

static inline bool adaptive_walk_is_sweeping(const AdaptiveWalk *walk) {
    return walk->directions.sweeps < walk->planned_sweeps;
}

/* A whole transition, while it is sweeping. */
bool adaptive_walk_sweep(AdaptiveWalk *, Chain *, Transition *, Error *);
/* A joint step, afterwards. */
void adaptive_walk_propose(AdaptiveWalk *, Chain *, double *to);
/* After either; `probability` is that of accepting the joint step. */
void adaptive_walk_adapt(AdaptiveWalk *, Chain *, double probability);
