/* What the store's own files share. */
#pragma once

#include "db/db.h"
#include "store/write.h"

#include <pthread.h>
#include <stdatomic.h>

enum { STORE_IDLE_READERS = 16, ERROR_RECORD_VERSION = 1 };

struct Store {
    char *location;
    Db *writer;
    pthread_mutex_t lock; /* for the readers that are not in use */
    Db *readers[STORE_IDLE_READERS];
    size_t n_readers;
    bool is_shared;               /* other daemons may write to it */
    atomic_bool is_silent;        /* its server has stopped answering reads */
    _Atomic uint64_t write_marks; /* one before each write and one after */

    pthread_mutex_t version_lock; /* guards this group, which is for a shared database */
    uint64_t version;
    double version_asked_at;

    /* The writer's. */
    int64_t lease_ms;
    bool may_purge, may_shrink;
    bool purge_waits; /* for a prediction to complete */
};

extern const char *const store_migrations[];
extern const size_t store_n_migrations;
extern const char *const part_names[PART_COUNT];

typedef bool StoreBody(void *context, Db *, Error *);

/* One statement, or several on one snapshot, on a reader. */
bool store_query(Store *, const char *sql, const DbValue *arguments, DbVisitor *, void *context,
                 Error *);
bool store_read(Store *, StoreBody *, void *context, Error *);
/* One transaction on the writer. On a full disk it frees what it can, and runs `body` again. */
bool store_write(Store *, StoreBody *, void *context, Error *);

/* Returns false. */
bool store_no_job(const char *id, Error *);

/* Follows a read that the job's deletion could have cut short, and fails if it may have. */
bool store_check_kept(Store *, int64_t job_key, Error *);

/* Writes two digits a byte, and a NUL. */
void store_hex(const unsigned char *bytes, size_t count, char *text);

#define SELECT_JOBS                                                                          \
    "SELECT seq, id, state, n_chains, created_ms, started_ms, finished_ms, label, verdict, " \
    "error, item_key, place FROM jobs WHERE "

typedef struct {
    Arena *arena;
    JobInfo *jobs;
    size_t count;
} JobQuery;

/* Adds a row of SELECT_JOBS to a JobQuery. */
DbVisitor job_take;

/* The condition on an item that has never been claimed. */
#define HELD_BACK "state = 'queued' AND pending = 0"

/* Steps of larger transactions. */
/* Changes nothing in a job that has ended. The failure may be NULL. */
bool job_mark_ended(Db *, int64_t job_key, JobState, const Error *failure, Error *);
/* As a column of `jobs`, for JobChange. */
#define WAITING_BATCH "coalesce((SELECT id FROM batches WHERE seq = batch AND place IS NULL), '')"

/* Gives an item that has no more work its place among the results, and ends its batch if due. */
bool batch_place_item(Db *, int64_t batch_key, int64_t job_key, Error *);
bool batch_end_if_due(Db *, int64_t batch_key, Error *);
bool batch_reopen(Db *, int64_t batch_key, Error *);
/* For a job that has no such part yet. */
bool part_add(Db *, const char *job_id, JobPart, Bytes content, Error *);
bool part_put(Db *, int64_t job_key, JobPart, Bytes, Error *);
/* Finishes a codec that has saved, stores its bytes and frees them. */
bool part_put_record(Db *, int64_t job_key, const char *name, Codec *, Error *);
bool layout_put(Db *, int64_t job_key, const JobLayout *, Error *);
enum { LABELS_IN_PAGE = 1024 }; /* a list no longer than this stays in the layout */
bool labels_put(Db *, int64_t job_key, const JobLayout *, Error *);
bool summary_put(Db *, int64_t job_key, const JobSummary *, Error *);
bool chain_put(Db *, int64_t job_key, const ChainCommit *, Error *);
bool tiles_put(Db *, int64_t job_key, size_t chain, const JobLayout *, const DrawBlock *,
               bool with_scratch, Error *);
/* Makes a job that has just been added a prediction, unless its parent is gone or has not ended. */
bool parent_put(Db *, int64_t job_key, int64_t parent_key, Error *);
bool purge_add(Db *, int64_t job_key, bool scratch_only, Error *);

/* Pieces of records. Loading allocates from the arena, and running out is a fault of the codec. */
void record_error(Codec *, Error *);
void record_string(Codec *, Arena *, const char **);
/* Visits a count. Returns `items` when saving, and room for that many when loading. */
void *record_array(Codec *, Arena *, const void *items, size_t *count, size_t item_size);
/* Visits whether a value is there, in the same way. */
void *record_optional(Codec *, Arena *, const void *item, size_t item_size);
