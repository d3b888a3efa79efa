/* What the .simd.c files of one instruction set share. */
#pragma once

#include "vm/machine.h"

#include <math.h>

void SIMD_NAME(tape_forward)(Machine *, Range instructions, bool differentiate);
void SIMD_NAME(tape_backward)(Machine *, Range edges);
void SIMD_NAME(flows_backward)(Machine *, Range flows);

void SIMD_NAME(push_tangents)(Machine *, const double *in, size_t width, size_t n_out, double *out);

static inline double primitive_apply(const Primitive *primitive, Rng *rng, const double *x,
                                     unsigned wanted, double *partials) {
    if (primitive->table)
        return x[0] >= 0 && x[0] < (double)primitive->table_size ? primitive->table[(size_t)x[0]]
                                                                 : NAN;
    return primitive->draw ? primitive->draw(rng, x) : primitive->evaluate(x, wanted, partials);
}
