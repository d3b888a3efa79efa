/* A request whose part `data` is a CSV table. */
#pragma once

#include "spec/input.h"
#include "table/table.h"
#include "util/text.h"

/* The keys of a request that say how to read its table. */
#define TABULAR_KEYS "columns", "levels", "decimal"

/* Whether the part is there, and is a table rather than JSON. */
bool tabular_is(Bytes part);

/* Adds the table's variables to `data`, which holds what the request gave as JSON. `root` has the
 * TABULAR_KEYS. Results live in the arena. If model_check_data then fails, call table_explain.
 *
 * `training` is NULL, or the data of the job that the table is new data for, with the `columns` and
 * `levels` that its items were stored with. Variables then default to the columns that they had,
 * text takes the codes that it had, an unseen label is refused, and no size is added. Variables
 * that find no column are left out, for the caller to take from `training`. */
bool tabular_read(Arena *, const cJSON *root, Bytes part, const StanProgram *,
                  const DataSet *training, const SpecLimits *, DataSet *data, const TablePlaces **,
                  Error *);

/* For a request with no table: fails if it has any of the TABULAR_KEYS. */
bool tabular_check_unused(const cJSON *root, Error *);

/* Writes `columns` and `levels` as they were resolved, into an object that is open. */
void tabular_write(Text *, const DataSet *);
