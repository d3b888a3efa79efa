/* A chain as a scan, which keeps the running value in a register. A link is x = c (a x') + b: a
 * product and the row that reads it, or either alone. The rest of each row, b, comes first. */
#include "vm/chains.h"
#include "vm/emitter.h"

static bool is_row(const Emitter *e, NodeId id) {
    return e->g->nodes.items[id].op == OP_LINEAR;
}

static NodeId other_factor(const Emitter *e, NodeId product, NodeId factor) {
    const NodeId *operands = e->g->nodes.items[product].operands;
    return operands[operands[0] == factor];
}

static double coefficient_of(const Emitter *e, NodeId row, NodeId operand) {
    const Term *term = node_terms(e->g, &e->g->nodes.items[row]);
    while (term->node != operand)
        term++;
    return term->coefficient;
}

/* Where the rest of the first row after a head is; the others follow. */
static Slot emit_rests(Emitter *e, const NodeId *nodes, size_t count) {
    ArenaMark mark = arena_mark(e->scratch);
    NodeId *rows = ARENA_NEW(e->scratch, NodeId, count);
    Slot *own_slots = ARENA_NEW(e->scratch, Slot, count);
    size_t n_rows = 0;
    for (size_t at = 0, length; at < count; at += length) {
        length = chain_length(e->g, nodes + at, count - at);
        for (size_t i = at + 1; i < at + length; i++)
            if (is_row(e, nodes[i]))
                rows[n_rows++] = nodes[i];
    }
    for (size_t i = 0; i < count; i++) {
        own_slots[i] = e->slots[nodes[i]];
        e->slots[nodes[i]] = SLOT_ZERO;
    }
    Slot rests = emit_rows(e, rows, n_rows);
    for (size_t i = 0; i < count; i++)
        e->slots[nodes[i]] = own_slots[i];
    arena_release(e->scratch, mark);
    return rests;
}

/* The next free slots of all the chains' rests, values and products. */
typedef struct {
    Slot rest, value, product;
} Places;

static void emit_scan(Emitter *e, const NodeId *nodes, size_t length, Places *places) {
    ArenaMark mark = arena_mark(e->scratch);
    Slot *factors = ARENA_NEW(e->scratch, Slot, length),
         *rests = ARENA_NEW(e->scratch, Slot, length);
    double *coefficients = ARENA_NEW(e->g->lasting, double, length);
    Scan scan = {.coefficients = coefficients,
                 .head = e->slots[nodes[0]],
                 .values = places->value,
                 .products = places->product};
    e->slots[nodes[0]] = places->value++;
    uint32_t count = 0;
    for (size_t i = 1; i < length; i++, count++, places->product++) {
        factors[count] = SLOT_ONE;
        coefficients[count] = 1;
        rests[count] = SLOT_ZERO;
        if (!is_row(e, nodes[i])) {
            factors[count] = emit_slot_of(e, other_factor(e, nodes[i], nodes[i - 1]));
            if (i + 1 < length && is_row(e, nodes[i + 1]))
                e->slots[nodes[i++]] = places->product;
        }
        if (is_row(e, nodes[i])) {
            coefficients[count] = coefficient_of(e, nodes[i], nodes[i - 1]);
            rests[count] = places->rest++;
        }
        e->slots[nodes[i]] = places->value++;
    }
    bool flows = emit_needs_flow(e, nodes, length);
    if (count) {
        scan.factors = emit_span(e, factors, count, flows);
        scan.rests = emit_span(e, rests, count, flows);
    }
    emit_step(e, (Step){STEP_SCAN, count, .scan = scan});
    if (flows && count) {
        emit_flow(e, (Flow){FLOW_PRODUCT,
                            count,
                            {scan.products, 1},
                            .product = {scan.factors, {NULL, 1}, scan.values}});
        emit_flow(e, (Flow){FLOW_PRODUCT,
                            count,
                            {scan.values + 1, 1},
                            .product = {scan.rests, .partials = SLOT_ONE}});
    }
    if (flows)
        emit_flow(e, (Flow){FLOW_SCAN, count, .step = (uint32_t)e->steps.count - 1});
    e->cost += 10.0 * count;
    arena_release(e->scratch, mark);
}

void emit_chains(Emitter *e, const NodeId *nodes, size_t count) {
    size_t n_values = 0;
    for (size_t i = 0; i < count; i++)
        n_values += is_row(e, nodes[i]) || i + 1 == count || !is_row(e, nodes[i + 1]);
    for (size_t at = 0; at < count; at += chain_length(e->g, nodes + at, count - at))
        n_values += 2; /* a head has its own, and the product before it is not fused */
    Places places = {.rest = emit_rests(e, nodes, count)};
    places.value = emit_vector_slots(e, n_values);
    places.product = emit_vector_slots(e, n_values);
    for (size_t at = 0, length; at < count; at += length) {
        length = chain_length(e->g, nodes + at, count - at);
        emit_scan(e, nodes + at, length, &places);
    }
}
