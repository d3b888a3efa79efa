/* What the runner's own files share. */
#pragma once

#include "run/job.h"
#include "run/peers.h"
#include "run/watches.h"

/* Runs on the writer's thread. */
typedef bool Apply(Runner *, Change *, Error *);

/* A change to the database that a client waits for. */
struct Change {
    Runner *runner;
    Apply *apply;
    RunnerDone *done;
    void *context;
    void *argument;
    STAILQ_ENTRY(Change) link;

    /* To cancel or delete a job. */
    char id[2 * JOB_ID_SIZE]; /* room to tell an id from one that only begins like it */
    bool has_asked_holder;

    /* To submit one. */
    JobSpec *spec;
    Codec data;
    int64_t key; /* of the job that it added */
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
    Changes changes;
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
/* The same for the writer, which need not retain it. */
Job *runner_job(const Runner *, const char *id);
void runner_want_commit(Runner *, Job *);
/* These add to the end of the writer's queue. The first refuses at shutdown; the second, which is
 * the writer's own, empties the list. */
bool runner_enqueue(Runner *, Change *);
void runner_requeue(Runner *, Changes *);
/* Has the writer look for jobs and batches that other daemons have added. */
void runner_note_work(Runner *);

/* changes.c */
/* Has the writer make a change, and calls `done` once that is durable. */
void runner_change(Runner *, Apply *, void *argument, RunnerDone *done, void *context);
/* Saves the data of a new job or batch, unless it is too large whatever its model's width. */
bool job_pack_data(const Runner *, const JobSpec *, Codec *data, Error *);
/* Fills what a new job or batch takes from its spec, apart from the data. */
void job_describe(const JobSpec *, NewJob *);
/* For the writer. Leaves in the list those that were made, which wait for a sync. */
void changes_apply(Runner *, Changes *);
/* Answers and frees them all. */
void changes_finish(Changes *, const Error *);

/* progress.c */
/* Wakes those who wait for a job on a shared database, unless the news of its end is stale: another
 * daemon may have extended it since. */
void runner_hear_of_end(Runner *, const char *id);

/* The rest run on the writer's thread. */

/* writer.c */
void *writer_main(void *context);
void writer_note_write(Runner *);
/* Counts a job that has ended, and wakes those who wait for it. The cause may be NULL. */
void writer_note_end(Runner *, const char *id, JobState, const Error *cause);
void writer_add_pending(Runner *, int change);
/* Fails if the queue or the disk can take no more work. */
bool writer_check_room(const Runner *, Error *);

/* admission.c */
/* Brings waiting jobs into memory, with their specs from `submitted` where it has them. Returns
 * whether some job must still wait. */
bool admit_jobs(Runner *, Changes *submitted);
/* Brings a leased job into memory, or gives its lease back. Takes the spec, which may be NULL. */
bool admit_claimed(Runner *, const Claim *, JobSpec *, Error *);
/* Takes a job out of memory and releases it; whatever it has not committed is lost. */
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
/* Reads n_pending from the database. */
bool sharing_recount(Runner *, Error *);
void sharing_tick(Runner *, double now);

/* commits.c */
/* Has stalled jobs try again, and others commit unless they have since that time. */
void commit_all_soon(Runner *, double unless_since);
/* Commits the jobs that want it; returns whether any still does. */
bool commit_jobs(Runner *, bool is_stopping);
