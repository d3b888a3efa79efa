/* The program and the data of a request, which jobs, densities and stored models share. These parse
 * Stan: call them off the HTTP threads, on a stack of MODEL_STACK_BYTES. */
#pragma once

#include "model/builtin.h"
#include "model/model.h"
#include "spec/document.h"
#include "store/store.h"
#include "table/table.h"

typedef struct {
    DocumentLimits document;
    ModelLimits model;
    int64_t chains;
    uint64_t values; /* chains x draws x columns */
} SpecLimits;

/* A request's texts. `job` is JSON; the others, from a multipart body, stand in for its keys of the
 * same names, except that a table joins the key `data`. Any may have NULL `data`. */
typedef struct {
    Bytes job, model, data;
    bool is_partial; /* more data is to come, so this is not checked against the program */
} SpecRequest;

typedef struct {
    const StanProgram *program;
    DataSet data; /* what the program declares, a built-in's defaults included */
    /* How the request gave the model: "stan", "name" or "id", and that key's value. */
    const char *key, *value;
    const Builtin *builtin; /* or NULL */
} ModelInput;

/* The request's `job` as an object, which is empty if there is none. */
const cJSON *input_read_root(Arena *, const SpecRequest *, const SpecLimits *, Error *);

/* Reads `model` and `data`, and checks one against the other. The result lives in the arena, and
 * borrows nothing from the request. The store is for models given by id. */
bool input_read(Arena *, const cJSON *root, const SpecRequest *, const SpecLimits *, Store *,
                ModelInput *, Error *);

typedef struct {
    const StanProgram *program;
    const Builtin *builtin;  /* or NULL */
    const DataSet *training; /* or NULL; see spec/tabular.h */

    DataSet data;
    const cJSON *json;         /* the object that some of it came from, or NULL */
    const TablePlaces *places; /* or NULL */
} GivenData;

/* One step of input_read: fills the second half with what the request gives, as JSON or as a table,
 * with no defaults and no check against declarations. Only `json` lives in `scratch`. */
bool input_read_given(Arena *, Arena *scratch, const cJSON *root, Bytes part, const SpecLimits *,
                      GivenData *, Error *);

/* For data that is to lie over other data. There a misspelt name would be ignored, and the value
 * underneath used in its place. */
bool input_check_spelling(const GivenData *, const DataSet *under, Error *);

/* Parses a user's program, in at most `memory` bytes; `field` is its place in the request. */
const StanProgram *input_parse(Arena *, Bytes source, const char *field, size_t memory, Error *);

/* The names that the blocks from `first` to `last` declare, apart from the model block's. NULL for
 * want of memory. */
const char **input_declared_names(Arena *, const StanProgram *, BlockKind first, BlockKind last,
                                  size_t *count);
