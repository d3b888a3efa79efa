/* How the right side of an ODE depends on time. Its inputs are t, the states, and then the rest. */
#pragma once

#include "graph/hazard.h"
#include "graph/nodes.h"

/* A jump or a kink, met when a - b is a multiple of the period, which may be 0. Until the next
 * switch, only t moves a - b, at a constant rate. */
enum { SWITCH_A, SWITCH_B, SWITCH_RATE, SWITCH_PERIOD, SWITCH_SIZE };

typedef struct {
    LIST(NodeId) switches; /* SWITCH_SIZE nodes each */
    Hazard hazard;
} Timing;

/* The list lives in the graph's tables. */
Timing graph_timing(Graph *, const NodeId *outputs, size_t n_states);

/* From the values of a switch's nodes: the time until it is next met, not less than `from`, which
 * is just below 0. Infinite if there is none. */
double switch_wait(const double *values, double from);
