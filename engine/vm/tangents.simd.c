/* Forward-mode derivatives, with the directions in the lanes. The edges and partials are those of
 * the reverse sweep. */
#include "vm/lanes.h"
#include "vm/sweeps.h"

static inline double *tangent_of(const Machine *m, Slot slot) {
    return m->tangents + slot * (ptrdiff_t)m->tangent_width;
}

/* A zero on either side hides a NaN on the other, as in the reverse sweep. */
ALWAYS_INLINE void add_tangent(double *to, const double *from, double partial, size_t width) {
    for (size_t k = 0; k < width && partial != 0; k += LANE_COUNT) {
        Lanes x = lanes_load(from + k);
        lanes_store(to + k, lanes_load(to + k) + CHOOSE(x != 0.0, partial * x, 0.0));
    }
}

/* Blocks have only a reverse sweep, so it runs once for each output. */
static void push_through_block(Machine *m, uint32_t index, size_t width) {
    const BlockCall *call = &m->program->blocks[index];
    for (Slot out = call->out; out < call->out + (Slot)call->block.n_out; out++) {
        memset(m->adjoints + call->out, 0, call->block.n_out * sizeof(double));
        m->adjoints[out] = 1;
        machine_block_forward(m, index, true);
        const double *partials = machine_block_pull_back(m, index);
        for (Slot i = 0; i < (Slot)call->block.n_in; i++)
            add_tangent(tangent_of(m, out), tangent_of(m, call->in + i), partials[i], width);
    }
}

static void push_along_edges(const Machine *m, Range range, size_t width) {
    double *tangents = m->tangents;
    const double *values = m->values;
    const ptrdiff_t stride = (ptrdiff_t)m->tangent_width;
    const Edge *end = m->program->edges + range.end;
    for (const Edge *edge = m->program->edges + range.first; edge < end; edge++)
        add_tangent(tangents + edge->user * stride, tangents + edge->operand * stride,
                    values[edge->partial], width);
}

ALWAYS_INLINE void copy_tangent(double *to, const double *from, size_t width) {
    size_t k = 0;
    for (; k + LANE_COUNT <= width; k += LANE_COUNT)
        lanes_store(to + k, lanes_load(from + k));
    for (; k < width; k++)
        to[k] = from[k];
}

void SIMD_NAME(push_tangents)(Machine *m, const double *in, size_t width, size_t n_out,
                              double *out) {
    const Program *program = m->program;
    const Segment *segment = program->segments;
    memset(tangent_of(m, (Slot)program->n_inputs), 0,
           ((size_t)segment->end - program->n_inputs) * m->tangent_width * sizeof(double));
    for (size_t i = 0; i < program->n_inputs; i++)
        copy_tangent(tangent_of(m, (Slot)i), in + i * width, width);
    for (const Flow *flow = program->flows; flow < program->flows + segment->flows.end; flow++) {
        if (flow->kind == FLOW_BLOCK)
            push_through_block(m, flow->block, width);
        else
            push_along_edges(m, flow->edges, width);
    }
    for (size_t i = 0; i < n_out; i++)
        copy_tangent(out + i * width, tangent_of(m, program->outputs[i]), width);
}
