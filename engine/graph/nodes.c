/* A graph's life, and the making and merging of its nodes. */
#include "graph/nodes.h"

enum { SHORT_CONTAINER = 8, LONG_LOOP = 24, TICKS_PER_LOOK = 256 };

void graph_open(Graph *g, Budget *budget, Arena *lasting) {
    *g = (Graph){.trap = budget->trap,
                 .lasting = lasting ? lasting : &g->tables,
                 .tables = {.budget = budget},
                 .scratch = {.budget = budget},
                 .repetitions = 1,
                 .predicate = real_constant(1)};
}

void graph_close(Graph *g) {
    arena_free(&g->tables);
    arena_free(&g->scratch);
}

void graph_add_inputs(Graph *g, size_t count, const double *point, Real *inputs) {
    g->eager = point != NULL;
    g->n_inputs = count;
    g->form_cache = ARENA_NEW(&g->tables, FormCacheEntry, FORM_CACHE_SIZE);
    graph_append(g, (Node){.op = OP_CONSTANT, .constant.coefficient = 1}, 0, 1);
    for (size_t i = 0; i < count; i++)
        inputs[i] =
            real_symbol(graph_append(g, (Node){.op = OP_INPUT}, 0, point ? point[i] : 0), 0);
}

void graph_end_tracing(Graph *g) {
    arena_free(&g->scratch);

    g->hashed = arena_resize(&g->tables, g->hashed, 0, 1);
    g->hashed_count = g->hashed_capacity = 0;
}

Arena *graph_lasting(Graph *g) {
    return g->lasting;
}

void graph_tick(Graph *g) {
    if (g->stop && atomic_load_explicit(g->stop, memory_order_relaxed))
        trap_throw(g->trap, ERROR_STOPPED, (Position){0}, "stopped");
}

bool graph_wants_strands(const Graph *g, size_t count) {
    return count <= SHORT_CONTAINER && g->repetitions >= LONG_LOOP;
}

void graph_strand(Graph *g, size_t index, size_t count) {
    g->strand = graph_wants_strands(g, count) ? (uint32_t)index : 0;
}

int node_arity(const Graph *g, const Node *node) {
    static const uint8_t arities[] = {
#define X(name, arity, smooth) arity,
        KERNEL_OPS(X)
#undef X
    };
    return node->op == OP_PRIMITIVE ? g->primitives.items[node->primitive]->arity
                                    : arities[node->op];
}

Operands node_operands(const Graph *g, const Node *node) {
    const char *own = (const char *)node->operands;
    switch (node->op) {
    case OP_CONSTANT:
    case OP_INPUT:
        return (Operands){own, 0, 0};
    case OP_RESULT:
        return (Operands){own, 0, 1};
    case OP_LINEAR:
        return (Operands){(const char *)node_terms(g, node) + offsetof(Term, node), sizeof(Term),
                          node->row.count};
    case OP_BLOCK: {
        const BlockNode *block = &g->blocks.items[node->operands[0]];
        return (Operands){(const char *)block->inputs, sizeof(NodeId), block->block.n_in};
    }
    default:
        return (Operands){own, sizeof(NodeId), (size_t)node_arity(g, node)};
    }
}

unsigned node_smooth_operands(const Graph *g, const Node *node) {
    static const bool smooth_ops[] = {
#define X(name, arity, smooth) smooth,
        KERNEL_OPS(X)
#undef X
    };
    bool smooth = node->op == OP_PRIMITIVE ? g->primitives.items[node->primitive]->evaluate != NULL
                                           : smooth_ops[node->op];
    unsigned all = (1U << node_arity(g, node)) - 1;
    return smooth ? all - (node->op == OP_SELECT) : 0; /* not its condition */
}

NodeId graph_append(Graph *g, Node node, uint32_t role, double value) {
    if (++g->ticks % TICKS_PER_LOOK == 0)
        graph_tick(g);
    if (g->nodes.count >= INT32_MAX / 8 || g->terms.count >= INT32_MAX)
        trap_throw(g->trap, ERROR_LIMIT, g->position, "the model has too many operations");
    uint64_t place = (uint64_t)g->position.line << 32 | (uint32_t)g->position.column;
    node.site = (uint32_t)hash_mix(hash_mix(place, g->context), (uint64_t)g->strand << 32 | role);
    LIST_PUSH(&g->tables, g->nodes, node);
    if (g->eager)
        LIST_PUSH(&g->tables, g->values, value);
    return (NodeId)g->nodes.count - 1;
}

static uint32_t node_hash(const Graph *g, const Node *node) {
    uint64_t hash = (uint64_t)node->op << 16 | node->primitive;
    if (node->op != OP_LINEAR) {
        hash = hash_mix(hash << 32, node->operands[2]);
        return (uint32_t)hash_mix(hash, (uint64_t)node->operands[0] << 32 | node->operands[1]);
    }
    const Term *terms = node_terms(g, node);
    for (uint32_t i = 0; i < node->row.count; i++)
        hash = hash_mix(hash + terms[i].node, real_bits(real_constant(terms[i].coefficient)));
    return (uint32_t)(hash_mix(hash, 0) >> 16);
}

static bool nodes_equal(const Graph *g, const Node *a, const Node *b) {
    if (a->op != b->op || a->primitive != b->primitive)
        return false;
    if (a->op != OP_LINEAR)
        return memcmp(a->operands, b->operands, sizeof a->operands) == 0;
    return a->row.count == b->row.count && memcmp((const char *)node_terms(g, a), node_terms(g, b),
                                                  a->row.count * sizeof(Term)) == 0;
}

static void grow_hash_table(Graph *g) {
    size_t capacity = MAX(g->hashed_capacity * 4, (size_t)256);
    HashEntry *entries = arena_resize(&g->tables, NULL, capacity, sizeof *entries);
    memset(entries, 0, capacity * sizeof *entries);
    for (size_t i = 0; i < g->hashed_capacity; i++) {
        if (g->hashed[i].node == NODE_ONE)
            continue;
        size_t at = g->hashed[i].hash & (capacity - 1);
        while (entries[at].node != NODE_ONE)
            at = (at + 1) & (capacity - 1);
        entries[at] = g->hashed[i];
    }
    arena_resize(&g->tables, g->hashed, 0, 1);
    g->hashed = entries;
    g->hashed_capacity = capacity;
}

static NodeId intern_by_hash(Graph *g, Node node, uint32_t role, double value) {
    if (g->hashed_count * 8 >= g->hashed_capacity * 5)
        grow_hash_table(g);
    uint32_t hash = node_hash(g, &node);
    size_t mask = g->hashed_capacity - 1, at = hash & mask;
    for (; g->hashed[at].node != NODE_ONE; at = (at + 1) & mask)
        if (g->hashed[at].hash == hash &&
            nodes_equal(g, &node, &g->nodes.items[g->hashed[at].node]))
            return g->hashed[at].node;
    NodeId id = graph_append(g, node, role, value);
    g->hashed[at] = (HashEntry){hash, id};
    g->hashed_count++;
    return id;
}

/* Most nodes are the first to use their newest operand. That operand then remembers them, which
 * spares the hash table and a cache miss. */
NodeId graph_intern(Graph *g, Node node, uint32_t role, double value) {
    Operands operands = node_operands(g, &node);
    NodeId newest = NODE_ONE;
    for (size_t i = 0; i < operands.count; i++)
        if (g->nodes.items[operand_at(operands, i)].op != OP_CONSTANT)
            newest = MAX(newest, operand_at(operands, i));
    NodeId user = g->nodes.items[newest].first_user;
    if (user)
        return nodes_equal(g, &node, &g->nodes.items[user]) ? user
                                                            : intern_by_hash(g, node, role, value);
    user = graph_append(g, node, role, value);
    g->nodes.items[newest].first_user = user;
    return user;
}
