/* Loops. One that points leave at different times is unrolled up to the graph's limit. */
#include "trace/predicate.h"

enum { ALWAYS_UNROLLED = 64 }; /* counted loops this short need no limit */

#define UNCOUNTED INT64_MAX

typedef struct {
    const Stmt *stmt;
    Value container; /* of a foreach */
    Real *current;   /* the cells of the loop's variable */
    int64_t first, trips, done;
    Real last; /* of a for; if it is a symbol, or the body moves it, the loop runs as a while */
} Loop;

static void open_for(Evaluator *ev, Loop *loop) {
    loop->first = eval_int(ev, loop->stmt->expr);
    loop->last = eval_scalar(ev, loop->stmt->last);
    if (!loop->stmt->last_moves && (real_is_constant(loop->last) || ev->g->eager))
        loop->trips = (int64_t)graph_concrete(ev->g, loop->last) - loop->first + 1;
    loop->current = ARENA_NEW(ev->arena, Real, 1);
    *evaluator_variable(ev, loop->stmt->variable) = (Value){{BASE_INT, 0}, 1, NULL, loop->current};
}

/* As in Stan, a loop over a whole variable sees what its body assigns to later elements. */
static void open_foreach(Evaluator *ev, Loop *loop) {
    const Expr *expr = loop->stmt->expr;
    Value *container = &loop->container, *variable = evaluator_variable(ev, loop->stmt->variable);
    *container = eval_indexable(ev, expr);
    if (expr->kind != EXPR_VARIABLE)
        *container = value_copy(ev->arena, container);
    bool is_array = container->type.array_rank > 0;
    loop->trips = is_array ? container->dims[0] : container->size;
    *variable = is_array ? value_element(container, 0) : (Value){{BASE_REAL, 0}, 1, NULL, NULL};
    variable->cells = loop->current = ARENA_NEW(ev->arena, Real, variable->size);
}

static void advance_variable(Evaluator *ev, const Loop *loop) {
    if (loop->stmt->kind == STMT_FOR) {
        *loop->current = real_constant((double)(loop->first + loop->done));
    } else if (loop->stmt->kind == STMT_FOREACH) {
        int size = evaluator_variable(ev, loop->stmt->variable)->size;
        memcpy(loop->current, loop->container.cells + loop->done * size, size * sizeof(Real));
    }
}

static Real goes_on(Evaluator *ev, const Loop *loop) {
    const Stmt *stmt = loop->stmt;
    if (stmt->kind == STMT_WHILE)
        return eval_condition(ev, stmt->expr);
    Real last = stmt->last_moves ? eval_scalar(ev, stmt->last) : loop->last;
    Graph *g = evaluator_at(ev, stmt->position);
    return predicate_of(g, real_binary(g, OP_LESS_EQUAL, *loop->current, last));
}

/* Points that fail the condition leave as if by break. */
static void test_condition(Evaluator *ev, void *context) {
    Graph *g = ev->g;
    ArenaMark mark = arena_mark(ev->arena);
    if (!real_is_constant(g->predicate)) /* it may be endless, and yet reached by no point */
        graph_speculate(g, 1);
    Real condition = goes_on(ev, context);
    Real leaving = predicate_and(g, g->predicate, predicate_not(g, condition));
    ev->frame->broken = predicate_or(g, ev->frame->broken, leaving);
    g->predicate = predicate_and(g, g->predicate, condition);
    arena_release(ev->arena, mark);
}

/* Counts an iteration that fewer points enter than the last; false once past the limit. */
static bool may_unroll(Evaluator *ev, int *unrolled) {
    Graph *g = evaluator_at(ev, ev->g->position);
    if (g->unroll_limit == 0)
        graph_give_up(g);
    graph_speculate(g, 1);
    if (++*unrolled == g->unroll_limit / 2 + 1)
        graph_signal(g, SIGNAL_DEEP);
    if (*unrolled <= g->unroll_limit)
        return true;
    graph_signal(g, SIGNAL_OVERRUN);
    return false;
}

static void run_iteration(Evaluator *ev, const Stmt *body) {
    Graph *g = ev->g;
    Frame *frame = ev->frame;
    const Real entry = g->predicate, broken = frame->broken, returned = frame->returned;
    frame->continued = real_constant(0);
    run_statement(ev, body);
    if (real_is(frame->continued, 0))
        return;
    if (real_same(broken, frame->broken) && real_same(returned, frame->returned))
        g->predicate = entry;
    else
        g->predicate = predicate_and(g, entry, predicate_or(g, frame->continued, g->predicate));
}

void run_loop(Evaluator *ev, const Stmt *stmt) {
    Graph *g = ev->g;
    Frame *frame = ev->frame;
    Loop loop = {.stmt = stmt, .trips = UNCOUNTED};
    if (stmt->kind == STMT_FOR)
        open_for(ev, &loop);
    else if (stmt->kind == STMT_FOREACH)
        open_foreach(ev, &loop);
    const Real entry = g->predicate, broken = frame->broken, continued = frame->continued,
               returned = frame->returned;
    const uint32_t context = g->context;
    const double repetitions = g->repetitions;
    bool stranded = graph_wants_strands(g, (size_t)MAX(loop.trips, 0));
    if (!stranded && loop.trips != UNCOUNTED)
        g->repetitions *= (double)loop.trips;
    frame->broken = real_constant(0);

    Real previous = entry;
    for (int unrolled = 0; loop.done < loop.trips && !real_is(g->predicate, 0); loop.done++) {
        graph_tick(g);
        advance_variable(ev, &loop);
        if (loop.trips == UNCOUNTED)
            predicate_run(ev, test_condition, &loop);
        if (real_is(g->predicate, 0) ||
            (!real_same(g->predicate, previous) && loop.trips > ALWAYS_UNROLLED &&
             !may_unroll(ev, &unrolled)))
            break;
        previous = g->predicate;
        if (stranded)
            g->context = (uint32_t)hash_mix(context, (uint64_t)loop.done);
        run_iteration(ev, stmt->body);
    }

    g->context = context;
    g->repetitions = repetitions;
    if (real_same(returned, frame->returned))
        g->predicate = entry;
    else
        g->predicate = predicate_and(evaluator_at(ev, stmt->position), entry,
                                     predicate_or(g, frame->broken, g->predicate));
    frame->broken = broken;
    frame->continued = continued;
}
