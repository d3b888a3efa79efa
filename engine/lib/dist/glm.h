#pragma once

#include "lib/function.h"

/* alpha + x beta, for a matrix or row vector x, a vector beta, and a real or vector alpha (or
 * NULL), all of which are checked. It is a scalar if x is a row vector and alpha is no vector. */
Value glm_predictor(const Call *, const Value *x, const Value *alpha, const Value *beta);
