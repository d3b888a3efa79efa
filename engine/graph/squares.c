/* Sufficient statistics for sums of squares. With rows A on columns v, |Av|^2 = |Rv|^2 for A = QR.
 * R comes from sparse Givens rotations, rarest columns first, which keeps group effects sparse.
 * Unlike the Gram matrix A'A, it does not square the condition number. */
#include "graph/objective.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_ROWS = 8,
    SHARED_ROW_USES = 4, /* an inner row used this often stays one column */
    DEEPEST_ROW = 64,
    WORK_PER_ENTRY = 96,
    WORK_ALLOWANCE = 1 << 20,
    ROLE_FACTOR = 1 << 19,
};

typedef struct {
    NodeId precision;
    uint32_t term;
} Square;

/* Here a Term's `node` is a column's rank, and a row is sorted by it. */
typedef struct {
    Term *entries;
    uint32_t count, capacity;
} SparseRow;

typedef struct {
    Graph *g;
    Arena *arena;
    uint32_t *uses; /* by node: the rows that hold it */
    LIST(NodeId) touched;
    Terms columns; /* the coefficient counts the column's entries */
    SparseRow *factor;
    Term *row, *rotated_row, *rotated_pivot;
    double work, work_limit;
} Collapse;

static int by_precision(const void *a, const void *b) {
    const Square *p = a, *q = b;
    return p->precision != q->precision ? (p->precision > q->precision ? 1 : -1)
                                        : (p->term > q->term) - (p->term < q->term);
}

static int by_count(const void *a, const void *b) {
    const Term *p = a, *q = b;
    if (p->coefficient != q->coefficient)
        return p->coefficient > q->coefficient ? 1 : -1;
    return (p->node > q->node) - (p->node < q->node);
}

static int by_node(const void *a, const void *b) {
    const Term *p = a, *q = b;
    return (p->node > q->node) - (p->node < q->node);
}

/* Returns the entries under a node that were not yet counted. */
static size_t count_uses(Collapse *c, NodeId id, int depth) {
    const Node *node = &c->g->nodes.items[id];
    if (c->uses[id]++)
        return 0;
    LIST_PUSH(c->arena, c->touched, id);
    if (node->op != OP_LINEAR || depth == DEEPEST_ROW)
        return 0;
    size_t entries = node->row.count;
    for (uint32_t i = 0; i < node->row.count; i++)
        entries += count_uses(c, node_terms(c->g, node)[i].node, depth + 1);
    return entries;
}

/* Adds factor * node to the open row of the graph, in terms of columns. */
static void flatten(Collapse *c, size_t row, double factor, NodeId id, int depth) {
    Graph *g = c->g;
    const Node *node = &g->nodes.items[id];
    if (node->op != OP_LINEAR || depth == DEEPEST_ROW ||
        (depth && (c->uses[id] >= SHARED_ROW_USES || fabs(factor) > HEAVIEST_EXPANDED)) ||
        c->work > c->work_limit) {
        row_add(g, row, factor, id);
        return;
    }
    c->work += node->row.count;
    for (uint32_t i = 0; i < node->row.count; i++) {
        Term term = node_terms(g, node)[i];
        flatten(c, row, factor * term.coefficient, term.node, depth + 1);
    }
}

static void store(Collapse *c, SparseRow *row, const Term *entries, uint32_t count) {
    if (count > row->capacity) {
        row->capacity = count + row->capacity / 2;
        row->entries = ARENA_NEW(c->arena, Term, row->capacity);
    }
    memcpy(row->entries, entries, count * sizeof *entries);
    row->count = count;
}

/* Rotates c->row into the factor, one leading entry at a time. */
static void absorb(Collapse *c, uint32_t count) {
    while (count) {
        const Term *row = c->row;
        SparseRow *pivot = &c->factor[row->node];
        if (pivot->count == 0) {
            store(c, pivot, row, count);
            return;
        }
        const Term *old = pivot->entries;
        double length =
            sqrt(old->coefficient * old->coefficient + row->coefficient * row->coefficient);
        double cosine = old->coefficient / length, sine = row->coefficient / length;
        uint32_t i = 1, j = 1, kept = 1, left = 0;
        c->rotated_pivot[0] = (Term){length, row->node};
        while (i < pivot->count || j < count) {
            NodeId column = MIN(i < pivot->count ? old[i].node : UINT32_MAX,
                                j < count ? row[j].node : UINT32_MAX);
            double p = i < pivot->count && old[i].node == column ? old[i++].coefficient : 0;
            double r = j < count && row[j].node == column ? row[j++].coefficient : 0;
            double rest = cosine * r - sine * p;
            c->rotated_pivot[kept++] = (Term){cosine * p + sine * r, column};
            c->rotated_row[left] = (Term){rest, column};
            left += rest != 0;
        }
        store(c, pivot, c->rotated_pivot, kept);
        c->work += kept;
        count = left;
        Term *swap = c->row;
        c->row = c->rotated_row;
        c->rotated_row = swap;
    }
}

static void sort_row(Term *row, uint32_t count) {
    enum { SHORT_ROW = 32 };
    if (count > SHORT_ROW) {
        qsort(row, count, sizeof *row, by_node);
        return;
    }
    for (uint32_t i = 1; i < count; i++) {
        Term term = row[i];
        uint32_t j = i;
        for (; j > 0 && row[j - 1].node > term.node; j--)
            row[j] = row[j - 1];
        row[j] = term;
    }
}

/* The weighted residual of one square, left open at the end of the graph's rows. */
static size_t open_residual(Collapse *c, Term square) {
    size_t row = row_begin(c->g);
    flatten(c, row, sqrt(-square.coefficient), c->g->nodes.items[square.node].operands[0], 0);
    return row;
}

/* Orders the columns, rarest first, and notes each one's rank. */
static void rank_columns(Collapse *c, const Terms *terms, const Square *squares, size_t count,
                         uint32_t *rank) {
    Graph *g = c->g;
    c->columns.count = 0;
    for (size_t s = 0; s < count; s++) {
        size_t row = open_residual(c, terms->items[squares[s].term]);
        for (size_t i = row; i < g->terms.count; i++) {
            NodeId id = g->terms.items[i].node;
            if (rank[id] >= c->columns.count || c->columns.items[rank[id]].node != id) {
                rank[id] = (uint32_t)c->columns.count;
                LIST_PUSH(c->arena, c->columns, (Term){id == NODE_ONE ? INFINITY : 0, id});
            }
            c->columns.items[rank[id]].coefficient++;
        }
        g->terms.count = row;
    }
    if (c->columns.count)
        qsort(c->columns.items, c->columns.count, sizeof(Term), by_count);
    for (size_t i = 0; i < c->columns.count; i++)
        rank[c->columns.items[i].node] = (uint32_t)i;
}

/* Whether the factor was found within the bound on work, is finite, and halves the entries. */
static bool factorise(Collapse *c, const Terms *terms, const Square *squares, size_t count,
                      uint32_t *rank) {
    Graph *g = c->g;
    size_t entries = count;
    for (size_t s = 0; s < count; s++)
        entries += count_uses(c, g->nodes.items[terms->items[squares[s].term].node].operands[0], 0);
    c->work = 0;
    c->work_limit = (double)entries * WORK_PER_ENTRY + WORK_ALLOWANCE;
    rank_columns(c, terms, squares, count, rank);
    size_t width = c->columns.count;
    if (width > count || 2 * c->work > c->work_limit)
        return false;
    c->factor = ARENA_NEW(c->arena, SparseRow, width);
    c->row = ARENA_NEW(c->arena, Term, width);
    c->rotated_row = ARENA_NEW(c->arena, Term, width);
    c->rotated_pivot = ARENA_NEW(c->arena, Term, width);
    for (size_t s = 0; s < count; s++) {
        size_t row = open_residual(c, terms->items[squares[s].term]);
        uint32_t length = 0;
        for (size_t i = row; i < g->terms.count && c->work <= c->work_limit; i++)
            if (g->terms.items[i].coefficient != 0)
                c->row[length++] =
                    (Term){g->terms.items[i].coefficient, rank[g->terms.items[i].node]};
        g->terms.count = row;
        if (c->work > c->work_limit)
            return false;
        sort_row(c->row, length);
        absorb(c, length);
        graph_tick(g);
    }
    size_t kept = 0;
    for (size_t i = 0; i < width; i++) {
        kept += c->factor[i].count + (c->factor[i].count > 0);
        for (uint32_t j = 0; j < c->factor[i].count; j++)
            if (!isfinite(c->factor[i].entries[j].coefficient))
                return false;
    }
    return 2 * kept <= entries;
}

static void emit_factor(Collapse *c, Terms *terms, NodeId precision) {
    Graph *g = c->g;
    for (size_t i = 0; i < c->columns.count; i++) {
        const SparseRow *factor = &c->factor[i];
        if (factor->count == 0)
            continue;
        size_t row = row_begin(g);
        for (uint32_t j = 0; j < factor->count; j++)
            row_add(g, row, factor->entries[j].coefficient,
                    c->columns.items[factor->entries[j].node].node);
        Node square = {.op = precision == NODE_ONE ? OP_SQUARE : OP_SCALED_SQUARE,
                       .operands = {row_end(g, row, ROLE_FACTOR), precision}};
        LIST_PUSH(c->arena, *terms, (Term){-1, graph_intern(g, square, ROLE_FACTOR, 0)});
    }
}

void graph_collapse_squares(Graph *g, Terms *terms) {
    LIST(Square) squares = {0};
    for (size_t i = 0; i < terms->count; i++) {
        const Node *node = &g->nodes.items[terms->items[i].node];
        if ((node->op == OP_SQUARE || node->op == OP_SCALED_SQUARE) &&
            terms->items[i].coefficient < 0 && g->nodes.items[node->operands[0]].op == OP_LINEAR)
            LIST_PUSH(&g->scratch, squares, (Square){node->operands[1], (uint32_t)i});
    }
    if (squares.count < FEWEST_ROWS)
        return;
    qsort(squares.items, squares.count, sizeof(Square), by_precision);
    Collapse c = {
        .g = g, .arena = &g->scratch, .uses = ARENA_NEW(&g->scratch, uint32_t, g->nodes.count)};
    uint32_t *rank = ARENA_NEW(&g->scratch, uint32_t, g->nodes.count);
    for (size_t first = 0, end; first < squares.count; first = end) {
        NodeId precision = squares.items[first].precision;
        for (end = first; end < squares.count && squares.items[end].precision == precision;)
            end++;
        ArenaMark mark = arena_mark(c.arena);
        if (end - first >= FEWEST_ROWS &&
            factorise(&c, terms, squares.items + first, end - first, rank)) {
            for (size_t s = first; s < end; s++)
                terms->items[squares.items[s].term].coefficient = 0;
            emit_factor(&c, terms, precision);
        }
        while (c.touched.count)
            c.uses[c.touched.items[--c.touched.count]] = 0;
        arena_release(c.arena, mark);
    }
}
