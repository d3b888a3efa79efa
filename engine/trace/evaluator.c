/* The evaluator's state: variables and the target. */
#include "trace/evaluator.h"

#include "lib/check.h"

#include <limits.h>
#include <math.h>

void evaluator_open(Evaluator *ev, Graph *g, int n_slots, const Value *globals, Depth depth) {
    *ev = (Evaluator){.g = g,
                      .arena = &g->scratch,
                      .frame = &ev->top,
                      .depth = depth,
                      .stack_base = (uintptr_t)__builtin_frame_address(0)};
    ev->top.bindings = ARENA_NEW(ev->arena, Binding, n_slots);
    for (int i = 0; globals && i < n_slots; i++)
        ev->top.bindings[i].value = globals[i];
}

bool evaluator_try(Evaluator *ev, Work *work, void *context) {
    Graph *g = ev->g;
    Trap *outer = g->trap, trap = {.error = outer->error};
    Frame *frame = ev->frame;
    const Depth depth = ev->depth;
    const uint32_t place = g->context;
    const double repetitions = g->repetitions;
    g->trap = &trap;
    if (setjmp(trap.jump) == 0) {
        work(ev, context);
        g->trap = outer;
        return true;
    }
    g->trap = outer;
    if (!error_is_programs(trap.error))
        trap_rethrow(outer);
    ev->frame = frame;
    ev->depth = depth;
    g->context = place;
    g->repetitions = repetitions;
    return false;
}

void target_add(Evaluator *ev, Real x) {
    Graph *g = ev->g;
    if (real_is_constant(x) && !isfinite(x.number))
        graph_reject(g, "this statement adds %s to the log density%s",
                     isnan(x.number) ? "NaN"
                     : x.number < 0  ? "-inf"
                                     : "inf",
                     check_origin(x).text);
    x = real_select(g, g->predicate, x, real_constant(0));
    if (real_is_constant(x))
        ev->target_constant += x.number;
    else
        LIST_PUSH(ev->arena, ev->target_terms, x);
}

Real target_total(Evaluator *ev) {
    Real sum = real_sum(ev->g, ev->target_terms.items, ev->target_terms.count);
    if (ev->target_terms.count) {
        ev->target_terms.items[0] = sum;
        ev->target_terms.count = 1;
    }
    return real_add(ev->g, sum, real_constant(ev->target_constant));
}

Value declaration_shape(Evaluator *ev, const Stmt *stmt) {
    const Symbol *symbol = stmt->declaration.symbol;
    int rank = type_rank(symbol->type), *dims = rank ? ARENA_NEW(ev->arena, int, rank) : NULL;
    for (int d = 0; d < rank; d++)
        dims[d] = eval_int(ev, stmt->declaration.sizes[d]);
    Graph *g = evaluator_at(ev, stmt->position);
    g->caller = symbol->name;
    Value shape = {symbol->type, value_size(g, ev->arena, rank, dims), dims, NULL};
    g->caller = NULL;
    return shape;
}

Value *declaration_bind(Evaluator *ev, const Stmt *stmt) {
    Value value = declaration_shape(ev, stmt);
    value.cells = ARENA_NEW(ev->arena, Real, value.size);
    Real undefined =
        value.type.base == BASE_INT ? real_constant(INT_MIN) : real_unassigned(stmt->position.line);
    for (int i = 0; i < value.size; i++)
        value.cells[i] = undefined;
    Binding *binding = &ev->frame->bindings[stmt->declaration.symbol->slot];
    *binding = (Binding){value, ev->g->predicate};
    return &binding->value;
}

static const Value *optional_value(Evaluator *ev, const Expr *expr) {
    if (!expr)
        return NULL;
    Value value = eval_value(ev, expr);
    return arena_copy(ev->arena, &value, sizeof value);
}

Constraint declaration_constraint(Evaluator *ev, const Stmt *stmt) {
    const Declaration *declaration = &stmt->declaration;
    Constraint constraint = {.kind = declaration->constraint};
    constraint.lower = optional_value(ev, declaration->lower);
    constraint.upper = optional_value(ev, declaration->upper);
    constraint.offset = optional_value(ev, declaration->offset);
    constraint.multiplier = optional_value(ev, declaration->multiplier);
    evaluator_at(ev, stmt->position);
    return constraint;
}
