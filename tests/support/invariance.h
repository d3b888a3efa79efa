/* An exact test of a kernel (Gandy and Scott 2020): chains that start from independent draws of the
 * target must still be such draws after a few transitions. */
#pragma once

#include "mcmc/kernel.h"

/* A distribution that can be drawn exactly, in the chain's space. */
typedef struct {
    void (*draw)(Rng *, size_t dim, double *x);
    /* Maps a draw to independent standard normal values. */
    void (*score)(size_t dim, const double *x, double *z);
} ExactLaw;

/* That of density_log_gammas. */
extern const ExactLaw law_log_gammas;

/* A Gamma(shape, 1) draw, and the normal score of one. */
double exact_gamma_draw(Rng *, int shape);
double exact_gamma_score(double value, int shape);

typedef bool TransitionFunction(Chain *, Transition *, Error *);

typedef struct {
    /* Over the scores' means, their squares and the products of neighbours. */
    double largest_z;
    double moved; /* the fraction of chains that left their start */
} Invariance;

/* A right kernel stays under this, and a broken one should exceed it. */
#define INVARIANCE_LIMIT 4.5

/* Uses the chain's tuning as it stands, so advance it past its warm-up first. `transition` is
 * chain->type->transition, or a mutant of it. Fails the test on an error. */
Invariance invariance_measure(Chain *, TransitionFunction *transition, const ExactLaw *,
                              int replicates, int steps);
