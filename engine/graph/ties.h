/* Where rearranged arithmetic could change what a program decides. */
#pragma once

#include "graph/nodes.h"

/* fmin, fmax, abs and selects return one of their operands, so a difference such as
 * t/3 - fmin(t, d)/3 is exactly 0 over a whole region, unless its sides are rounded differently.
 * True if a check, a comparison or a root reads such a difference: trace it again, `stepwise`. */
bool graph_rests_on_ties(Graph *);
