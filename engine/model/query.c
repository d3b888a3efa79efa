#include "model/query.h"

#include "lang/walk.h"
#include "model/internal.h"

#include <math.h>
#include <stdlib.h>

/* A variable of the layout. Only those that the expression names have `numbers` and `inputs`. */
typedef struct {
    size_t index;  /* in the layout */
    Value numbers; /* in its shape: each cell's place among its outputs */
    int *inputs;   /* by that place: 0 if the cell is not read, and at last 1 + its input */
} Source;

struct ModelQuery {
    const Model *model;
    Budget budget;
    Arena arena;
    Source **by_slot;
    LIST(size_t) outputs;
    RoutineState *state;
};

static Source *source_of(const ModelQuery *query, const Expr *expr) {
    return expr->kind == EXPR_VARIABLE ? query->by_slot[expr->symbol->slot] : NULL;
}

static void open_source(ModelQuery *query, Source *source) {
    if (source->inputs)
        return;
    size_t count = query->model->layout.variables[source->index].count;
    source->inputs = ARENA_NEW(&query->arena, int, count + 1);
    source->numbers = query->model->shapes[source->index];
    source->numbers.cells = ARENA_NEW(&query->arena, Real, count + 1);
    ArenaMark mark = arena_mark(&query->arena);
    double *places = ARENA_NEW(&query->arena, double, count + 1);
    for (size_t i = 0; i < count; i++)
        places[i] = (double)i;
    cells_from_flat(&source->numbers, places, FIRST_INDEX_FASTEST);
    arena_release(&query->arena, mark);
}

static bool is_fixed(const ModelQuery *, const Expr *);

static bool has_fixed_indexes(const ModelQuery *query, const Expr *expr) {
    for (int i = 0; i < expr->n_indexes; i++)
        if (!is_fixed(query, expr->indexes[i].first) || !is_fixed(query, expr->indexes[i].last))
            return false;
    return expr->kind != EXPR_INDEXED || has_fixed_indexes(query, expr->args[0]);
}

/* Whether it is the same in every draw. Of calls, only operators are taken to be. */
static bool is_fixed(const ModelQuery *query, const Expr *expr) {
    if (!expr)
        return true;
    for (int i = 0; i < expr->n_args; i++)
        if (!is_fixed(query, expr->args[i]))
            return false;
    return !source_of(query, expr) && (expr->kind != EXPR_CALL || expr->spelling) &&
           has_fixed_indexes(query, expr);
}

static void mark_places(Source *source, const Value *places) {
    for (int i = 0; i < places->size; i++)
        source->inputs[(size_t)places->cells[i].number] = 1;
}

typedef struct {
    const Model *model;
    const Expr *expr;
    Source *source;
} Probe;

/* Indexes the variable's own cell numbers, which leaves those of the cells that are read. */
static void probe_cells(Evaluator *plain, void *context) {
    const Probe *probe = context;
    Evaluator ev;
    open_model(&ev, probe->model, plain->g);
    *evaluator_variable(&ev, expr_root(probe->expr)->symbol) = probe->source->numbers;
    Value places = eval_value(&ev, probe->expr);
    mark_places(probe->source, &places);
}

static bool mark_read(void *context, const Expr *expr) {
    ModelQuery *query = context;
    const Model *model = query->model;
    Source *source = source_of(query, expr_root(expr));
    if (!source || !has_fixed_indexes(query, expr))
        return true;
    open_source(query, source);
    /* An index that is out of range is an error only if its branch is taken. */
    Error ignored;
    if (!run_plain(model->program, &model->settings.limits, &query->budget, probe_cells,
                   &(Probe){model, expr, source}, &ignored))
        mark_places(source, &source->numbers);
    return false;
}

static void body_query(const void *context, Graph *g, const Real *cells, Real *out) {
    const ModelQuery *query = context;
    const Model *model = query->model;
    Evaluator ev;
    open_model(&ev, model, g);
    for (size_t v = 0; v < model->layout.n_variables; v++) {
        const Source *source = query->by_slot[model->symbols[v]->slot];
        if (!source->inputs)
            continue;
        Value *value = evaluator_variable(&ev, model->symbols[v]);
        *value = value_new(g, ev.arena, source->numbers.type, source->numbers.dims);
        for (int i = 0; i < value->size; i++) {
            int input = source->inputs[(size_t)source->numbers.cells[i].number];
            if (input)
                value->cells[i] = cells[input - 1];
        }
    }
    *out = eval_scalar(&ev, model->program->query);
}

static void prepare(void *context) {
    ModelQuery *query = context;
    const Model *model = query->model;
    const ModelLayout *layout = &model->layout;
    Source *sources = ARENA_NEW(&query->arena, Source, layout->n_variables);
    query->by_slot = ARENA_NEW(&query->arena, Source *, model->program->n_slots);
    for (size_t v = 0; v < layout->n_variables; v++) {
        sources[v].index = v;
        query->by_slot[model->symbols[v]->slot] = &sources[v];
    }
    walk_expr(model->program->query, mark_read, query);
    for (size_t v = 0; v < layout->n_variables; v++) {
        for (size_t i = 0; sources[v].inputs && i < layout->variables[v].count; i++) {
            if (!sources[v].inputs[i])
                continue;
            LIST_PUSH(&query->arena, query->outputs, layout->variables[v].first + i);
            sources[v].inputs[i] = (int)query->outputs.count;
        }
    }
    RoutineSettings settings = {body_query,     query,
                                ROUTINE_VALUES, query->outputs.count,
                                .n_out = 1,     .stop = model->settings.limits.stop};
    query->state = routine_start(routine_new(&query->arena, &settings), &query->arena);
}

ModelQuery *model_query_new(const Model *model, Error *error) {
    ModelQuery *query = calloc(1, sizeof *query);
    if (!query) {
        out_of_memory(error);
        return NULL;
    }
    query->model = model;
    query->budget = model_budget(&model->settings.limits);
    query->arena.budget = &query->budget;
    if (budget_try(&query->budget, prepare, query, error))
        return query;
    model_query_free(query);
    return NULL;
}

void model_query_free(ModelQuery *query) {
    if (query)
        arena_free(&query->arena);
    free(query);
}

const size_t *model_query_outputs(const ModelQuery *query, size_t *count) {
    *count = query->outputs.count;
    return query->outputs.items;
}

/* Indexes are meant to be whole. */
static bool divides_integers(const Expr *expr) {
    bool found = expr->spelling && expr->type.base == BASE_INT &&
                 (strcmp(expr->spelling, "/") == 0 || strcmp(expr->spelling, "./") == 0);
    for (int i = 0; i < expr->n_args; i++)
        found |= divides_integers(expr->args[i]);
    return found;
}

const char *model_query_warning(const ModelQuery *query) {
    return divides_integers(query->model->program->query)
               ? "The expression divides one integer by another, which in Stan drops the fraction. "
                 "Write 1.0 * a / b to keep it, or a %/% b if that is meant."
               : NULL;
}

Eval model_query_evaluate(ModelQuery *query, const double *cells, Rng *rng, double *value,
                          Error *error) {
    Eval eval = routine_run_explained(query->state, cells, rng, value, &(double){0}, error);
    if (eval != EVAL_OK) {
        *value = NAN;
        error->position = (Position){0}; /* it may be in the expression or in the program */
    }
    return eval;
}
