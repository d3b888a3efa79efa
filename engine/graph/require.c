/* Checks, failures and signals. */
#include "graph/nodes.h"

#include <float.h>
#include <math.h>

enum { ROLE_CHECKED = 1 << 18, MOST_SPECULATION = 1 << 19 };

static _Noreturn void leave(Graph *g) {
    if (g->caller)
        error_prepend(g->trap->error, "%s: ", g->caller);
    g->trap->error->position = g->position;
    trap_rethrow(g->trap);
}

void graph_reject(Graph *g, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_vset(g->trap->error, ERROR_REJECTED, format, arguments);
    va_end(arguments);
    leave(g);
}

void graph_fail(Graph *g, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_vset(g->trap->error, ERROR_RUNTIME, format, arguments);
    va_end(arguments);
    leave(g);
}

void graph_give_up(Graph *g) {
    g->gave_up = true;
    trap_throw(g->trap, ERROR_INTERNAL, g->position, "this code cannot be compiled");
}

void graph_speculate(Graph *g, size_t amount) {
    g->speculation += amount;
    if (g->speculation > MOST_SPECULATION)
        graph_give_up(g);
}

double graph_concrete(Graph *g, Real x) {
    if (real_is_constant(x))
        return x.number;
    if (!g->eager)
        graph_give_up(g);
    if (symbol_form_length(x) == 0)
        return g->values.items[symbol_index(x)];
    const Term *terms = g->terms.items + symbol_index(x);
    double total = 0;
    for (uint32_t i = 0; i < symbol_form_length(x); i++)
        total += terms[i].coefficient * g->values.items[terms[i].node];
    return total;
}

Real graph_size(Graph *g, int size) {
    return graph_concrete(g, g->watched_size) == size ? g->watched_size : real_constant(size);
}

void graph_signal(Graph *g, Signal signal) {
    g->signals[signal] = real_add(g, g->signals[signal], g->predicate);
}

static void add_check(Graph *g, NodeId id, double low, double high) {
    if (!g->nodes.items[id].check) {
        LIST_PUSH(&g->tables, g->checks, (Check){id, low, high});
        g->nodes.items[id].check = (uint32_t)g->checks.count;
    }
    Check *check = &g->checks.items[g->nodes.items[id].check - 1];
    check->low = fmax(check->low, low);
    check->high = fmin(check->high, high);
}

static void require_node(Graph *g, NodeId id, double low, double high) {
    if (!real_is_constant(g->predicate)) {
        Real harmless = real_constant(fmin(fmax(0, low), high));
        id = real_node(g, real_select(g, g->predicate, node_real(g, id), harmless), ROLE_CHECKED);
    }
    add_check(g, id, low, high);
}

/* A sum is finite, or is a number, if its terms are. Checking them instead leaves the sum free to
 * be merged or collapsed. `bound` is DBL_MAX or infinity. */
static bool require_terms(Graph *g, size_t first, size_t count, double bound, int depth);

static void require_bounded(Graph *g, NodeId id, double bound, int depth) {
    enum { DEEPEST = 8 };
    Node *node = &g->nodes.items[id];
    uint8_t strength = bound == DBL_MAX ? 2 : 1;
    bool everywhere = real_is_constant(g->predicate) || node->op == OP_INPUT;
    if (id == NODE_ONE || node->bounded >= strength)
        return;
    if (!everywhere) {
        require_node(g, id, -bound, bound);
        return;
    }
    node->bounded = strength;
    if (node->op != OP_LINEAR || depth == DEEPEST ||
        !require_terms(g, node->row.first, node->row.count, bound, depth + 1))
        add_check(g, id, -bound, bound);
}

static bool require_terms(Graph *g, size_t first, size_t count, double bound, int depth) {
    for (size_t i = first; i < first + count; i++) {
        if (!(fabs(g->terms.items[i].coefficient) <= bound))
            return false;
        require_bounded(g, g->terms.items[i].node, bound, depth);
    }
    return true;
}

bool graph_require_range(Graph *g, Real x, double low, double high) {
    if (real_is_constant(x) || g->eager) {
        double number = graph_concrete(g, x);
        return number >= low && number <= high;
    }
    bool only_bounded = low == -high && high >= DBL_MAX;
    if (only_bounded && !symbol_form_length(x))
        require_bounded(g, symbol_index(x), high, 0);
    else if (!only_bounded || !require_terms(g, symbol_index(x), symbol_form_length(x), high, 0))
        require_node(g, real_node(g, x, ROLE_CHECKED), low, high);
    return true;
}
