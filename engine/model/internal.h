/* What the files of a model share. */
#pragma once

#include "model/model.h"
#include "trace/evaluator.h"

typedef struct {
    const Model *model;
    Space space;
} ModelView;

struct Model {
    const StanProgram *program;
    ModelSettings settings;
    Budget budget;
    Arena arena;
    Value *globals;         /* by slot: data and transformed data */
    Value *shapes;          /* by layout variable, with no cells */
    const Symbol **symbols; /* likewise */
    ModelLayout layout;
    ModelView views[SPACE_COUNT];
    const Routine *densities[SPACE_COUNT], *outputs[SPACE_COUNT];
    const Routine *constrain, *unconstrain, *propose, *proposal_density;
};

static inline Budget model_budget(const ModelLimits *limits) {
    return (Budget){.limit = limits->memory, .pool = limits->pool};
}

/* Transformed data draws from its own stream, far from those of the chains. */
static inline Rng transformed_data_rng(const Model *model) {
    return rng_stream(model->settings.seed, UINT64_MAX);
}

/* Runs `work` with an evaluator on plain numbers, and adds the source line to any error. */
bool run_plain(const StanProgram *, const ModelLimits *, Budget *, Work *, void *context, Error *);

/* Makes the data variables, with their cells in `lasting`. */
void bind_data(Evaluator *, const StanProgram *, const DataSet *, Arena *lasting);

/* Turns a failed check from bind_data into an error at the data that its message names. */
void blame_data(const StanProgram *, Error *);

typedef enum { FIRST_INDEX_FASTEST, LAST_INDEX_FASTEST } FlatOrder;
void cells_from_flat(const Value *, const void *flat, FlatOrder);
void cells_to_flat(const Value *, void *flat, FlatOrder);

/* Runs a block, then checks its variables against their constraints. */
void run_block(Evaluator *, const StanProgram *, BlockKind);

/* An evaluator that knows the model's data and transformed data. */
void open_model(Evaluator *, const Model *, Graph *);
void read_parameters(Evaluator *, const ModelView *, const Real *x, bool with_jacobian);

/* Routine bodies. The context is a ModelView. */
void body_density(const void *view, Graph *, const Real *x, Real *lp);
void body_outputs(const void *view, Graph *, const Real *x, Real *row);
void body_constrain(const void *view, Graph *, const Real *q, Real *declared);
/* Takes the declared values, then the q that fills in for those that are NaN. */
void body_unconstrain(const void *view, Graph *, const Real *in, Real *q);

const Routine *model_routine(Model *, RoutineSettings);
/* Sets `propose` and `proposal_density`, if the settings have a proposal. */
void model_prepare_proposal(Model *);

static inline size_t model_space_size(const Model *model, Space space) {
    return space == SPACE_DECLARED ? model->layout.declared_dim : model->layout.dim;
}
