/* Where a chain begins. */
#pragma once

#include "mcmc/kernel.h"

/* Sets chain->point to a place with a finite density: the given values, with the parameters that
 * they leave out drawn uniformly from (-2, 2) on the unconstrained scale. */
bool start_find(Chain *, Error *);
