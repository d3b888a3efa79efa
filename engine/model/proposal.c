/* Metropolis-Hastings proposals that are Stan functions. One from a named distribution is written
 * out as such functions first. */
#include "base/suggest.h"
#include "lang/lang.h"
#include "lib/library.h"
#include "model/internal.h"

#include <math.h>

typedef struct {
    const UserFunction *function;
    size_t size;
    Depth depth;
} ProposalCall;

typedef struct {
    const UserFunction *draw, *density;
} ProposalFunctions;

static _Noreturn void refuse_distribution(Arena *arena, const ModelProposal *proposal,
                                          const char *cause) {
    Trap *trap = arena->budget->trap;
    error_set(trap->error, ERROR_INVALID, "%s", cause);
    error_at_field(trap->error, "sampler.proposal.%s",
                   library_find(arena, arena_printf(arena, "%s_lpdf", proposal->distribution)).count
                       ? "arguments"
                       : "distribution");
    trap_rethrow(trap);
}

static const StanProgram *independent_program(Arena *arena, const ModelProposal *proposal) {
    enum { MOST_ARGUMENTS = 8 };
    const char *name = proposal->distribution, *arguments = "";
    if (!library_find(arena, arena_printf(arena, "%s_lpdf", name)).count)
        refuse_distribution(
            arena, proposal,
            arena_printf(arena,
                         "\"%s\" is not a continuous distribution of Stan's, such as \"normal\"",
                         name));
    for (size_t i = 0; i < MIN(proposal->n_arguments, (size_t)MOST_ARGUMENTS); i++) {
        if (!isfinite(proposal->arguments[i]))
            refuse_distribution(arena, proposal, "the arguments must be finite");
        arguments =
            arena_printf(arena, "%s%s%.17e", arguments, i ? ", " : "", proposal->arguments[i]);
    }
    const char *source =
        arena_printf(arena,
                     "functions { vector next_rng(vector from) { vector[rows(from)] to;"
                     "  for (i in 1:rows(from)) to[i] = %s_rng(%s); return to; }"
                     "real next_lpdf(vector to, vector from) { return %s_lpdf(to | %s); } }",
                     name, arguments, name, arguments);
    Error error;
    const StanProgram *program = stan_parse(arena, source, &error);
    if (!program)
        refuse_distribution(
            arena, proposal,
            arena_printf(arena,
                         "%s is not a distribution of one real value with %zu scalar arguments",
                         name, proposal->n_arguments));
    return program;
}

static bool takes_vectors(const UserFunction *function, int count, BaseType result) {
    bool fits = function->n_parameters == count && function->result.base == result &&
                !function->result.array_rank;
    for (int i = 0; fits && i < count; i++)
        fits = function->parameters[i].type.base == BASE_VECTOR &&
               !function->parameters[i].type.array_rank;
    return fits;
}

static const UserFunction *find_function(Trap *trap, const StanProgram *program, const char *name,
                                         bool draws) {
    const char *suffix = draws ? "_rng" : "_lpdf", *tail = strrchr(name, '_');
    const UserFunction *namesake = NULL;
    Suggestion suggestion = {.word = name};
    for (int i = 0; i < program->n_functions; i++) {
        const UserFunction *function = program->functions[i];
        suggestion_offer(&suggestion, function->name);
        if (strcmp(function->name, name) != 0)
            continue;
        if (tail && strcmp(tail, suffix) == 0 &&
            takes_vectors(function, draws ? 1 : 2, draws ? BASE_VECTOR : BASE_REAL))
            return function;
        namesake = function;
    }
    Error *error = trap->error;
    if (namesake) {
        error_set(error, ERROR_INVALID, "%s must be declared like `%s`", name,
                  draws ? "vector f_rng(vector from)" : "real f_lpdf(vector to, vector from)");
        error->position = namesake->position;
    } else {
        error_set(error, ERROR_INVALID, "the functions block has no \"%s\"", name);
        if (suggestion.best)
            error_append(error, "; did you mean \"%s\"?", suggestion.best);
    }
    error_at_field(error, "sampler.proposal.%s", draws ? "draw" : "density");
    trap_rethrow(trap);
}

static ProposalFunctions find_functions(Arena *arena, const StanProgram *program,
                                        const ModelProposal *proposal) {
    Trap *trap = arena->budget->trap;
    const char *draw = proposal->draw, *density = proposal->density;
    if (proposal->distribution) {
        program = independent_program(arena, proposal);
        draw = "next_rng";
        density = "next_lpdf";
    }
    ProposalFunctions functions = {draw ? find_function(trap, program, draw, true) : NULL, NULL};
    functions.density = density ? find_function(trap, program, density, false) : NULL;
    return functions;
}

/* The inputs are the function's vectors, one after the other. */
static void body_proposal(const void *context, Graph *g, const Real *in, Real *out) {
    const ProposalCall *call = context;
    const UserFunction *function = call->function;
    const int size = (int)call->size;
    Evaluator ev;
    evaluator_open(&ev, g, 0, NULL, call->depth);
    Value args[2];
    for (int i = 0; i < function->n_parameters; i++)
        args[i] = (Value){{BASE_VECTOR, 0}, size, &size, (Real *)in + i * call->size};
    Value result = call_callee(&ev, (Callee){NULL, function}, function->position, function->result,
                               function->n_parameters, args);
    if (function->result.base == BASE_VECTOR && result.size != size)
        graph_fail(evaluator_at(&ev, function->position),
                   "%s must return %d values, one for each that it is given, but returns %d",
                   function->name, size, result.size);
    memcpy(out, result.cells, result.size * sizeof *out);
}

static const Routine *proposal_routine(Model *model, const UserFunction *function) {
    if (!function)
        return NULL;
    ProposalCall *call = ARENA_NEW(&model->arena, ProposalCall, 1);
    *call = (ProposalCall){function,
                           model_space_size(model, model->settings.proposal.space),
                           {model->settings.limits.recursion, 0}};
    size_t n_out = function->result.base == BASE_VECTOR ? call->size : 1;
    return model_routine(model,
                         (RoutineSettings){body_proposal, call, ROUTINE_VALUES,
                                           call->size * function->n_parameters, .n_out = n_out});
}

void model_prepare_proposal(Model *model) {
    ProposalFunctions functions =
        find_functions(&model->arena, model->program, &model->settings.proposal);
    model->propose = proposal_routine(model, functions.draw);
    model->proposal_density = proposal_routine(model, functions.density);
}

typedef struct {
    const StanProgram *program;
    const ModelProposal *proposal;
} ProposalCheck;

static void check_proposal(Evaluator *ev, void *context) {
    const ProposalCheck *check = context;
    ProposalFunctions functions = find_functions(&ev->g->tables, check->program, check->proposal);
    if (!check->proposal->distribution)
        return;
    /* One draw shows whether the arguments are in the distribution's domain. */
    Rng rng = rng_stream(0, 0);
    Real from = real_constant(0), to;
    ev->g->rng = &rng;
    body_proposal(&(ProposalCall){functions.draw, 1, ev->depth}, ev->g, &from, &to);
    ev->g->rng = NULL;
}

bool model_check_proposal(const StanProgram *program, const ModelProposal *proposal, Error *error) {
    ModelLimits limits = {.memory = MODEL_STACK_BYTES, .recursion = 1};
    Budget budget = model_budget(&limits);
    if (run_plain(program, &limits, &budget, check_proposal, &(ProposalCheck){program, proposal},
                  error))
        return true;
    if (error->kind != ERROR_REJECTED)
        return false;
    error->kind = ERROR_INVALID;
    error->position = (Position){0};
    error->message[strcspn(error->message, "\n")] = '\0'; /* the line shown is not the user's */
    return error_at_field(error, "sampler.proposal.arguments");
}
