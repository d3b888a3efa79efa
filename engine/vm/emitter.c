#include "vm/emitter.h"

/* Stretches this long, on average, are copied as vectors instead of being gathered. */
enum { COPIED_STRETCH = 12 };

bool emit_needs_flow(const Emitter *e, const NodeId *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (node_varies(e, nodes[i]) && e->flags[nodes[i]] & NODE_FEEDS)
            return true;
    return false;
}

Slot emit_scalar_slots(Emitter *e, size_t count) {
    if (count > (size_t)(INT32_MAX / 2 - e->next_slot) || e->edges.count > INT32_MAX / 2 ||
        e->constants.count > INT32_MAX / 2)
        trap_throw(e->g->trap, ERROR_LIMIT, (Position){0}, "the model has too many operations");
    e->next_slot += (Slot)count;
    return e->next_slot - (Slot)count;
}

Slot emit_vector_slots(Emitter *e, size_t count) {
    e->next_slot = (Slot)padded(e->next_slot);
    return emit_scalar_slots(e, padded(count));
}

Slot emit_constant(Emitter *e, double number) {
    if (number == 1)
        return SLOT_ONE;
    LIST_PUSH(e->scratch, e->constants, number);
    return -(Slot)e->constants.count;
}

Slot emit_slot_of(Emitter *e, NodeId id) {
    if (e->slots[id] == NO_SLOT)
        e->slots[id] = emit_constant(e, e->g->nodes.items[id].constant.coefficient);
    return e->slots[id];
}

Weights emit_weights(Emitter *e, const double *numbers, size_t count) {
    bool uniform = true;
    for (size_t i = 1; i < count; i++)
        uniform &= numbers[i] == numbers[0];
    if (uniform)
        return (Weights){arena_copy(e->g->lasting, numbers, sizeof *numbers), 0};
    return (Weights){memcpy(vectors_new(e->g->lasting, count), numbers, count * sizeof *numbers),
                     1};
}

void emit_step(Emitter *e, Step step) {
    LIST_PUSH(e->scratch, e->steps, step);
}

void emit_flow(Emitter *e, Flow flow) {
    LIST_PUSH(e->scratch, e->flows, flow);
}

void emit_instruction(Emitter *e, Instruction instruction) {
    if (e->steps.count == e->segment.steps.first ||
        e->steps.items[e->steps.count - 1].kind != STEP_TAPE)
        emit_step(e, (Step){STEP_TAPE, .tape.first = (uint32_t)e->instructions.count});
    LIST_PUSH(e->scratch, e->instructions, instruction);
    e->steps.items[e->steps.count - 1].tape.end = (uint32_t)e->instructions.count;
}

void emit_edge_flow(Emitter *e, size_t first) {
    size_t last = e->flows.count - 1;
    if (e->flows.count > e->segment.flows.first && e->flows.items[last].kind == FLOW_EDGES &&
        e->flows.items[last].edges.end == first)
        e->flows.items[last].edges.end = (uint32_t)e->edges.count;
    else if (first < e->edges.count)
        emit_flow(e, (Flow){FLOW_EDGES, .edges = {(uint32_t)first, (uint32_t)e->edges.count}});
}

/* How many slots, from the first, form one span. */
static size_t stretch_of(const Slot *slots, size_t count, Span *span) {
    *span = (Span){slots[0], count < 2 || slots[1] != slots[0]};
    size_t length = 1;
    while (length < count && slots[length] == span->slot + (Slot)length * span->stride)
        length++;
    return length;
}

static void copy_stretches(Emitter *e, Slot out, const Slot *slots, size_t count, bool flows) {
    for (size_t at = 0, length; at < count; at += length) {
        Span from;
        length = stretch_of(slots + at, count - at, &from);
        emit_step(e, (Step){STEP_COPY, (uint32_t)length, out + (Slot)at, .column.x = from});
        if (flows && slots[at + length - 1] >= 0)
            emit_flow(e, (Flow){FLOW_PRODUCT,
                                (uint32_t)length,
                                {out + (Slot)at, 1},
                                .product = {from, .partials = SLOT_ONE}});
    }
}

static bool are_constants(const Slot *slots, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slots[i] >= 0)
            return false;
    return true;
}

const Slot *emit_scattered(Emitter *e, const Slot *slots, size_t count) {
    Span span;
    size_t stretches = 0;
    for (size_t at = 0; at < count; stretches++)
        at += stretch_of(slots + at, count - at, &span);
    if (stretches == 1 || stretches * COPIED_STRETCH <= count || are_constants(slots, count))
        return NULL;
    return memcpy(ARENA_NEW(e->g->lasting, Slot, padded(count)), slots, count * sizeof *slots);
}

Span emit_span(Emitter *e, const Slot *slots, size_t count, bool flows) {
    Span span;
    if (stretch_of(slots, count, &span) == count)
        return span;
    if (are_constants(slots, count)) {
        for (size_t i = count; i-- > 0;) {
            double number = e->constants.items[-1 - slots[i]];
            LIST_PUSH(e->scratch, e->constants, number);
        }
        return (Span){-(Slot)e->constants.count, 1};
    }
    const Slot *scattered = emit_scattered(e, slots, count);
    if (!scattered) {
        Slot out = emit_vector_slots(e, count + PADDING); /* the last stretch is not aligned */
        copy_stretches(e, out, slots, count, flows);
        return (Span){out, 1};
    }
    static const double one = 1;
    Slot out = emit_vector_slots(e, count);
    emit_step(e, (Step){STEP_GATHER, (uint32_t)count, out, .gather = scattered});
    if (flows)
        emit_flow(e, (Flow){FLOW_SCATTER,
                            (uint32_t)count,
                            {out, 1},
                            .scatter = {.weights = {&one, 0}, scattered}});
    return (Span){out, 1};
}
