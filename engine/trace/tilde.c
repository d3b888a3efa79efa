/* Distribution statements, with truncation. */
#include "trace/evaluator.h"

#include "lib/formula.h"

#include <math.h>

static const Type REAL_TYPE = {BASE_REAL, 0};

static void require_within(Evaluator *ev, const Value *variate, const Real *lower,
                           const Real *upper) {
    Graph *g = ev->g;
    for (int i = 0; i < variate->size; i++) {
        Real y = variate->cells[i];
        bool below = lower && !graph_require_range(g, LESS(y, *lower), 0, 0);
        if (below || (upper && !graph_require_range(g, LESS(*upper, y), 0, 0)))
            graph_reject(g, "the value %g is %s its truncation point, %g", y.number,
                         below ? "below" : "above", (below ? lower : upper)->number);
    }
}

static Real log_tail(Evaluator *ev, const Stmt *stmt, Callee callee, Real bound, Value *args) {
    args[0] = value_scalar(ev->arena, stmt->tilde.discrete ? BASE_INT : BASE_REAL, bound);
    return call_callee(ev, callee, stmt->position, REAL_TYPE, stmt->tilde.density->n_args, args)
        .cells[0];
}

/* log P(lower <= y <= upper). A discrete lower bound is itself inside. */
static Real log_mass(Evaluator *ev, const Stmt *stmt, const Real *lower, const Real *upper,
                     Value *args) {
    Graph *g = ev->g;
    const Tilde *tilde = &stmt->tilde;
    Real outside = lower ? SUB(*lower, tilde->discrete) : real_constant(0);
    if (!upper)
        return log_tail(ev, stmt, tilde->lccdf, outside, args);
    Real high = log_tail(ev, stmt, tilde->lcdf, *upper, args);
    if (!lower)
        return high;
    Real low = log_tail(ev, stmt, tilde->lcdf, outside, args);
    return real_is(low, -INFINITY) ? high : ADD(high, LOG(NEG(EXPM1(SUB(low, high)))));
}

static void truncate_density(Evaluator *ev, const Stmt *stmt, const Value *args) {
    const Tilde *tilde = &stmt->tilde;
    Real bounds[2];
    const Real *lower = tilde->lower ? &bounds[0] : NULL, *upper = tilde->upper ? &bounds[1] : NULL;
    if (lower)
        bounds[0] = eval_scalar(ev, tilde->lower);
    if (upper)
        bounds[1] = eval_scalar(ev, tilde->upper);
    Graph *g = evaluator_at(ev, stmt->position);
    require_within(ev, &args[0], lower, upper);

    int n_args = tilde->density->n_args, count = 1, copies = args[0].size;
    bool by_element = tilde->density->callee.builtin != NULL;
    for (int a = 1; a < n_args; a++) {
        if (type_is_scalar(args[a].type))
            continue;
        count = by_element ? args[a].size : 1;
        copies = 1;
    }
    Value *element = arena_copy(ev->arena, args, n_args * sizeof *args);
    for (int i = 0; i < count && copies; i++) {
        for (int a = 1; a < n_args && by_element; a++)
            if (!type_is_scalar(args[a].type))
                element[a] = (Value){{args[a].type.base == BASE_INT ? BASE_INT : BASE_REAL, 0},
                                     1,
                                     NULL,
                                     args[a].cells + i};
        Real mass = log_mass(ev, stmt, lower, upper, element);
        evaluator_at(ev, stmt->position);
        target_add(ev, MUL(-copies, mass));
    }
}

/* Stan checks the arguments of such a density and drops its value, even if that is infinite. */
static bool has_only_data(const Expr *density) {
    for (int i = 0; i < density->n_args; i++)
        if (!density->args[i]->is_data)
            return false;
    return density->callee.builtin != NULL;
}

void run_tilde(Evaluator *ev, const Stmt *stmt) {
    const Expr *density = stmt->tilde.density, *variate = expr_root(density->args[0]);
    const Value *args = eval_arguments(ev, density);
    Real lp = call_tilde(ev, density, args);
    Graph *g = evaluator_at(ev, stmt->position);
    if (real_is(lp, -INFINITY) && variate->kind == EXPR_VARIABLE &&
        variate->symbol->block == BLOCK_PARAMETERS)
        graph_reject(g,
                     "%s is outside the support of this distribution; declare it with matching "
                     "bounds, as in <lower=..., upper=...>",
                     variate->symbol->name);
    if (!has_only_data(density))
        target_add(ev, lp);
    if (stmt->tilde.lower || stmt->tilde.upper)
        truncate_density(ev, stmt, args);
}
