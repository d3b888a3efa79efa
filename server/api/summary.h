/* A job's summary as a table, and its forms. */
#pragma once

#include "api/columns.h"

enum { MOST_QUANTILES = 100 };

typedef struct {
    const JobLayout *layout;
    const JobSummary *stored; /* for its warnings */
    Columns columns;          /* one for each row */
    ColumnSummary *rows;
    const double *probabilities;
    size_t n_quantiles;
    double *quantiles; /* n_quantiles for each row */
} SummaryTable;

/* Reads the parameter `quantiles`: up to MOST_QUANTILES, or the usual ones if it is absent. */
bool summary_read_quantiles(Request *, double *probabilities, size_t *count, Error *);

void summary_write_json(Text *, const char *key, const SummaryTable *);
/* The first row alone, for a quantity that is no column. Reads only the table's statistics. */
void summary_write_lone_row(Text *, const char *name, const char *warning, const SummaryTable *);
void summary_write_csv(Text *, const SummaryTable *);
/* Rounded and aligned, for people. */
void summary_write_text(Text *, const SummaryTable *);

/* The whole summary of a job as JSON, or null if it has none. */
bool summary_write_stored(Text *, const char *key, Store *, const JobInfo *, Arena *, Error *);
