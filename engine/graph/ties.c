#include "graph/ties.h"

/* What a node's value was made from; each includes the one before. */
typedef enum { SMOOTH, CHOICE, TIE } Origin;

/* Whether the row has terms of both signs, beside its constant. */
static bool is_difference(const Graph *g, const Node *row) {
    bool has_sign[2] = {false, false};
    for (uint32_t i = 0; i < row->row.count; i++)
        if (node_terms(g, row)[i].node != NODE_ONE)
            has_sign[node_terms(g, row)[i].coefficient < 0] = true;
    return has_sign[0] && has_sign[1];
}

static bool feels_a_tie(const Graph *g, const Node *node, Origin read) {
    if (node->op == OP_LESS || node->op == OP_LESS_EQUAL || node->op == OP_EQUAL ||
        node->op == OP_SQRT || node->op == OP_POW)
        return read == TIE;
    const Check *check = node->check ? &g->checks.items[node->check - 1] : NULL;
    return read == TIE && check && (check->low == 0 || check->high == 0);
}

bool graph_rests_on_ties(Graph *g) {
    size_t id = 0;
    while (id < g->nodes.count && !is_choice(&g->nodes.items[id]))
        id++;
    uint8_t *origins = ARENA_NEW(&g->scratch, uint8_t, g->nodes.count);
    for (; id < g->nodes.count; id++) {
        const Node *node = &g->nodes.items[id];
        Origin origin = is_choice(node) ? CHOICE : SMOOTH;
        Operands operands = node_operands(g, node);
        for (size_t i = node->op == OP_SELECT; i < operands.count; i++)
            origin = MAX(origin, (Origin)origins[operand_at(operands, i)]);
        if (origin == CHOICE && node->op == OP_LINEAR && is_difference(g, node))
            origin = TIE;
        if (feels_a_tie(g, node, origin))
            return true;
        origins[id] = origin;
    }
    return false;
}
