/* Starting from the mode, for INIT_MAP. */
#pragma once

#include "mcmc/kernel.h"

/* Climbs from the chain's point, and records the MAP estimate in chain->mode. Then puts the first
 * chain at the mode of the density that it samples, and any other at a distance from it. Each chain
 * climbs by itself, so separate modes are not hidden. Where there is no mode the point stays. */
bool start_from_mode(Chain *, Error *);
