#include "trace/predicate.h"

typedef struct {
    const Expr *expr;
    Value value;
} Arm;

static void eval_arm(Evaluator *ev, void *context) {
    Arm *arm = context;
    arm->value = eval_value(ev, arm->expr);
}

/* Evaluates the arm at the points where the condition holds; false if it fails at all of them. */
static bool run_arm(Evaluator *ev, Real condition, Arm *arm) {
    Graph *g = ev->g;
    Real outer = g->predicate;
    g->predicate = predicate_and(g, outer, condition);
    predicate_run(ev, eval_arm, arm);
    bool survived = !real_is(g->predicate, 0);
    g->predicate = outer;
    return survived;
}

Real eval_condition(Evaluator *ev, const Expr *expr) {
    Real x = eval_scalar(ev, expr);
    return predicate_of(evaluator_at(ev, expr->position), x);
}

static Real eval_logical(Evaluator *ev, const Expr *expr) {
    Graph *g = ev->g;
    bool is_and = expr->kind == EXPR_AND;
    Real left = eval_condition(ev, expr->args[0]);
    if (real_is_constant(left))
        return real_is(left, is_and) ? eval_condition(ev, expr->args[1]) : left;
    Arm right = {.expr = expr->args[1]};
    if (!run_arm(ev, is_and ? left : predicate_not(g, left), &right))
        return left;
    Real other = predicate_of(evaluator_at(ev, expr->position), right.value.cells[0]);
    return is_and ? predicate_and(g, left, other) : predicate_or(g, left, other);
}

static Value eval_conditional(Evaluator *ev, const Expr *expr) {
    Graph *g = ev->g;
    Real condition = eval_condition(ev, expr->args[0]);
    if (real_is_constant(condition))
        return eval_value(ev, expr->args[real_is(condition, 1) ? 1 : 2]);
    Arm then = {.expr = expr->args[1]}, otherwise = {.expr = expr->args[2]};
    Real negation = predicate_not(g, condition);
    bool has_then = run_arm(ev, condition, &then),
         has_otherwise = run_arm(ev, negation, &otherwise);
    evaluator_at(ev, expr->position);
    if (!has_then && !has_otherwise)
        graph_reject(g, "both branches fail");
    if (!has_then || !has_otherwise)
        return has_then ? then.value : otherwise.value;
    if (!value_same_dims(&then.value, &otherwise.value))
        graph_give_up(g);
    Value result = value_copy(ev->arena, &then.value);
    for (int i = 0; i < result.size; i++)
        result.cells[i] = real_select(g, condition, result.cells[i], otherwise.value.cells[i]);
    return result;
}

/* {a, b} and [a, b]. */
static Value eval_literal(Evaluator *ev, const Expr *expr) {
    Value *items = ARENA_NEW(ev->arena, Value, expr->n_args);
    int dims[MAX_RANK + 1] = {expr->n_args};
    for (int i = 0; i < expr->n_args; i++)
        items[i] = eval_value(ev, expr->args[i]);
    Graph *g = evaluator_at(ev, expr->position);
    int item_rank = type_rank(expr->type) - 1;
    for (int d = 0; d < item_rank && expr->n_args; d++)
        dims[d + 1] = items[0].dims[d];
    Value result = value_new(g, ev->arena, expr->type, dims);
    bool by_rows = expr->kind == EXPR_ROW;
    for (int i = 0; i < expr->n_args; i++) {
        if (!value_same_dims(&items[0], &items[i]))
            graph_fail(
                g, "the elements must have one size, but the first has %s and element %d has %s",
                value_dims_text(ev->arena, item_rank, items[0].dims), i + 1,
                value_dims_text(ev->arena, item_rank, items[i].dims));
        for (int k = 0; k < items[i].size; k++)
            result.cells[by_rows ? k * expr->n_args + i : i * items[i].size + k] =
                items[i].cells[k];
    }
    return result;
}

static Value eval_variable(Evaluator *ev, const Expr *expr) {
    Value value = *evaluator_variable(ev, expr->symbol);
    if (real_is_constant(ev->g->predicate))
        return value;
    for (int i = 0, copied = 0; i < value.size; i++) {
        Real narrowed = predicate_narrow(ev->g, value.cells[i]);
        if (real_same(narrowed, value.cells[i]))
            continue;
        if (!copied++)
            value = value_copy(ev->arena, &value);
        value.cells[i] = narrowed;
    }
    return value;
}

Value eval_value(Evaluator *ev, const Expr *expr) {
    Value value;
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return eval_variable(ev, expr);
    case EXPR_CONDITIONAL:
        value = eval_conditional(ev, expr);
        value.type = expr->type;
        return value;
    case EXPR_ARRAY:
    case EXPR_ROW:
        return eval_literal(ev, expr);
    default:
        if (type_is_scalar(expr->type))
            return value_scalar(ev->arena, expr->type.base, eval_scalar(ev, expr));
        return expr->kind == EXPR_CALL ? eval_call(ev, expr) : eval_indexed(ev, expr);
    }
}

Real eval_scalar(Evaluator *ev, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return predicate_narrow(ev->g, evaluator_variable(ev, expr->symbol)->cells[0]);
    case EXPR_INDEXED:
        return eval_indexed_scalar(ev, expr);
    case EXPR_CALL:
        return eval_scalar_call(ev, expr);
    case EXPR_AND:
    case EXPR_OR:
        return eval_logical(ev, expr);
    case EXPR_CONDITIONAL:
        return eval_conditional(ev, expr).cells[0];
    case EXPR_TARGET:
        return target_total(ev);
    default:
        return real_constant(expr->number);
    }
}

int eval_int(Evaluator *ev, const Expr *expr) {
    return (int)graph_concrete(ev->g, eval_scalar(ev, expr));
}
