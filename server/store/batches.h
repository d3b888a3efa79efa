/* Batches: many jobs, its *items*, that share a program, settings and some data.
 *
 * An item is held back, queued but not pending, until store_claim_items; from then on it is a job
 * like any other. Reading is as in store/store.h, and writing as in store/write.h. */
#pragma once

#include "store/write.h"

typedef struct {
    int64_t key;
    char id[JOB_ID_SIZE];
    JobState state; /* queued, running, done or cancelled */
    const char *label;
    int64_t created_ms, started_ms, finished_ms;
    int64_t last_place; /* among its results */
} BatchInfo;

bool store_get_batch(Store *, const char *id, Arena *, BatchInfo *, Error *);
/* The same, with the number of its items in each state. */
bool store_count_items(Store *, const char *id, Arena *, BatchInfo *,
                       int64_t counts[JOB_STATE_COUNT], Error *);
/* The newest `limit` with keys below `before`, newest first. */
bool store_list_batches(Store *, int64_t before, size_t limit, Arena *, BatchInfo **, size_t *count,
                        Error *);
/* As a job's key, this gives a batch's own PART_SPEC, PART_PROGRAM and PART_DATA. */
static inline int64_t batch_parts_key(int64_t batch_key) {
    return -batch_key;
}
/* Up to `limit` items whose places lie after `after` and up to `last`, in that order. */
bool store_list_results(Store *, int64_t batch_key, int64_t after, int64_t last, size_t limit,
                        Arena *, JobInfo **, size_t *count, Error *);

typedef struct {
    const char *key;
    Bytes spec, data;   /* its own data lies over the batch's */
    const Error *error; /* if not NULL, it is stored as failed */
} NewItem;

typedef struct {
    NewJob shared;
    char id[JOB_ID_SIZE]; /* from store_new_id; after a repeat, that of the earlier batch */
    const NewItem *items;
    size_t n_items;
    bool existed;
} NewBatch;

bool store_add_batch(Store *, NewBatch *, Error *);

/* Fills the keys and ids of the oldest batches that hold items back, up to *count of them. */
bool store_find_batches(Store *, BatchInfo *, size_t *count, Error *);
/* Leases up to *count of the items that a batch holds back, and makes them pending. */
bool store_claim_items(Store *, int64_t batch_key, Claim *, size_t *count, Error *);

/* Cancels the items that are held back, and gives those that are pending for the caller to cancel.
 * A batch that has ended is left as it is. */
bool store_cancel_batch(Store *, const char *id, Arena *, JobInfo **pending, size_t *n_pending,
                        Error *);
/* Deletes it with its items, and gives the number of those that were pending. */
bool store_delete_batch(Store *, const char *id, int64_t *key, int64_t *n_pending, Error *);
/* Deletes one batch whose time to live is over, if there is one. */
bool store_expire_batch(Store *, int64_t now_ms, bool *found, Error *);
