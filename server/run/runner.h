/* Runs jobs: the queue, the workers, and the one thread that writes to the database.
 *
 * Every function here is thread-safe and returns at once, except runner_start and runner_stop.
 * Callbacks are called exactly once, on any thread, perhaps before the call that took them returns:
 * so suspend a connection first. They must be quick, and may call into the runner or the store. */
#pragma once

#include "spec/spec.h"
#include "store/store.h"

typedef struct {
    const char *database;
    size_t workers;       /* with none it runs tasks, but no job */
    double lease_s;       /* after which others take the jobs of a silent daemon */
    size_t max_queued;    /* jobs that have not ended; more is ERROR_BUSY */
    size_t max_active;    /* jobs in memory at once; the others take turns */
    size_t active_memory; /* bytes for those together; one job is always let in */
    size_t model_memory;  /* bytes for one model, each of its targets, and its sampler */
    int recursion;        /* nested calls of user functions */
    uint64_t max_values;  /* chains x draws x columns of one job, which fails once it is known */
    size_t max_tasks;     /* tasks waiting or running; more is ERROR_BUSY */
} RunnerSettings;

/* Everything but `database`; `workers` is the number of cores. */
RunnerSettings runner_defaults(void);

typedef struct Runner Runner;

/* Checks OpenBLAS, locks and opens the database, counts any crash of the last run, and resumes the
 * jobs that had not ended. Block SIGTERM and SIGINT first: its threads inherit the mask. It
 * installs handlers for SIGSEGV, SIGBUS, SIGFPE, SIGILL and SIGABRT, and ignores SIGXFSZ. */
Runner *runner_start(const RunnerSettings *, Error *);
/* Stops tasks, fires every watch, checkpoints the running jobs and joins its threads. By its return
 * every callback has been called; later calls get ERROR_UNAVAILABLE, and later watches fire at
 * once. The store and progress can still be read. Call it, then stop HTTP, then runner_free.
 * It gives false if a worker is stuck in one long call, and so may not have called back: the
 * process must then end by _exit, since OpenBLAS's exit handler frees what that call is using. */
bool runner_stop(Runner *);
void runner_free(Runner *);

Store *runner_store(Runner *);
/* Fails while a shared database cannot be reached. */
bool runner_check_database(Runner *, Error *);

/* `error` is NULL on success, and is borrowed. */
typedef void RunnerDone(void *context, const Error *error);

typedef struct {
    JobSpec *spec; /* the runner's from now on, whatever happens */
    /* The same key with the same fingerprint, such as a store_digest of the body, gives the job
     * that it gave before; with another it is ERROR_CONFLICT. NULL for none. */
    const char *idempotency_key, *fingerprint;

    /* Filled on success. */
    char id[JOB_ID_SIZE];
    bool existed;
} Submission;

/* Calls `done` once the job would outlive a loss of power; it may be running by then, or have
 * ended. Borrows the submission until then. Fails with ERROR_BUSY, ERROR_CONFLICT or
 * ERROR_DISK_FULL. It copies the job's data, so call it from a task or its `done`. */
void runner_submit(Runner *, Submission *, RunnerDone *done, void *context);

/* Each calls `done` once its effect is durable, and copies the id. A job that has ended is left as
 * it is by cancel, which succeeds. */
void runner_cancel(Runner *, const char *id, RunnerDone *done, void *context);
void runner_delete(Runner *, const char *id, RunnerDone *done, void *context);

/* Stores a program under the digest of its source, which is borrowed until `done`. */
void runner_put_model(Runner *, const char *source, RunnerDone *done, void *context);

/* Work for a request, done on a worker with a stack of MODEL_STACK_BYTES. Tasks share the workers
 * fairly with jobs. `run` must return soon once limits->stop is raised. */
typedef bool RunnerTask(void *context, const ModelLimits *limits, Error *);
/* Calls `done` with the error of `run`; ERROR_LIMIT if it was stopped after `timeout_s` of running,
 * ERROR_UNAVAILABLE if by shutdown; or, without running it, with ERROR_BUSY. */
void runner_task(Runner *, RunnerTask *run, double timeout_s, RunnerDone *done, void *context);

/* Calls `wake` when the job has ended or does not exist, when `seconds` have passed, or at
 * shutdown; the caller then reads whatever it wants. With a cursor from run/progress.h ("" is the
 * start), also when there is history after it. Copies both strings. A watch holds no thread. */
void runner_watch(Runner *, const char *id, const char *cursor, double seconds,
                  void (*wake)(void *context), void *context);

typedef struct {
    /* Now. */
    uint64_t jobs_waiting; /* not ended, and not in memory */
    uint64_t jobs_active;
    uint64_t active_bytes;
    uint64_t workers, workers_busy;
    uint64_t watches;
    bool disk_full; /* a running job is waiting for room */
    /* Since the start. */
    uint64_t jobs_submitted;
    uint64_t jobs_ended[JOB_STATE_COUNT];
    uint64_t iterations, draws, gradients;
    uint64_t commits, syncs;
    double worker_seconds;
} RunnerMetrics;

RunnerMetrics runner_metrics(Runner *);
