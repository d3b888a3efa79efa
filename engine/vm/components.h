/* Strongly connected components of a directed graph. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    uint32_t from, to;
} Arc;

/* Numbers each vertex's component so that an arc never leads to a higher number, and returns how
 * many there are. The arena is for scratch. */
size_t find_components(Arena *, size_t n_vertices, const Arc *, size_t n_arcs, uint32_t *component);
