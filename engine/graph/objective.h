/* Rewrites of the sum that a log density is. */
#pragma once

#include "graph/nodes.h"

/* A row inside a row is multiplied out only up to this weight. In a recurrence the weights can
 * grow without bound, and their terms would cancel. */
enum { HEAVIEST_EXPANDED = 1024 };

/* A node as weights on nonlinear nodes and inputs, so that equal terms are computed once. Some
 * weights may be 0. The list lives in the graph's scratch. */
Terms graph_objective(Graph *, NodeId sum);

/* Replaces many squared residuals of one precision by the few rows of their QR factor, where that
 * halves the work. The terms stay equal in sum. */
void graph_collapse_squares(Graph *, Terms *);
