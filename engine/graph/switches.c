#include "graph/switches.h"

#include <math.h>

typedef struct {
    double rate; /* the derivative in t, or NaN unless that is a constant */
    Hazard hazard;
} Motion;

static Motion motion_of(const Graph *g, const Node *node, const Motion *motions) {
    Motion motion = {0};
    Operands operands = node_operands(g, node);
    for (size_t i = 0; i < operands.count; i++) {
        Motion operand = motions[operand_at(operands, i)];
        motion.hazard = MAX(motion.hazard, operand.hazard);
        if (operand.rate != 0)
            motion.rate +=
                node->op == OP_LINEAR ? node_terms(g, node)[i].coefficient * operand.rate : NAN;
    }
    return motion;
}

static int shape_of(const Graph *g, const Node *node) {
    return node->op == OP_PRIMITIVE ? g->primitives.items[node->primitive]->shape : SHAPE_SMOOTH;
}

/* Fills in all but the rate, if the node is of a kind that switches. */
static bool may_switch(const Graph *g, const Node *node, Real *parts) {
    int shape = shape_of(g, node);
    bool compares = node->op == OP_LESS || node->op == OP_LESS_EQUAL || node->op == OP_MIN ||
                    node->op == OP_MAX;
    if (!compares && node->op != OP_ABS && shape == SHAPE_SMOOTH)
        return false;
    parts[SWITCH_A] = node_real(g, node->operands[0]);
    parts[SWITCH_B] = compares ? node_real(g, node->operands[1]) : real_constant(0);
    parts[SWITCH_PERIOD] = shape == SHAPE_SAWTOOTH ? node_real(g, node->operands[1])
                                                   : real_constant(shape == SHAPE_STAIRS);
    return true;
}

static double rate_of(Real x, const Motion *motions) {
    return real_is_constant(x) ? 0 : motions[symbol_index(x)].rate;
}

static Motion between_switches(const Graph *g, const Node *node, double rate) {
    if (shape_of(g, node) == SHAPE_SAWTOOTH)
        return (Motion){rate, HAZARD_DRIFT};
    bool kink = node->op == OP_MIN || node->op == OP_MAX || node->op == OP_ABS;
    return kink ? (Motion){NAN, HAZARD_DRIFT} : (Motion){0};
}

/* A state with this slope is t by another name. */
static bool is_clock(const Graph *g, NodeId slope) {
    Real x = node_real(g, slope);
    return real_is_constant(x) && x.number != 0;
}

Timing graph_timing(Graph *g, const NodeId *outputs, size_t n_states) {
    Timing timing = {0};
    NodeId count = (NodeId)g->nodes.count;
    Motion *motions = ARENA_NEW(&g->scratch, Motion, count);
    motions[FIRST_INPUT] = (Motion){1, HAZARD_DRIFT};
    for (size_t i = 1; i <= n_states; i++)
        motions[FIRST_INPUT + i].rate = NAN;
    for (NodeId id = FIRST_INPUT + (NodeId)g->n_inputs; id < count; id++) {
        const Node *node = &g->nodes.items[id];
        Real parts[SWITCH_SIZE];
        motions[id] = motion_of(g, node, motions);
        if (!may_switch(g, node, parts))
            continue;
        if (isnan(motions[id].rate))
            motions[id].hazard = MAX(motions[id].hazard, HAZARD_KINKS);
        double rate = rate_of(parts[SWITCH_A], motions) - rate_of(parts[SWITCH_B], motions);
        if (!isnormal(rate) || rate_of(parts[SWITCH_PERIOD], motions) != 0)
            continue;
        motions[id] = between_switches(g, node, rate);
        parts[SWITCH_RATE] = real_constant(rate);
        for (int i = 0; i < SWITCH_SIZE; i++)
            LIST_PUSH(&g->tables, timing.switches, real_node(g, parts[i], 0));
    }
    for (size_t i = 0; i < n_states; i++) {
        Hazard hazard = is_clock(g, outputs[i]) ? HAZARD_DRIFT : motions[outputs[i]].hazard;
        timing.hazard = MAX(timing.hazard, hazard);
    }
    return timing;
}

double switch_wait(const double *values, double from) {
    double wait = (values[SWITCH_B] - values[SWITCH_A]) / values[SWITCH_RATE];
    double cycle = fabs(values[SWITCH_PERIOD] / values[SWITCH_RATE]);
    if (cycle > -1e6 * from) /* a shorter one is lost in the rounding of t */
        wait += cycle * ceil((from - wait) / cycle);
    return wait >= from ? wait : INFINITY;
}
