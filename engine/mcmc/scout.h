/* Where a chain starts again, once it has shown that the posterior has several modes.
 *
 * Restarting at random until the chains agree would herd them into the mode that is easiest to
 * reach, and hide the disagreement that warns of a better one. So many starts are climbed, and the
 * chain takes the high summit that the other chains are most likely to have missed. */
#pragma once

#include "mcmc/kernel.h"

/* Sets chain->point, as start_find does; to a random start if no climb ends on a summit. */
bool scout_start(Chain *, Error *);
