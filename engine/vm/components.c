/* Tarjan (1972), with an explicit stack. */
#include "vm/components.h"

typedef struct {
    uint32_t next_arc; /* 1 + index of the first arc not yet followed, or 0 */
    uint32_t order, lowest, parent, below;
    bool done;
} Vertex;

size_t find_components(Arena *arena, size_t n_vertices, const Arc *arcs, size_t n_arcs,
                       uint32_t *component) {
    Vertex *vertices = ARENA_NEW(arena, Vertex, n_vertices);
    uint32_t *following = ARENA_NEW(arena, uint32_t, n_arcs);
    for (uint32_t i = 0; i < n_arcs; i++) {
        following[i] = vertices[arcs[i].from].next_arc;
        vertices[arcs[i].from].next_arc = i + 1;
    }
    const uint32_t none = UINT32_MAX;
    uint32_t visited = 0, found = 0, top = none;
    for (uint32_t root = 0; root < n_vertices; root++) {
        uint32_t at = vertices[root].order ? none : root, parent = none;
        while (at != none) {
            Vertex *v = &vertices[at];
            if (!v->order) {
                visited++;
                *v = (Vertex){v->next_arc, visited, visited, parent, top, false};
                top = at;
            }
            if (v->next_arc) {
                uint32_t to = arcs[v->next_arc - 1].to;
                if (!vertices[to].order) { /* the arc is looked at again on the way back */
                    parent = at;
                    at = to;
                    continue;
                }
                if (!vertices[to].done)
                    v->lowest = MIN(v->lowest, vertices[to].lowest);
                v->next_arc = following[v->next_arc - 1];
                continue;
            }
            if (v->lowest == v->order) {
                for (; top != v->below; top = vertices[top].below) {
                    vertices[top].done = true;
                    component[top] = found;
                }
                found++;
            }
            at = v->parent;
        }
    }
    return found;
}
