/* Jobs and models in the database. What is declared here only reads, is quick, and is safe from any
 * thread; writes go through run/runner.h. Results live in the arena, which needs no trap. A job or
 * model that does not exist is ERROR_NOT_FOUND. */
#pragma once

#include "base/arena.h"
#include "store/job.h"

typedef struct Store Store;

/* Creates or upgrades the database; refuses one of a newer format, or of another program. */
Store *store_open(const char *location, Error *);
void store_close(Store *);

/* Whether it is on a server, which other daemons may write to. */
bool store_is_shared(const Store *);
/* Fails, as every read then does, while that server is known not to answer. It does not ask. */
bool store_check_answers(const Store *, Error *);

/* If this gives the same number twice, no job changed in between. It is below 2^63, and 0 when it
 * cannot tell. A shared database is asked, unless it has been since that monotonic_seconds(). */
uint64_t store_version(Store *, double since);

bool store_get_job(Store *, const char *id, Arena *, JobInfo *, Error *);
/* A NUL follows the bytes. Their `data` is NULL if the job has no such part. An item's program and
 * data are its own bytes, if any, followed by its batch's. */
bool store_get_part(Store *, int64_t job_key, JobPart, Arena *, Bytes *, Error *);
/* The key of the job whose draws a prediction reads, which may have been deleted since. */
bool store_get_parent(Store *, int64_t job_key, int64_t *parent_key, Error *);

typedef struct {
    const JobState *state; /* NULL for any */
    const char *label;     /* NULL for any */
    int64_t after;         /* the `next` of the page before, or 0 */
    size_t limit;
} JobFilter;

typedef struct {
    JobInfo *jobs; /* newest first */
    size_t count;
    int64_t next; /* 0 on the last page */
} JobPage;

/* Leaves out the items of batches. */
bool store_list_jobs(Store *, const JobFilter *, Arena *, JobPage *, Error *);

/* A random id for a job or a batch. */
bool store_new_id(char id[JOB_ID_SIZE], Error *);

enum { DIGEST_SIZE = 65 };
/* The SHA-256 of some texts, in hexadecimal. A model's id is the digest of its source alone. */
void store_digest(const Bytes *texts, size_t n_texts, char digest[DIGEST_SIZE]);

typedef struct {
    char id[DIGEST_SIZE];
    int64_t created_ms;
    const char *source; /* NULL in a list */
} StoredModel;

bool store_get_model(Store *, const char *id, Arena *, StoredModel *, Error *);
/* The newest `limit`, newest first. */
bool store_list_models(Store *, size_t limit, Arena *, StoredModel **, size_t *count, Error *);
