/* Forward-mode derivatives, with the directions in the lanes. The edges and partials are those of
 * the reverse sweep. */
#include "vm/lane_ops.h"
#include "vm/sweeps.h"

static inline double *tangent_of(const Machine *m, Slot slot) {
    return m->tangents + slot * (ptrdiff_t)m->tangent_width;
}

/* With `hiding`, a zero on either side hides a NaN on the other, as in the reverse sweep. */
ALWAYS_INLINE Lanes carried(const double *from, double partial, bool hiding) {
    Lanes x = lanes_load(from);
    if (!hiding)
        return partial * x;
    return partial != 0 ? CHOOSE(x != 0.0, partial * x, 0.0) : (Lanes){0};
}

/* Blocks have only a reverse sweep, so it runs once for each output. */
static void push_through_block(Machine *m, uint32_t index, size_t width) {
    const BlockCall *call = &m->program->blocks[index];
    for (Slot out = call->out; out < call->out + (Slot)call->block.n_out; out++) {
        memset(m->adjoints + call->out, 0, call->block.n_out * sizeof(double));
        m->adjoints[out] = 1;
        machine_block_forward(m, index, true);
        const double *partials = machine_block_pull_back(m, index);
        for (size_t k = 0; k < width; k += LANE_COUNT) {
            Lanes total = {0};
            for (Slot i = 0; i < (Slot)call->block.n_in; i++)
                total += carried(tangent_of(m, call->in + i) + k, partials[i], true);
            lanes_store(tangent_of(m, out) + k, total);
        }
    }
}

/* A user's edges stand together. A slot that has none keeps the zeros that it started with. */
ALWAYS_INLINE void push_along_edges(const Machine *m, Range range, size_t width, bool hiding) {
    const double *values = m->values;
    const ptrdiff_t stride = (ptrdiff_t)m->tangent_width;
    const Edge *first = m->program->edges + range.first, *end = m->program->edges + range.end;
    for (double *lanes = m->tangents; lanes < m->tangents + width; lanes += LANE_COUNT) {
        for (const Edge *edge = first; edge < end;) {
            Slot user = edge->user;
            Lanes total = carried(lanes + edge->operand * stride, values[edge->partial], hiding);
            for (edge++; edge < end && edge->user == user; edge++)
                total += carried(lanes + edge->operand * stride, values[edge->partial], hiding);
            lanes_store(lanes + user * stride, total);
        }
    }
}

/* Returns whether the outputs' tangents are free of NaN. */
ALWAYS_INLINE bool push(Machine *m, size_t width, size_t n_out, double *out, bool hiding) {
    const Program *program = m->program;
    const Flow *end = program->flows + program->segments->flows.end;
    for (const Flow *flow = program->flows; flow < end; flow++) {
        if (flow->kind == FLOW_BLOCK)
            push_through_block(m, flow->block, width);
        else
            push_along_edges(m, flow->edges, width, hiding);
    }
    Lanes all = {0};
    for (size_t k = 0; k < width; k += LANE_COUNT) {
        for (size_t i = 0; i < n_out; i++) {
            Lanes tangent = lanes_load(tangent_of(m, program->outputs[i]) + k);
            lanes_store(out + i * width + k, tangent);
            all += tangent;
        }
    }
    return !lanes_differ(all, all);
}

void SIMD_NAME(push_tangents)(Machine *m, const double *in, size_t width, size_t n_out,
                              double *out) {
    double *tangents = m->tangents;
    const size_t n_inputs = m->program->n_inputs, stride = m->tangent_width;
    for (size_t k = 0; k < width; k += LANE_COUNT)
        for (size_t i = 0; i < n_inputs; i++)
            lanes_store(tangents + i * stride + k, lanes_load(in + i * width + k));
    if (!push(m, width, n_out, out, false))
        push(m, width, n_out, out, true);
}
