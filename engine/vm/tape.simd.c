/* The scalar tape, for recurrences and for batches too small for vectors. */
#include "graph/scalar_lanes.h"
#include "vm/sweeps.h"

ALWAYS_INLINE void run_op(Op op, int arity, const Instruction *at, double *v, unsigned wanted) {
    OpResult r = op_apply(op, v[at->in[0]], arity > 1 ? v[at->in[1]] : 0,
                          arity > 2 ? v[at->in[2]] : 0, wanted);
    v[at->out] = r.value;
    for (int i = 0; i < arity && wanted && !op_reuses_values(op); i++)
        v[at->partials + i] = r.partial[i];
}

/* A long row runs four sums side by side, so that each add need not wait for the last. */
ALWAYS_INLINE double run_row(const Edge *edge, const Edge *end, const double *v, double total) {
    enum { SUMS = 4 };
    if (end - edge >= 2 * (ptrdiff_t)SUMS) {
        double sums[SUMS] = {0};
        for (; end - edge >= SUMS; edge += SUMS)
#pragma GCC unroll 4
            for (int k = 0; k < SUMS; k++)
                sums[k] += v[edge[k].operand] * v[edge[k].partial];
        total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; edge < end; edge++)
        total += v[edge->operand] * v[edge->partial];
    return total;
}

ALWAYS_INLINE void run_tape(Machine *m, Range range, bool differentiate) {
    const Program *program = m->program;
    const Edge *edges = program->edges;
    double *v = m->values;
    const Instruction *end = program->instructions + range.end;
    for (const Instruction *at = program->instructions + range.first; at < end; at++) {
        unsigned wanted = differentiate ? at->wanted : 0;
        if (at->op == OP_LINEAR) {
            v[at->out] = run_row(edges + at->in[0], edges + at->in[1], v, v[at->in[2]]);
            continue;
        }
        switch (at->op) {
#define X(name, arity, smooth)                                  \
    case OP_##name:                                             \
        run_op(OP_##name, arity, at, v, (smooth) ? wanted : 0); \
        break;
            KERNEL_OPS(X)
#undef X
        default: {
            double x[] = {v[at->in[0]], v[at->in[1]], v[at->in[2]]};
            v[at->out] = primitive_apply(program->primitives[at->primitive], m->rng, x, wanted,
                                         v + at->partials);
        }
        }
    }
}

void SIMD_NAME(tape_forward)(Machine *m, Range instructions, bool differentiate) {
    if (differentiate)
        run_tape(m, instructions, true);
    else
        run_tape(m, instructions, false);
}

void SIMD_NAME(tape_backward)(Machine *m, Range range) {
    const Edge *first = m->program->edges + range.first;
    const double *v = m->values;
    double *adjoints = m->adjoints;
    for (const Edge *edge = m->program->edges + range.end; edge-- > first;) {
        double adjoint = adjoints[edge->user];
        if (adjoint != 0) /* which hides the NaN of a branch not taken */
            adjoints[edge->operand] += adjoint * v[edge->partial];
    }
}
