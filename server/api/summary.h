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

void summary_write_json(Text *, const char *key, const SummaryTable *);
void summary_write_csv(Text *, const SummaryTable *);
/* Rounded and aligned, for people. */
void summary_write_text(Text *, const SummaryTable *);

/* The whole summary of a job as JSON, or null if it has none. */
bool summary_write_stored(Text *, const char *key, Store *, const JobInfo *, Arena *, Error *);
