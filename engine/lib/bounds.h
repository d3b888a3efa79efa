/* The transforms of one scalar: bounds, or an offset and a multiplier. */
#pragma once

#include "graph/graph.h"

/* A missing bound is infinite. A symbol may turn out to be infinite too. */
Real bounds_apply(Graph *, Real free_value, Real lower, Real upper, Real *log_jacobian);
Real bounds_remove(Graph *, Real x, Real lower, Real upper);

Real affine_apply(Graph *, Real free_value, Real offset, Real multiplier, Real *log_jacobian);
Real affine_remove(Graph *, Real x, Real offset, Real multiplier);
