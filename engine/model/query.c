#include "model/query.h"

#include "model/internal.h"

#include <math.h>
#include <stdlib.h>

struct ModelQuery {
    const Model *model;
    Budget budget;
    Arena arena;
    LIST(size_t) variables;
    RoutineState *state;
};

static void mark_slots(const Expr *expr, bool *is_read) {
    if (!expr)
        return;
    if (expr->kind == EXPR_VARIABLE)
        is_read[expr->symbol->slot] = true;
    for (int i = 0; i < expr->n_args; i++)
        mark_slots(expr->args[i], is_read);
    for (int i = 0; i < expr->n_indexes; i++) {
        mark_slots(expr->indexes[i].first, is_read);
        mark_slots(expr->indexes[i].last, is_read);
    }
}

/* Stan would round it down, and so turn a rate into 0. Indexes are meant to be whole. */
static bool divides_integers(const Expr *expr) {
    bool found = expr->spelling && expr->type.base == BASE_INT &&
                 (strcmp(expr->spelling, "/") == 0 || strcmp(expr->spelling, "./") == 0);
    for (int i = 0; i < expr->n_args; i++)
        found |= divides_integers(expr->args[i]);
    return found;
}

static void body_query(const void *context, Graph *g, const Real *cells, Real *out) {
    const ModelQuery *query = context;
    const Model *model = query->model;
    Evaluator ev;
    open_model(&ev, model, g);
    for (size_t i = 0; i < query->variables.count; i++) {
        size_t v = query->variables.items[i];
        Value *value = evaluator_variable(&ev, model->symbols[v]);
        *value = value_new(g, ev.arena, model->shapes[v].type, model->shapes[v].dims);
        cells_from_flat(value, cells, FIRST_INDEX_FASTEST);
        cells += value->size;
    }
    *out = eval_scalar(&ev, model->program->query);
}

static void prepare(void *context) {
    ModelQuery *query = context;
    const Model *model = query->model;
    bool *is_read = ARENA_NEW(&query->arena, bool, model->program->n_slots);
    mark_slots(model->program->query, is_read);
    RoutineSettings settings = {body_query, query, ROUTINE_VALUES, .n_out = 1,
                                .stop = model->settings.limits.stop};
    for (size_t v = 0; v < model->layout.n_variables; v++) {
        if (!is_read[model->symbols[v]->slot])
            continue;
        LIST_PUSH(&query->arena, query->variables, v);
        settings.n_in += model->layout.variables[v].count;
    }
    query->state = routine_start(routine_new(&query->arena, &settings), &query->arena);
}

ModelQuery *model_query_new(const Model *model, Error *error) {
    if (divides_integers(model->program->query)) {
        error_set(error, ERROR_INVALID,
                  "the expression divides one integer by another, which drops the fraction; write "
                  "1.0 * a / b to keep it, or a %%/%% b to drop it");
        return NULL;
    }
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

const size_t *model_query_variables(const ModelQuery *query, size_t *count) {
    *count = query->variables.count;
    return query->variables.items;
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
