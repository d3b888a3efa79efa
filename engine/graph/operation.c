/* Nonlinear operations: folding, a few rewrites, and their nodes. */
#include "graph/nodes.h"
#include "graph/scalar_lanes.h"

enum { ROLE_BLOCK_INPUT = 1 << 17 };

static double fold(Op op, const double *x) {
    return op_apply(op, x[0], x[1], x[2], 0).value;
}

/* Whether all are constant. In an eager graph, `numbers` is filled either way. */
static bool known_numbers(Graph *g, const Real *x, size_t count, double *numbers) {
    bool constant = true;
    for (size_t i = 0; i < count; i++) {
        constant &= real_is_constant(x[i]);
        numbers[i] = g->eager ? graph_concrete(g, x[i]) : x[i].number;
    }
    return constant;
}

static void set_operands(Graph *g, Node *node, const Real *x, int arity) {
    for (int i = 0; i < arity; i++)
        node->operands[i] =
            real_node(g, x[i], (uint32_t)(node->op << 2 | i) + (node->primitive << 8U));
}

static Real apply(Graph *g, Op op, const Real *x, int arity) {
    double numbers[MAX_OPERANDS] = {0};
    if (known_numbers(g, x, arity, numbers))
        return real_constant(fold(op, numbers));
    Node node = {.op = op};
    set_operands(g, &node, x, arity);
    return real_symbol(graph_intern(g, node, 0, g->eager ? fold(op, numbers) : 0), 0);
}

static bool is_op(const Graph *g, Real x, Op op) {
    const Node *node = real_as_node(g, x);
    return node && node->op == op;
}

static Real operand(const Graph *g, Real x, int index) {
    return node_real(g, real_as_node(g, x)->operands[index]);
}

static Real square(Graph *g, Real x) {
    double factor;
    x = real_factor(g, x, &factor);
    Real result;
    if (is_op(g, x, OP_SQRT) && graph_require_range(g, operand(g, x, 0), 0, INFINITY)) {
        result = operand(g, x, 0);
    } else if (is_op(g, x, OP_DIV) && is_op(g, operand(g, x, 0), OP_LINEAR)) {
        Real precision = real_unary(g, OP_INV, real_unary(g, OP_SQUARE, operand(g, x, 1)));
        result = real_binary(g, OP_SCALED_SQUARE, operand(g, x, 0), precision);
    } else {
        result = apply(g, OP_SQUARE, &x, 1);
    }
    return real_mul(g, real_constant(factor * factor), result);
}

/* Of a probability that is a parameter, whose Jacobian has this softplus already. */
static bool log_probability(Graph *g, Op op, Real x, Real *result) {
    double factor;
    x = real_factor(g, x, &factor);
    if (factor != (op == OP_LOG ? 1 : -1) || !is_op(g, x, OP_INV_LOGIT) ||
        !is_op(g, operand(g, x, 0), OP_INPUT))
        return false;
    Real logit = operand(g, x, 0);
    *result =
        real_sub(g, op == OP_LOG ? logit : real_constant(0), real_unary(g, OP_SOFTPLUS, logit));
    return true;
}

Real real_unary(Graph *g, Op op, Real x) {
    if (real_is_constant(x))
        return real_constant(op_apply(op, x.number, 1, 0, 0).value);
    if (op == OP_SOFTPLUS)
        return real_binary(g, op, x, real_constant(1));
    if (op == OP_SQUARE && !g->exact)
        return square(g, x);
    if (op == OP_LOG && !g->exact && is_op(g, x, OP_EXP))
        return operand(g, x, 0);
    Real result;
    if ((op == OP_LOG || op == OP_LOG1P) && !g->exact && log_probability(g, op, x, &result))
        return result;
    return apply(g, op, &x, 1);
}

static Real power(Graph *g, Real x, Real y) {
    if (real_is(y, 0) || real_is(y, 1))
        return real_is(y, 0) ? real_constant(1) : x;
    if (real_is(y, 2))
        return real_unary(g, OP_SQUARE, x);
    if (real_is(y, 0.5))
        return real_unary(g, OP_SQRT, x);
    if (real_is(y, -1))
        return real_unary(g, OP_INV, x);
    if (real_is(y, 3) && !g->exact)
        return real_mul(g, x, real_unary(g, OP_SQUARE, x));
    if (real_is(y, -2) && !g->exact)
        return real_unary(g, OP_INV, real_unary(g, OP_SQUARE, x));
    if (x.number > 0 && isfinite(x.number) && !g->exact)
        return real_unary(g, OP_EXP, real_mul(g, real_constant(log(x.number)), y));
    return apply(g, OP_POW, (Real[]){x, y}, 2);
}

Real real_binary(Graph *g, Op op, Real x, Real y) {
    if (real_is_constant(x) && real_is_constant(y))
        return real_constant(op_apply(op, x.number, y.number, 0, 0).value);
    if (op == OP_SOFTPLUS) {
        double factor;
        x = real_factor(g, x, &factor);
        y = real_mul(g, real_constant(factor), y);
    }
    if (op == OP_POW)
        return power(g, x, y);
    if (op == OP_SCALED_SQUARE && (real_is_constant(x) || real_is_constant(y)))
        return real_mul(g, real_unary(g, OP_SQUARE, x), y);
    if (op == OP_SCALED_SQUARE) {
        double p, q;
        x = real_factor(g, x, &p);
        y = real_factor(g, y, &q);
        return real_mul(g, real_constant(p * p * q), apply(g, op, (Real[]){x, y}, 2));
    }
    if (op == OP_XLOGY && real_is_constant(x) && x.number != 0)
        return real_mul(g, x, real_unary(g, OP_LOG, y));
    if (op == OP_XLOGY && y.number > 0)
        return real_mul(g, x, real_unary(g, OP_LOG, y));
    if (op == OP_LOG_SUM_EXP && (real_is(x, -INFINITY) || real_is(y, -INFINITY)))
        return real_is_constant(x) ? y : x;
    return apply(g, op, (Real[]){x, y}, 2);
}

/* Looks through a select on the same condition. */
static Real arm(const Graph *g, Real condition, Real x, int index) {
    return is_op(g, x, OP_SELECT) && real_same(operand(g, x, 0), condition) ? operand(g, x, index)
                                                                            : x;
}

Real real_select(Graph *g, Real condition, Real then, Real otherwise) {
    if (real_is_constant(condition))
        return condition.number != 0 ? then : otherwise;
    then = arm(g, condition, then, 1);
    otherwise = arm(g, condition, otherwise, 2);
    return real_same(then, otherwise)
               ? then
               : apply(g, OP_SELECT, (Real[]){condition, then, otherwise}, 3);
}

static uint16_t primitive_index(Graph *g, const Primitive *primitive) {
    for (size_t i = 0; i < g->primitives.count; i++)
        if (g->primitives.items[i] == primitive)
            return (uint16_t)i;
    LIST_PUSH(&g->tables, g->primitives, primitive);
    return (uint16_t)(g->primitives.count - 1);
}

Real real_primitive(Graph *g, const Primitive *primitive, const Real *arguments) {
    double numbers[MAX_OPERANDS] = {0}, partials[MAX_OPERANDS], value = 0;
    bool constant = known_numbers(g, arguments, primitive->arity, numbers);
    if (primitive->draw && !g->rng && g->nodes.count == 0)
        graph_fail(g, "random numbers cannot be drawn here");
    if (primitive->draw ? g->rng != NULL : constant || g->eager) {
        value = primitive->draw ? primitive->draw(g->rng, numbers)
                                : primitive->evaluate(numbers, 0, partials);
        if (constant)
            return real_constant(value);
    }
    Node node = {.op = OP_PRIMITIVE, .primitive = primitive_index(g, primitive)};
    set_operands(g, &node, arguments, primitive->arity);
    g->draws |= primitive->draw != NULL;
    return real_symbol(
        primitive->draw ? graph_append(g, node, 0, value) : graph_intern(g, node, 0, value), 0);
}

static void record_block(Graph *g, const Block *block, const Real *in, const double *values,
                         Real *out) {
    NodeId *inputs = ARENA_NEW(&g->tables, NodeId, block->n_in);
    for (size_t i = 0; i < block->n_in; i++)
        inputs[i] = real_node(g, in[i], ROLE_BLOCK_INPUT);

    /* A loop often repeats the same factorisation: look back a little for it. */
    enum { LOOK_BACK = 16 };
    const BlockNode *same = NULL;
    for (size_t i = g->blocks.count; i-- > 0 && i + LOOK_BACK >= g->blocks.count && !same;) {
        const BlockNode *other = &g->blocks.items[i];
        if (other->block.type == block->type && other->block.n_in == block->n_in &&
            other->block.n_out == block->n_out &&
            other->block.settings_size == block->settings_size &&
            memcmp(other->inputs, inputs, block->n_in * sizeof *inputs) == 0 &&
            (!block->settings_size ||
             memcmp(other->block.settings, block->settings, block->settings_size) == 0))
            same = other;
    }
    NodeId id = same ? same->node : (NodeId)g->nodes.count;
    if (!same) {
        BlockNode record = {*block, inputs, id};
        record.block.settings = arena_copy(g->lasting, block->settings, block->settings_size);
        LIST_PUSH(&g->tables, g->blocks, record);
        graph_append(g, (Node){.op = OP_BLOCK, .operands = {(NodeId)g->blocks.count - 1}}, 0, 0);
        for (size_t i = 0; i < block->n_out; i++)
            graph_append(g, (Node){.op = OP_RESULT, .operands = {id}}, 0, values[i]);
    }
    for (size_t i = 0; i < block->n_out; i++)
        out[i] = real_symbol(id + 1 + (NodeId)i, 0);
}

void graph_block(Graph *g, const Block *block, const Real *in, Real *out) {
    ArenaMark mark = arena_mark(&g->scratch);
    double *numbers = ARENA_NEW(&g->scratch, double, block->n_in);
    double *results = ARENA_NEW(&g->scratch, double, block->n_out);
    bool constant = known_numbers(g, in, block->n_in, numbers);
    if (constant || g->eager) {
        void *work = block->type->start ? block->type->start(block->settings, &g->scratch) : NULL;
        block->type->forward(block->settings, work, numbers, results, false);
        graph_tick(g);
    }
    if (constant) {
        for (size_t i = 0; i < block->n_out; i++)
            out[i] = real_constant(results[i]);
    } else {
        record_block(g, block, in, results, out);
    }
    arena_release(&g->scratch, mark);
}
