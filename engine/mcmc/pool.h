/* The tuning that a group of chains shares. meeting.c decides when. */
#pragma once

#include "mcmc/group.h"

/* Repeats aim at this many iterations for an independent draw. */
#define WANTED_SLOWNESS 3

/* Changes no chain, so it may be interrupted. The result lives in `scratch`. */
Metric pool_fit_metric(Group, Arena *scratch);
/* The geometric mean, but no chain gets much more than it found for itself. Also decides whether
 * the posterior is near normal, and what energy is high. */
void pool_step(Group);
/* Takes smaller steps after rough trajectories or in a funnel, or changes stride; true if it did
 * either. */
bool pool_revise_step(Group);
/* As when the last fit changed the metric so much that the step has not yet caught up. */
bool pool_is_off_target(Group);
void pool_repeats(Group);
