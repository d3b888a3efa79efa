/* Preparing a model: data, transformed data, the layout of its variables, and its routines. */
#include "lang/lang.h"
#include "model/internal.h"

#include <stdlib.h>

typedef struct {
    const StanProgram *program;
    const ModelLimits *limits;
    Budget *budget;
    Work *work;
    void *context;
    Graph g;
} PlainRun;

static void open_and_work(void *context) {
    PlainRun *run = context;
    graph_open(&run->g, run->budget, NULL);
    run->g.stop = run->limits->stop;
    Evaluator ev;
    evaluator_open(&ev, &run->g, run->program->n_slots, NULL, (Depth){run->limits->recursion, 0});
    run->work(&ev, run->context);
}

bool run_plain(const StanProgram *program, const ModelLimits *limits, Budget *budget, Work *work,
               void *context, Error *error) {
    PlainRun run = {
        .program = program, .limits = limits, .budget = budget, .work = work, .context = context};
    bool finished = budget_try(budget, open_and_work, &run, error);
    graph_close(&run.g);
    if (!finished)
        stan_show_position(program->source, error);
    return finished;
}

static void lay_out_block(Evaluator *ev, Model *model, Variable *variables, BlockKind kind,
                          VariableKind as) {
    ModelLayout *layout = &model->layout;
    Statements block = model->program->blocks[kind];
    for (int i = 0; i < block.count; i++) {
        if (block.items[i]->kind != STMT_DECLARE)
            continue;
        const Declaration *declaration = &block.items[i]->declaration;
        Value shape = declaration_shape(ev, block.items[i]);
        int rank = type_rank(shape.type);
        shape.dims = arena_copy(&model->arena, shape.dims, rank * sizeof(int));
        model->shapes[layout->n_variables] = shape;
        model->symbols[layout->n_variables] = declaration->symbol;
        variables[layout->n_variables++] = (Variable){declaration->symbol->name,
                                                      as,
                                                      shape.type.base == BASE_INT,
                                                      rank,
                                                      shape.dims,
                                                      layout->n_outputs,
                                                      (size_t)shape.size};
        layout->n_outputs += (size_t)shape.size;
        if (kind == BLOCK_PARAMETERS) {
            layout->dim += constraint_free_size(ev->g, declaration->constraint, &shape);
            layout->declared_dim += (size_t)shape.size;
        }
    }
}

static void lay_out(Evaluator *ev, Model *model) {
    const Statements *blocks = model->program->blocks;
    int most = blocks[BLOCK_PARAMETERS].count + blocks[BLOCK_TRANSFORMED_PARAMETERS].count +
               blocks[BLOCK_GENERATED_QUANTITIES].count;
    Variable *variables = ARENA_NEW(&model->arena, Variable, most);
    model->layout.variables = variables;
    model->shapes = ARENA_NEW(&model->arena, Value, most);
    model->symbols = ARENA_NEW(&model->arena, const Symbol *, most);
    lay_out_block(ev, model, variables, BLOCK_PARAMETERS, VARIABLE_PARAMETER);
    lay_out_block(ev, model, variables, BLOCK_TRANSFORMED_PARAMETERS, VARIABLE_TRANSFORMED);
    lay_out_block(ev, model, variables, BLOCK_GENERATED_QUANTITIES, VARIABLE_GENERATED);
}

static void keep_globals(Evaluator *ev, Model *model, BlockKind kind) {
    Statements block = model->program->blocks[kind];
    for (int i = 0; i < block.count; i++) {
        if (block.items[i]->kind != STMT_DECLARE)
            continue;
        const Symbol *symbol = block.items[i]->declaration.symbol;
        const Value *value = evaluator_variable(ev, symbol);
        model->globals[symbol->slot] =
            kind == BLOCK_DATA ? *value : value_copy(&model->arena, value);
    }
}

const Routine *model_routine(Model *model, RoutineSettings settings) {
    settings.stop = model->settings.limits.stop;
    settings.printer = model->settings.printer;
    return routine_new(&model->arena, &settings);
}

static void prepare_routines(Model *model) {
    const ModelLayout *layout = &model->layout;
    const bool *used = model->settings.spaces;
    for (Space space = 0; space < SPACE_COUNT; space++) {
        const ModelView *view = &model->views[space];
        size_t size = model_space_size(model, space);
        model->views[space] = (ModelView){model, space};
        model->densities[space] =
            model_routine(model, (RoutineSettings){body_density, view, ROUTINE_DENSITY, size, 1,
                                                   .interpreted = !used[space]});
        model->outputs[space] = model_routine(
            model, (RoutineSettings){body_outputs, view, ROUTINE_VALUES, size, layout->n_outputs,
                                     .interpreted = !used[space] || space == SPACE_MODE});
    }
    const ModelView *view = &model->views[SPACE_UNCONSTRAINED];
    model->constrain =
        model_routine(model, (RoutineSettings){body_constrain, view, ROUTINE_VALUES, layout->dim,
                                               layout->declared_dim, .interpreted = true});
    model->unconstrain =
        model_routine(model, (RoutineSettings){body_unconstrain, view, ROUTINE_VALUES,
                                               layout->declared_dim + layout->dim, layout->dim,
                                               .interpreted = true});
    model_prepare_proposal(model);
}

typedef struct {
    Model *model;
    const DataSet *data;
    bool bound;
} Preparation;

static void prepare(Evaluator *ev, void *context) {
    Preparation *preparation = context;
    Model *model = preparation->model;
    bind_data(ev, model->program, preparation->data, &model->arena);
    preparation->bound = true;
    if (model->settings.release_data)
        model->settings.release_data(model->settings.data_owner);

    Rng rng = transformed_data_rng(model);
    ev->g->rng = &rng;
    ev->g->printer = model->settings.printer;
    run_block(ev, model->program, BLOCK_TRANSFORMED_DATA);
    ev->g->rng = NULL;
    model->globals = ARENA_NEW(&model->arena, Value, model->program->n_slots);
    keep_globals(ev, model, BLOCK_DATA);
    keep_globals(ev, model, BLOCK_TRANSFORMED_DATA);
    lay_out(ev, model);
    graph_close(ev->g);
    prepare_routines(model);
}

Model *model_new(const StanProgram *program, const DataSet *data, const ModelSettings *settings,
                 Error *error) {
    Model *model = calloc(1, sizeof *model);
    if (!model) {
        out_of_memory(error);
        return NULL;
    }
    model->program = program;
    model->settings = *settings;
    model->budget = model_budget(&settings->limits);
    model->arena.budget = &model->budget;
    Preparation preparation = {model, data, false};
    if (run_plain(program, &settings->limits, &model->budget, prepare, &preparation, error))
        return model;
    if (!preparation.bound)
        blame_data(program, error);
    model_free(model);
    return NULL;
}

void model_free(Model *model) {
    if (model)
        arena_free(&model->arena);
    free(model);
}

const ModelLayout *model_layout(const Model *model) {
    return &model->layout;
}

size_t model_memory(const Model *model) {
    return model->budget.used;
}

bool model_is_compiled(const Model *model, Space space) {
    return routine_is_compiled(model->densities[space]) &&
           routine_is_compiled(model->outputs[space]);
}

bool model_check_free_moves(const StanProgram *program, Error *error) {
    Statements block = program->blocks[BLOCK_PARAMETERS];
    for (int i = 0; i < block.count; i++) {
        ConstraintKind kind = block.items[i]->declaration.constraint;
        if (kind == CONSTRAINT_NONE || kind == CONSTRAINT_ORDERED ||
            kind == CONSTRAINT_POSITIVE_ORDERED)
            continue;
        error_set(error, ERROR_INVALID,
                  "a free move never lands on the type of %s; set the proposal's \"space\" to "
                  "\"unconstrained\"",
                  block.items[i]->declaration.symbol->name);
        error->position = block.items[i]->position;
        stan_show_position(program->source, error);
        return false;
    }
    return true;
}
