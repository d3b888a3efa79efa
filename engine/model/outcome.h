/* The observations that a log likelihood is of, as far as the program's text shows them. */
#pragma once

#include "model/model.h"

typedef struct {
    const char *name; /* of the data; NULL if they do not show */
    bool is_logged;
} Outcome;

/* They show if every assignment to the variable is like `log_lik[n] = f_lpdf(y[n] | ...)`, with y
 * or log(y) for data or transformed data of `count` values. Then it fills `values`. Anything else,
 * such as a sum with a Jacobian or data less an offset, is left to the program's author. The name
 * is the program's. */
Outcome model_outcome(const Model *, const char *variable, size_t count, double *values);

/* The first place at which two models' observations differ, or `count`. A shift or a reflection,
 * as from 0 and 1 to 1 and 2, changes no density, and is no difference. Nor is slight rounding. */
size_t outcomes_differ_at(const double *a, const double *b, size_t count);
