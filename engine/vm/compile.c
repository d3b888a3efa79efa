/* From a schedule to a program: slots, then steps and flows, segment by segment. */
#include "vm/chains.h"
#include "vm/emitter.h"

#include <stdlib.h>

enum { LIBM_COST = 30, PRIMITIVE_COST = 100, PLAIN_COST = 5 };

typedef LIST(CheckRun) CheckRuns;

static bool calls_libm(Op op) {
    return op == OP_POW || (op >= OP_EXP && op <= OP_ERFC);
}

/* Below this many nodes, the scalar tape beats a vector step with its gathers. */
static size_t smallest_vector_batch(const Graph *g, const Node *node) {
    if (node->op == OP_PRIMITIVE)
        return g->primitives.items[node->primitive]->wide.on_baseline ? 3 : 16;
    return calls_libm(node->op) ? 3 : 8;
}

static unsigned wanted_partials(const Emitter *e, NodeId id) {
    const Node *node = &e->g->nodes.items[id];
    unsigned wanted = emit_needs_flow(e, &id, 1) ? node_smooth_operands(e->g, node) : 0;
    for (unsigned k = 0; k < MAX_OPERANDS; k++)
        if (!node_varies(e, node->operands[k]))
            wanted &= ~(1U << k);
    return wanted;
}

/* See op_reuses_values. */
static Span reused_partial(Op op, const Span *in, Span out, int operand) {
    return op == OP_MUL ? in[1 - operand] : out;
}

static void emit_scalar(Emitter *e, NodeId id) {
    const Node *node = &e->g->nodes.items[id];
    int arity = node_arity(e->g, node);
    Instruction at = {node->op, (uint8_t)wanted_partials(e, id), node->primitive,
                      .out = e->slots[id]};
    Span in[MAX_OPERANDS] = {{0}};
    for (int k = 0; k < arity; k++)
        in[k].slot = at.in[k] = emit_slot_of(e, node->operands[k]);
    if (!op_reuses_values(node->op) && (at.wanted || node->op == OP_PRIMITIVE))
        at.partials = emit_scalar_slots(e, arity);
    emit_instruction(e, at);
    size_t first_edge = e->edges.count;
    for (int k = 0; k < arity; k++) {
        Slot partial = op_reuses_values(node->op)
                           ? reused_partial(node->op, in, (Span){at.out, 0}, k).slot
                           : at.partials + k;
        if (at.wanted >> k & 1)
            LIST_PUSH(e->scratch, e->edges, (Edge){at.out, at.in[k], partial});
    }
    emit_edge_flow(e, first_edge);
}

static Step map_step(Emitter *e, const Batch *batch, StepKind kind, Slot out) {
    const Node *first = &e->g->nodes.items[batch->nodes[0]];
    int arity = node_arity(e->g, first);
    Step step = {kind, batch->count, out, .map.op = first->op};
    step.map.primitive =
        first->op == OP_PRIMITIVE ? e->g->primitives.items[first->primitive] : NULL;
    for (size_t i = 0; i < batch->count; i++)
        step.map.wanted |= wanted_partials(e, batch->nodes[i]);
    ArenaMark mark = arena_mark(e->scratch);
    Slot *slots = ARENA_NEW(e->scratch, Slot, batch->count);
    for (int k = 0; k < arity; k++) {
        for (size_t i = 0; i < batch->count; i++)
            slots[i] = emit_slot_of(e, e->g->nodes.items[batch->nodes[i]].operands[k]);
        step.map.in[k] = emit_span(e, slots, batch->count, step.map.wanted >> k & 1);
    }
    arena_release(e->scratch, mark);
    return step;
}

static void emit_map(Emitter *e, const Batch *batch, Slot out) {
    const Node *first = &e->g->nodes.items[batch->nodes[0]];
    Step step = map_step(e, batch, STEP_MAP, out);
    for (int k = 0; k < MAX_OPERANDS; k++) {
        if (!(step.map.wanted >> k & 1))
            continue;
        Span partials = op_reuses_values(first->op)
                            ? reused_partial(first->op, step.map.in, (Span){out, 1}, k)
                            : (Span){emit_vector_slots(e, batch->count), 1};
        step.map.partials[k] = partials.slot;
        emit_flow(e, (Flow){FLOW_PRODUCT,
                            batch->count,
                            {out, 1},
                            .product = {step.map.in[k], {NULL, partials.stride}, partials.slot}});
    }
    emit_step(e, step);
}

static bool is_only_summed(const Emitter *e, const Batch *batch, Op op) {
    static const bool has_kernel[OP_RESULT] = {
#define X(name, arity) [OP_##name] = true,
        SUMMED_OPS(X)
#undef X
    };
    for (size_t i = 0; i < batch->count; i++)
        if (e->flags[batch->nodes[i]] & NODE_READ)
            return false;
    return has_kernel[op];
}

/* The batch's first node then stands for the whole sum in the objective. */
static void emit_summed(Emitter *e, const Batch *batch) {
    Step step = map_step(e, batch, STEP_SUM, emit_scalar_slots(e, 1));
    ArenaMark mark = arena_mark(e->scratch);
    double *weights = ARENA_NEW(e->scratch, double, batch->count);
    for (size_t i = 0, lead = 0; i < batch->count; i++) { /* Boyer and Moore's majority vote */
        weights[i] = e->weights[batch->nodes[i]];
        e->weights[batch->nodes[i]] = i == 0;
        if (lead == 0)
            step.map.usual_weight = weights[i];
        lead = weights[i] == step.map.usual_weight ? lead + 1 : lead - 1;
    }
    step.map.weights = emit_weights(e, weights, batch->count);
    e->slots[batch->nodes[0]] = step.out;
    emit_step(e, step);
    arena_release(e->scratch, mark);
}

static void place_batch(Emitter *e, const Batch *batch, Slot out) {
    for (size_t i = 0; i < batch->count; i++)
        e->slots[batch->nodes[i]] = out + (Slot)i;
}

static void emit_vectors(Emitter *e, const Batch *batch, Op op) {
    Pieces pieces = emit_pieces(e, batch->nodes, batch->count);
    bool summed = is_only_summed(e, batch, op);
    Slot out = summed ? NO_SLOT : emit_piece_slots(e, &pieces);
    for (size_t at = 0; at < batch->count;) {
        Batch piece = {batch->nodes + at, .count = (uint32_t)piece_length(e, &pieces, at)};
        if (summed)
            emit_summed(e, &piece);
        else
            emit_map(e, &piece, out + (Slot)at);
        at += piece.count;
    }
    if (!summed)
        place_batch(e, batch, out);
}

static Slot emit_block_inputs(Emitter *e, const BlockNode *block, bool flows) {
    size_t count = block->block.n_in;
    ArenaMark mark = arena_mark(e->scratch);
    Slot *slots = ARENA_NEW(e->scratch, Slot, count);
    for (size_t i = 0; i < count; i++)
        slots[i] = emit_slot_of(e, block->inputs[i]);
    Span in = e->scalar ? (Span){0} : emit_span(e, slots, count, flows);
    if (in.stride == 0) {
        in.slot = emit_scalar_slots(e, count);
        for (size_t i = 0; i < count; i++)
            emit_sum(e, in.slot + (Slot)i, &(Term){1, block->inputs[i]}, 1, flows);
    }
    arena_release(e->scratch, mark);
    return in.slot;
}

static void emit_block(Emitter *e, NodeId id) {
    const BlockNode *block = &e->g->blocks.items[e->g->nodes.items[id].operands[0]];
    bool flows = emit_needs_flow(e, &id, 1);
    BlockCall call = {.block = block->block, .in = emit_block_inputs(e, block, flows)};
    call.out = emit_scalar_slots(e, block->block.n_out);
    call.in_adjoint = emit_scalar_slots(e, flows ? block->block.n_in : 0);
    for (size_t i = 0; i < block->block.n_out; i++)
        e->slots[id + 1 + i] = call.out + (Slot)i;
    emit_step(e, (Step){STEP_BLOCK, .block = (uint32_t)e->blocks.count});
    if (flows)
        emit_flow(e, (Flow){FLOW_BLOCK, .block = (uint32_t)e->blocks.count});
    LIST_PUSH(e->scratch, e->blocks, call);
    e->cost += block->block.cost;
}

static void emit_batch(Emitter *e, const Batch *batch) {
    Op op = e->g->nodes.items[batch->nodes[0]].op;
    if (op == OP_LINEAR) {
        place_batch(e, batch, emit_rows(e, batch->nodes, batch->count));
        return;
    }
    if (op == OP_BLOCK) {
        for (size_t i = 0; i < batch->count; i++)
            emit_block(e, batch->nodes[i]);
        return;
    }
    bool scalar = e->scalar ||
                  batch->count < smallest_vector_batch(e->g, &e->g->nodes.items[batch->nodes[0]]);
    e->cost += (double)batch->count * (op == OP_PRIMITIVE ? PRIMITIVE_COST
                                       : calls_libm(op)   ? LIBM_COST
                                                          : PLAIN_COST);
    if (!scalar) {
        emit_vectors(e, batch, op);
        return;
    }
    place_batch(e, batch, emit_scalar_slots(e, batch->count));
    for (size_t i = 0; i < batch->count; i++)
        emit_scalar(e, batch->nodes[i]);
}

static void emit_chained_batch(Emitter *e, const Batch *batch) {
    for (size_t at = 0; at < batch->count;
         at += chain_length(e->g, batch->nodes + at, batch->count - at))
        emit_batch(e, &(Batch){batch->nodes + at, .count = 1});
    emit_chains(e, batch->nodes, batch->count);
}

static int by_first_slot(const void *a, const void *b) {
    const CheckRun *p = a, *q = b;
    return (p->slot > q->slot) - (p->slot < q->slot);
}

/* Joins the runs from `first` on, where they are adjacent and have one range. */
static void join_checks(CheckRuns *runs, size_t first) {
    size_t kept = first;
    if (runs->count > first)
        qsort(runs->items + first, runs->count - first, sizeof(CheckRun), by_first_slot);
    for (size_t i = first; i < runs->count; i++) {
        CheckRun run = runs->items[i], *last = kept > first ? &runs->items[kept - 1] : NULL;
        if (last && last->slot + (Slot)last->count == run.slot && last->low == run.low &&
            last->high == run.high)
            last->count++;
        else
            runs->items[kept++] = run;
    }
    runs->count = kept;
}

/* The indexes of terms or checks, sorted by the tile of their node. */
typedef struct {
    uint32_t *order, *tiles;
    size_t count, next;
} TileQueue;

static TileQueue queue_new(Arena *arena, size_t count) {
    TileQueue queue = {ARENA_NEW(arena, uint32_t, count), ARENA_NEW(arena, uint32_t, count), count,
                       0};
    for (size_t i = 0; i < count; i++)
        queue.order[i] = (uint32_t)i;
    return queue;
}

static bool queue_take(TileQueue *queue, uint32_t tile, uint32_t *index) {
    if (queue->next == queue->count || queue->tiles[queue->order[queue->next]] != tile)
        return false;
    *index = queue->order[queue->next++];
    return true;
}

static void *keep(Graph *g, const void *items, size_t count, size_t size) {
    return arena_copy(g->lasting, items, count * size);
}
#define KEEP(g, list) keep(g, (list).items, (list).count, sizeof(__typeof__(*(list).items)))

static void emit_segments(Emitter *e, const Schedule *schedule, const Terms *objective,
                          Program *program) {
    Graph *g = e->g;
    TileQueue terms = queue_new(e->scratch, objective->count),
              checks = queue_new(e->scratch, g->checks.count);
    for (size_t i = 0; i < terms.count; i++)
        terms.tiles[i] = schedule->tiles[objective->items[i].node];
    for (size_t i = 0; i < checks.count; i++)
        checks.tiles[i] = schedule->tiles[g->checks.items[i].node];
    sort_by_key(e->scratch, terms.order, terms.count, terms.tiles, schedule->n_tiles);
    sort_by_key(e->scratch, checks.order, checks.count, checks.tiles, schedule->n_tiles);

    Segment *segments = ARENA_NEW(g->lasting, Segment, schedule->n_tiles);
    CheckRuns runs = {0};
    Terms part = {0};
    size_t batch = 0;
    for (uint32_t tile = 0, i; tile < schedule->n_tiles; tile++) {
        e->segment = (Segment){.steps.first = (uint32_t)e->steps.count,
                               .flows.first = (uint32_t)e->flows.count,
                               .checks.first = (uint32_t)runs.count};
        e->next_slot = tile ? segments[0].end : (Slot)g->n_inputs;
        for (; batch < schedule->batches.count && schedule->batches.items[batch].tile == tile;
             batch++) {
            const Batch *next = &schedule->batches.items[batch];
            (next->chained ? emit_chained_batch : emit_batch)(e, next);
            graph_tick(g);
        }
        for (part.count = 0; queue_take(&terms, tile, &i);) {
            NodeId id = objective->items[i].node;
            if (e->weights[id] != 0)
                LIST_PUSH(e->scratch, part, (Term){e->weights[id], id});
            e->weights[id] = 0; /* a node may be listed twice */
        }
        e->segment.objective = emit_scalar_slots(e, 1);
        if (part.count || tile)
            emit_sum(e, e->segment.objective, part.items, part.count, true);
        while (queue_take(&checks, tile, &i)) {
            Check check = g->checks.items[i];
            CheckRun run = {emit_slot_of(e, check.node), 1, check.low, check.high};
            LIST_PUSH(e->scratch, runs, run);
        }
        join_checks(&runs, e->segment.checks.first);
        e->segment.steps.end = (uint32_t)e->steps.count;
        e->segment.flows.end = (uint32_t)e->flows.count;
        e->segment.checks.end = (uint32_t)runs.count;
        e->segment.end = (Slot)padded(e->next_slot);
        segments[tile] = e->segment;
        program->n_slots = MAX(program->n_slots, (size_t)e->segment.end);
    }
    program->segments = segments;
    program->n_segments = schedule->n_tiles;
    program->checks = KEEP(g, runs);
}

const Program *program_compile(Graph *g, const Goals *goals, bool scalar) {
    Schedule schedule = schedule_graph(g, goals, !scalar && !g->exact);
    Emitter e = {.g = g, .scratch = &g->scratch, .flags = schedule.flags, .scalar = scalar};
    e.slots = ARENA_NEW(e.scratch, Slot, g->nodes.count);
    e.marks = ARENA_NEW(e.scratch, uint32_t, g->nodes.count);
    for (size_t id = 0; id < g->nodes.count; id++)
        e.slots[id] = id >= FIRST_INPUT && id < FIRST_INPUT + g->n_inputs ? (Slot)(id - FIRST_INPUT)
                                                                          : NO_SLOT;
    e.weights = ARENA_NEW(e.scratch, double, goals->objective.count ? g->nodes.count : 0);
    for (size_t i = 0; i < goals->objective.count; i++)
        e.weights[goals->objective.items[i].node] += goals->objective.items[i].coefficient;
    LIST_PUSH(e.scratch, e.constants, 0);
    LIST_PUSH(e.scratch, e.constants, 1);

    Program *program = ARENA_NEW(g->lasting, Program, 1);
    emit_segments(&e, &schedule, &goals->objective, program);
    Slot *outputs = ARENA_NEW(g->lasting, Slot, goals->n_outputs);
    for (size_t i = 0; i < goals->n_outputs; i++)
        outputs[i] = emit_slot_of(&e, goals->outputs[i]);
    program->outputs = outputs;
    program->steps = KEEP(g, e.steps);
    program->flows = KEEP(g, e.flows);
    program->instructions = KEEP(g, e.instructions);
    program->edges = KEEP(g, e.edges);
    program->blocks = KEEP(g, e.blocks);
    program->primitives = KEEP(g, g->primitives);
    program->constants = KEEP(g, e.constants);
    program->n_blocks = e.blocks.count;
    program->n_constants = e.constants.count;
    program->n_inputs = g->n_inputs;
    program->n_outputs = goals->n_outputs;
    program->cost = e.cost + (double)g->n_inputs;
    return program;
}
