#include "vm/emitter.h"

/* Shorter pieces, on average, cost more in steps than they save in copies. */
enum { SHORTEST_PIECE = 40, MOST_OPERANDS = 24, IRREGULAR = -1 };

/* How far an operand moves from one node to the next. Constants can be laid out as needed. */
static int stride_between(const Emitter *e, NodeId from, NodeId to) {
    if (e->g->nodes.items[from].op == OP_CONSTANT && e->g->nodes.items[to].op == OP_CONSTANT)
        return 0;
    int64_t stride = (int64_t)e->slots[to] - e->slots[from];
    return stride == 0 || stride == 1 ? (int)stride : IRREGULAR;
}

static size_t regular_length(const Emitter *e, const NodeId *nodes, size_t count) {
    int strides[MOST_OPERANDS];
    Operands last = node_operands(e->g, &e->g->nodes.items[nodes[0]]);
    for (size_t i = 1; i < count; i++) {
        Operands next = node_operands(e->g, &e->g->nodes.items[nodes[i]]);
        if (next.count != last.count || next.count > MOST_OPERANDS)
            return i;
        for (size_t k = 0; k < next.count; k++) {
            int stride = stride_between(e, operand_at(last, k), operand_at(next, k));
            if (stride == IRREGULAR || (i > 1 && stride != strides[k]))
                return i;
            strides[k] = stride;
        }
        last = next;
    }
    return count;
}

Pieces emit_pieces(const Emitter *e, const NodeId *nodes, size_t count) {
    size_t at = 0, n_pieces = 0;
    for (; at < count && (n_pieces + 1) * SHORTEST_PIECE <= count; n_pieces++)
        at += regular_length(e, nodes + at, count - at);
    return (Pieces){nodes, count, at == count && n_pieces > 1};
}

size_t piece_length(const Emitter *e, const Pieces *pieces, size_t first) {
    return pieces->several ? regular_length(e, pieces->nodes + first, pieces->count - first)
                           : pieces->count;
}

Slot emit_piece_slots(Emitter *e, const Pieces *pieces) {
    /* The last piece is not aligned. */
    return emit_vector_slots(e, pieces->count + (pieces->several ? PADDING : 0));
}
