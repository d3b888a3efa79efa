/* A job's summary, stored in pages so that one row costs the same however many there are. The first
 * page is the part "summary", and has the warnings. Page k is "summary k". Version 1 had one page,
 * of any length. */
#include "store/internal.h"

#include <stdio.h>
#include <string.h>

enum { SUMMARY_VERSION = 2, PAGE_ROWS = 256, PAGE_NAME_SIZE = 32 };

const double summary_probabilities[SUMMARY_QUANTILES] = {0.05, 0.5, 0.95};

typedef struct {
    JobSummary rows;
    size_t n_outputs; /* in all pages */
} Page;

static void visit_column(Codec *codec, ColumnSummary *column) {
    codec_double(codec, &column->mean);
    codec_double(codec, &column->sd);
    codec_double(codec, &column->mcse_mean);
    codec_double(codec, &column->mcse_sd);
    codec_double(codec, &column->ess_bulk);
    codec_double(codec, &column->ess_tail);
    codec_double(codec, &column->rhat);
    codec_size(codec, &column->n_nonfinite, SIZE_MAX);
    size_t still_chain = column->still_chain;
    codec_size(codec, &still_chain, UINT32_MAX);
    column->still_chain = (uint32_t)still_chain;
    codec_bool(codec, &column->is_constant);
}

static JobSummary visit_summary(Codec *codec, Arena *arena, JobSummary summary) {
    summary.warnings =
        record_array(codec, arena, summary.warnings, &summary.n_warnings, sizeof(JobWarning));
    for (size_t i = 0; i < summary.n_warnings; i++) {
        record_string(codec, arena, &summary.warnings[i].code);
        record_string(codec, arena, &summary.warnings[i].message);
    }
    summary.columns =
        record_array(codec, arena, summary.columns, &summary.n_columns, sizeof(ColumnSummary));
    for (size_t i = 0; i < summary.n_columns; i++)
        visit_column(codec, &summary.columns[i]);
    size_t n_quantiles = summary.n_columns * SUMMARY_QUANTILES;
    summary.quantiles = record_array(codec, arena, summary.quantiles, &n_quantiles, sizeof(double));
    codec->failed |= n_quantiles != summary.n_columns * SUMMARY_QUANTILES;
    if (n_quantiles)
        codec_doubles(codec, summary.quantiles, n_quantiles);
    return summary;
}

static Page visit_page(Codec *codec, Arena *arena, Page page) {
    page.rows = visit_summary(codec, arena, page.rows);
    if (codec->version >= 2)
        codec_size(codec, &page.n_outputs, SIZE_MAX);
    else
        page.n_outputs = page.rows.n_columns;
    codec->failed |= page.n_outputs > 0 && page.rows.n_columns == 0;
    return page;
}

static const char *page_name(size_t place, char name[PAGE_NAME_SIZE]) {
    snprintf(name, PAGE_NAME_SIZE, place ? "summary %zu" : "summary", place);
    return name;
}

bool summary_put(Db *db, int64_t job_key, const JobSummary *summary, Error *error) {
    bool ok = true;
    for (size_t first = 0; ok && (first == 0 || first < summary->n_columns); first += PAGE_ROWS) {
        JobSummary rows = *summary;
        rows.n_columns = MIN(summary->n_columns - first, (size_t)PAGE_ROWS);
        if (first > 0)
            rows = (JobSummary){rows.columns + first, rows.quantiles + first * SUMMARY_QUANTILES,
                                .n_columns = rows.n_columns};
        Codec codec = codec_saver(SUMMARY_VERSION);
        visit_page(&codec, NULL, (Page){rows, summary->n_columns});
        char name[PAGE_NAME_SIZE];
        ok = part_put_record(db, job_key, page_name(first / PAGE_ROWS, name), &codec, error);
    }
    return ok;
}

typedef struct {
    int64_t job_key;
    const size_t *outputs; /* NULL for all */
    size_t count;
    Arena *arena, scratch;
    Page *page; /* the last one read */
    JobSummary *summary;
} Reading;

static bool take_page(void *context, DbRow *row, Error *error) {
    Reading *reading = context;
    /* The warnings outlast the reading. */
    Arena *arena = reading->summary ? &reading->scratch : reading->arena;
    size_t size;
    const void *record = db_blob(row, 0, &size);
    Codec codec = codec_loader(record, size, SUMMARY_VERSION);
    Page page = visit_page(&codec, arena, (Page){0});
    return codec_finish(&codec, "a job's summary", error) &&
           ((reading->page = arena_copy(arena, &page, sizeof page)) || out_of_memory(error));
}

static bool read_page(Reading *reading, Db *db, size_t place, Error *error) {
    char name[PAGE_NAME_SIZE];
    reading->page = NULL;
    return db_query(db, "SELECT content FROM parts WHERE job = $1 AND name = $2",
                    DB_ARGS(DB_INT(reading->job_key), DB_TEXT(page_name(place, name))), take_page,
                    reading, error);
}

static bool gather_rows(Reading *reading, Db *db, Page *first, Error *error) {
    JobSummary *summary = reading->summary;
    size_t page_rows = MAX(first->rows.n_columns, (size_t)1);
    Page **pages = ARENA_NEW(&reading->scratch, Page *, first->n_outputs / page_rows + 1);
    if (!pages)
        return out_of_memory(error);
    pages[0] = first;
    for (size_t i = 0; i < summary->n_columns; i++) {
        size_t output = reading->outputs ? reading->outputs[i] : i;
        if (output >= first->n_outputs)
            continue;
        size_t place = output / page_rows, row = output % page_rows;
        if (!pages[place]) {
            if (!read_page(reading, db, place, error))
                return false;
            pages[place] = reading->page;
        }
        if (!pages[place] || row >= pages[place]->rows.n_columns)
            return error_set(error, ERROR_NOT_FOUND, "the job has been deleted");
        const JobSummary *from = &pages[place]->rows;
        summary->columns[i] = from->columns[row];
        memcpy(summary->quantiles + i * SUMMARY_QUANTILES,
               from->quantiles + row * SUMMARY_QUANTILES, SUMMARY_QUANTILES * sizeof(double));
    }
    return true;
}

static bool read_summary(void *context, Db *db, Error *error) {
    Reading *reading = context;
    reading->summary = NULL;
    if (!read_page(reading, db, 0, error))
        return false;
    Page *first = reading->page;
    if (!first)
        return true;
    Arena *arena = reading->arena;
    size_t count = reading->outputs ? reading->count : first->n_outputs;
    JobSummary summary = {ARENA_NEW(arena, ColumnSummary, count + 1),
                          ARENA_NEW(arena, double, (count + 1) * SUMMARY_QUANTILES), count,
                          first->rows.warnings, first->rows.n_warnings};
    reading->summary = arena_copy(arena, &summary, sizeof summary);
    return summary.columns && summary.quantiles && reading->summary
               ? gather_rows(reading, db, first, error)
               : out_of_memory(error);
}

bool store_get_summary_rows(Store *store, int64_t job_key, const size_t *outputs, size_t count,
                            Arena *arena, const JobSummary **summary, Error *error) {
    Reading reading = {job_key, outputs, count, .arena = arena};
    bool ok = store_read(store, read_summary, &reading, error) &&
              (reading.summary || store_check_kept(store, job_key, error));
    arena_free(&reading.scratch);
    *summary = ok ? reading.summary : NULL;
    return ok;
}

bool store_get_summary(Store *store, int64_t job_key, Arena *arena, const JobSummary **summary,
                       Error *error) {
    return store_get_summary_rows(store, job_key, NULL, 0, arena, summary, error);
}
