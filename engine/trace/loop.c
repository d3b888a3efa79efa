/* Loops. One that points leave at different times is unrolled up to the graph's limit. */
#include "trace/predicate.h"

enum { ALWAYS_UNROLLED = 64 }; /* counted loops this short need no limit */

#define UNCOUNTED INT64_MAX

typedef struct {
    const Stmt *stmt;
    Value container; /* of a foreach */
    int64_t first, trips, done;
    Real counter;
    Real last; /* of a for; if it is a symbol, the loop runs as a while */
} Loop;

static void open_loop(Evaluator *ev, Loop *loop) {
    const Stmt *stmt = loop->stmt;
    if (stmt->kind == STMT_FOR) {
        loop->first = eval_int(ev, stmt->expr);
        loop->last = eval_scalar(ev, stmt->last);
        bool counted = real_is_constant(loop->last) || ev->g->eager;
        loop->trips =
            counted ? (int64_t)graph_concrete(ev->g, loop->last) - loop->first + 1 : UNCOUNTED;
    } else if (stmt->kind == STMT_FOREACH) {
        loop->container = eval_value(ev, stmt->expr);
        loop->trips =
            loop->container.type.array_rank ? loop->container.dims[0] : loop->container.size;
    } else {
        loop->trips = UNCOUNTED;
    }
}

static void bind_variable(Evaluator *ev, Loop *loop) {
    const Symbol *symbol = loop->stmt->variable;
    Value value = {symbol->type, 1, NULL, &loop->counter};
    if (loop->stmt->kind == STMT_FOR)
        loop->counter = real_constant((double)(loop->first + loop->done));
    else if (loop->container.type.array_rank)
        value = value_element(&loop->container, (int)loop->done);
    else
        value.cells = loop->container.cells + loop->done;
    *evaluator_variable(ev, symbol) = value;
}

/* Points that fail the condition leave as if by break. */
static void test_condition(Evaluator *ev, void *context) {
    const Loop *loop = context;
    Graph *g = ev->g;
    ArenaMark mark = arena_mark(ev->arena);
    if (!real_is_constant(g->predicate)) /* it may be endless, and yet reached by no point */
        graph_speculate(g, 1);
    Real condition = loop->stmt->kind == STMT_WHILE
                         ? eval_condition(ev, loop->stmt->expr)
                         : real_binary(evaluator_at(ev, loop->stmt->position), OP_LESS_EQUAL,
                                       loop->counter, loop->last);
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
    Loop loop = {.stmt = stmt};
    open_loop(ev, &loop);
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
        if (stmt->kind != STMT_WHILE)
            bind_variable(ev, &loop);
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
