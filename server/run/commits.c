/* Committing jobs' batches, and what follows when one cannot be committed. */
#include "run/internal.h"
#include "util/log.h"
#include "util/timestamp.h"

/* Only one batch larger than this is written between looks at everything else. */
enum { SMALL_BATCH_BYTES = 2 << 20 };
enum { GROUP_JOBS = 32, GROUP_BYTES = 4 << 20 };

/* Acts on a commit that has been made. */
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
        runner_requeue(runner, job->cancellations);
        job->cancellations = NULL;
    }
}

/* Ends the job with what it committed before. Its summary is left to another turn, unless that is
 * what failed. */
static bool end_without_batch(Runner *runner, Job *job, JobState state, const Error *cause,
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
    follow_commit(runner, job, &commit, had_ended);
    job_release(job);
    return true;
}

static void handle_failure(Runner *runner, Job *job, Error *error, bool is_stopping) {
    if (error->kind == ERROR_CONFLICT) {
        log_info("job %s is no longer this daemon's", job->claim.id);
        retire_job(runner, job);
        job_release(job);
        return;
    }
    if (!job->has_complained)
        log_error("job %s cannot commit: %s", job->claim.id, error->message);
    job->has_complained = true;
    Error cause = *error;
    bool may_pass = cause.kind == ERROR_DISK_FULL || cause.kind == ERROR_UNAVAILABLE;
    if (!may_pass
            ? end_without_batch(runner, job, JOB_FAILED, &cause, error)
            : job->cancellations && end_without_batch(runner, job, JOB_CANCELLED, NULL, error))
        return;
    while (job->cancellations) {
        Request *request = job->cancellations;
        job->cancellations = request->next;
        request_finish(request, error);
    }
    job->is_stalled = true;
    job->lacks_room = cause.kind == ERROR_DISK_FULL;
    if (is_stopping) {
        retire_job(runner, job);
        job_release(job);
    }
}

static void finish_commit(Runner *runner, Job *job, bool is_retry) {
    Batch *batch = job->batch;
    const Commit *commit = batch_commit(batch);
    bool had_ended = job_has_ended(job->committed_state), leaves = commit->outcome != LEASE_KEEP;
    job->batch = NULL;
    job->has_complained = job->lacks_room = false;
    job->committed_at = monotonic_seconds();
    batch_done(job, batch);
    follow_commit(runner, job, commit, had_ended);
    batch_free(job, batch);
    if (leaves)
        job_release(job);
    else if (is_retry) /* more may have been sealed since this batch was taken */
        runner_want_commit(runner, job);
}

static void commit_job(Runner *runner, Job *job, bool is_stopping) {
    Error error;
    bool is_retry = job->batch != NULL;
    if (!is_retry)
        job->batch = batch_take(job, &error);
    if (job->batch &&
        store_commit(runner->store, job->claim.lease, batch_commit(job->batch), &error)) {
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
        ok = !jobs[i]->batch && (jobs[i]->batch = batch_take(jobs[i], &error));
        if (ok) {
            leases[i] = jobs[i]->claim.lease;
            commits[i] = *batch_commit(jobs[i]->batch);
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
            (any_size || job->unwritten <= SMALL_BATCH_BYTES) &&
            (!best || job->committed_at < best->committed_at))
            best = job;
    if (best)
        best->wants_commit = false;
    pthread_mutex_unlock(&runner->lock);
    return best;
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
