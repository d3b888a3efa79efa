/* One transition of multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017). */
#pragma once

#include "mcmc/hamiltonian.h"

enum { TREE_MAX_DEPTH = 20 };

/* Scratch memory; nothing in it outlives a transition. */
typedef struct Tree Tree;

Tree *tree_new(const Metric *, int max_depth, Arena *);

typedef struct {
    Stride stride;
    int max_depth;   /* no more than the tree was made for */
    int short_depth; /* a stretch of this depth counts as a U-turn */
    /* Unless this is 0, a trajectory that starts above `high_energy` divides its step by it, and
     * has no short depth. No draw may then cross that energy, since other steps would lead back. */
    int high_divisor;
    double high_energy;
    bool may_split;       /* its steps, as split.h says */
    double kinetic;       /* that of the last transition's draw, for overrelax.h; or 0 */
    double start_kinetic; /* if it has been drawn already; or 0 */
} TreePlan;

typedef struct {
    int depth;
    int64_t steps;
    int most_parts; /* into which a step was split; 0 if none was */
    double kinetic; /* the draw's kinetic energy */
} TreeResult;

/* Moves the chain's point, and fills all of the Transition but its columns. */
bool tree_transition(Tree *, Chain *, const Metric *, TreePlan, Transition *, TreeResult *,
                     Error *);
