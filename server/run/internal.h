/* What the runner's own files share. */
#pragma once

#include "run/job.h"
#include "run/peers.h"
#include "run/watches.h"

typedef enum {
    REQUEST_SUBMIT,
    REQUEST_CANCEL,
    REQUEST_DELETE,
    REQUEST_PUT_MODEL,
    REQUEST_CHANGE
} RequestKind;

/* Runs on the writer's thread. */
typedef bool Change(Runner *, void *argument, Error *);

/* A change that a client waits for. */
struct Request {
    Request *next;
    RequestKind kind;
    RunnerDone *done;
    void *context;
    char id[2 * JOB_ID_SIZE]; /* room to tell an id from one that only begins like it */
    const char *source;
    Submission *submission;
    JobSpec *spec;
    Codec data;
    int64_t key; /* of the job that it added */
    Change *change;
    void *argument;
    Runner *runner; /* set once another daemon has been asked to cancel the job */
};

typedef struct {
    atomic_uint_fast64_t submitted, ended[JOB_STATE_COUNT];
    atomic_uint_fast64_t iterations, draws, gradients, commits, syncs;
} Counters;

/* The writer's, apart from what is atomic. */
typedef struct {
    atomic_bool has_heard_of_work, has_heard_of_batches;
    atomic_bool is_cut_off; /* from the database */
    bool may_claim;         /* no claim has come back empty since there was word of work */
    bool is_full, is_leaving;
    int n_offered; /* jobs that have begun to wait, less those claimed, since others were told */
    double defers_until, uneven_since;
} Sharing;

struct Runner {
    RunnerSettings settings;
    Store *store;
    Scheduler *scheduler;
    Watches *watches;
    Peers *peers; /* NULL unless the database is shared */
    Sharing sharing;
    pthread_t writer;
    Counters counters;
    MemoryPool model_pool;
    bool has_guard, has_writer;
    bool is_stuck; /* a worker outlasted shutdown, so nothing may be freed */

    pthread_mutex_t lock; /* guards this group; the writer reads `jobs` without it */
    pthread_cond_t writer_has_work;
    bool writer_is_called;
    Request *first_request, *last_request;
    Job *jobs; /* those in memory */
    size_t n_active, n_tasks;
    size_t n_pending; /* jobs with work to do, in memory or not */
    bool is_stopping, disk_is_full;
    double stop_by;

    /* The writer's. */
    bool is_unsynced, is_unsettled;
    Feed *feeds;
    double find_batches_at;
    double admit_after; /* a pause after a claim has failed */
};

static inline ModelLimits runner_model_limits(Runner *runner, const Share *share) {
    return (ModelLimits){runner->settings.model_memory, runner->settings.recursion, &share->stop,
                         &runner->model_pool};
}

/* runner.c */
/* The job with that id, retained, if it is in memory. */
Job *runner_find(Runner *, const char *id);
void runner_want_commit(Runner *, Job *);
/* Has the writer make a change, and calls `done` once that is durable. */
void runner_change(Runner *, Change *, void *argument, RunnerDone *done, void *context);
/* Answers a request and frees it. */
void request_finish(Request *, const Error *);
/* Puts a list of requests at the end of the writer's queue. */
void runner_requeue(Runner *, Request *);
/* The same for one request, from another thread; at shutdown it is refused. */
void runner_resend(Runner *, Request *);
/* Has the writer look for jobs and batches that other daemons have added. */
void runner_note_work(Runner *);
/* Returns false. */
bool runner_is_shutting_down(Error *);

/* progress.c */
/* Wakes those who wait for a job that another daemon has ended, unless the news is stale: the job
 * may have been extended since. */
void runner_hear_of_end(Runner *, const char *id);

/* The rest run on the writer's thread. */

/* writer.c */
void *writer_main(void *context);
void writer_note_write(Runner *);
/* Counts a job that has ended, and wakes those who wait for it. The cause may be NULL. */
void writer_note_end(Runner *, const char *id, JobState, const Error *cause);
void writer_add_pending(Runner *, int change);
/* Fills what a new job or batch takes from its spec, apart from the data. */
void job_describe(const JobSpec *, NewJob *);
/* Fails if the queue or the disk can take no more work. */
bool writer_check_room(const Runner *, Error *);

/* admission.c */
/* Brings waiting jobs into memory, with their specs from `submitted` where it has them. Returns
 * whether some job must still wait. */
bool admit_jobs(Runner *, Request *submitted);
/* Brings a leased job into memory, or gives its lease back. Takes the spec, which may be NULL. */
bool admit_claimed(Runner *, const Claim *, JobSpec *, Error *);
/* Takes a job out of memory; whatever it has not committed is lost. The caller releases it. */
void retire_job(Runner *, Job *);

/* feeds.c. A Feed is a batch that has items in memory, or is about to. */
/* Claims the items that there is room for; returns whether there is any feed. */
bool feeds_run(Runner *);
/* Wakes those who wait for a batch, if it has ended. */
void feeds_note_end(Runner *, const char *id);
void feeds_free(Runner *);
/* The feed of an item's batch, retained; NULL for want of memory. */
Feed *feed_for(Runner *, const Claim *);
/* Learns how much memory its items take. */
void feed_note_item(Feed *, const Job *);
/* These three are for any thread. The feed may be NULL for the first. */
void feed_release(Feed *);
ShareGroup *feed_group(Feed *);
/* Parsed once, by the first item to ask. It lasts as long as the feed. */
const StanProgram *feed_program(Feed *, Store *, Error *);

/* sharing.c. Only the last two need a shared database. */
/* Counts jobs that have begun to wait, or with a negative number, that have been claimed. */
void sharing_offer(Runner *, int n_jobs);
/* Wakes those who wait for a job or a batch, on every daemon. */
void sharing_note_end(Runner *, const char *id);
/* Wakes those who wait on other daemons for the history that a commit has stored. */
void sharing_note_history(Runner *, const Job *, const Commit *);
/* Sends other daemons the news. */
void sharing_flush(Runner *);
/* Whether a job may be waiting for this daemon; and whether to leave it to another for now. */
bool sharing_may_claim(Runner *);
bool sharing_defers(Runner *);
/* If another daemon holds the job, asks that one to cancel it. The request comes again when the
 * job has ended, or when the other has had time enough. */
bool sharing_defer_cancel(Runner *, Request *);
/* Reads n_pending from the database. */
bool sharing_recount(Runner *, Error *);
void sharing_tick(Runner *, double now);

/* commits.c */
/* Commits the jobs that want it; returns whether any still does. */
bool commit_jobs(Runner *, bool is_stopping);
