/* The columns of a job that a request asks for. They are numbered as in store/results.h. */
#pragma once

#include "http/request.h"
#include "store/results.h"

typedef struct {
    size_t *items;
    size_t count;
} Columns;

enum { COLUMN_NAME_SIZE = 512 };

/* Finds the job request->id and its layout. A job that has none is ERROR_CONFLICT. */
bool columns_open_job(Request *, JobInfo *, const JobLayout **, Error *);
/* Fails with ERROR_CONFLICT, saying why the job has no `what`. */
bool columns_fail_no_results(const JobInfo *, const char *what, Error *);

/* The committed draws of each chain, in the request's arena, and their total; or NULL. */
uint64_t *columns_count_draws(Request *, const JobInfo *, size_t *total, Error *);

/* Reads a list such as "mu,m[2,1],lp__", in its order. */
bool columns_parse(const JobLayout *, const char *list, Arena *, Columns *, Error *);
/* Every column from `first`; or only those whose draws are kept. */
bool columns_all(const JobLayout *, size_t first, bool only_saved, Arena *, Columns *, Error *);
/* Fails with ERROR_CONFLICT if `save` dropped the draws of any. */
bool columns_check_saved(const JobLayout *, Columns, Error *);

/* Returns `name`, or a string of the layout's. */
const char *column_name(const JobLayout *, size_t column, char name[COLUMN_NAME_SIZE]);
/* The name as a CSV field. It is a Stan identifier, so never a spreadsheet's formula. */
void column_write_csv(Text *, const JobLayout *, size_t column);
