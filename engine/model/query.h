/* An expression over a model's draws. Use it from one thread at a time. */
#pragma once

#include "model/model.h"

typedef struct ModelQuery ModelQuery;

/* Borrows the model, whose program came from stan_parse_query. The model needs no space. */
ModelQuery *model_query_new(const Model *, Error *);
void model_query_free(ModelQuery *);

/* The outputs that it reads, as ascending places in a row. Of a variable that it only indexes by
 * data, these are just the cells named. */
const size_t *model_query_outputs(const ModelQuery *, size_t *count);

/* Why the expression may not mean what its writer thinks, or NULL. */
const char *model_query_warning(const ModelQuery *);

/* `cells` holds those outputs of one draw.
 * Unless the outcome is EVAL_OK, the value is NaN and the Error says why, with no position. */
Eval model_query_evaluate(ModelQuery *, const double *cells, Rng *, double *value, Error *);
