/* Changes to the store. One thread makes them all. Each is one transaction, which outlives the
 * process at once and a loss of power after store_sync. */
#pragma once

#include "store/chains.h"
#include "store/results.h"

typedef struct {
    size_t n_chains;
    const char *label; /* or NULL */
    int64_t ttl_ms;    /* negative for never */
    Bytes spec, program, data;
    int64_t parent; /* for a prediction, the key of a job that must still exist; or 0 */
    const char *idempotency_key, *fingerprint; /* or NULL */
    const Error *refusal; /* if not NULL, the answer to anything but a repeated submission */
} NewJob;

typedef struct {
    int64_t key;
    char id[JOB_ID_SIZE];
    bool existed;
} AddedJob;

bool store_add_job(Store *, const NewJob *, AddedJob *, Error *);
bool store_add_model(Store *, const char *source, Error *);

/* The right to commit to a job, until it is released or the job is claimed again or deleted. */
typedef struct {
    int64_t key, epoch;
} Lease;

enum { STORE_MAX_CRASHES = 3, STORE_LEASE_SECONDS = 10 };

/* How long a lease lasts from its claim or its last commit. */
void store_set_lease(Store *, double seconds);
/* Releases the leases that have run out, and counts them. */
bool store_reap(Store *, size_t *n_released, Error *);
/* Counts the jobs that have work pending, whoever holds them. */
bool store_count_pending(Store *, size_t *n_pending, Error *);
/* The epoch of a job's lease; 0 if the job has ended, or has no lease that has not run out. */
bool store_get_holder(Store *, const char *id, int64_t *epoch, Error *);
/* Counts a crash as store_recover does, but releases that lease alone. */
bool store_note_crash(Store *, Lease crashed, Error *);

/* At start-up: counts a crash against the holder of a lease (key 0 for none), which fails at
 * STORE_MAX_CRASHES; releases every lease; and counts the jobs that have work pending. */
bool store_recover(Store *, Lease crashed, size_t *n_pending, Error *);

/* The worker time so far of the job that would be claimed next; negative if none waits. */
bool store_next_turn(Store *, int64_t *served_ms, Error *);

typedef struct {
    Lease lease; /* key 0 if no job waits */
    char id[JOB_ID_SIZE];
    JobState state; /* running; or how it ended, if only its summary is left to do */
    size_t n_chains;
    int64_t served_ms, held_ms;
    int64_t batch; /* the key of the batch that it is an item of, or 0 */
    char batch_id[JOB_ID_SIZE];
} Claim;

/* Leases the least served job that waits, the oldest first among equals. */
bool store_claim(Store *, Claim *, Error *);

/* Consecutive draws of one chain, row after row. */
typedef struct {
    uint64_t first;
    size_t count;
    const double *rows;
} DrawBlock;

/* A chain's checkpoint, and everything between it and the one before. */
typedef struct {
    size_t chain;
    Bytes checkpoint, report; /* from chain_save and chain_report_save */
    uint64_t draws_before, history_before;
    const DrawBlock *blocks;
    size_t n_blocks;
    const ChainSnapshot *history;
    size_t n_history;
} ChainCommit;

/* On success the caller frees `saved->bytes`. */
bool chain_report_save(const ChainReport *, Codec *saved, Error *);
/* A reader's function, for whoever holds the lease. `data` is NULL if the chain has none. */
bool store_get_checkpoint(Store *, int64_t job_key, size_t chain, Arena *, Bytes *, Error *);

typedef enum {
    LEASE_KEEP,
    LEASE_RELEASE,  /* the job waits for another turn */
    LEASE_COMPLETE, /* nothing is left to do */
} LeaseOutcome;

typedef struct {
    int64_t served_ms, held_ms;
    const JobLayout *layout; /* needed with draws or a summary */
    bool layout_is_new;
    const ChainCommit *chains;
    size_t n_chains;
    Bytes log;                 /* the whole of it; NULL data if it has not changed */
    JobState state;            /* a job that has ended keeps its state and error */
    const Error *error;        /* or NULL */
    const JobSummary *summary; /* or NULL; with it, draws that are not saved go */
    LeaseOutcome outcome;
} Commit;

/* Writes nothing, and is ERROR_CONFLICT, if the lease is no longer good. */
bool store_commit(Store *, Lease, const Commit *, Error *);
/* The same for several jobs, all or none. */
bool store_commit_all(Store *, const Lease *, const Commit *, size_t count, Error *);

typedef struct {
    int64_t key, finished_ms;
    Bytes before, after; /* its PART_SPEC */
} Extension;

/* Queues a job again, with a new spec, no summary and no time used. It is ERROR_CONFLICT unless the
 * job has no work pending and is still as the extension found it. */
bool store_extend(Store *, const Extension *, Error *);

typedef struct {
    bool changed;
    bool completed;             /* it had work pending, and now has none */
    char batch_id[JOB_ID_SIZE]; /* if it was an item that its batch waited for; else empty */
} JobChange;

/* Cancels a job that has not ended, and takes away any lease on it. If it has begun, its summary
 * stays pending. */
bool store_cancel(Store *, const char *id, JobChange *, Error *);
/* The job is gone at once; store_tidy frees its space. */
bool store_delete(Store *, const char *id, JobChange *, Error *);
/* Deletes some of the jobs whose time to live is over; *more says whether to call again. */
bool store_expire(Store *, int64_t now_ms, bool *more, Error *);

/* Whether store_tidy has work. */
bool store_is_untidy(const Store *);
/* Does a few milliseconds of removing deleted rows and giving their space back. */
bool store_tidy(Store *, Error *);

/* Tells the daemons that listen on a shared database. */
bool store_notify(Store *, const char *notice, Error *);

bool store_sync(Store *, Error *);
/* Keeps the database's log short. `idle` says that there is time to empty it altogether. */
bool store_settle(Store *, bool idle, Error *);
