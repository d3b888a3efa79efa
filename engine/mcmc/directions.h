/* Directions along which a density looks round, learnt without gradients.
 *
 * A sweep moves along each direction in turn, with a scale of its own that the sampler adapts, so
 * that no direction can stay frozen however badly the target is scaled. At the end of each window
 * of sweeps, the directions are turned to whiten what the chain covered in it: with the directions
 * as the columns of L, L becomes L chol(C), for the covariance C in their own coordinates. */
#pragma once

#include "base/arena.h"
#include "base/codec.h"

/* Beyond this a covariance takes too long to learn, and the directions stay the axes. */
#define DIRECTIONS_MAX_TURNED 128

typedef struct {
    size_t dim;
    double *factor;    /* L, lower triangular, column by column; NULL for the axes */
    double *log_scale; /* of the density along each, in units of that column */
    int64_t sweeps;    /* observed so far */
    int64_t window_start;
    /* Over the window, in the directions' coordinates. */
    double *position, *mean, *jumps, *comoment;
} Directions;

/* Starts from the axes, with scale 1. The arena throws. */
void directions_init(Directions *, size_t dim, bool may_turn, Arena *);
void directions_visit(Directions *, Codec *);

/* Sets `to` to `from` plus `distance` along direction j, in the values that j touches alone. */
void directions_move(const Directions *, size_t j, const double *from, double distance, double *to);
/* Copies the values that j touches. */
void directions_copy(const Directions *, size_t j, const double *from, double *to);

/* Takes the distances that a sweep moved, out of `planned` sweeps in all. True when that ends a
 * window, after which the scales need adapting afresh. */
bool directions_observe(Directions *, const double *distances, int64_t planned);
/* In the last window only the scales are adapted. */
bool directions_are_final(const Directions *, int64_t planned);

/* The geometric mean of the scales, in the parameters' units. */
double directions_typical_scale(const Directions *);

/* Enough sweeps to learn from, for a warm-up whose length the user left open. */
int64_t directions_default_sweeps(size_t dim);
