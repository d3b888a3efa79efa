#include "trace/predicate.h"

enum { LONGEST_ANCESTRY = 64 };

static bool is_comparison(const Node *node) {
    return node && (node->op == OP_LESS || node->op == OP_LESS_EQUAL || node->op == OP_EQUAL);
}

Real predicate_not(Graph *g, Real p) {
    return real_binary(g, OP_EQUAL, p, real_constant(0));
}

Real predicate_of(Graph *g, Real x) {
    if (real_is_constant(x) || g->eager)
        return real_constant(graph_concrete(g, x) != 0);
    return is_comparison(real_as_node(g, x)) ? x : predicate_not(g, predicate_not(g, x));
}

Real predicate_and(Graph *g, Real p, Real q) {
    return real_is(q, 1) ? p : real_select(g, p, q, real_constant(0));
}

Real predicate_or(Graph *g, Real p, Real q) {
    return real_is(q, 0) ? p : real_select(g, p, real_constant(1), q);
}

void predicate_signal_outside(Graph *g, Signal signal, Real x, int low, int high) {
    Real outer = g->predicate;
    Real below = real_binary(g, OP_LESS, x, real_constant(low));
    Real above = real_binary(g, OP_LESS, real_constant(high), x);
    g->predicate = predicate_and(g, outer, predicate_or(g, below, above));
    graph_signal(g, signal);
    g->predicate = outer;
}

/* Whether the condition is the predicate, or one that predicate_and made it from. */
static bool is_implied(const Graph *g, NodeId condition) {
    NodeId id = symbol_index(g->predicate);
    for (int step = 0; id > condition && step < LONGEST_ANCESTRY; step++) {
        const Node *node = &g->nodes.items[id];
        if (node->op != OP_SELECT || !real_is(node_real(g, node->operands[2]), 0))
            return false;
        id = node->operands[0];
    }
    return id == condition;
}

Real predicate_narrow_symbol(const Graph *g, Real x) {
    const Node *node = real_as_node(g, x);
    while (node && node->op == OP_SELECT && is_implied(g, node->operands[0])) {
        x = node_real(g, node->operands[1]);
        node = real_as_node(g, x);
    }
    return x;
}

static void record_failure(Graph *g) {
    Real failed = g->predicate;
    if (g->trap->error->kind == ERROR_RUNTIME) {
        graph_signal(g, SIGNAL_FATAL);
    } else {
        g->predicate = real_constant(1);
        graph_require_range(g, failed, 0, 0);
    }
    g->predicate = real_constant(0);
}

void predicate_run(Evaluator *ev, Work *work, void *context) {
    if (real_is_constant(ev->g->predicate))
        work(ev, context);
    else if (!evaluator_try(ev, work, context))
        record_failure(ev->g);
}
