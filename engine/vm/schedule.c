/* A class holds the nodes that one place in the source made with one operation. A class outside
 * any dependency cycle is one batch, whatever the depth of its members. The classes of a cycle,
 * which is a recurrence, go level by level, unless they are chains. */
#include "vm/schedule.h"

#include "vm/chains.h"
#include "vm/components.h"

enum {
    OWN_BATCH = 8,      /* smaller classes of one stage and operation share a batch */
    TILED_CLASS = 8192, /* smaller ones stay in cache anyway */
};
#define CHAINED OP_RESULT /* the operation of a class of chains; no computed node has it */
#define NO_TILE UINT32_MAX

typedef struct {
    uint64_t key;
    uint32_t number; /* from 1; 0 marks an empty entry */
} MapEntry;

/* Numbers keys in the order of their first appearance. */
typedef struct {
    MapEntry *entries;
    size_t count, capacity;
} Numbering;

typedef struct {
    uint32_t operation, size, last_user;
} Class;

typedef struct {
    Graph *g;
    Arena *arena;
    bool find_chains;
    Schedule result;
    NodeId *order;
    size_t count;
    uint32_t *class_of, *stage, *keys; /* by node */
    LIST(Class) classes;
    LIST(Arc) arcs; /* from a user's class to an operand's */
} Scheduler;

static MapEntry *find_entry(const Numbering *map, uint64_t key) {
    size_t at = hash_mix(0, key) & (map->capacity - 1);
    while (map->entries[at].number && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static uint32_t number_key(Arena *arena, Numbering *map, uint64_t key) {
    if (2 * map->count >= map->capacity) {
        Numbering grown = {.count = map->count, .capacity = MAX(4 * map->capacity, (size_t)64)};
        grown.entries = ARENA_NEW(arena, MapEntry, grown.capacity);
        for (size_t i = 0; i < map->capacity; i++)
            if (map->entries[i].number)
                *find_entry(&grown, map->entries[i].key) = map->entries[i];
        *map = grown;
    }
    MapEntry *entry = find_entry(map, key);
    if (!entry->number)
        *entry = (MapEntry){key, (uint32_t)++map->count};
    return entry->number - 1;
}

void sort_by_key(Arena *arena, uint32_t *items, size_t count, const uint32_t *keys, size_t n_keys) {
    if (n_keys < 2)
        return;
    ArenaMark mark = arena_mark(arena);
    uint32_t *starts = ARENA_NEW(arena, uint32_t, n_keys + 1);
    const uint32_t *old = arena_copy(arena, items, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        starts[keys[old[i]] + 1]++;
    for (size_t k = 0; k < n_keys; k++)
        starts[k + 1] += starts[k];
    for (size_t i = 0; i < count; i++)
        items[starts[keys[old[i]]]++] = old[i];
    arena_release(arena, mark);
}

static unsigned smooth_mask(const Graph *g, const Node *node) {
    return node->op < OP_KERNEL_COUNT || node->op == OP_PRIMITIVE ? node_smooth_operands(g, node)
                                                                  : ~0U;
}

static bool is_smooth(unsigned mask, size_t operand) {
    return mask >> MIN(operand, (size_t)MAX_OPERANDS) & 1;
}

static bool is_computed(const Node *node) {
    return node->op != OP_CONSTANT && node->op != OP_INPUT && node->op != OP_RESULT;
}

/* The node whose computation gives this one: for a result, its block. */
static NodeId source_of(const Graph *g, NodeId id) {
    return g->nodes.items[id].op == OP_RESULT ? g->nodes.items[id].operands[0] : id;
}

static void mark_live(Scheduler *s, const Goals *goals) {
    const Graph *g = s->g;
    uint8_t *flags = s->result.flags;
    for (size_t i = 0; i < goals->n_outputs; i++)
        flags[goals->outputs[i]] |=
            NODE_LIVE | NODE_READ | (i < goals->n_differentiated ? NODE_FEEDS : 0);
    for (size_t i = 0; i < goals->objective.count; i++)
        if (goals->objective.items[i].coefficient != 0)
            flags[goals->objective.items[i].node] |= NODE_LIVE | NODE_FEEDS;
    for (size_t i = 0; i < g->checks.count; i++)
        flags[g->checks.items[i].node] |= NODE_LIVE | NODE_READ;
    for (size_t id = g->nodes.count; id-- > 0;) {
        if (!flags[id])
            continue;
        const Node *node = &g->nodes.items[id];
        Operands operands = node_operands(g, node);
        unsigned smooth = smooth_mask(g, node);
        for (size_t i = 0; i < operands.count; i++)
            flags[operand_at(operands, i)] |=
                NODE_READ | (is_smooth(smooth, i) ? flags[id] : NODE_LIVE);
        s->count += is_computed(node);
    }
}

/* A zero in the data turns a row into the product that was its only other term. */
static unsigned operand_kind(const Graph *g, const Node *node, int operand) {
    Op op = g->nodes.items[node->operands[operand]].op;
    return op == OP_MUL ? OP_LINEAR : op;
}

static uint32_t classify(Scheduler *s, Numbering *classes, const Node *node) {
    const Graph *g = s->g;
    uint32_t operation = node->op == OP_PRIMITIVE ? OP_RESULT + 1U + node->primitive : node->op;
    uint64_t key = (uint64_t)node->site << 32 | operation << 16;
    if (node->op != OP_LINEAR && node->op != OP_BLOCK)
        key |= operand_kind(g, node, 0) << 8 | operand_kind(g, node, 1);
    uint32_t class = number_key(s->arena, classes, key);
    if (class >= s->classes.count)
        LIST_PUSH(s->arena, s->classes, (Class){operation, 0, UINT32_MAX});
    s->classes.items[class].size++;
    return class;
}

/* Lists the computed nodes with their classes and the classes' arcs, and marks what varies. */
static void find_classes(Scheduler *s) {
    const Graph *g = s->g;
    uint8_t *flags = s->result.flags;
    Numbering classes = {0}, arcs = {0};
    size_t listed = 0;
    for (NodeId id = 0; id < g->nodes.count; id++) {
        const Node *node = &g->nodes.items[id];
        if (node->op == OP_INPUT ||
            (node->op == OP_RESULT && flags[node->operands[0]] & NODE_VARIES))
            flags[id] |= NODE_VARIES;
        if (!(flags[id] & NODE_LIVE) || !is_computed(node))
            continue;
        uint32_t class = s->class_of[id] = classify(s, &classes, node);
        s->order[listed++] = id;
        Operands operands = node_operands(g, node);
        unsigned smooth = smooth_mask(g, node);
        for (size_t i = 0; i < operands.count; i++) {
            NodeId operand = source_of(g, operand_at(operands, i));
            flags[id] |= is_smooth(smooth, i) ? flags[operand] & NODE_VARIES : 0;
            if (!is_computed(&g->nodes.items[operand]))
                continue;
            uint32_t used = s->class_of[operand];
            if (s->classes.items[used].last_user != class &&
                number_key(s->arena, &arcs, (uint64_t) class << 32 | used) == s->arcs.count)
                LIST_PUSH(s->arena, s->arcs, (Arc){class, used});
            s->classes.items[used].last_user = class;
        }
    }
}

/* The latest stage among a node's operands that are inside, or else outside, its component. */
static uint32_t latest_operand(const Scheduler *s, NodeId id, bool inside) {
    Operands operands = node_operands(s->g, &s->g->nodes.items[id]);
    uint32_t latest = 0;
    for (size_t i = 0; i < operands.count; i++) {
        NodeId operand = source_of(s->g, operand_at(operands, i));
        if ((s->keys[operand] == s->keys[id]) == inside)
            latest = MAX(latest, s->stage[operand]);
    }
    return latest;
}

/* Makes one class of a component's nodes, if they are chains. Their stages are still zero. */
static bool class_chains(Scheduler *s, NodeId *nodes, size_t count) {
    if (!s->find_chains || !chains_arrange(s->g, s->arena, nodes, count, s->keys, s->stage))
        return false;
    for (size_t i = 0; i < count; i++)
        s->class_of[nodes[i]] = (uint32_t)s->classes.count;
    LIST_PUSH(s->arena, s->classes, (Class){.operation = CHAINED});
    return true;
}

static bool is_chained(const Scheduler *s, NodeId id) {
    return s->classes.items[s->class_of[id]].operation == CHAINED;
}

/* Returns how many stages there are. Each node's is later than its operands'. */
static uint32_t find_stages(Scheduler *s) {
    uint32_t *component = ARENA_NEW(s->arena, uint32_t, s->classes.count);
    size_t n_components =
        find_components(s->arena, s->classes.count, s->arcs.items, s->arcs.count, component);
    bool *cyclic = ARENA_NEW(s->arena, bool, n_components);
    for (size_t i = 0; i < s->arcs.count; i++)
        cyclic[component[s->arcs.items[i].to]] |=
            component[s->arcs.items[i].from] == component[s->arcs.items[i].to];
    for (size_t i = 0; i < s->count; i++)
        s->keys[s->order[i]] = component[s->class_of[s->order[i]]] + 1;
    sort_by_key(s->arena, s->order, s->count, s->keys, n_components + 1);

    uint32_t last = 0;
    for (size_t first = 0, end; first < s->count; first = end) {
        uint32_t key = s->keys[s->order[first]], ready = 0;
        for (end = first; end < s->count && s->keys[s->order[end]] == key; end++) {
            uint32_t latest = latest_operand(s, s->order[end], false);
            ready = MAX(ready, latest);
        }
        bool levels = cyclic[key - 1] && !class_chains(s, s->order + first, end - first);
        for (size_t i = first; i < end; i++) {
            uint32_t latest = levels ? latest_operand(s, s->order[i], true) : 0;
            s->stage[s->order[i]] = MAX(ready, latest) + 1;
            last = MAX(last, s->stage[s->order[i]]);
        }
    }
    return last + 1;
}

static void claim(uint32_t *tile, uint32_t user) {
    *tile = *tile == NO_TILE || *tile == user ? user : 0;
}

/* Deals the terms of large classes into tiles. A node joins a tile if all its users did. */
static void find_tiles(Scheduler *s, const Goals *goals) {
    const Graph *g = s->g;
    uint32_t *tiles = s->result.tiles, dealt = 0;
    memset(tiles, 0xFF, g->nodes.count * sizeof *tiles);
    for (size_t i = 0; i < goals->objective.count; i++) {
        Term term = goals->objective.items[i];
        if (term.coefficient == 0)
            continue;
        NodeId id = term.node;
        bool tiled = is_computed(&g->nodes.items[id]) &&
                     s->classes.items[s->class_of[id]].size >= TILED_CLASS;
        claim(&tiles[id], tiled ? 1 + dealt++ / TILE_SIZE : 0);
    }
    s->result.n_tiles = 1 + (dealt + TILE_SIZE - 1) / TILE_SIZE;
    for (size_t i = 0; i < goals->n_outputs; i++)
        tiles[goals->outputs[i]] = 0;
    for (size_t id = g->nodes.count; id-- > 0;) {
        const Node *node = &g->nodes.items[id];
        if (tiles[id] == NO_TILE || !dealt || !is_computed(node) || is_chained(s, (NodeId)id))
            tiles[id] = 0;
        if (!dealt || !(s->result.flags[id] & NODE_LIVE))
            continue;
        Operands operands = node_operands(g, node);
        for (size_t i = 0; i < operands.count; i++)
            claim(&tiles[operand_at(operands, i)], tiles[id]);
    }
}

static void sort_nodes(Scheduler *s, uint32_t n_stages) {
    size_t n_classes = s->classes.count;
    uint32_t *by_operation = ARENA_NEW(s->arena, uint32_t, n_classes);
    uint32_t *rank = ARENA_NEW(s->arena, uint32_t, n_classes);
    for (uint32_t i = 0; i < n_classes; i++) {
        by_operation[i] = i;
        rank[i] = s->classes.items[i].operation;
    }
    sort_by_key(s->arena, by_operation, n_classes, rank, OP_RESULT + 1 + s->g->primitives.count);
    for (uint32_t i = 0; i < n_classes; i++)
        rank[by_operation[i]] = i;
    for (size_t i = 0; i < s->count; i++)
        s->keys[s->order[i]] = rank[s->class_of[s->order[i]]];
    sort_by_key(s->arena, s->order, s->count, s->keys, n_classes);
    sort_by_key(s->arena, s->order, s->count, s->stage, n_stages);
    sort_by_key(s->arena, s->order, s->count, s->result.tiles, s->result.n_tiles);
}

static bool same_step(const Scheduler *s, NodeId a, NodeId b) {
    return s->stage[a] == s->stage[b] && s->result.tiles[a] == s->result.tiles[b] &&
           s->classes.items[s->class_of[a]].operation == s->classes.items[s->class_of[b]].operation;
}

static void cut_batches(Scheduler *s) {
    Batch *open = NULL; /* the last batch, while it holds only small classes */
    for (size_t first = 0, end; first < s->count; first = end) {
        NodeId id = s->order[first];
        for (end = first; end < s->count && s->class_of[s->order[end]] == s->class_of[id] &&
                          same_step(s, s->order[end], id);)
            end++;
        uint32_t count = (uint32_t)(end - first);
        if (count < OWN_BATCH && open && same_step(s, open->nodes[0], id)) {
            open->count += count;
            continue;
        }
        LIST_PUSH(s->arena, s->result.batches,
                  (Batch){s->order + first, count, s->result.tiles[id], is_chained(s, id)});
        open = count < OWN_BATCH ? &s->result.batches.items[s->result.batches.count - 1] : NULL;
    }
}

Schedule schedule_graph(Graph *g, const Goals *goals, bool find_chains) {
    size_t n = g->nodes.count;
    Scheduler s = {.g = g, .arena = &g->scratch, .find_chains = find_chains};
    s.result.flags = ARENA_NEW(s.arena, uint8_t, n);
    s.result.tiles = ARENA_NEW(s.arena, uint32_t, n);
    mark_live(&s, goals);
    s.order = ARENA_NEW(s.arena, NodeId, s.count);

    ArenaMark mark = arena_mark(s.arena);
    s.class_of = ARENA_NEW(s.arena, uint32_t, n);
    s.stage = ARENA_NEW(s.arena, uint32_t, n);
    s.keys = ARENA_NEW(s.arena, uint32_t, n);
    find_classes(&s);
    graph_tick(g);
    uint32_t n_stages = find_stages(&s);
    find_tiles(&s, goals);
    graph_tick(g);
    sort_nodes(&s, n_stages);
    cut_batches(&s);
    arena_release(s.arena, mark);
    return s.result;
}
