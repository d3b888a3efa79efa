/* Statements other than loops. Leaving by break, continue or return makes the predicate 0. */
#include "trace/predicate.h"

static void run_increment(Evaluator *ev, const Stmt *stmt) {
    Value value = eval_value(ev, stmt->expr);
    Graph *g = evaluator_at(ev, stmt->position);
    if (stmt->kind == STMT_TARGET || ev->with_jacobian)
        target_add(ev, value.size == 1 ? value.cells[0] : real_sum(g, value.cells, value.size));
}

static bool same_exits(const Frame *a, const Frame *b) {
    return real_same(a->broken, b->broken) && real_same(a->continued, b->continued) &&
           real_same(a->returned, b->returned);
}

/* Returns the predicate of the points that reach the arm's end. */
static Real run_arm(Evaluator *ev, const Stmt *arm, Real predicate) {
    ev->g->predicate = predicate;
    if (arm)
        run_statement(ev, arm);
    return ev->g->predicate;
}

static void run_if(Evaluator *ev, const Stmt *stmt) {
    Graph *g = ev->g;
    Real condition = eval_condition(ev, stmt->expr), outer = g->predicate;
    if (real_is_constant(condition)) {
        run_arm(ev, real_is(condition, 1) ? stmt->body : stmt->otherwise, outer);
        return;
    }
    const Frame before = *ev->frame;
    Real then = predicate_and(g, outer, condition);
    Real otherwise = predicate_and(g, outer, predicate_not(g, condition));
    then = run_arm(ev, stmt->body, then);
    otherwise = run_arm(ev, stmt->otherwise, otherwise);
    /* Points that failed in an arm need not be left out: they have failed already. */
    if (same_exits(&before, ev->frame))
        g->predicate = outer;
    else if (real_is(then, 0) || real_is(otherwise, 0))
        g->predicate = real_is(then, 0) ? otherwise : then;
    else
        g->predicate = predicate_and(evaluator_at(ev, stmt->position), outer,
                                     predicate_or(g, then, otherwise));
}

/* The result must outlive the callee's part of the arena. */
static void keep_result(Evaluator *ev, const Value *value) {
    Frame *frame = ev->frame;
    Value *result = &frame->result;
    if (result->cells) {
        if (!value_same_dims(result, value))
            graph_give_up(ev->g);
        for (int i = 0; i < value->size; i++)
            result->cells[i] =
                real_select(ev->g, ev->g->predicate, value->cells[i], result->cells[i]);
        return;
    }
    int rank = type_rank(value->type);
    Real *cells = rank ? arena_resize(ev->arena, NULL, (size_t)value->size + rank, sizeof(Real))
                       : &frame->scalar_result;
    for (int i = 0; i < value->size; i++)
        cells[i] = value->cells[i];
    *result =
        (Value){value->type, value->size,
                rank ? memcpy(cells + value->size, value->dims, rank * sizeof(int)) : NULL, cells};
}

static void leave_by(Evaluator *ev, const Stmt *stmt, Real *exit) {
    Graph *g = ev->g;
    if (stmt->kind == STMT_RETURN && stmt->expr) {
        Value value = eval_value(ev, stmt->expr);
        evaluator_at(ev, stmt->position);
        keep_result(ev, &value);
    }
    *exit = predicate_or(evaluator_at(ev, stmt->position), *exit, g->predicate);
    g->predicate = real_constant(0);
}

static void dispatch(Evaluator *ev, const Stmt *stmt) {
    ArenaMark mark = arena_mark(ev->arena);
    switch (stmt->kind) {
    case STMT_DECLARE:
        if (stmt->declaration.value)
            run_initializer(ev, stmt);
        break;
    case STMT_ASSIGN:
        run_assignment(ev, stmt);
        break;
    case STMT_TILDE:
        run_tilde(ev, stmt);
        break;
    case STMT_TARGET:
    case STMT_JACOBIAN:
        run_increment(ev, stmt);
        break;
    case STMT_CALL:
        eval_call(ev, stmt->expr);
        break;
    case STMT_BLOCK:
        run_statements(ev, stmt->block);
        break;
    case STMT_IF:
        run_if(ev, stmt);
        break;
    case STMT_WHILE:
    case STMT_FOR:
    case STMT_FOREACH:
        run_loop(ev, stmt);
        break;
    case STMT_BREAK:
        leave_by(ev, stmt, &ev->frame->broken);
        break;
    case STMT_CONTINUE:
        leave_by(ev, stmt, &ev->frame->continued);
        break;
    case STMT_RETURN:
        leave_by(ev, stmt, &ev->frame->returned);
        break;
    default:
        run_message(ev, stmt);
    }
    arena_release(ev->arena, mark);
}

static void dispatch_work(Evaluator *ev, void *context) {
    dispatch(ev, context);
}

static void run_cases(Evaluator *, const Stmt *, int shaper);

/* Runs the statement once for each value that a symbol may have, as a chain of `if` would. */
static void split_on(Evaluator *ev, const Stmt *stmt, int shaper, Real *cell) {
    enum { MOST_CASES = 64 }; /* more would cost as much as interpreting */
    Graph *g = evaluator_at(ev, stmt->position);
    if (g->unroll_limit > MOST_CASES)
        graph_give_up(g);
    const Real held = *cell, symbol = predicate_narrow(g, held), outer = g->predicate;
    predicate_signal_outside(g, SIGNAL_DEEP, symbol, 0, g->unroll_limit / 2);
    predicate_signal_outside(g, SIGNAL_OVERRUN, symbol, 0, g->unroll_limit);
    const Frame before = *ev->frame;
    Real survivors = real_constant(0);
    for (int value = 0; value <= g->unroll_limit; value++) {
        size_t known = g->nodes.count;
        *cell = real_constant(value);
        g->predicate = predicate_and(g, outer, real_binary(g, OP_EQUAL, symbol, *cell));
        run_cases(ev, stmt, shaper + 1);
        survivors = predicate_or(evaluator_at(ev, stmt->position), survivors, g->predicate);
        graph_speculate(g, 1 + g->nodes.count - known);
    }
    *cell = held;
    g->predicate = same_exits(&before, ev->frame) ? outer : predicate_and(g, outer, survivors);
}

/* Gives numbers to the shapers from this one on. A graph that cannot unroll leaves them be. */
static void run_cases(Evaluator *ev, const Stmt *stmt, int shaper) {
    const Graph *g = ev->g;
    for (; shaper < stmt->n_shapers && g->unroll_limit && !g->eager; shaper++) {
        Real *cell = evaluator_variable(ev, stmt->shapers[shaper])->cells;
        if (!real_is_constant(predicate_narrow(g, *cell))) {
            split_on(ev, stmt, shaper, cell);
            return;
        }
    }
    if (real_is_constant(g->predicate))
        dispatch(ev, stmt);
    else
        predicate_run(ev, dispatch_work, (void *)stmt);
}

static void declare(Evaluator *ev, void *stmt) {
    declaration_bind(ev, stmt);
}

void run_statement(Evaluator *ev, const Stmt *stmt) {
    if (stmt->kind == STMT_DECLARE)
        predicate_run(ev, declare, (void *)stmt);
    if (!real_is(ev->g->predicate, 0))
        run_cases(ev, stmt, 0);
}

void run_statements(Evaluator *ev, Statements statements) {
    for (int i = 0; i < statements.count && !real_is(ev->g->predicate, 0); i++)
        run_statement(ev, statements.items[i]);
}
