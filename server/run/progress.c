/* Progress, and waiting for more of it. A cursor is the number of history rows that the client has
 * of each chain. A chain makes the same rows in every run, so a cursor outlives a restart. */
#include "run/progress.h"

#include "run/internal.h"
#include "store/batches.h"
#include "util/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CURSOR_DIGITS = 18 };

/* The rows of one chain that go into a reply. */
typedef struct {
    uint64_t seen, total;
    size_t count;
    size_t n_stored; /* the first so many come from the store */
    ChainSnapshot *rows;
} Portion;

typedef struct {
    JobProgress *progress;
    Arena *arena;
    int64_t key;
    Portion *portions;
} Reading;

static bool parse_cursor(const char *cursor, Portion *portions, size_t n_chains, Error *error) {
    if (!cursor || !*cursor)
        return true;
    for (size_t c = 0; c < n_chains; c++) {
        size_t digits = strspn(cursor, "0123456789");
        if (digits == 0 || digits > CURSOR_DIGITS ||
            cursor[digits] != (c + 1 < n_chains ? '.' : 0)) {
            error_set(error, ERROR_INVALID, "this is not a cursor from this job's progress");
            return error_at_field(error, "after");
        }
        portions[c].seen = strtoull(cursor, NULL, 10);
        cursor += digits + 1;
    }
    return true;
}

static bool begin(Reading *reading, size_t n_chains, const char *after, Error *error) {
    JobProgress *progress = reading->progress;
    progress->n_chains = n_chains;
    progress->chains = ARENA_NEW(reading->arena, ChainSnapshot, n_chains);
    reading->portions = ARENA_NEW(reading->arena, Portion, n_chains);
    if (!progress->chains || !reading->portions)
        return out_of_memory(error);
    return parse_cursor(after, reading->portions, n_chains, error);
}

/* Shares a reply's rows evenly among the chains that have some. */
static bool allot(Reading *reading, Error *error) {
    JobProgress *progress = reading->progress;
    size_t room = PROGRESS_MAX_HISTORY;
    for (size_t before = 0; room > 0 && room != before;) {
        before = room;
        size_t share = MAX(room / MAX(progress->n_chains, (size_t)1), (size_t)1);
        for (size_t c = 0; c < progress->n_chains; c++) {
            Portion *portion = &reading->portions[c];
            uint64_t next = portion->seen + portion->count;
            size_t more = portion->total > next ? MIN(portion->total - next, MIN(share, room)) : 0;
            portion->count += more;
            room -= more;
        }
    }
    progress->n_history = PROGRESS_MAX_HISTORY - room;
    ChainSnapshot *rows = ARENA_NEW(reading->arena, ChainSnapshot, progress->n_history + 1);
    if (!rows)
        return out_of_memory(error);
    progress->history = rows;
    for (size_t c = 0; c < progress->n_chains; c++) {
        reading->portions[c].rows = rows;
        reading->portions[c].n_stored = reading->portions[c].count;
        rows += reading->portions[c].count;
    }
    return true;
}

static double mean_fraction(const JobProgress *progress) {
    double sum = 0;
    for (size_t c = 0; c < progress->n_chains; c++)
        sum += progress->chains[c].progress.fraction;
    return sum / (double)progress->n_chains;
}

/* Under the job's lock. */
static bool read_live(Reading *reading, const Job *job, const char *after, Error *error) {
    JobProgress *progress = reading->progress;
    if (!begin(reading, job->claim.n_chains, after, error))
        return false;
    reading->key = job->claim.lease.key;
    progress->state = job->committed_state;
    for (size_t c = 0; c < progress->n_chains; c++) {
        progress->chains[c] = job->lanes[c].snapshot;
        reading->portions[c].total = job->lanes[c].committed_history + job->lanes[c].n_history;
    }
    double fraction = mean_fraction(progress), gain = fraction - job->first_fraction;
    if (gain > 0)
        progress->eta_s = (1 - fraction) / gain * (monotonic_seconds() - job->began_at);
    if (!allot(reading, error))
        return false;
    for (size_t c = 0; c < progress->n_chains; c++) {
        Portion *portion = &reading->portions[c];
        const Lane *lane = &job->lanes[c];
        uint64_t committed = lane->committed_history;
        portion->n_stored =
            committed > portion->seen ? MIN(committed - portion->seen, portion->count) : 0;
        for (size_t r = portion->n_stored; r < portion->count; r++)
            portion->rows[r] = lane->history[portion->seen + r - committed];
    }
    return true;
}

static bool read_stored(Reading *reading, Store *store, const char *id, const char *after,
                        Error *error) {
    JobProgress *progress = reading->progress;
    JobInfo job;
    ChainReport *reports;
    size_t n_reports;
    if (!store_get_job(store, id, reading->arena, &job, error) ||
        !begin(reading, job.n_chains, after, error) ||
        !store_get_reports(store, job.key, reading->arena, &reports, &n_reports, error))
        return false;
    reading->key = job.key;
    progress->state = job.state;
    const ChainProgress unstarted = {.log_pdf = NAN, .step_size = NAN, .acceptance = NAN};
    for (size_t c = 0; c < job.n_chains; c++) {
        progress->chains[c] =
            c < n_reports ? reports[c].snapshot : (ChainSnapshot){c, unstarted, 0};
        reading->portions[c].total = c < n_reports ? reports[c].n_history : 0;
    }
    return allot(reading, error);
}

/* Everything but the history that lies in the store. */
static bool read_state(Reading *reading, Runner *runner, const char *id, const char *after,
                       Error *error) {
    *reading->progress = (JobProgress){.eta_s = NAN};
    Job *job = runner_find(runner, id);
    bool is_live = false, is_ending = false, ok = false;
    if (job) {
        pthread_mutex_lock(&job->lock);
        is_live = job->is_live;
        is_ending = job->bundled_state != job->committed_state;
        ok = is_live && read_live(reading, job, after, error);
        pthread_mutex_unlock(&job->lock);
        job_release(job);
    }
    if (!is_live)
        return read_stored(reading, runner->store, id, after, error);
    if (!ok || !is_ending)
        return ok;
    /* Clients can see the end in the store before the writer hears that it is committed. */
    JobInfo stored;
    if (!store_get_job(runner->store, id, reading->arena, &stored, error))
        return false;
    reading->progress->state = stored.state;
    return true;
}

static int compare_rows(const void *left, const void *right) {
    const ChainSnapshot *a = left, *b = right;
    if (a->progress.iteration != b->progress.iteration)
        return a->progress.iteration < b->progress.iteration ? -1 : 1;
    return (a->chain > b->chain) - (a->chain < b->chain);
}

bool runner_progress(Runner *runner, const char *id, const char *after, Arena *arena,
                     JobProgress *progress, Error *error) {
    Reading reading = {.progress = progress, .arena = arena};
    if (!read_state(&reading, runner, id, after, error))
        return false;
    enum { PIECE = CURSOR_DIGITS + 4 };
    char *cursor = arena_alloc(arena, progress->n_chains, PIECE);
    if (!cursor)
        return out_of_memory(error);
    progress->cursor = cursor;
    for (size_t c = 0; c < progress->n_chains; c++) {
        const Portion *portion = &reading.portions[c];
        size_t count = portion->n_stored;
        if (count > 0 && !store_get_history(runner->store, reading.key, c, portion->seen,
                                            portion->rows, &count, error))
            return false;
        if (count < portion->n_stored)
            return error_set(error, ERROR_NOT_FOUND, "the job has been deleted");
        cursor +=
            snprintf(cursor, PIECE, "%s%" PRIu64, c ? "." : "", portion->seen + portion->count);
    }
    qsort(progress->history, progress->n_history, sizeof *progress->history, compare_rows);
    progress->fraction = progress->state == JOB_DONE ? 1 : mean_fraction(progress);
    if (job_has_ended(progress->state))
        progress->eta_s = 0;
    return true;
}

uint64_t runner_live_version(Runner *runner, const char *id) {
    /* The top bit sets these apart from the store's versions, and the epoch from other leases'. */
    enum { REVISION_BITS = 40 };
    uint64_t version = 0;
    Job *job = runner_find(runner, id);
    if (job) {
        pthread_mutex_lock(&job->lock);
        if (job->is_live && job->bundled_state == job->committed_state)
            version = UINT64_C(1) << 63 | (uint64_t)job->claim.lease.epoch << REVISION_BITS |
                      job->revision;
        pthread_mutex_unlock(&job->lock);
        job_release(job);
    }
    return version;
}

static uint64_t rows_before(const char *cursor) {
    uint64_t rows = 0;
    for (char *end; isdigit((unsigned char)*cursor); cursor = end + (*end == '.'))
        rows += strtoull(cursor, &end, 10);
    return MIN(rows, WATCH_END_ONLY);
}

static bool must_wait(Runner *runner, const char *id, const char *cursor, Arena *arena) {
    Error error;
    JobInfo job;
    JobProgress progress;
    Reading reading = {.progress = &progress, .arena = arena};
    BatchInfo batch;
    if (!cursor && store_get_job(runner->store, id, arena, &job, &error))
        return !job_has_ended(job.state);
    if (!cursor)
        return store_get_batch(runner->store, id, arena, &batch, &error) &&
               !job_has_ended(batch.state);
    return read_state(&reading, runner, id, cursor, &error) && !job_has_ended(progress.state) &&
           progress.n_history == 0;
}

void runner_watch(Runner *runner, const char *id, const char *cursor, double seconds,
                  void (*wake)(void *), void *context) {
    /* Watch first and look afterwards, so that nothing falls between. Once the watch is added it
     * may fire, and the caller's strings may go. */
    Arena arena = {0};
    const char *own_id = arena_printf(&arena, "%s", id);
    const char *own_cursor = cursor ? arena_printf(&arena, "%s", cursor) : NULL;
    bool copied = own_id && (own_cursor || !cursor);
    uint64_t ticket = watches_add(
        runner->watches, id, cursor ? rows_before(cursor) : WATCH_END_ONLY, seconds, wake, context);
    if (!copied || !must_wait(runner, own_id, own_cursor, &arena))
        watches_fire(runner->watches, ticket);
    arena_free(&arena);
}

void runner_hear_of_end(Runner *runner, const char *id) {
    Arena arena = {0};
    uint64_t ticket = watches_newest(runner->watches, id);
    if (ticket && !must_wait(runner, id, NULL, &arena))
        watches_note_past_end(runner->watches, id, ticket);
    arena_free(&arena);
}
