/* Loops whose condition is a symbol are unrolled, twice as far at each level. A point is always
 * answered by the lowest level that is long enough for it, so that the answer does not depend on
 * the points before. What cannot be compiled is traced anew at each point. */
#include "vm/routine.h"

#include "graph/objective.h"
#include "graph/switches.h"
#include "graph/ties.h"
#include "vm/machine.h"

#include <math.h>
#include <stdio.h>

enum { FIRST_UNROLL = 8, LEVELS = 12, INTERPRETED_COST = 100000 };

struct Routine {
    RoutineSettings settings;
    const Program *program; /* level 0, or NULL */
};

struct RoutineState {
    const Routine *routine;
    Arena *arena;
    Printer printer;
    Machine *machines[LEVELS];
    const Machine *answered; /* for the last point, or NULL */
    int level, n_levels;     /* the last one used; how many may compile */
};

/* One evaluation. Derivatives are wanted if `gradient` or `width` is set. */
typedef struct {
    const double *in, *in_tangents;
    double *out, *gradient, *out_tangents;
    size_t width;
    Rng *rng;
} Request;

/* One run of a routine's body. */
typedef struct {
    const RoutineSettings *settings;
    Budget *budget;
    Arena *lasting;
    Printer printer;
    int level;
    bool stepwise;
    const Request *request; /* NULL to compile for every point */
    Graph g;
    const Program *program;
    bool passed;
} Trace;

typedef LIST(NodeId) NodeList;

static bool wants_derivatives(const Request *request) {
    return request->gradient || request->width;
}

/* Appends an ODE's hazard, and then its switches. */
static void add_timing(Graph *g, NodeList *outputs) {
    Timing timing = graph_timing(g, outputs->items, outputs->count);
    LIST_PUSH(&g->tables, *outputs, real_node(g, real_constant(timing.hazard), 0));
    for (size_t i = 0; i < timing.switches.count; i++)
        LIST_PUSH(&g->tables, *outputs, timing.switches.items[i]);
}

/* The program's outputs are the routine's, unless it is a density, then an ODE's timing, and then
 * the signals. */
static const Program *compile(Graph *g, const RoutineSettings *settings, const Real *out) {
    bool density = settings->kind == ROUTINE_DENSITY;
    size_t n_values = density ? 0 : settings->n_out;
    g->position = (Position){0};
    NodeList outputs = {0};
    for (size_t i = 0; i < n_values; i++)
        LIST_PUSH(&g->tables, outputs, real_node(g, out[i], 0));
    if (settings->kind == ROUTINE_TANGENTS)
        add_timing(g, &outputs);
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        LIST_PUSH(&g->tables, outputs, real_node(g, g->signals[i], 0));
    Goals goals = {
        outputs.items, outputs.count, settings->kind == ROUTINE_TANGENTS ? n_values : 0, {0}};
    NodeId sum = density ? real_node(g, out[0], 0) : NODE_ONE;
    graph_end_tracing(g);
    if (density)
        goals.objective = graph_objective(g, sum);
    return program_compile(g, &goals, settings->kind == ROUTINE_TANGENTS);
}

static bool execute(Machine *m, const RoutineSettings *settings, const Request *request) {
    double objective = 0;
    m->rng = request->rng;
    bool passed = request->width
                      ? machine_tangents(m, request->in, request->in_tangents, request->width,
                                         settings->n_out, request->out_tangents)
                      : machine_run(m, request->in, &objective, request->gradient);
    if (settings->kind == ROUTINE_DENSITY) {
        request->out[0] = objective;
        return passed;
    }
    for (size_t i = 0; i < settings->n_out; i++)
        request->out[i] = machine_output(m, i);
    return passed;
}

static bool signalled(const Machine *m, Signal signal) {
    return machine_output(m, m->program->n_outputs - SIGNAL_COUNT + signal) != 0;
}

static void run_body(void *context) {
    Trace *t = context;
    const RoutineSettings *settings = t->settings;
    const Request *request = t->request;
    Graph *g = &t->g;
    graph_open(g, t->budget, t->lasting);
    g->stop = settings->stop;
    g->printer = t->printer;
    bool may_draw = settings->kind == ROUTINE_VALUES;
    g->stepwise =
        t->stepwise || request; /* so that a gradient passes the checks that its value did */
    g->exact = may_draw || g->stepwise;
    g->unroll_limit = may_draw ? 0 : FIRST_UNROLL << t->level; /* a retry would draw anew */
    if (request && !wants_derivatives(request)) {
        g->rng = request->rng;
        for (size_t i = 0; i < settings->n_out; i++)
            request->out[i] = NAN;
        settings->body(settings->context, g, (const Real *)request->in, (Real *)request->out);
        t->passed = true;
        return;
    }
    Real *in = ARENA_NEW(&g->tables, Real, settings->n_in),
         *out = ARENA_NEW(&g->tables, Real, settings->n_out);
    graph_add_inputs(g, settings->n_in, request ? request->in : NULL, in);
    settings->body(settings->context, g, in, out);
    if (!g->stepwise && graph_rests_on_ties(g)) {
        graph_close(g);
        t->stepwise = true;
        run_body(t);
        return;
    }
    t->program = compile(g, settings, out);
    if (request) {
        Machine *m = machine_start(t->program, &g->tables);
        machine_widen(m, request->width, &g->tables);
        t->passed = execute(m, settings, request);
    }
}

static bool trace(Trace *t, Error *error) {
    bool finished = budget_try(t->budget, run_body, t, error);
    graph_close(&t->g);
    return finished;
}

static void note_interpreted(Printer printer, Position position) {
    char line[200];
    snprintf(line, sizeof line,
             "Note: the code at line %d, column %d depends on a parameter in a way that cannot be "
             "compiled. The density is interpreted, which is much slower.",
             position.line, position.column);
    if (printer.write)
        printer.write(printer.context, line);
}

/* NULL if the routine has to be interpreted. */
static const Program *compile_level(const RoutineSettings *settings, Arena *arena, int level) {
    Trap *trap = arena->budget->trap;
    Trace t = {.settings = settings,
               .budget = arena->budget,
               .lasting = arena,
               .printer = settings->printer,
               .level = level};
    ArenaMark mark = arena_mark(arena);
    Error error;
    bool traced = trace(&t, &error);
    /* What print() shows of the draws must be what is kept, so that needs the interpreter. */
    if (traced && !(t.g.draws && !real_is(t.g.signals[SIGNAL_PRINT], 0)))
        return t.program;
    arena_release(arena, mark);
    if (t.g.gave_up && settings->kind == ROUTINE_DENSITY && level == 0)
        note_interpreted(settings->printer, error.position);
    if (traced || t.g.gave_up || (error.kind == ERROR_LIMIT && t.g.speculation))
        return NULL;
    if (settings->kind != ROUTINE_TANGENTS && error_is_programs(&error))
        return NULL;
    *trap->error = error;
    trap_rethrow(trap);
}

const Routine *routine_new(Arena *arena, const RoutineSettings *settings) {
    Routine *routine = ARENA_NEW(arena, Routine, 1);
    routine->settings = *settings;
    routine->program = settings->interpreted ? NULL : compile_level(settings, arena, 0);
    return routine;
}

bool routine_is_compiled(const Routine *routine) {
    return routine->program != NULL;
}

double routine_cost(const Routine *routine) {
    return routine->program ? routine->program->cost : INTERPRETED_COST;
}

RoutineState *routine_start(const Routine *routine, Arena *arena) {
    RoutineState *state = ARENA_NEW(arena, RoutineState, 1);
    *state = (RoutineState){routine, arena, .printer = routine->settings.printer};
    if (routine->program) {
        state->machines[0] = machine_start(routine->program, arena);
        state->n_levels = LEVELS;
    }
    return state;
}

static Eval interpret(RoutineState *state, const Request *request, Printer *printer, Error *error) {
    Trace t = {.settings = &state->routine->settings,
               .budget = state->arena->budget,
               .printer = *printer,
               .request = request};
    bool finished = trace(&t, error);
    *printer = t.g.printer;
    if (finished)
        return t.passed ? EVAL_OK : EVAL_REJECT;
    return error->kind == ERROR_REJECTED ? EVAL_REJECT : EVAL_FAIL;
}

/* Plain numbers go first: they fail sooner, and an endless loop on them takes no memory. */
static Eval interpret_quietly(RoutineState *state, const Request *request, Error *error) {
    Error cause;
    Request plain = {.in = request->in, .out = request->out, .rng = request->rng};
    Eval eval = interpret(state, &plain, &state->printer, &cause);
    if (eval == EVAL_OK && wants_derivatives(request))
        eval = interpret(state, request, &(Printer){0}, &cause);
    if (eval == EVAL_FAIL)
        *error = cause;
    return eval;
}

typedef struct {
    RoutineState *state;
    size_t width;
} Readying;

static void ready_machine(void *context) {
    const Readying *readying = context;
    RoutineState *state = readying->state;
    Machine **m = &state->machines[state->level];
    if (!*m) {
        const Program *program =
            compile_level(&state->routine->settings, state->arena, state->level);
        if (!program) {
            state->n_levels = state->level;
            return;
        }
        *m = machine_start(program, state->arena);
    }
    machine_widen(*m, readying->width, state->arena);
}

/* Gives the message of a fatal error, or prints, by interpreting the same point. */
static Eval replay(RoutineState *state, const Request *request, Error *error) {
    const RoutineSettings *settings = &state->routine->settings;
    Arena arena = {0};
    Request plain = {
        .in = request->in, .out = ARENA_NEW(&arena, double, settings->n_out), .rng = request->rng};
    Eval eval = plain.out ? interpret_quietly(state, &plain, error) : EVAL_FAIL;
    if (!plain.out)
        out_of_memory(error);
    arena_free(&arena);
    return eval;
}

static Eval run_compiled(RoutineState *state, const Request *request, Error *error) {
    for (bool climbed = false; state->level < state->n_levels;) {
        Machine *m = state->machines[state->level];
        if (!m || m->tangent_width < request->width) {
            if (!budget_try(state->arena->budget, ready_machine, &(Readying){state, request->width},
                            error))
                return EVAL_FAIL;
            continue;
        }
        bool passed = execute(m, &state->routine->settings, request);
        if (signalled(m, SIGNAL_OVERRUN)) {
            state->level++;
            climbed = true;
        } else if (state->level && !climbed && !signalled(m, SIGNAL_DEEP)) {
            state->level--;
        } else {
            state->answered = m;
            bool fatal = signalled(m, SIGNAL_FATAL);
            if ((fatal || (state->printer.write && signalled(m, SIGNAL_PRINT))) &&
                replay(state, request, error) == EVAL_FAIL)
                return EVAL_FAIL;
            return passed && !fatal ? EVAL_OK : EVAL_REJECT;
        }
    }
    state->level = 0;
    state->answered = NULL;
    return interpret_quietly(state, request, error);
}

/* The flag is read last, since a block that it interrupts can only answer NaN. */
static Eval evaluate(RoutineState *state, const Request *request, Error *error) {
    Eval eval = run_compiled(state, request, error);
    const atomic_bool *stop = state->routine->settings.stop;
    if (!stop || !atomic_load_explicit(stop, memory_order_relaxed))
        return eval;
    error_set(error, ERROR_STOPPED, "stopped");
    return EVAL_FAIL;
}

Eval routine_run(RoutineState *state, const double *in, Rng *rng, double *out, Error *error) {
    return evaluate(state, &(Request){.in = in, .out = out, .rng = rng}, error);
}

Eval routine_gradient(RoutineState *state, const double *in, double *value, double *gradient,
                      Error *error) {
    return evaluate(state, &(Request){.in = in, .out = value, .gradient = gradient}, error);
}

Eval routine_tangents(RoutineState *state, const double *in, const double *in_tangents,
                      size_t width, double *out, double *out_tangents, Error *error) {
    Request request = {.in = in,
                       .in_tangents = in_tangents,
                       .out = out,
                       .out_tangents = out_tangents,
                       .width = width};
    return evaluate(state, &request, error);
}

Outlook routine_outlook(const RoutineState *state, double from) {
    const Machine *m = state->answered;
    size_t at = state->routine->settings.n_out;
    if (!m)
        return (Outlook){INFINITY, HAZARD_DRIFT};
    Outlook outlook = {INFINITY, (Hazard)machine_output(m, at++)};
    while (at < m->program->n_outputs - SIGNAL_COUNT) {
        double values[SWITCH_SIZE];
        for (int i = 0; i < SWITCH_SIZE; i++)
            values[i] = machine_output(m, at++);
        outlook.wait = fmin(outlook.wait, switch_wait(values, from));
    }
    return outlook;
}

Eval routine_explain(RoutineState *state, const double *in, Rng *rng, double *out, Error *error) {
    return interpret(state, &(Request){.in = in, .out = out, .rng = rng}, &(Printer){0}, error);
}

Eval routine_run_explained(RoutineState *state, const double *in, Rng *rng, double *out,
                           double *spare, Error *error) {
    /* A failure may depend on what was drawn, and compiled code draws in another order. The rarer
     * it is, the more attempts it needs, so they come to about one for each run. */
    enum { ATTEMPTS = 200 };
    Rng copy = rng ? *rng : rng_stream(0, 0);
    Eval eval = routine_run(state, in, rng, out, error);
    if (eval != EVAL_REJECT)
        return eval;
    for (int i = 0; i < (rng ? ATTEMPTS : 1); i++) {
        eval = routine_explain(state, in, &copy, spare, error);
        if (eval != EVAL_OK)
            return eval;
    }
    error_set(error, ERROR_REJECTED, "a check failed on a value that was drawn");
    return EVAL_REJECT;
}
