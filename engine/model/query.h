/* An expression over a model's draws. Use it from one thread at a time. */
#pragma once

#include "model/model.h"

typedef struct ModelQuery ModelQuery;

/* Borrows the model, whose program came from stan_parse_query. The model needs no space. */
ModelQuery *model_query_new(const Model *, Error *);
void model_query_free(ModelQuery *);

/* The variables that it reads, as ascending indexes into the model's layout. */
const size_t *model_query_variables(const ModelQuery *, size_t *count);

/* `cells` holds those variables of one draw, one after another, each as in a row of outputs.
 * Unless the outcome is EVAL_OK, the value is NaN and the Error says why, with no position. */
Eval model_query_evaluate(ModelQuery *, const double *cells, Rng *, double *value, Error *);
