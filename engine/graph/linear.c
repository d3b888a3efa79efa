/* Linear forms. A form is a short run of terms in Graph.terms, never changed, in which a node
 * may repeat. It becomes a row, with each node once, when something needs it as a node. */
#include "graph/nodes.h"

#include <math.h>

/* A longer form becomes a row, so that running sums cost linear time and memory. */
enum { LONGEST_FORM = 16 };
/* Multiplying out x' = 3x - f(x) step after step would lose the feedback that corrects rounding.
 * So a form counts how often it was enlarged, above its length, and then becomes a row. */
enum { ENLARGED = 1 << 8, MOST_ENLARGED = 2 * ENLARGED };
enum { ROLE_LONG_FORM = 1 << 16, ROLE_SHARED, ROLE_SUM };

static uint32_t term_count(Real x) {
    return real_is_constant(x) ? 1 : MAX(symbol_form_length(x), 1U);
}

static uint32_t enlargements(Real x) {
    return real_is_constant(x) ? 0 : (uint32_t)(real_bits(x) >> 32) & 0xFF00;
}

static inline Term term_at(const Graph *g, Real x, uint32_t i) {
    if (real_is_constant(x))
        return (Term){x.number, NODE_ONE};
    return symbol_form_length(x) ? g->terms.items[symbol_index(x) + i] : (Term){1, symbol_index(x)};
}

void row_add(Graph *g, size_t row, double coefficient, NodeId id) {
    Node *node = &g->nodes.items[id];
    if (node->place >= row && node->place < g->terms.count &&
        g->terms.items[node->place].node == id) {
        g->terms.items[node->place].coefficient += coefficient;
        return;
    }
    node->place = (uint32_t)g->terms.count;
    LIST_PUSH(&g->tables, g->terms, (Term){coefficient, id});
}

static void row_add_real(Graph *g, size_t row, double factor, Real x) {
    for (uint32_t i = 0, count = term_count(x); i < count; i++) {
        Term term = term_at(g, x, i);
        row_add(g, row, factor * term.coefficient, term.node);
    }
}

static NodeId constant_node(Graph *g, double number) {
    return number == 1 ? NODE_ONE
                       : graph_intern(g, (Node){.op = OP_CONSTANT, .constant.coefficient = number},
                                      0, number);
}

/* Of terms on distinct nodes, none with the coefficient 0. */
static NodeId intern_row(Graph *g, size_t first, uint32_t count, uint32_t role) {
    const Term *terms = g->terms.items + first;
    if (count == 0 || (count == 1 && terms->node == NODE_ONE))
        return constant_node(g, count ? terms->coefficient : 0);
    if (count == 1 && terms->coefficient == 1)
        return terms->node;
    double value = 0;
    for (uint32_t i = 0; i < count && g->eager; i++)
        value += terms[i].coefficient * g->values.items[terms[i].node];
    return graph_intern(g, (Node){.op = OP_LINEAR, .row = {(uint32_t)first, count}}, role, value);
}

NodeId row_end(Graph *g, size_t row, uint32_t role) {
    Term *terms = g->terms.items + row;
    uint32_t count = 0;
    for (size_t i = 0; i < g->terms.count - row; i++)
        if (terms[i].coefficient != 0)
            terms[count++] = terms[i];
    size_t known = g->nodes.count;
    NodeId id = intern_row(g, row, count, role);
    g->terms.count = id >= known ? row + count : row;
    return id;
}

/* Most forms are rows as they stand, and need no copy. */
static bool is_row(Graph *g, uint32_t first, uint32_t count) {
    for (uint32_t i = first; i < first + count; i++) {
        Term term = g->terms.items[i];
        uint32_t *place = &g->nodes.items[term.node].place;
        if (term.coefficient == 0 ||
            (*place >= first && *place < i && g->terms.items[*place].node == term.node))
            return false;
        *place = i;
    }
    return true;
}

static size_t last_term(Real form) {
    return (size_t)symbol_index(form) + symbol_form_length(form) - 1;
}

static NodeId form_node(Graph *g, Real form, uint32_t role) {
    size_t last = last_term(form);
    while (g->read_forms.count <= last / 64)
        LIST_PUSH(&g->tables, g->read_forms, 0);
    g->read_forms.items[last / 64] |= UINT64_C(1) << last % 64;
    if (is_row(g, symbol_index(form), symbol_form_length(form)))
        return intern_row(g, symbol_index(form), symbol_form_length(form), role);
    size_t row = row_begin(g);
    row_add_real(g, row, 1, form);
    return row_end(g, row, role);
}

NodeId real_node(Graph *g, Real x, uint32_t role) {
    if (real_is_constant(x))
        return constant_node(g, x.number);
    if (symbol_form_length(x) == 0)
        return symbol_index(x);
    FormCacheEntry *cached = &g->form_cache[hash_mix(0, real_bits(x)) % FORM_CACHE_SIZE];
    if (!real_same(cached->form, x))
        *cached = (FormCacheEntry){x, form_node(g, x, role)};
    return cached->node;
}

/* A constant instead, if its terms cancel. */
static Real as_one_node(Graph *g, Real x, uint32_t role) {
    return node_real(g, real_node(g, x, role));
}

Real real_factor(const Graph *g, Real x, double *factor) {
    *factor = 1;
    if (g->exact || real_is_constant(x) || symbol_form_length(x) != 1)
        return x;
    Term term = g->terms.items[symbol_index(x)];
    *factor = term.coefficient;
    return real_symbol(term.node, 0);
}

Real real_settle(Graph *g, Real x) {
    return term_count(x) > 1 ? as_one_node(g, x, ROLE_SHARED) : x;
}

static bool was_read(const Graph *g, Real form) {
    size_t last = last_term(form);
    return last / 64 < g->read_forms.count && g->read_forms.items[last / 64] >> last % 64 & 1;
}

/* Once something has read a form, sums use the rounded value that it saw. Summing the terms anew
 * would round otherwise, and s - p s or s - fmin(s, d) could fall below 0. What a choice read may
 * have been written out a second time. */
static Real as_read(Graph *g, Real x, bool may_cancel) {
    if (real_is_constant(x) || symbol_form_length(x) == 0 || !(may_cancel || was_read(g, x)))
        return x;
    return as_one_node(g, x, ROLE_SHARED);
}

/* Whether x is a difference that may be exactly 0. Multiplied out and fused, it would miss 0. */
static bool may_tie(const Graph *g, Real x) {
    if (symbol_form_length(x) != 2)
        return false;
    const Term *terms = g->terms.items + symbol_index(x);
    const Node *a = &g->nodes.items[terms[0].node], *b = &g->nodes.items[terms[1].node];
    bool computed = MIN(terms[0].node, terms[1].node) >= FIRST_INPUT + g->n_inputs;
    return is_choice(a) || is_choice(b) ||
           (computed && terms[0].coefficient == -terms[1].coefficient);
}

/* Whether `whole` is the form `start` with more terms, as a running total is. */
static bool extends(const Graph *g, Real whole, Real start) {
    if (real_is_constant(start) || term_count(whole) <= term_count(start))
        return false;
    for (uint32_t i = 0; i < term_count(start); i++) {
        Term p = term_at(g, whole, i), q = term_at(g, start, i);
        if (p.node != q.node || p.coefficient != q.coefficient)
            return false;
    }
    return true;
}

static Real extension(const Graph *g, Real whole, Real start) {
    uint32_t first = symbol_index(whole) + term_count(start);
    uint32_t count = term_count(whole) - term_count(start);
    if (count == 1 && g->terms.items[first].node == NODE_ONE)
        return real_constant(g->terms.items[first].coefficient);
    return real_symbol(first, enlargements(whole) | count);
}

static void append_terms(Graph *g, double factor, Real x) {
    uint32_t count = term_count(x);
    LIST_RESERVE(&g->tables, g->terms, count);
    Term *out = g->terms.items + g->terms.count;
    for (uint32_t i = 0; i < count; i++) {
        Term term = term_at(g, x, i);
        out[i] = (Term){factor * term.coefficient, term.node};
    }
    g->terms.count += count;
}

static bool form_ends_at(Real x, size_t end) {
    return !real_is_constant(x) && symbol_form_length(x) &&
           symbol_index(x) + symbol_form_length(x) == end;
}

/* a + sign b, where either is a symbol. */
static Real combine(Graph *g, Real a, double sign, Real b) {
    if (real_is(b, 0))
        return a;
    if ((real_is_constant(a) && isnan(a.number)) || (real_is_constant(b) && isnan(b.number)))
        return real_constant(NAN);
    if (sign < 0 && extends(g, a, b))
        return extension(g, a, b);
    if (sign < 0 && extends(g, b, a))
        return real_sub(g, real_constant(0), extension(g, b, a));
    a = as_read(g, a, g->stepwise || (sign < 0 && is_choice(real_as_node(g, b))));
    b = as_read(g, b, g->stepwise || (sign < 0 && is_choice(real_as_node(g, a))));
    if (real_is_constant(a) && real_is_constant(b))
        return real_constant(a.number + sign * b.number);
    uint32_t length = term_count(a) + term_count(b);
    if (length > LONGEST_FORM) {
        Real *longer = term_count(a) >= term_count(b) ? &a : &b;
        *longer = as_one_node(g, *longer, ROLE_LONG_FORM);
        return sign > 0 ? real_add(g, a, b) : real_sub(g, a, b);
    }
    uint32_t enlarged = MAX(enlargements(a), enlargements(b));
    /* A sum that grows term by term finds its parts side by side, and copies nothing. */
    if (sign > 0 && !real_is_constant(b) && symbol_form_length(b) &&
        form_ends_at(a, symbol_index(b)))
        return real_symbol(symbol_index(a), enlarged | length);
    if (sign > 0 && form_ends_at(b, g->terms.count) && term_count(b) > term_count(a)) {
        append_terms(g, 1, a);
    } else {
        if (!form_ends_at(a, g->terms.count))
            append_terms(g, 1, a);
        append_terms(g, sign, b);
    }
    return real_symbol((uint32_t)g->terms.count - length, enlarged | length);
}

static Real scale(Graph *g, double factor, Real x) {
    if (factor == 1)
        return x;
    if (factor == 0 || isnan(factor))
        return real_constant(factor == 0 ? 0 : NAN);
    if (isinf(factor))
        return real_binary(g, OP_MUL, real_constant(factor), x);
    uint32_t enlarged = enlargements(x) + (term_count(x) > 1 && fabs(factor) > 1 ? ENLARGED : 0);
    if (enlarged > MOST_ENLARGED ||
        (factor != -1 && (g->exact ? symbol_form_length(x) > 0 : may_tie(g, x))))
        return real_mul(g, real_constant(factor), as_one_node(g, x, ROLE_SHARED));
    append_terms(g, factor, x);
    return real_symbol((uint32_t)g->terms.count - term_count(x), enlarged | term_count(x));
}

Real real_add(Graph *g, Real a, Real b) {
    if (real_is_constant(a) && real_is_constant(b))
        return real_constant(a.number + b.number);
    return real_is(a, 0) ? b : combine(g, a, 1, b);
}

Real real_sub(Graph *g, Real a, Real b) {
    if (real_is_constant(a) && real_is_constant(b))
        return real_constant(a.number - b.number);
    return real_is(a, 0) ? scale(g, -1, b) : combine(g, a, -1, b);
}

/* Takes the constants out of two operands, except beside a choice: v / max(v) must reach 1, and
 * v fmin(1, p) must reach v. */
static void factor_both(const Graph *g, Real *a, Real *b, double *p, double *q) {
    *p = *q = 1;
    if (is_choice(real_as_node(g, *a)) || is_choice(real_as_node(g, *b)))
        return;
    *a = real_factor(g, *a, p);
    *b = real_factor(g, *b, q);
}

Real real_mul(Graph *g, Real a, Real b) {
    if (real_is_constant(a))
        return real_is_constant(b) ? real_constant(a.number * b.number) : scale(g, a.number, b);
    if (real_is_constant(b))
        return scale(g, b.number, a);
    double p, q;
    factor_both(g, &a, &b, &p, &q);
    Real product = real_same(a, b) ? real_unary(g, OP_SQUARE, a) : real_binary(g, OP_MUL, a, b);
    return real_mul(g, real_constant(p * q), product);
}

Real real_div(Graph *g, Real a, Real b) {
    if (real_is_constant(a) && real_is_constant(b))
        return real_constant(a.number / b.number);
    if (real_is(b, 1))
        return a;
    if (real_is_constant(b) && isnormal(1 / b.number) && !g->exact)
        return scale(g, 1 / b.number, a);
    if (g->exact || real_is(a, 0))
        return real_binary(g, OP_DIV, a, b);
    double p, q;
    factor_both(g, &a, &b, &p, &q);
    if (real_is_constant(a) && !is_choice(real_as_node(g, b)))
        return real_mul(g, real_constant(a.number / q), real_unary(g, OP_INV, b));
    return real_mul(g, real_constant(p / q), real_binary(g, OP_DIV, a, b));
}

/* Ends a row as a form if it is short, so that it can still join others. */
static Real finish_sum(Graph *g, size_t row, uint32_t enlarged) {
    size_t count = g->terms.count - row;
    if (count == 0)
        return real_constant(0);
    const Term *terms = g->terms.items + row;
    if (count == 1 && terms->node == NODE_ONE) {
        g->terms.count = row;
        return real_constant(terms->coefficient);
    }
    if (count > LONGEST_FORM - 2)
        return node_real(g, row_end(g, row, ROLE_SUM));
    return real_symbol((uint32_t)row, enlarged | (uint32_t)count);
}

Real real_sum(Graph *g, const Real *x, size_t count) {
    size_t i = 0;
    double total = 0;
    for (; i < count && real_is_constant(x[i]); i++)
        total += x[i].number;
    if (i == count)
        return real_constant(total);
    size_t row = row_begin(g);
    if (total != 0)
        row_add(g, row, total, NODE_ONE);
    uint32_t enlarged = 0;
    for (; i < count; i++) {
        if (!real_is(x[i], 0))
            row_add_real(g, row, 1, x[i]);
        enlarged = MAX(enlarged, enlargements(x[i]));
    }
    return finish_sum(g, row, enlarged);
}

Real real_dot(Graph *g, const Real *a, size_t a_stride, const Real *b, size_t b_stride,
              size_t count) {
    size_t known = 0;
    double total = 0;
    for (; known < count; known++) {
        Real x = a[known * a_stride], y = b[known * b_stride];
        if (!real_is_constant(x) || !real_is_constant(y))
            break;
        total += x.number * y.number;
    }
    if (known == count)
        return real_constant(total);

    /* The products come first, as making them may make rows. */
    ArenaMark mark = arena_mark(&g->scratch);
    Term *products = ARENA_NEW(&g->scratch, Term, count);
    for (size_t i = known; i < count; i++) {
        Real x = a[i * a_stride], y = b[i * b_stride];
        Real factor = real_is_constant(x) ? x : y, rest = real_is_constant(x) ? y : x;
        if (!real_is_constant(factor) || !isfinite(factor.number) || real_is_constant(rest)) {
            rest = real_mul(g, x, y);
            factor = real_constant(1);
        }
        if (real_is_constant(rest)) {
            total += rest.number;
        } else if (factor.number != 0) {
            double inner;
            rest = real_factor(g, rest, &inner);
            products[i] = (Term){factor.number * inner, real_node(g, rest, ROLE_SHARED)};
        }
    }
    size_t row = row_begin(g);
    for (size_t i = known; i < count; i++)
        if (products[i].coefficient != 0)
            row_add_real(g, row, products[i].coefficient, node_real(g, products[i].node));
    if (total != 0)
        row_add(g, row, total, NODE_ONE);
    arena_release(&g->scratch, mark);
    return finish_sum(g, row, 0);
}
