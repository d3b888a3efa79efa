/* Streams a job's draws in some form. */
#pragma once

#include "api/columns.h"
#include "store/draws.h"

typedef struct Export Export;

/* A form of export. `begin_chain` and `prepare` may be NULL. */
typedef struct {
    const char *content_type;
    void (*begin)(const Export *, Text *);
    void (*begin_chain)(const Export *, Text *);
    void (*row)(const Export *, const double *values, Text *);
    const char *chain_end, *end;
    /* Runs before `begin`, and may change the columns, the limit and `end`. */
    bool (*prepare)(Request *, Export *, Error *);
} ExportForm;

struct Export {
    const ExportForm *form;
    Store *store;
    JobInfo job;
    const JobLayout *layout;
    Columns columns;
    uint64_t *committed;
    size_t first_chain, end_chain, after, limit, thin;
    const char *end;
    void *state; /* the form's own */

    size_t chain;
    DrawReader *reader; /* NULL between chains */
    DrawChunk chunk;
    size_t chunk_row;
    uint64_t chain_rows, all_rows; /* written so far */
};

/* A handler's whole work. */
bool export_draws(Request *, const ExportForm *, Error *);

/* Lowers the limit to the rows that every one of these chains has. */
void export_cut_to_shortest(Export *, size_t first_chain, size_t end_chain);
