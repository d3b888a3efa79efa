/* One thread's slots for a program, and the sweeps over them. Nothing here allocates once started.
 */
#pragma once

#include "vm/program.h"

typedef struct Machine Machine;

typedef struct {
    void (*forward)(Machine *, Range steps, bool differentiate);
    void (*backward)(Machine *, Range flows);
    bool (*check)(const Machine *, Range checks);
    /* Pushes tangents along the first segment, which must be scalar. */
    void (*tangents)(Machine *, const double *in, size_t width, size_t n_out, double *out);
} Kernels;

SIMD_DECLARE(Kernels, vm_kernels);

struct Machine {
    const Program *program;
    const Kernels *kernels;
    double *values, *adjoints; /* by slot */
    void **block_work;
    Rng *rng;
    double *tangents; /* by slot, `tangent_width` each */
    size_t tangent_width;
};

/* The arena must have a trap. */
Machine *machine_start(const Program *, Arena *);

/* Computes the outputs and the objective; false if a check fails. `gradient` may be NULL. */
bool machine_run(Machine *, const double *in, double *objective, double *gradient);

static inline double machine_output(const Machine *machine, size_t index) {
    return machine->values[machine->program->outputs[index]];
}

/* Makes room for machine_tangents. The arena must have a trap. */
void machine_widen(Machine *, size_t width, Arena *);

/* Computes the outputs, and the tangents of the first `n_out`; false if a check fails. */
bool machine_tangents(Machine *, const double *in, const double *in_tangents, size_t width,
                      size_t n_out, double *out_tangents);

void machine_block_forward(Machine *, uint32_t block, bool differentiate);
/* The adjoints of the block's inputs, from those of its outputs. */
const double *machine_block_pull_back(Machine *, uint32_t block);
void machine_block_backward(Machine *, uint32_t block);
