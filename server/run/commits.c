/* Committing jobs' bundles, and what follows when one cannot be committed. */
#include "run/internal.h"
#include "util/log.h"
#include "util/timestamp.h"

/* Only one bundle larger than this is written between looks at everything else. */
enum { SMALL_BUNDLE_BYTES = 2 << 20 };
enum { GROUP_JOBS = 32, GROUP_BYTES = 4 << 20 };

/* Acts on a commit that has been made. The caller has retained the job, which may leave memory. */
static void follow_commit(Runner *runner, Job *job, const Commit *commit, bool had_ended) {
    writer_note_write(runner);
    sharing_note_history(runner, job, commit);
    sharing_offer(runner, commit->outcome == LEASE_RELEASE);
    if (job->lacks_database)
        runner->admit_after = monotonic_seconds() + COMMIT_SECONDS;
    if (commit->outcome != LEASE_KEEP)
        retire_job(runner, job);
    if (commit->outcome == LEASE_COMPLETE)
        writer_add_pending(runner, -1);
    if (!had_ended && job_has_ended(commit->state)) {
        writer_note_end(runner, job->claim.id, commit->state, commit->error);
        runner_requeue(runner, &job->cancellations);
    }
}

/* Ends the job with what it committed before. Its summary is left to another turn, unless that is
 * what failed. */
static bool end_without_bundle(Runner *runner, Job *job, JobState state, const Error *cause,
                               Error *error) {
    bool had_ended = job_has_ended(job->committed_state);
    Usage usage = scheduler_usage(runner->scheduler, &job->share);
    Commit commit = {.served_ms = (int64_t)(usage.served_s * 1e3),
                     .held_ms = (int64_t)(usage.held_s * 1e3),
                     .state = state,
                     .error = cause,
                     .outcome = job_has_ended(job->claim.state) ? LEASE_COMPLETE : LEASE_RELEASE};
    if (!store_commit(runner->store, job->claim.lease, &commit, error))
        return false;
    job_retain(job);
    follow_commit(runner, job, &commit, had_ended);
    job_release(job);
    return true;
}

static void handle_failure(Runner *runner, Job *job, Error *error, bool is_stopping) {
    if (error->kind == ERROR_CONFLICT) {
        log_info("job %s is no longer this daemon's", job->claim.id);
        retire_job(runner, job);
        return;
    }
    if (!job->has_complained)
        log_error("job %s cannot commit: %s", job->claim.id, error->message);
    job->has_complained = true;
    Error cause = *error;
    bool may_pass = cause.kind == ERROR_DISK_FULL || cause.kind == ERROR_UNAVAILABLE;
    if (!may_pass ? end_without_bundle(runner, job, JOB_FAILED, &cause, error)
                  : !STAILQ_EMPTY(&job->cancellations) &&
                        end_without_bundle(runner, job, JOB_CANCELLED, NULL, error))
        return;
    changes_finish(&job->cancellations, error);
    job->is_stalled = true;
    job->lacks_room = cause.kind == ERROR_DISK_FULL;
    if (is_stopping)
        retire_job(runner, job);
}

static void finish_commit(Runner *runner, Job *job, bool is_retry) {
    Bundle *bundle = job->bundle;
    const Commit *commit = bundle_commit(bundle);
    bool had_ended = job_has_ended(job->committed_state);
    job->bundle = NULL;
    job->has_complained = job->lacks_room = false;
    job->committed_at = monotonic_seconds();
    bundle_done(job, bundle);
    job_retain(job);
    follow_commit(runner, job, commit, had_ended);
    if (is_retry) /* more may have been sealed since this bundle was taken */
        runner_want_commit(runner, job);
    bundle_free(job, bundle);
    job_release(job);
}

static void commit_job(Runner *runner, Job *job, bool is_stopping) {
    Error error;
    bool is_retry = job->bundle != NULL;
    if (!is_retry)
        job->bundle = bundle_take(job, &error);
    if (job->bundle &&
        store_commit(runner->store, job->claim.lease, bundle_commit(job->bundle), &error)) {
        finish_commit(runner, job, is_retry);
        return;
    }
    /* The first attempt may have been made, and only its answer lost. The job is then to go on from
     * whatever the database has. */
    if (is_retry && runner->peers && error.kind == ERROR_INTERNAL)
        error.kind = ERROR_CONFLICT;
    handle_failure(runner, job, &error, is_stopping);
}

/* One transaction for several small jobs writes the pages that they share once. If it fails, each
 * is tried alone. */
static void commit_group(Runner *runner, Job **jobs, size_t count, bool is_stopping) {
    Lease leases[GROUP_JOBS];
    Commit commits[GROUP_JOBS];
    Error error;
    bool ok = count > 1;
    for (size_t i = 0; ok && i < count; i++) {
        ok = !jobs[i]->bundle && (jobs[i]->bundle = bundle_take(jobs[i], &error));
        if (ok) {
            leases[i] = jobs[i]->claim.lease;
            commits[i] = *bundle_commit(jobs[i]->bundle);
        }
    }
    ok = ok && store_commit_all(runner->store, leases, commits, count, &error);
    for (size_t i = 0; i < count; i++) {
        if (ok)
            finish_commit(runner, jobs[i], false);
        else
            commit_job(runner, jobs[i], is_stopping);
    }
}

/* Takes the wish of the job that has waited longest, among the small or among all. */
static Job *next_to_commit(Runner *runner, bool any_size, double before) {
    Job *best = NULL;
    pthread_mutex_lock(&runner->lock);
    for (Job *job = runner->jobs; job; job = job->next)
        if (job->wants_commit && !job->is_stalled && job->committed_at < before &&
            (any_size || job->unwritten <= SMALL_BUNDLE_BYTES) &&
            (!best || job->committed_at < best->committed_at))
            best = job;
    if (best)
        best->wants_commit = false;
    pthread_mutex_unlock(&runner->lock);
    return best;
}

void commit_all_soon(Runner *runner, double unless_since) {
    for (Job *job = runner->jobs; job; job = job->next) {
        job->is_stalled = false;
        if (job->bundle || job->committed_at < unless_since)
            runner_want_commit(runner, job);
    }
}

bool commit_jobs(Runner *runner, bool is_stopping) {
    double start = monotonic_seconds();
    Job *job;
    for (job = runner->jobs; job; job = job->next)
        job_announce_if_late(job, start);
    do {
        Job *group[GROUP_JOBS];
        size_t count = 0, bytes = 0;
        while (count < GROUP_JOBS && bytes < GROUP_BYTES &&
               (job = next_to_commit(runner, false, start))) {
            job->committed_at = start; /* so that it is not taken twice */
            bytes += job->unwritten;
            group[count++] = job;
        }
        commit_group(runner, group, count, is_stopping);
    } while (job);
    if ((job = next_to_commit(runner, true, start)))
        commit_job(runner, job, is_stopping);

    bool more = false;
    pthread_mutex_lock(&runner->lock);
    runner->disk_is_full = false;
    for (job = runner->jobs; job; job = job->next) {
        more |= job->wants_commit && !job->is_stalled;
        runner->disk_is_full |= job->lacks_room;
    }
    pthread_mutex_unlock(&runner->lock);
    return more;
}
