/* Calls of library functions, of user functions, and back from the library to user functions. */
#include "trace/predicate.h"

enum {
    MOST_SCALAR_ARGS = 8,
    CONTEXT_DEPTH = 6, /* deeper calls share their batches */
    MOST_CALLBACKS = 3,
    STACK_ALLOWANCE = 12 << 20, /* for each routine; all fit in MODEL_STACK_BYTES */
};

static void check_depth(Evaluator *ev, const UserFunction *function) {
    Graph *g = ev->g;
    if (ev->depth.recursion <= 0 ||
        ev->stack_base - (uintptr_t)__builtin_frame_address(0) > STACK_ALLOWANCE)
        trap_throw(g->trap, ERROR_LIMIT, g->position, "calls of %s nest more deeply than allowed",
                   function->name);
    /* Recursion that ends on a symbol would not end in a trace. */
    for (const Frame *frame = ev->frame; frame && !real_is_constant(g->predicate);
         frame = frame->caller) {
        if (frame->function != function)
            continue;
        if (!real_same(frame->entry, g->predicate))
            graph_give_up(g);
        break;
    }
}

static Value call_user(Evaluator *ev, const UserFunction *function, Position position,
                       const Value *args) {
    Graph *g = evaluator_at(ev, position);
    graph_tick(g);
    check_depth(ev, function);
    Frame *caller = ev->frame;
    Frame frame = {
        .function = function, .caller = caller, .entry = g->predicate, .level = caller->level + 1};
    ArenaMark mark = arena_mark(ev->arena);
    frame.bindings = ARENA_NEW(ev->arena, Binding, function->n_slots);
    for (int i = 0; i < function->n_parameters; i++) {
        frame.bindings[i].value = args[i];
        frame.bindings[i].value.type = function->parameters[i].type;
    }
    uint32_t context = g->context;
    if (frame.level <= CONTEXT_DEPTH)
        g->context =
            (uint32_t)hash_mix(context, (uint64_t)position.line << 32 | (uint32_t)position.column);
    ev->frame = &frame;
    ev->depth.recursion--;
    run_statement(ev, function->body);
    ev->depth.recursion++;
    ev->frame = caller;
    g->context = context;
    g->predicate = frame.entry;
    arena_release(ev->arena, mark);

    if (function->result.base == BASE_VOID)
        return value_scalar(ev->arena, BASE_VOID, real_constant(0));
    if (!frame.result.cells)
        graph_reject(evaluator_at(ev, position), "%s returns at no point", function->name);
    Value result = value_copy(ev->arena, &frame.result);
    if (frame.result.cells != &frame.scalar_result)
        arena_resize(ev->arena, frame.result.cells, 0, 1);
    result.type = function->result;
    return result;
}

/* A user function with its arguments; the cells that are not constant are a routine's inputs. */
typedef struct {
    const UserFunction *function;
    Position position;
    Value *args;
    size_t n_out;
    Depth depth;
} Closure;

static void run_closure(const void *context, Graph *g, const Real *in, Real *out) {
    const Closure *closure = context;
    Evaluator ev;
    evaluator_open(&ev, g, 0, NULL, closure->depth);
    Value *args =
        arena_copy(ev.arena, closure->args, closure->function->n_parameters * sizeof *args);
    for (int a = 0; a < closure->function->n_parameters; a++) {
        if (!value_is_constant(&args[a]))
            args[a] = value_copy(ev.arena, &args[a]);
        for (int i = 0; i < args[a].size; i++)
            if (!real_is_constant(args[a].cells[i]))
                args[a].cells[i] = *in++;
    }
    Value result = call_user(&ev, closure->function, closure->position, args);
    if ((size_t)result.size != closure->n_out)
        graph_fail(evaluator_at(&ev, closure->position),
                   "%s must return %zu values, but returns %d", closure->function->name,
                   closure->n_out, result.size);
    memcpy(out, result.cells, closure->n_out * sizeof *out);
}

typedef struct {
    Callback callback;
    Evaluator *ev;
    const UserFunction *function;
    Position position;
} UserCallback;

static Value invoke_callback(Callback *callback, const Value *args) {
    const UserCallback *self = (UserCallback *)callback;
    const char *caller = self->ev->g->caller;
    Value result = call_user(self->ev, self->function, self->position, args);
    evaluator_at(self->ev, self->position)->caller = caller;
    return result;
}

static const Routine *compile_callback(Callback *callback, const Value *args, size_t n_out) {
    const UserCallback *self = (UserCallback *)callback;
    Graph *g = self->ev->g;
    Depth depth = self->ev->depth;
    if (++depth.callbacks > MOST_CALLBACKS)
        trap_throw(g->trap, ERROR_LIMIT, self->position, "solvers may nest at most %d deep",
                   MOST_CALLBACKS);
    Closure *closure = ARENA_NEW(g->lasting, Closure, 1);
    *closure = (Closure){self->function, self->position,
                         ARENA_NEW(g->lasting, Value, self->function->n_parameters), n_out, depth};
    RoutineSettings settings = {run_closure,    closure,         ROUTINE_TANGENTS,
                                .n_out = n_out, .stop = g->stop, .printer = g->printer};
    for (int a = 0; a < self->function->n_parameters; a++) {
        closure->args[a] = value_copy(g->lasting, &args[a]);
        for (int i = 0; i < args[a].size; i++)
            settings.n_in += !real_is_constant(args[a].cells[i]);
    }
    return routine_new(g->lasting, &settings);
}

static Graph *enter_library(Evaluator *ev, const Function *function, Position position) {
    Graph *g = evaluator_at(ev, position);
    g->caller = function->name;
    return g;
}

static Value call_library(Evaluator *ev, Call *call, Position position) {
    Real jacobian = real_constant(0);
    call->g = enter_library(ev, call->function, position);
    call->arena = ev->arena;
    call->jacobian = &jacobian;
    Value result = call->function->body(call);
    result.type = call->result;
    if (ev->with_jacobian && !real_is(jacobian, 0))
        target_add(ev, jacobian);
    return result;
}

Value call_callee(Evaluator *ev, Callee callee, Position position, Type result, int n_args,
                  const Value *args) {
    if (!callee.builtin)
        return call_user(ev, callee.user, position, args);
    return call_library(
        ev, &(Call){.function = callee.builtin, .result = result, .n_args = n_args, .args = args},
        position);
}

Real call_tilde(Evaluator *ev, const Expr *density, const Value *args) {
    if (!density->callee.builtin)
        return call_user(ev, density->callee.user, density->position, args).cells[0];
    Call call = {.function = density->callee.builtin,
                 .result = density->type,
                 .n_args = density->n_args,
                 .args = args};
    for (int i = 0; i < density->n_args; i++)
        call.tilde_data |= (unsigned)density->args[i]->is_data << i;
    return call_library(ev, &call, density->position).cells[0];
}

Value *eval_arguments(Evaluator *ev, const Expr *expr) {
    Value *args = ARENA_NEW(ev->arena, Value, expr->n_args);
    for (int i = 0; i < expr->n_args; i++)
        args[i] = eval_value(ev, expr->args[i]);
    return args;
}

Value eval_call(Evaluator *ev, const Expr *expr) {
    const Value *args = eval_arguments(ev, expr);
    if (!expr->callback || !expr->callee.builtin)
        return call_callee(ev, expr->callee, expr->position, expr->type, expr->n_args, args);
    UserCallback callback = {
        {invoke_callback, compile_callback}, ev, expr->callback, expr->position};
    Call call = {.function = expr->callee.builtin,
                 .result = expr->type,
                 .n_args = expr->n_args,
                 .args = args,
                 .callback = &callback.callback};
    return call_library(ev, &call, expr->position);
}

Real eval_scalar_call(Evaluator *ev, const Expr *expr) {
    const Function *function = expr->callee.builtin;
    bool scalar = function && function->scalar && expr->n_args <= MOST_SCALAR_ARGS;
    for (int i = 0; scalar && i < expr->n_args; i++)
        scalar = type_is_scalar(expr->args[i]->type);
    if (!scalar)
        return eval_call(ev, expr).cells[0];
    Real args[MOST_SCALAR_ARGS];
    for (int i = 0; i < expr->n_args; i++)
        args[i] = eval_scalar(ev, expr->args[i]);
    return function->scalar(enter_library(ev, function, expr->position), function, args);
}
