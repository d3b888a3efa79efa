#include "vm/chains.h"

/* Shorter chains, on average, go level by level. */
enum { SHORTEST_CHAIN = 12 };

/* Leaves each node's successor in `next`, and lists the nodes that have no predecessor. */
static bool link_nodes(const Graph *g, const NodeId *nodes, size_t count, const uint32_t *groups,
                       uint32_t *next, NodeId *heads, size_t *n_heads) {
    for (size_t i = 0; i < count; i++) {
        const Node *node = &g->nodes.items[nodes[i]];
        if (node->op != OP_LINEAR && node->op != OP_MUL)
            return false;
        Operands operands = node_operands(g, node);
        bool linked = false;
        for (size_t k = 0; k < operands.count; k++) {
            NodeId operand = operand_at(operands, k);
            if (groups[operand] != groups[nodes[i]])
                continue;
            if (linked || next[operand])
                return false;
            linked = true;
            next[operand] = nodes[i];
        }
        if (!linked)
            heads[(*n_heads)++] = nodes[i];
    }
    return true;
}

bool chains_arrange(const Graph *g, Arena *arena, NodeId *nodes, size_t count,
                    const uint32_t *groups, uint32_t *next) {
    if (count < SHORTEST_CHAIN)
        return false;
    ArenaMark mark = arena_mark(arena);
    NodeId *heads = ARENA_NEW(arena, NodeId, count);
    size_t n_heads = 0;
    bool chained = link_nodes(g, nodes, count, groups, next, heads, &n_heads) &&
                   count >= SHORTEST_CHAIN * n_heads;
    for (size_t h = 0, placed = 0; chained && h < n_heads; h++)
        for (NodeId id = heads[h]; id; id = next[id])
            nodes[placed++] = id;
    for (size_t i = 0; i < count; i++)
        next[nodes[i]] = 0;
    arena_release(arena, mark);
    return chained;
}

static bool reads(const Graph *g, NodeId user, NodeId operand) {
    Operands operands = node_operands(g, &g->nodes.items[user]);
    for (size_t k = 0; k < operands.count; k++)
        if (operand_at(operands, k) == operand)
            return true;
    return false;
}

size_t chain_length(const Graph *g, const NodeId *nodes, size_t count) {
    size_t length = 1;
    while (length < count && reads(g, nodes[length], nodes[length - 1]))
        length++;
    return length;
}
