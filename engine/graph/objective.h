/* Rewrites of the sum that a log density is. */
#pragma once

#include "graph/nodes.h"

/* The same sum as one row on nonlinear nodes and inputs, so that equal terms share one weight. */
NodeId graph_objective(Graph *, Real sum);

/* Replaces many squared residuals of one precision by the few rows of their QR factor, where that
 * halves the work. The terms stay equal in sum. */
void graph_collapse_squares(Graph *, Terms *);
