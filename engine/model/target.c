/* A model as one chain sees it. */
#include "lang/lang.h"
#include "lib/dense.h"
#include "model/internal.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Target target;
    const Model *model;
    Budget budget;
    Arena arena;
    RoutineState *densities[SPACE_COUNT], *outputs[SPACE_COUNT];
    RoutineState *constrain, *unconstrain, *propose, *proposal_density;
    double *scratch; /* two points, or one row */
} ModelTarget;

static Eval with_source(const ModelTarget *self, Eval eval, Error *error) {
    if (eval != EVAL_OK)
        stan_show_position(self->model->program->source, error);
    return eval;
}

static Eval log_density(Target *target, Space space, const double *x, double *lp, double *gradient,
                        Error *error) {
    ModelTarget *self = (ModelTarget *)target;
    Eval eval = routine_gradient(self->densities[space], x, lp, gradient, error);
    if (eval == EVAL_OK && isfinite(*lp) &&
        (!gradient || dense_is_finite(model_space_size(self->model, space), gradient)))
        return EVAL_OK;
    *lp = -INFINITY;
    return eval == EVAL_FAIL ? with_source(self, eval, error) : EVAL_REJECT;
}

static void explain(Target *target, Space space, const double *x, Error *error) {
    ModelTarget *self = (ModelTarget *)target;
    double lp;
    if (with_source(self, routine_explain(self->densities[space], x, NULL, &lp, error), error) ==
        EVAL_OK)
        error_set(error, ERROR_REJECTED,
                  "the log density is %g, but it or its gradient overflows or is undefined there",
                  lp);
}

static Eval constrain(Target *target, const double *q, double *declared, Error *error) {
    ModelTarget *self = (ModelTarget *)target;
    return with_source(self, routine_explain(self->constrain, q, NULL, declared, error), error);
}

static Eval unconstrain(Target *target, const double *declared, double *q, Error *error) {
    ModelTarget *self = (ModelTarget *)target;
    memcpy(self->scratch, declared, target->declared_dim * sizeof *q);
    memcpy(self->scratch + target->declared_dim, q, target->dim * sizeof *q);
    return with_source(self, routine_explain(self->unconstrain, self->scratch, NULL, q, error),
                       error);
}

static Eval outputs(Target *target, Space space, const double *x, Rng *rng, double *row,
                    Error *error) {
    ModelTarget *self = (ModelTarget *)target;
    Eval eval = with_source(
        self, routine_run_explained(self->outputs[space], x, rng, row, self->scratch, error),
        error);
    if (eval == EVAL_OK || !error_is_programs(error))
        return eval;
    const ModelLayout *layout = &self->model->layout;
    for (const Variable *v = layout->variables; v < layout->variables + layout->n_variables; v++)
        for (size_t i = 0; i < v->count && v->kind == VARIABLE_GENERATED; i++)
            row[v->first + i] = NAN;
    return EVAL_REJECT;
}

static Eval propose(Target *target, const double *from, Rng *rng, double *to, Error *error) {
    ModelTarget *self = (ModelTarget *)target;
    return with_source(
        self, routine_run_explained(self->propose, from, rng, to, self->scratch, error), error);
}

static Eval proposal_density(Target *target, const double *to, const double *from, double *lq,
                             Error *error) {
    ModelTarget *self = (ModelTarget *)target;
    size_t size = model_space_size(self->model, self->model->settings.proposal.space);
    memcpy(self->scratch, to, size * sizeof *to);
    memcpy(self->scratch + size, from, size * sizeof *from);
    double spare;
    return with_source(
        self, routine_run_explained(self->proposal_density, self->scratch, NULL, lq, &spare, error),
        error);
}

static void destroy(Target *target) {
    ModelTarget *self = (ModelTarget *)target;
    arena_free(&self->arena);
    free(self);
}

static RoutineState *start(ModelTarget *self, const Routine *routine) {
    return routine ? routine_start(routine, &self->arena) : NULL;
}

static void start_routines(void *context) {
    ModelTarget *self = context;
    const Model *model = self->model;
    for (Space space = 0; space < SPACE_COUNT; space++) {
        self->densities[space] = start(self, model->densities[space]);
        self->outputs[space] = start(self, model->outputs[space]);
    }
    self->constrain = start(self, model->constrain);
    self->unconstrain = start(self, model->unconstrain);
    self->propose = start(self, model->propose);
    self->proposal_density = start(self, model->proposal_density);
    self->scratch = ARENA_NEW(&self->arena, double,
                              MAX(2 * model->layout.declared_dim, model->layout.n_outputs));
}

Target *model_target_new(const Model *model, Error *error) {
    ModelTarget *self = calloc(1, sizeof *self);
    if (!self) {
        out_of_memory(error);
        return NULL;
    }
    self->target = (Target){.dim = model->layout.dim,
                            .declared_dim = model->layout.declared_dim,
                            .n_outputs = model->layout.n_outputs,
                            .gradient_cost = routine_cost(model->densities[SPACE_UNCONSTRAINED]),
                            .log_density = log_density,
                            .explain = explain,
                            .constrain = constrain,
                            .unconstrain = unconstrain,
                            .outputs = outputs,
                            .propose = model->propose ? propose : NULL,
                            .proposal_density = model->proposal_density ? proposal_density : NULL,
                            .destroy = destroy};
    self->model = model;
    self->budget = model_budget(&model->settings.limits);
    self->arena.budget = &self->budget;
    if (budget_try(&self->budget, start_routines, self, error))
        return &self->target;
    destroy(&self->target);
    return NULL;
}
