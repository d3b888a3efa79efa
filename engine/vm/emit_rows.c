/* Linear rows. A batch is cut into columns: a node that many rows share is a dense column, and
 * the j-th of each row's other terms make another. Ragged batches go row by row. */
#include "vm/emitter.h"

#include <math.h>
#include <stdlib.h>

/* Rough costs of a forward and a reverse sweep, in units of one term on the scalar tape. */
static const double DENSE_ENTRY = 0.07, GATHERED_ENTRY = 0.5, COLUMN = 2.5, GATHER = 4, STEP = 5,
                    TAPE_ROW = 0.7;
enum { SHORTEST_DOT = 12, WIDEST_GAP = 4 };

typedef struct {
    Slot slot;
    double coefficient;
} Product;

static int by_slot(const void *a, const void *b) {
    const Product *p = a, *q = b;
    return (p->slot > q->slot) - (p->slot < q->slot);
}

/* How many, from the first, one dot product can cover. */
static size_t consecutive(const Product *products, size_t count) {
    size_t length = 1;
    while (length < count &&
           (uint32_t)(products[length].slot - products[length - 1].slot - 1) <= WIDEST_GAP)
        length++;
    return length;
}

static void emit_dot(Emitter *e, Slot out, const Product *products, size_t n_products, bool flows) {
    size_t count = (size_t)(products[n_products - 1].slot - products->slot) + 1;
    double *numbers = ARENA_NEW(e->scratch, double, count);
    for (size_t i = 0; i < n_products; i++)
        numbers[products[i].slot - products->slot] = products[i].coefficient;
    Column column = {{products->slot, 1}, .weights = emit_weights(e, numbers, count)};
    emit_step(e, (Step){STEP_DOT, (uint32_t)count, out, .column = column});
    if (flows)
        emit_flow(e, (Flow){FLOW_PRODUCT,
                            (uint32_t)count,
                            {out, 0},
                            .product = {column.x, .weights = column.weights}});
}

void emit_sum(Emitter *e, Slot out, const Term *terms, size_t n_terms, bool flows) {
    ArenaMark mark = arena_mark(e->scratch);
    Product *products = ARENA_NEW(e->scratch, Product, n_terms);
    size_t count = 0, first_edge = e->edges.count;
    double offset = 0;
    bool sorted = true;
    for (size_t i = 0; i < n_terms; i++) {
        if (terms[i].node == NODE_ONE) {
            offset += terms[i].coefficient;
            continue;
        }
        products[count] = (Product){emit_slot_of(e, terms[i].node), terms[i].coefficient};
        sorted &= count == 0 || products[count - 1].slot < products[count].slot;
        count++;
    }
    size_t shortest = e->scalar ? SIZE_MAX : SHORTEST_DOT;
    if (count >= shortest && !sorted)
        qsort(products, count, sizeof *products, by_slot);
    for (size_t at = 0, length; at < count; at += length) {
        length = consecutive(products + at, count - at);
        for (size_t i = at; i < at + length && length < shortest; i++) {
            Edge edge = {out, products[i].slot, emit_constant(e, products[i].coefficient)};
            LIST_PUSH(e->scratch, e->edges, edge);
        }
    }
    Slot start = offset == 0 ? SLOT_ZERO : emit_constant(e, offset);
    emit_instruction(e, (Instruction){OP_LINEAR, .out = out,
                                      .in = {(Slot)first_edge, (Slot)e->edges.count, start}});
    if (flows)
        emit_edge_flow(e, first_edge);
    for (size_t at = 0, length; at < count; at += length) {
        length = consecutive(products + at, count - at);
        if (length >= shortest)
            emit_dot(e, out, products + at, length, flows);
    }
    e->cost += 4.0 * (double)n_terms;
    arena_release(e->scratch, mark);
}

/* Up to TILE_SIZE rows. While it is open, e->marks holds 1 + the number of each dense column. */
typedef struct {
    const NodeId *rows;
    size_t count;
    NodeId *dense; /* those that vary come first */
    uint32_t n_dense, n_varying, n_sparse;
    double row_by_row_cost;
} Panel;

static const Term *row_terms(const Emitter *e, NodeId row, uint32_t *count) {
    const Node *node = &e->g->nodes.items[row];
    *count = node->row.count;
    return node_terms(e->g, node);
}

static void choose_dense_columns(Emitter *e, Panel *panel) {
    size_t total = 0, n_used = 0;
    for (size_t r = 0; r < panel->count; r++)
        total += e->g->nodes.items[panel->rows[r]].row.count;
    NodeId *used = arena_resize(e->scratch, NULL, total, sizeof *used);
    for (size_t r = 0; r < panel->count; r++) {
        uint32_t count, adjacent = 0;
        const Term *terms = row_terms(e, panel->rows[r], &count);
        for (uint32_t i = 0; i < count; i++) {
            if (e->marks[terms[i].node]++ == 0)
                used[n_used++] = terms[i].node;
            adjacent += i && count >= SHORTEST_DOT &&
                        e->slots[terms[i].node] == e->slots[terms[i - 1].node] + 1;
        }
        panel->row_by_row_cost +=
            TAPE_ROW + (count - adjacent) + (adjacent ? STEP + 2 * DENSE_ENTRY * adjacent : 0);
    }
    panel->dense = ARENA_NEW(e->scratch, NodeId, n_used);
    double fewest =
        fmin((double)panel->count, (COLUMN + DENSE_ENTRY * (double)panel->count) / GATHERED_ENTRY);
    for (int varying = 1; varying >= 0; varying--) {
        for (size_t i = 0; i < n_used; i++)
            if (node_varies(e, used[i]) == varying &&
                (e->marks[used[i]] >= fewest || used[i] == NODE_ONE))
                panel->dense[panel->n_dense++] = used[i];
        panel->n_varying = varying ? panel->n_dense : panel->n_varying;
    }
    for (size_t i = 0; i < n_used; i++)
        e->marks[used[i]] = 0;
    for (uint32_t c = 0; c < panel->n_dense; c++)
        e->marks[panel->dense[c]] = c + 1;
    arena_resize(e->scratch, used, 0, 1);

    for (size_t r = 0; r < panel->count; r++) {
        uint32_t count, sparse = 0;
        const Term *terms = row_terms(e, panel->rows[r], &count);
        for (uint32_t i = 0; i < count; i++)
            sparse += !e->marks[terms[i].node];
        panel->n_sparse = MAX(panel->n_sparse, sparse);
    }
}

static double column_cost(const Panel *panel) {
    double height = (double)padded(panel->count);
    return STEP + panel->n_dense * (COLUMN / 2 + DENSE_ENTRY * height) +
           panel->n_sparse * (COLUMN + GATHER + GATHERED_ENTRY * height);
}

static void emit_columns(Emitter *e, const Panel *panel, Slot out, bool flows) {
    size_t n = panel->count, height = padded(n);
    double *matrix = vectors_new(e->g->lasting, height * panel->n_dense);
    double *weights = ARENA_NEW(e->scratch, double, n * panel->n_sparse);
    Slot *slots = ARENA_NEW(e->scratch, Slot, n * panel->n_sparse);
    for (size_t r = 0; r < n; r++) {
        uint32_t count;
        const Term *terms = row_terms(e, panel->rows[r], &count);
        size_t at = r;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t column = e->marks[terms[i].node];
            if (column) {
                matrix[(column - 1) * height + r] = terms[i].coefficient;
            } else {
                slots[at] = emit_slot_of(e, terms[i].node);
                weights[at] = terms[i].coefficient;
                at += n;
            }
        }
        for (; at < n * panel->n_sparse; at += n)
            slots[at] = SLOT_ZERO;
        e->cost += 4.0 * count;
    }
    Slot *dense_slots = ARENA_NEW(e->g->lasting, Slot, panel->n_dense);
    for (uint32_t c = 0; c < panel->n_dense; c++)
        dense_slots[c] = emit_slot_of(e, panel->dense[c]);
    Column *columns = ARENA_NEW(e->g->lasting, Column, panel->n_sparse);
    for (uint32_t c = 0; c < panel->n_sparse; c++) {
        columns[c].weights = emit_weights(e, weights + c * n, n);
        columns[c].gather = emit_scattered(e, slots + c * n, n);
        if (!columns[c].gather)
            columns[c].x = emit_span(e, slots + c * n, n, flows);
    }

    Dense dense = {matrix, dense_slots, panel->n_dense, (uint32_t)height};
    emit_step(e, (Step){STEP_ROWS, (uint32_t)n, out, .rows = {dense, columns, panel->n_sparse}});
    dense.width = panel->n_varying;
    if (flows && dense.width)
        emit_flow(e, (Flow){FLOW_DENSE, (uint32_t)n, {out, 1}, .dense = dense});
    for (const Column *c = columns; flows && c < columns + panel->n_sparse; c++)
        emit_flow(e, c->gather ? (Flow){FLOW_SCATTER, (uint32_t)n, {out, 1}, .scatter = *c}
                               : (Flow){FLOW_PRODUCT,
                                        (uint32_t)n,
                                        {out, 1},
                                        .product = {c->x, .weights = c->weights}});
}

static void emit_row_by_row(Emitter *e, const NodeId *rows, size_t count, Slot out) {
    for (size_t r = 0; r < count; r++) {
        uint32_t n_terms;
        const Term *terms = row_terms(e, rows[r], &n_terms);
        emit_sum(e, out + (Slot)r, terms, n_terms, emit_needs_flow(e, rows + r, 1));
    }
}

static void emit_panel(Emitter *e, Panel panel, Slot out) {
    ArenaMark mark = arena_mark(e->scratch);
    choose_dense_columns(e, &panel);
    if (column_cost(&panel) < panel.row_by_row_cost)
        emit_columns(e, &panel, out, emit_needs_flow(e, panel.rows, panel.count));
    else
        emit_row_by_row(e, panel.rows, panel.count, out);
    for (uint32_t c = 0; c < panel.n_dense; c++)
        e->marks[panel.dense[c]] = 0;
    arena_release(e->scratch, mark);
    graph_tick(e->g);
}

Slot emit_rows(Emitter *e, const NodeId *rows, size_t count) {
    enum { FEWEST_ROWS = 3 };
    if (e->scalar || count < FEWEST_ROWS) {
        Slot out = emit_scalar_slots(e, count);
        emit_row_by_row(e, rows, count, out);
        return out;
    }
    Pieces pieces = emit_pieces(e, rows, count);
    Slot out = emit_piece_slots(e, &pieces);
    for (size_t at = 0, end; at < count; at = end) {
        end = at + piece_length(e, &pieces, at);
        for (size_t first = at; first < end; first += TILE_SIZE)
            emit_panel(e, (Panel){rows + first, .count = MIN(end - first, (size_t)TILE_SIZE)},
                       out + (Slot)first);
    }
    return out;
}
