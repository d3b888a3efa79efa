/* Chains' checkpoints, reports and history. */
#include "store/internal.h"

#include <stdlib.h>

enum { REPORT_VERSION = 1, HISTORY_VERSION = 1, HISTORY_ROWS_PER_RECORD = 512 };

static void visit_snapshot(Codec *codec, ChainSnapshot *snapshot) {
    ChainProgress *progress = &snapshot->progress;
    CODEC_ENUM(codec, &progress->phase, PHASE_COUNT);
    codec_i64(codec, &progress->iteration);
    codec_i64(codec, &progress->draws);
    codec_double(codec, &progress->log_pdf);
    codec_double(codec, &progress->step_size);
    codec_double(codec, &progress->acceptance);
    codec_i64(codec, &progress->divergences);
    codec_i64(codec, &progress->gradients);
    codec_i64(codec, &progress->planned);
    codec_double(codec, &progress->fraction);
    codec_double(codec, &snapshot->cpu_s);
}

static const double *visit_vector(Codec *codec, Arena *arena, const double *values, size_t count) {
    double *place = record_optional(codec, arena, values, (count + 1) * sizeof *values);
    if (place)
        codec_doubles(codec, place, count);
    return place;
}

static void visit_tuning(Codec *codec, Arena *arena, ChainFacts *facts, size_t dim) {
    codec_double(codec, &facts->step_size);
    const char *metric = facts->metric ? facts->metric : "";
    record_string(codec, arena, &metric);
    facts->metric = metric && *metric ? metric : NULL;
    codec_size(codec, &facts->metric_rank, SIZE_MAX);
    facts->inverse_mass = visit_vector(codec, arena, facts->inverse_mass, dim);
    codec_i64(codec, &facts->max_depth);
    codec_double(codec, &facts->raised_target);
    codec_bool(codec, &facts->tuned_apart);
    codec_size(codec, &facts->unit_masses, SIZE_MAX);
}

static void visit_report(Codec *codec, Arena *arena, ChainReport *report) {
    ChainFacts *facts = &report->facts;
    visit_snapshot(codec, &report->snapshot);
    codec_size(codec, &report->dim, INT32_MAX);
    codec_size(codec, &report->declared_dim, INT32_MAX);
    codec_expect(codec, PHASE_COUNT);
    for (PhaseFacts *phase = facts->phases; phase < facts->phases + PHASE_COUNT; phase++) {
        codec_i64(codec, &phase->iterations);
        codec_i64(codec, &phase->divergences);
        codec_i64(codec, &phase->max_depth_hits);
        codec_double(codec, &phase->acceptance);
    }
    codec_i64(codec, &facts->gradients);
    codec_i64(codec, &facts->densities);
    codec_double(codec, &facts->ebfmi);
    visit_tuning(codec, arena, facts, report->dim);

    facts->mode.values = visit_vector(codec, arena, facts->mode.values, report->declared_dim);
    codec_double(codec, &facts->mode.log_density);
    codec_i64(codec, &facts->mode.iterations);
    codec_bool(codec, &facts->mode.converged);

    codec_bool(codec, &facts->gradient_check.done);
    codec_bool(codec, &facts->gradient_check.passed);
    codec_double(codec, &facts->gradient_check.max_error);
    codec_size(codec, &facts->gradient_check.worst, SIZE_MAX);

    codec_i64(codec, &facts->failed_outputs);
    Error *failure = record_optional(codec, arena, facts->first_failure, sizeof *failure);
    if (failure)
        record_error(codec, failure);
    facts->first_failure = failure;
}

bool chain_report_save(const ChainReport *report, Codec *saved, Error *error) {
    ChainReport copy = *report;
    *saved = codec_saver(REPORT_VERSION);
    visit_report(saved, NULL, &copy);
    return codec_finish(saved, "a chain's report", error);
}

typedef struct {
    Arena *arena;
    ChainReport *reports;
    size_t count;
} ReportQuery;

static bool take_report(void *context, DbRow *row, Error *error) {
    ReportQuery *query = context;
    size_t chain = (size_t)db_int(row, 0), size;
    if (!query->reports) { /* the last chain comes first */
        query->count = chain + 1;
        if (!(query->reports = ARENA_NEW(query->arena, ChainReport, query->count)))
            return out_of_memory(error);
    }
    ChainReport *report = &query->reports[chain];
    report->snapshot.chain = chain;
    report->n_history = (uint64_t)db_int(row, 1);
    const void *record = db_blob(row, 2, &size);
    Codec codec = codec_loader(record, size, REPORT_VERSION);
    visit_report(&codec, query->arena, report);
    return codec_finish(&codec, "a chain's report", error);
}

bool store_get_reports(Store *store, int64_t job_key, Arena *arena, ChainReport **reports,
                       size_t *count, Error *error) {
    ReportQuery query = {.arena = arena};
    bool ok = store_query(
        store, "SELECT chain, n_history, report FROM chains WHERE job = $1 ORDER BY chain DESC",
        DB_ARGS(DB_INT(job_key)), take_report, &query, error);
    *reports = query.reports;
    *count = query.count;
    return ok && store_check_kept(store, job_key, error);
}

static bool history_put(Db *db, int64_t job_key, const ChainCommit *chain, size_t first,
                        Error *error) {
    size_t count = MIN(chain->n_history - first, (size_t)HISTORY_ROWS_PER_RECORD);
    Codec codec = codec_saver(HISTORY_VERSION);
    codec_size(&codec, &count, SIZE_MAX);
    for (size_t i = 0; i < count; i++) {
        ChainSnapshot row = chain->history[first + i];
        visit_snapshot(&codec, &row);
    }
    if (!codec_finish(&codec, "a chain's history", error))
        return false;
    bool ok = db_execute(
        db, "INSERT INTO history (job, chain, first_row, records) VALUES ($1, $2, $3, $4)",
        DB_ARGS(DB_INT(job_key), DB_INT(chain->chain), DB_INT(chain->history_before + first),
                DB_BLOB(codec.bytes, codec.size)),
        error);
    free(codec.bytes);
    return ok;
}

bool chain_put(Db *db, int64_t job_key, const ChainCommit *chain, Error *error) {
    uint64_t n_draws = chain->draws_before;
    for (size_t b = 0; b < chain->n_blocks; b++)
        n_draws += chain->blocks[b].count;
    if (!db_execute(db,
                    "INSERT INTO chains (job, chain, n_draws, n_history, report, checkpoint) "
                    "VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (job, chain) DO UPDATE SET "
                    "n_draws = $3, n_history = $4, report = $5, checkpoint = $6 "
                    "WHERE chains.n_draws = $7 AND chains.n_history = $8",
                    DB_ARGS(DB_INT(job_key), DB_INT(chain->chain), DB_INT(n_draws),
                            DB_INT(chain->history_before + chain->n_history),
                            DB_BLOB(chain->report.data, chain->report.size),
                            DB_BLOB(chain->checkpoint.data, chain->checkpoint.size),
                            DB_INT(chain->draws_before), DB_INT(chain->history_before)),
                    error))
        return false;
    if (db_changes(db) == 0)
        return error_set(error, ERROR_INTERNAL, "chain %zu does not follow its last checkpoint",
                         chain->chain + 1);
    for (size_t first = 0; first < chain->n_history; first += HISTORY_ROWS_PER_RECORD)
        if (!history_put(db, job_key, chain, first, error))
            return false;
    return true;
}

typedef struct {
    size_t chain;
    uint64_t first;
    ChainSnapshot *rows;
    size_t count, capacity;
} HistoryQuery;

static bool take_history(void *context, DbRow *row, Error *error) {
    HistoryQuery *query = context;
    uint64_t first = (uint64_t)db_int(row, 0);
    size_t size, count = 0;
    const void *record = db_blob(row, 1, &size);
    Codec codec = codec_loader(record, size, HISTORY_VERSION);
    codec_size(&codec, &count, size);
    for (size_t i = 0; i < count; i++) {
        ChainSnapshot snapshot = {.chain = query->chain};
        visit_snapshot(&codec, &snapshot);
        if (first + i == query->first + query->count && query->count < query->capacity)
            query->rows[query->count++] = snapshot;
    }
    return codec_finish(&codec, "a chain's history", error);
}

bool store_get_history(Store *store, int64_t job_key, size_t chain, uint64_t first,
                       ChainSnapshot *rows, size_t *count, Error *error) {
    HistoryQuery query = {.chain = chain, .first = first, .rows = rows, .capacity = *count};
    bool ok =
        store_query(store,
                    "SELECT first_row, records FROM history WHERE job = $1 AND chain = $2 "
                    "AND first_row < $4 AND first_row >= (SELECT max(first_row) FROM history "
                    "WHERE job = $1 AND chain = $2 AND first_row <= $3) ORDER BY first_row",
                    DB_ARGS(DB_INT(job_key), DB_INT(chain), DB_INT(first), DB_INT(first + *count)),
                    take_history, &query, error);
    *count = query.count;
    return ok;
}
