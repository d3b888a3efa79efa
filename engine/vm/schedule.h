/* The order in which a graph's nodes are computed: in batches that can share SIMD lanes, and for a
 * long objective, in tiles that run forward and backward while they are in cache. */
#pragma once

#include "graph/nodes.h"

/* Rows or terms in a tile. Not a power of two, so that columns fall in different cache sets. */
enum { TILE_SIZE = 504 };

enum {
    NODE_LIVE = 1,   /* something wanted depends on it */
    NODE_VARIES = 2, /* it has a derivative in the inputs */
    NODE_FEEDS = 4,  /* what is differentiated has a derivative in it */
    NODE_READ = 8,   /* by more than the objective */
};

/* What a program computes: the outputs and the graph's checks, and the objective if it has terms.
 */
typedef struct {
    const NodeId *outputs;
    size_t n_outputs;
    size_t n_differentiated; /* the first outputs */
    Terms objective;
} Goals;

/* Nodes of one operation and one tile, none of which needs another; or those of vm/chains.h. */
typedef struct {
    const NodeId *nodes;
    uint32_t count, tile;
    bool chained;
} Batch;

typedef struct {
    uint8_t *flags;  /* by node */
    uint32_t *tiles; /* by node. Only its own tile uses a node; tile 0 is shared by all. */
    uint32_t n_tiles;
    LIST(Batch) batches; /* by tile */
} Schedule;

/* The result lives in the graph's scratch. Inputs, constants and blocks' results are in no batch.
 */
Schedule schedule_graph(Graph *, const Goals *, bool find_chains);

/* Stable counting sort by keys[item], which are below n_keys. */
void sort_by_key(Arena *, uint32_t *items, size_t count, const uint32_t *keys, size_t n_keys);
