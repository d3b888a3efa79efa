/* The body of every row that works cell by cell. */
#pragma once

#include "lib/function.h"

/* Applies the row's `scalar` to each cell, repeating scalar arguments. */
Value function_each(const Call *);

/* Two ready `scalar` functions. The row's `detail` points to a Primitive, or to a unary or
 * binary Op. */
Real scalar_primitive(Graph *, const Function *, const Real *args);
Real scalar_unary(Graph *, const Function *, const Real *args);
Real scalar_binary(Graph *, const Function *, const Real *args);

/* Call it first thing in a loop over elements that do not depend on each other. */
static inline void each_element(Graph *g, size_t index, size_t count) {
    if (count > 1)
        graph_strand(g, index, count);
    if (index % 256 == 255)
        graph_tick(g);
}

/* Call it after such a loop, if more work follows. */
static inline void each_done(Graph *g) {
    graph_strand(g, 0, 1);
}
