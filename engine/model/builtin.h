/* Models that need no Stan from their users: Stan programs compiled into the binary. */
#pragma once

#include "base/arena.h"
#include "model/data.h"

typedef struct {
    /* The name, and the default if `values` is not NULL. */
    DataItem item;
    const char *description;
    bool is_size;        /* inferred from the other data when left out; has no default */
    bool is_output_only; /* the posterior does not depend on it, so a prediction may change it */
} BuiltinDatum;

typedef struct {
    const char *name, *description;
    const char *source;       /* for stan_parse */
    const BuiltinDatum *data; /* every variable of its data block, in order */
    size_t n_data;
} Builtin;

/* All of them, in the order in which to list them. */
const Builtin *builtin_list(size_t *count);

/* NULL for an unknown name, with an error at the field "model.name" that suggests a known one. */
const Builtin *builtin_find(const char *name, Error *);

/* Fails, at the field "data.NAME" and with a suggestion, if an item is none of the model's. */
bool builtin_check_names(const Builtin *, const DataSet *given, Error *);

/* Fails, at the field "data.NAME[INDEX]", if a value is NaN or infinite. */
bool builtin_check_finite(const DataSet *given, Error *);

/* Fails, at the field "data.NAME", if an item is one that the posterior depends on. */
bool builtin_check_prediction(const Builtin *, const DataSet *given, Error *);

/* The given data laid over the defaults. The result borrows from `given`; its list of items lives
 * in the arena, which needs no trap. Fails only for want of memory. */
bool builtin_complete_data(const Builtin *, const DataSet *given, Arena *, DataSet *complete,
                           Error *);
