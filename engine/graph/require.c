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
    const Term *terms = g->form_terms.items + symbol_index(x);
    double total = 0;
    for (uint32_t i = 0; i < symbol_form_length(x); i++)
        total += terms[i].coefficient * g->values.items[terms[i].node];
    return total;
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
static bool require_terms(Graph *g, const Terms *pool, size_t first, size_t count, double bound,
                          int depth) {
    enum { DEEPEST = 8 };
    for (size_t i = first; i < first + count; i++) {
        Term term = pool->items[i];
        Node *node = &g->nodes.items[term.node];
        if (!(fabs(term.coefficient) <= bound))
            return false;
        if (term.node == NODE_ONE || node->bounded >= 1 + (bound == DBL_MAX))
            continue;
        if (real_is_constant(g->predicate) || node->op == OP_INPUT)
            node->bounded = 1 + (bound == DBL_MAX);
        if (node->op == OP_INPUT)
            add_check(g, term.node, -bound, bound);
        else if (node->op != OP_LINEAR || depth == DEEPEST || !real_is_constant(g->predicate) ||
                 !require_terms(g, &g->row_terms, node->row.first, node->row.count, bound,
                                depth + 1))
            require_node(g, term.node, -bound, bound);
    }
    return true;
}

bool graph_require_range(Graph *g, Real x, double low, double high) {
    if (real_is_constant(x) || g->eager) {
        double number = graph_concrete(g, x);
        return number >= low && number <= high;
    }
    if (low == -high && high >= DBL_MAX) {
        Term single = {1, symbol_index(x)};
        size_t length = symbol_form_length(x);
        if (length ? require_terms(g, &g->form_terms, symbol_index(x), length, high, 0)
                   : require_terms(g, &(Terms){.items = &single}, 0, 1, high, 0))
            return true;
    }
    require_node(g, real_node(g, x, ROLE_CHECKED), low, high);
    return true;
}
