#include "graph/objective.h"

NodeId graph_objective(Graph *g, Real sum) {
    NodeId root = real_node(g, sum, 0);
    if (g->nodes.items[root].op != OP_LINEAR)
        return root;
    double *weights = ARENA_NEW(&g->scratch, double, root + 1);
    weights[root] = 1;
    for (NodeId id = root; id > 0; id--) {
        const Node *node = &g->nodes.items[id];
        if (weights[id] == 0 || node->op != OP_LINEAR)
            continue;
        const Term *terms = node_terms(g, node);
        for (uint32_t i = 0; i < node->row.count; i++)
            weights[terms[i].node] += weights[id] * terms[i].coefficient;
        weights[id] = 0;
    }
    Terms terms = {0};
    for (NodeId id = 0; id < root; id++)
        if (weights[id] != 0)
            LIST_PUSH(&g->scratch, terms, (Term){weights[id], id});
    if (!g->eager)
        graph_collapse_squares(g, &terms);
    size_t row = row_begin(g);
    for (size_t i = 0; i < terms.count; i++)
        row_add(g, row, terms.items[i].coefficient, terms.items[i].node);
    return row_end(g, row, 0);
}
