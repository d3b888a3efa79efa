/* Tables of constants that are read at an offset which is a symbol, as in interpolation. */
#include "graph/nodes.h"

enum { MOST_PRIMITIVES = 200 }; /* each search goes through all of them */

const Primitive *graph_table(Graph *g, const Real *cells, size_t count) {
    graph_tick(g);
    for (size_t i = 0; i < g->primitives.count; i++) {
        const Primitive *known = g->primitives.items[i];
        if (known->table_size == count && memcmp(known->table, cells, count * sizeof *cells) == 0)
            return known;
    }
    for (size_t i = 0; i < count; i++)
        if (!real_is_constant(cells[i]))
            return NULL;
    if (g->primitives.count >= MOST_PRIMITIVES)
        return NULL;
    Primitive table = {1, .table = arena_copy(g->lasting, cells, count * sizeof *cells),
                       .table_size = count};
    return arena_copy(g->lasting, &table, sizeof table);
}
