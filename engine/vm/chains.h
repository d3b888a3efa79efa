/* First-order linear recurrences, such as an autoregression, a GARCH variance or a decaying stock.
 * A chain is a run of products and rows, each of which reads the one before it and no other. */
#pragma once

#include "graph/nodes.h"

/* If the nodes, which are in the order of their making, are long chains and nothing else, puts
 * them chain by chain. `groups` is by node, and is equal for exactly these. `next` is scratch, by
 * node, and zero for these before and after. */
bool chains_arrange(const Graph *, Arena *, NodeId *nodes, size_t count, const uint32_t *groups,
                    uint32_t *next);

/* How many of the arranged nodes, from the first, are one chain. */
size_t chain_length(const Graph *, const NodeId *nodes, size_t count);
