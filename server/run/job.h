/* A job in memory, from its claim to the release of its lease.
 *
 * Workers take it through prepare.c, sample.c and summarize.c; job.c holds the steps between. Now
 * and then a worker *seals* a chain: it sets aside a checkpoint, with the draws and history up to
 * it. The writer takes all that is sealed as one Bundle (bundle.c), so that draws and checkpoints
 * always commit together. After a meeting every chain is sealed in one step, so a bundle never
 * mixes checkpoints from before and after one.
 *
 * The job's lock may be held while taking the runner's or the scheduler's, never the other way. */
#pragma once

#include "run/replay.h"
#include "run/runner.h"
#include "run/scheduler.h"
#include "util/text.h"

#include <pthread.h>

#define COMMIT_SECONDS 1.0

typedef struct Job Job;

/* What a chain has ready to commit. */
typedef struct {
    Codec checkpoint, report; /* NULL bytes if there is nothing */
    DrawBlock *blocks;        /* whose rows are owned, unless the job keeps its draws */
    size_t n_blocks;
    uint64_t history_end;
} Sealed;

typedef enum {
    LANE_BUSY,    /* its work waits or runs */
    LANE_RESTING, /* parked for a meeting, done or stopped */
    LANE_BLOCKED, /* until the writer catches up */
} LaneState;

/* One chain, and what surrounds it. */
typedef struct {
    Work work;
    Job *job;
    size_t index;

    /* For the thread that has the chain. */
    Chain *chain;
    double *rows; /* the draws since the last seal, with room for job->block_rows */
    size_t n_rows;
    uint64_t sealed_draws;
    uint64_t n_reported; /* rows of history */
    double cpu_s, sealed_at;
    bool has_moved; /* since the last seal */

    /* Under the job's lock. */
    LaneState state;
    ChainSnapshot snapshot;
    ChainSnapshot *history; /* the rows that are not yet committed */
    size_t n_history, history_capacity;
    uint64_t committed_draws, committed_history;
    Sealed sealed;
} Lane;

typedef enum { STAGE_PREPARING, STAGE_SAMPLING, STAGE_SUMMARIZING, STAGE_OVER } Stage;

typedef struct Summing Summing;
typedef struct Bundle Bundle;
typedef struct Change Change;
typedef STAILQ_HEAD(, Change) Changes;
typedef struct Feed Feed;

struct Job {
    Share share;
    Work prepare;
    Runner *runner;
    Claim claim;
    Feed *feed; /* for an item of a batch */
    atomic_size_t references;
    atomic_size_t memory;       /* bytes that it holds, roughly */
    atomic_size_t unwritten;    /* bytes that are sealed and not committed */
    atomic_bool yielding;       /* it is to leave memory, even in the middle of its summary */
    atomic_bool lacks_database; /* it yields because a read has failed */

    /* Fixed once it has been prepared. */
    Arena arena;
    JobSpec *spec; /* its data's values go once the model has them */
    Model *model;
    Target **targets;
    ChainSet *chains;
    Replay *replay; /* for a prediction */
    const JobLayout *layout;
    Lane *lanes;
    size_t row_size, block_rows;
    double *kept_draws; /* in a small job all of them, chain after chain, for the summary */
    double began_at, first_fraction;
    int64_t ceiling; /* on the draws of a chain; above the spec's only with `until` */

    /* Fixed while the chains rest. */
    int64_t round; /* the draws that each chain is now to have */
    ChainReport *reports;
    Summing *summing;

    pthread_mutex_t lock; /* guards this group */
    Stage stage;
    bool is_live;      /* its lanes have its progress */
    uint64_t revision; /* rises with each change to that progress, or to its stored state */
    size_t n_busy;     /* lanes that are not resting */
    JobState state;    /* running, or how it ends */
    Error error;       /* for a job that fails or times out */
    bool announces;    /* the state is to be committed ahead of the summary */
    JobState committed_state;
    JobState bundled_state; /* where that differs, the store may have either */
    LeaseOutcome outcome;
    const JobSummary *summary;
    bool layout_is_new, summary_awaits_commit;
    Text log;
    bool log_is_new, log_is_full;

    /* Under the runner's lock. */
    Job *next;
    bool wants_commit;

    /* The writer's. */
    Bundle *bundle;        /* one that has yet to commit */
    Changes cancellations; /* that wait for it to end */
    double committed_at;
    double late_at;  /* when it should have come to rest, once it has been stopped */
    bool is_stalled; /* its bundle failed, and is tried again in a second */
    bool lacks_room, has_complained;
};

/* job.c. These take the lock themselves. */

/* On the writer's thread. With one reference. Takes the spec, which is read from the store if NULL.
 */
Job *job_new(Runner *, const Claim *, JobSpec *);
void job_retain(Job *);
void job_release(Job *);
void job_schedule(Job *, Work *);
/* Ends it in that state, unless it is ending already. The Error may be NULL. */
void job_end(Job *, JobState, const Error *);
/* For the writer. One call into BLAS or LAPACK can outlast any wait, so a job that has been stopped
 * but does not come to rest has its end committed ahead of its last draws and summary. */
void job_announce_if_late(Job *, double now);
/* Has it checkpoint and give up its lease. */
void job_yield(Job *);
/* For the worker that finds preparation or sampling over, with every chain at rest. */
void job_after_sampling(Job *);
/* After a summary that misses `until`: sets the chains going again and frees job->summing, unless
 * the job is at its ceiling or has been stopped. */
bool job_start_round(Job *);
/* With NULL if there is none: the job yields, has failed or has nothing to summarise. */
void job_after_summary(Job *, const JobSummary *);
/* Lets the chains that waited for the writer go on. Call it with the lock held. */
void job_unblock(Job *);

/* prepare.c */
bool job_prepare(Work *);
/* Whether draws of so many columns are within the limits. */
bool job_check_size(const JobSpec *, size_t row_size, const RunnerSettings *, Error *);

/* sample.c */
bool lane_run(Work *);
ChainReport lane_report(Lane *);
/* Seals, in one step, the lanes that have moved. The caller has their chains. */
bool lanes_seal(Lane *, size_t count, Error *);
/* Every chain is at rest: sets going those that have more to do, or ends sampling. */
void job_resume(Job *);

/* summarize.c */
void summing_start(Job *);
void summing_free(Summing *);

/* bundle.c, for the writer. */
Bundle *bundle_take(Job *, Error *);
const Commit *bundle_commit(const Bundle *);
/* Tells the job that the bundle is committed. */
void bundle_done(Job *, const Bundle *);
void bundle_free(Job *, Bundle *);
void sealed_free(const Job *, Sealed *);
