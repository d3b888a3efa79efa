/* Which jobs are in memory.
 *
 * A few new jobs come in at a time, and make way for more once they have ended or shown themselves
 * to be long. So a flood of small jobs goes through in order, in little memory, and long jobs do
 * not keep a small one waiting in the database. When there is no room, the most served job yields
 * to one that has had far less; as the gap must double, long jobs change places ever more seldom.
 */
#include "run/internal.h"
#include "util/log.h"
#include "util/timestamp.h"

#define YIELD_SECONDS 0.1
enum { MAX_YIELDING = 4 };

typedef struct {
    size_t n_staying, n_new, n_yielding;
    size_t memory; /* of all but the largest */
    Job *most_served;
    double most_served_s;
} Census;

static Census take_census(Runner *runner) {
    Census census = {0};
    size_t largest = 0;
    for (Job *job = runner->jobs; job; job = job->next) {
        if (job->feed && job->claim.lease.epoch == 1) /* it came beside the queue: see feeds.c */
            continue;
        double served_s = scheduler_usage(runner->scheduler, &job->share).served_s;
        size_t memory = job->memory;
        if (job->yielding) { /* its place is taken at once */
            census.n_yielding++;
            continue;
        }
        census.n_staying++;
        census.n_new += served_s - (double)job->claim.served_ms / 1e3 < FRESH_SECONDS;
        census.memory += MIN(memory, largest);
        largest = MAX(memory, largest);
        if (served_s > census.most_served_s) {
            census.most_served = job;
            census.most_served_s = served_s;
        }
    }
    return census;
}

/* After its first claim a job may have been extended, so only the store's spec will do. */
static JobSpec *take_spec(Changes *submitted, Lease lease) {
    Change *change;
    STAILQ_FOREACH (change, submitted, link) {
        if (change->key == lease.key && lease.epoch == 1) {
            JobSpec *spec = change->spec;
            change->spec = NULL;
            return spec;
        }
    }
    return NULL;
}

bool admit_claimed(Runner *runner, const Claim *claim, JobSpec *spec, Error *error) {
    sharing_offer(runner, -1);
    Job *job = runner_job(runner, claim->id);
    if (job) /* under a lease that it has lost */
        retire_job(runner, job);
    job = job_new(runner, claim, spec);
    if (!job) {
        Commit release = {
            .served_ms = claim->served_ms, .held_ms = claim->held_ms, .outcome = LEASE_RELEASE};
        return store_commit(runner->store, claim->lease, &release, error) && out_of_memory(error);
    }
    job->committed_at = monotonic_seconds();
    pthread_mutex_lock(&runner->lock);
    job->next = runner->jobs;
    runner->jobs = job;
    runner->n_active++;
    pthread_mutex_unlock(&runner->lock);
    job_schedule(job, &job->prepare);
    return true;
}

static bool admit_one(Runner *runner, Changes *submitted, Error *error) {
    Claim claim;
    if (!store_claim(runner->store, &claim, error))
        return false;
    if (!claim.lease.key && runner->peers) { /* another daemon was quicker */
        runner->sharing.may_claim = false;
        return true;
    }
    if (!claim.lease.key)
        return error_set(error, ERROR_INTERNAL, "a job that should be waiting is not");
    writer_note_write(runner);
    return admit_claimed(runner, &claim, take_spec(submitted, claim.lease), error);
}

/* Sets *has_room if a job has been told to yield to the next in turn. */
static bool make_room(Runner *runner, const Census *census, bool *has_room, Error *error) {
    int64_t served_ms;
    if (!store_next_turn(runner->store, &served_ms, error))
        return false;
    *has_room =
        served_ms >= 0 && census->most_served_s > 2 * (double)served_ms / 1e3 + YIELD_SECONDS;
    if (*has_room)
        job_yield(census->most_served);
    runner->sharing.may_claim &= served_ms >= 0;
    return true;
}

bool admit_jobs(Runner *runner, Changes *submitted) {
    const RunnerSettings *settings = &runner->settings;
    runner->sharing.is_full = false;
    while (sharing_may_claim(runner)) {
        Census census = take_census(runner);
        if (census.n_new >= 2 * settings->workers + 2 || census.n_yielding >= MAX_YIELDING ||
            monotonic_seconds() < runner->admit_after || sharing_defers(runner))
            return true;
        bool has_room =
            census.n_staying < settings->max_active && census.memory <= settings->active_memory;
        Error error;
        if ((!has_room && !make_room(runner, &census, &has_room, &error)) ||
            (has_room && !admit_one(runner, submitted, &error))) {
            log_error("cannot start a job: %s", error.message);
            runner->admit_after = monotonic_seconds() + COMMIT_SECONDS;
        }
        runner->sharing.is_full = !has_room;
        if (!has_room)
            return true;
    }
    return false;
}

void retire_job(Runner *runner, Job *job) {
    job_yield(job);
    if (job->feed)
        feed_note_item(job->feed, job);
    pthread_mutex_lock(&runner->lock);
    Job **link = &runner->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    runner->n_active--;
    pthread_mutex_unlock(&runner->lock);
    runner_requeue(runner, &job->cancellations);
    job_release(job);
}
