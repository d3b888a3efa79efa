/* One transition of multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017). */
#pragma once

#include "mcmc/hamiltonian.h"

enum { TREE_MAX_DEPTH = 20 };

/* Scratch memory; nothing in it outlives a transition. */
typedef struct Tree Tree;

Tree *tree_new(const Metric *, int max_depth, Arena *);

typedef struct {
    int depth;
    int64_t steps;
} TreeSize;

/* Moves the chain's point, and fills all of the Transition but its columns. `max_depth` is no more
 * than the tree was made for. */
bool tree_transition(Tree *, Chain *, const Metric *, Stride, int max_depth, Transition *,
                     TreeSize *, Error *);
