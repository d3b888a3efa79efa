#include "graph/objective.h"

#include <math.h>

Terms graph_objective(Graph *g, NodeId sum) {
    ArenaMark mark = arena_mark(&g->scratch);
    double *weights = ARENA_NEW(&g->scratch, double, sum + 1);
    weights[sum] = 1;
    for (NodeId id = sum; id > 0; id--) {
        const Node *node = &g->nodes.items[id];
        if (weights[id] == 0 || node->op != OP_LINEAR || !(fabs(weights[id]) <= HEAVIEST_EXPANDED))
            continue;
        const Term *terms = node_terms(g, node);
        for (uint32_t i = 0; i < node->row.count; i++)
            weights[terms[i].node] += weights[id] * terms[i].coefficient;
        weights[id] = 0;
    }
    Terms terms = {0};
    for (NodeId id = 0; id <= sum; id++)
        if (weights[id] != 0)
            LIST_PUSH(&g->scratch, terms, (Term){weights[id], id});
    arena_release(&g->scratch, mark);
    if (!g->eager)
        graph_collapse_squares(g, &terms);
    return terms;
}
