/* The one thread that writes to the database.
 *
 * Each round applies the changes that have come, starts the jobs that there is room for, and only
 * then syncs and answers: one sync serves them all, and a new job samples while it lasts. A job's
 * own commits, its last one too, are synced within a second but not waited for, because after a
 * loss of power the job would make the same bits again. */
#include "db/db.h"
#include "run/internal.h"
#include "store/batches.h"
#include "util/log.h"
#include "util/threads.h"

/* While jobs wait outside memory, their turn is looked for this often. */
#define ADMIT_SECONDS 0.02
enum { TICKS_IN_A_LEASE = 5 };
/* And jobs in memory are looked at this often, in case they are late in stopping. */
#define LOOK_SECONDS 0.1
/* Of the writer's time, for removing what was deleted while jobs are in memory. */
#define BUSY_TIDY_SHARE 0.4

void writer_note_write(Runner *runner) {
    runner->is_unsynced = runner->is_unsettled = true;
    runner->counters.commits++;
}

void writer_note_end(Runner *runner, const char *id, JobState state, const Error *cause) {
    runner->counters.ended[state]++;
    sharing_note_end(runner, id);
    log_info("job %s %s%s%s", id, job_state_name(state), cause ? ": " : "",
             cause ? cause->message : "");
}

void writer_add_pending(Runner *runner, int change) {
    pthread_mutex_lock(&runner->lock);
    /* Other daemons' jobs are counted only once a tick. */
    runner->n_pending = (size_t)MAX((int64_t)runner->n_pending + change, 0);
    pthread_mutex_unlock(&runner->lock);
    sharing_offer(runner, MAX(change, 0));
}

bool writer_check_room(const Runner *runner, Error *error) {
    if (runner->disk_is_full)
        return db_disk_full(error);
    size_t n_queued = runner->n_pending;
    for (const Job *job = runner->jobs; job; job = job->next)
        n_queued -= job->feed && n_queued > 0;
    return n_queued < runner->settings.max_queued ||
           error_set(error, ERROR_BUSY, "the queue is full: %zu jobs have yet to end", n_queued);
}

static bool sync_store(Runner *runner, Error *error) {
    runner->is_unsynced = !store_sync(runner->store, error);
    runner->counters.syncs++;
    if (runner->is_unsynced)
        log_error("cannot sync: %s", error->message);
    return !runner->is_unsynced;
}

static void sync_and_answer(Runner *runner, Changes *applied) {
    Error error;
    if (!STAILQ_EMPTY(applied))
        changes_finish(applied, sync_store(runner, &error) ? NULL : &error);
}

/* Upkeep that fails is simply tried again in a second. */
typedef struct {
    double next_tick;
    uint64_t commits; /* at the last tick */
    bool may_expire, may_tidy;
    double tidy_after;
} Upkeep;

static void tick(Runner *runner, Upkeep *upkeep, double now) {
    Error error;
    bool is_idle = upkeep->commits == runner->counters.commits;
    if (is_idle && runner->is_unsettled)
        runner->is_unsettled = !store_settle(runner->store, true, &error);
    if (runner->is_unsynced)
        sync_store(runner, &error);
    double period = COMMIT_SECONDS;
    if (runner->peers) {
        period = fmin(period, runner->settings.lease_s / TICKS_IN_A_LEASE);
        sharing_tick(runner, now);
    }
    /* A job inside one long transition still has its time committed, and its lease renewed. */
    commit_all_soon(runner, now - period / 2);
    *upkeep = (Upkeep){now + period, runner->counters.commits, true, true, upkeep->tidy_after};
}

/* Does one short step; returns when the next is due. */
static double keep_up(Runner *runner, Upkeep *upkeep) {
    Error error;
    double now = monotonic_seconds();
    if (now >= upkeep->next_tick)
        tick(runner, upkeep, now);
    if (upkeep->may_expire) {
        store_expire(runner->store, timestamp_now(), &upkeep->may_expire, &error);
        if (!upkeep->may_expire)
            store_expire_batch(runner->store, timestamp_now(), &upkeep->may_expire, &error);
    }
    bool tidies = upkeep->may_tidy && store_is_untidy(runner->store) && now >= upkeep->tidy_after;
    if (tidies) {
        upkeep->may_tidy = store_tidy(runner->store, &error);
        runner->is_unsynced = runner->is_unsettled = true;
    }
    store_settle(runner->store, false, &error);
    /* A job needs several rounds of the writer, and should not wait for a step in each. */
    if (tidies && runner->jobs)
        upkeep->tidy_after = now + (monotonic_seconds() - now) / BUSY_TIDY_SHARE;
    if (upkeep->may_expire)
        return 0;
    bool is_untidy = upkeep->may_tidy && store_is_untidy(runner->store);
    return is_untidy ? fmin(upkeep->tidy_after, upkeep->next_tick) : upkeep->next_tick;
}

/* Adds the changes that have come, and returns whether the runner is stopping. */
static bool await_work(Runner *runner, double until, Changes *changes) {
    pthread_mutex_lock(&runner->lock);
    while (!runner->writer_is_called && monotonic_seconds() < until)
        condition_wait_until(&runner->writer_has_work, &runner->lock, until);
    runner->writer_is_called = false;
    STAILQ_CONCAT(changes, &runner->changes);
    bool is_stopping = runner->is_stopping;
    pthread_mutex_unlock(&runner->lock);
    return is_stopping;
}

static void shut_down(Runner *runner, Changes *changes) {
    runner->sharing.is_leaving = true;
    for (Job *job = runner->jobs; job; job = job->next)
        job_yield(job);
    commit_all_soon(runner, 0);
    while (!STAILQ_EMPTY(changes) || runner->jobs) {
        changes_apply(runner, changes);
        sync_and_answer(runner, changes);
        bool more = commit_jobs(runner, true);
        while (runner->jobs && monotonic_seconds() >= runner->stop_by) {
            log_error("job %s did not stop in time; it will resume from its last commit",
                      runner->jobs->claim.id);
            retire_job(runner, runner->jobs);
        }
        await_work(runner, more || !runner->jobs ? 0 : runner->stop_by, changes);
    }
    sharing_flush(runner);
    Error error;
    sync_store(runner, &error);
    feeds_free(runner);
}

void *writer_main(void *context) {
    Runner *runner = context;
    Upkeep upkeep = {0};
    Changes changes = STAILQ_HEAD_INITIALIZER(changes);
    for (double until = 0; !await_work(runner, until, &changes);) {
        changes_apply(runner, &changes);
        admit_jobs(runner, &changes);
        sharing_flush(runner);
        sync_and_answer(runner, &changes);
        bool more = commit_jobs(runner, false);
        bool jobs_wait = admit_jobs(runner, &changes);
        jobs_wait |= feeds_run(runner);
        double upkeep_due = keep_up(runner, &upkeep);
        sharing_flush(runner);
        until = more ? 0 : upkeep_due;
        if (jobs_wait || runner->jobs)
            until = fmin(until, monotonic_seconds() + (jobs_wait ? ADMIT_SECONDS : LOOK_SECONDS));
    }
    shut_down(runner, &changes);
    return NULL;
}
