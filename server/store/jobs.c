/* Adding, reading and listing jobs and their parts. */
#include "store/internal.h"
#include "util/names.h"
#include "util/timestamp.h"

#include <nettle/base16.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static const char *const state_names[JOB_STATE_COUNT] = {"queued", "running",   "done",
                                                         "failed", "cancelled", "timed_out"};
const char *const part_names[PART_COUNT] = {"spec", "program", "data", "log", "layout"};

const char *job_state_name(JobState state) {
    return state_names[state];
}

bool job_state_parse(const char *name, JobState *state) {
    *state = (JobState)names_find(state_names, JOB_STATE_COUNT, name);
    return *state < JOB_STATE_COUNT;
}

static bool put_named(Db *db, int64_t job_key, const char *name, Bytes content, Error *error) {
    return db_execute(db,
                      "INSERT INTO parts (job, name, content) VALUES ($1, $2, $3) "
                      "ON CONFLICT (job, name) DO UPDATE SET content = excluded.content",
                      DB_ARGS(DB_INT(job_key), DB_TEXT(name), DB_BLOB(content.data, content.size)),
                      error);
}

bool part_add(Db *db, const char *job_id, JobPart part, Bytes content, Error *error) {
    return db_execute(
        db,
        "INSERT INTO parts (job, name, content) "
        "VALUES ((SELECT seq FROM jobs WHERE id = $1), $2, $3)",
        DB_ARGS(DB_TEXT(job_id), DB_TEXT(part_names[part]), DB_BLOB(content.data, content.size)),
        error);
}

bool part_put(Db *db, int64_t job_key, JobPart part, Bytes content, Error *error) {
    return put_named(db, job_key, part_names[part], content, error);
}

bool part_put_record(Db *db, int64_t job_key, const char *name, Codec *codec, Error *error) {
    if (!codec_finish(codec, name, error))
        return false;
    bool ok = put_named(db, job_key, name, (Bytes){codec->bytes, codec->size}, error);
    free(codec->bytes);
    return ok;
}

typedef struct {
    Arena *arena;
    Bytes *bytes;
} BytesQuery;

/* Adds to any bytes that are there. */
static bool take_bytes(void *context, DbRow *row, Error *error) {
    BytesQuery *query = context;
    size_t size;
    const void *stored = db_blob(row, 0, &size);
    Bytes before = *query->bytes;
    char *copy = arena_alloc(query->arena, before.size + size + 1, 1);
    if (!copy)
        return out_of_memory(error);
    if (before.size)
        memcpy(copy, before.data, before.size);
    if (size)
        memcpy(copy + before.size, stored, size);
    *query->bytes = (Bytes){copy, before.size + size};
    return true;
}

bool store_check_kept(Store *store, int64_t job_key, Error *error) {
    int64_t is_kept = 0;
    return store_query(store,
                       "SELECT 1 WHERE EXISTS (SELECT 1 FROM jobs WHERE seq = $1) "
                       "OR EXISTS (SELECT 1 FROM jobs WHERE parent = $1 AND pending = 1)",
                       DB_ARGS(DB_INT(job_key)), db_take_int, &is_kept, error) &&
           (is_kept || error_set(error, ERROR_NOT_FOUND, "the job has been deleted"));
}

bool store_get_part(Store *store, int64_t job_key, JobPart part, Arena *arena, Bytes *bytes,
                    Error *error) {
    *bytes = (Bytes){0};
    return store_query(store,
                       part == PART_PROGRAM || part == PART_DATA
                           ? "SELECT content FROM parts WHERE name = $2 AND job IN "
                             "($1, (SELECT -batch FROM jobs WHERE seq = $1)) ORDER BY job DESC"
                           : "SELECT content FROM parts WHERE job = $1 AND name = $2",
                       DB_ARGS(DB_INT(job_key), DB_TEXT(part_names[part])), take_bytes,
                       &(BytesQuery){arena, bytes}, error) &&
           (bytes->data || store_check_kept(store, job_key, error));
}

bool store_get_checkpoint(Store *store, int64_t job_key, size_t chain, Arena *arena, Bytes *bytes,
                          Error *error) {
    *bytes = (Bytes){0};
    return store_query(store, "SELECT checkpoint FROM chains WHERE job = $1 AND chain = $2",
                       DB_ARGS(DB_INT(job_key), DB_INT(chain)), take_bytes,
                       &(BytesQuery){arena, bytes}, error);
}

typedef struct {
    const NewJob *job;
    AddedJob *added;
} Addition;

static bool take_repeat(void *context, DbRow *row, Error *error) {
    Addition *addition = context;
    if (strcmp(db_text(row, 2), addition->job->fingerprint))
        return error_set(error, ERROR_CONFLICT,
                         "this Idempotency-Key was used for a different request, which made job %s",
                         db_text(row, 1));
    *addition->added = (AddedJob){.key = db_int(row, 0), .existed = true};
    snprintf(addition->added->id, JOB_ID_SIZE, "%s", db_text(row, 1));
    return true;
}

void store_hex(const unsigned char *bytes, size_t count, char *text) {
    base16_encode_update(text, count, bytes);
    text[BASE16_ENCODE_LENGTH(count)] = '\0';
}

bool store_new_id(char id[JOB_ID_SIZE], Error *error) {
    unsigned char random[JOB_ID_SIZE / 2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_set(error, ERROR_INTERNAL, "the system gave no random bytes");
    store_hex(random, sizeof random, id);
    return true;
}

static bool add_job(void *context, Db *db, Error *error) {
    Addition *addition = context;
    const NewJob *job = addition->job;
    AddedJob *added = addition->added;
    *added = (AddedJob){0};
    if (job->idempotency_key &&
        !db_query(db, "SELECT seq, id, fingerprint FROM jobs WHERE idempotency_key = $1",
                  DB_ARGS(DB_TEXT(job->idempotency_key)), take_repeat, addition, error))
        return false;
    if (added->existed)
        return true;
    if (job->refusal) {
        *error = *job->refusal;
        return false;
    }

    return store_new_id(added->id, error) &&
           db_query_int(db,
                        "INSERT INTO jobs (id, state, n_chains, created_ms, ttl_ms, label, "
                        "idempotency_key, fingerprint) "
                        "VALUES ($1, 'queued', $2, $3, $4, $5, $6, $7) RETURNING seq",
                        DB_ARGS(DB_TEXT(added->id), DB_INT(job->n_chains), DB_INT(timestamp_now()),
                                job->ttl_ms < 0 ? DB_NULL : DB_INT(job->ttl_ms),
                                DB_TEXT(job->label), DB_TEXT(job->idempotency_key),
                                DB_TEXT(job->fingerprint)),
                        &added->key, error) &&
           (!job->parent || parent_put(db, added->key, job->parent, error)) &&
           part_put(db, added->key, PART_SPEC, job->spec, error) &&
           part_put(db, added->key, PART_PROGRAM, job->program, error) &&
           part_put(db, added->key, PART_DATA, job->data, error);
}

bool store_add_job(Store *store, const NewJob *job, AddedJob *added, Error *error) {
    return store_write(store, add_job, &(Addition){job, added}, error);
}

static bool copy_text(Arena *arena, const char *text, const char **copy, Error *error) {
    *copy = text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
    return !text || *copy || out_of_memory(error);
}

bool job_take(void *context, DbRow *row, Error *error) {
    JobQuery *query = context;
    JobInfo *job = &query->jobs[query->count++];
    *job = (JobInfo){.key = db_int(row, 0),
                     .n_chains = (size_t)db_int(row, 3),
                     .created_ms = db_int(row, 4),
                     .started_ms = db_int(row, 5),
                     .finished_ms = db_int(row, 6),
                     .place = db_int(row, 11)};
    snprintf(job->id, sizeof job->id, "%s", db_text(row, 1));
    if (!job_state_parse(db_text(row, 2), &job->state))
        return error_set(error, ERROR_INTERNAL, "job %s has an unknown state", job->id);
    if (!copy_text(query->arena, db_text(row, 7), &job->label, error) ||
        !copy_text(query->arena, db_text(row, 10), &job->item_key, error) ||
        !copy_text(query->arena, db_text(row, 8), &job->verdict, error))
        return false;
    size_t size;
    const void *record = db_blob(row, 9, &size);
    if (!record)
        return true;
    Error *failure = ARENA_NEW(query->arena, Error, 1);
    if (!failure)
        return out_of_memory(error);
    Codec codec = codec_loader(record, size, ERROR_RECORD_VERSION);
    record_error(&codec, failure);
    job->error = failure;
    return codec_finish(&codec, "a job's error", error);
}

bool store_get_job(Store *store, const char *id, Arena *arena, JobInfo *job, Error *error) {
    JobQuery query = {.arena = arena, .jobs = job};
    return store_query(store, SELECT_JOBS "id = $1", DB_ARGS(DB_TEXT(id)), job_take, &query,
                       error) &&
           (query.count || store_no_job(id, error));
}

#define LIST_JOBS(condition) \
    SELECT_JOBS condition " AND batch IS NULL AND seq < $3 ORDER BY seq DESC LIMIT $4"

bool store_list_jobs(Store *store, const JobFilter *filter, Arena *arena, JobPage *page,
                     Error *error) {
    static const char *const statements[2][2] = {
        {LIST_JOBS("1 = 1"), LIST_JOBS("label = $2")},
        {LIST_JOBS("state = $1"), LIST_JOBS("label = $2 AND state = $1")},
    };
    /* One more than asked for shows whether there is another page. */
    JobQuery query = {.arena = arena, .jobs = ARENA_NEW(arena, JobInfo, filter->limit + 1)};
    if (!query.jobs)
        return out_of_memory(error);
    if (!store_query(store, statements[filter->state != NULL][filter->label != NULL],
                     DB_ARGS(DB_TEXT(filter->state ? state_names[*filter->state] : NULL),
                             DB_TEXT(filter->label),
                             DB_INT(filter->after ? filter->after : INT64_MAX),
                             DB_INT(filter->limit + 1)),
                     job_take, &query, error))
        return false;
    *page = (JobPage){.jobs = query.jobs, .count = MIN(query.count, filter->limit)};
    if (query.count > filter->limit)
        page->next = query.jobs[filter->limit].key + 1;
    return true;
}
