/* Reading committed draws, also while a job runs. No transaction is held between calls, so a slow
 * client holds only its reader. If the job is deleted meanwhile, reading is ERROR_NOT_FOUND.
 * Columns are those of store/results.h; ask only for the sampler's and for saved ones. */
#pragma once

#include "diag/series.h"
#include "store/store.h"

/* Fills the committed draws of each chain. They only grow. */
bool store_count_draws(Store *, int64_t job_key, size_t n_chains, uint64_t *counts, Error *);

/* Chains and draws count from 0 here. */
typedef struct {
    int64_t job_key;
    size_t chain;
    const size_t *columns; /* in any order, repeats allowed */
    size_t n_columns;
    uint64_t first, count, step; /* `count` draws: first, first + step, ...; all committed */
} DrawRange;

/* Column c of row r is values[r * n_columns + c]. */
typedef struct {
    const double *values;
    size_t n_rows; /* 0 at the end */
} DrawChunk;

/* Any thread may use it, one at a time. */
typedef struct DrawReader DrawReader;
/* The bytes that a reader of so many columns and draws holds. They stop growing with the draws. */
size_t draw_reader_memory(size_t n_columns, uint64_t count);

/* Copies the range. */
DrawReader *draw_reader_new(Store *, const DrawRange *, Error *);
/* The chunk lasts until the next call. */
bool draw_reader_next(DrawReader *, DrawChunk *, Error *);
void draw_reader_free(DrawReader *);

/* Reads whole columns, for statistics: the first counts[c] draws of each chain c. Returns one
 * SeriesSet a column, in the arena, or NULL. */
SeriesSet *store_read_columns(Store *, int64_t job_key, const uint64_t *counts, size_t n_chains,
                              const size_t *columns, size_t n_columns, Arena *, Error *);
