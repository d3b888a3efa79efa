/* The one thread that writes to the database.
 *
 * Each round applies the requests that have come, starts the jobs that there is room for, and only
 * then syncs and answers: one sync serves them all, and a new job samples while it lasts. A job's
 * own commits, its last one too, are synced within a second but not waited for, because after a
 * loss of power the job would make the same bits again. */
#include "run/internal.h"
#include "run/threads.h"
#include "store/batches.h"
#include "util/log.h"

#include <string.h>

/* While jobs wait outside memory, their turn is looked for this often. */
#define ADMIT_SECONDS 0.02
enum { TICKS_IN_A_LEASE = 5 };
/* And jobs in memory are looked at this often, in case they are late in stopping. */
#define LOOK_SECONDS 0.1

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

static Job *find_job(Runner *runner, const char *id) {
    Job *job = runner->jobs;
    while (job && strcmp(job->claim.id, id))
        job = job->next;
    return job;
}

/* Has every job commit, stalled ones too. */
static void commit_all_soon(Runner *runner, double unless_since) {
    for (Job *job = runner->jobs; job; job = job->next) {
        job->is_stalled = false;
        if (job->batch || job->committed_at < unless_since)
            runner_want_commit(runner, job);
    }
}

bool writer_check_room(const Runner *runner, Error *error) {
    if (runner->disk_is_full)
        return error_set(error, ERROR_DISK_FULL,
                         "the database's disk is full; delete jobs or make room on it");
    size_t n_queued = runner->n_pending;
    for (const Job *job = runner->jobs; job; job = job->next)
        n_queued -= job->feed && n_queued > 0;
    return n_queued < runner->settings.max_queued ||
           error_set(error, ERROR_BUSY, "the queue is full: %zu jobs have yet to end", n_queued);
}

void job_describe(const JobSpec *spec, NewJob *job) {
    const char *source = spec->program->source;
    job->n_chains = (size_t)spec->chains;
    job->label = spec->label;
    job->ttl_ms = isnan(spec->ttl_s) ? -1 : (int64_t)fmin(spec->ttl_s * 1e3, 1e18);
    job->spec = (Bytes){spec->json, strlen(spec->json)};
    job->program = (Bytes){source, strlen(source)};
}

static bool apply_submit(Runner *runner, Request *request, Error *error) {
    const JobSpec *spec = request->spec;
    Submission *submission = request->submission;
    Error refusal;
    NewJob job = {
        .data = {request->data.bytes, request->data.size},
        .parent = spec->parent.key,
        .idempotency_key = submission->idempotency_key,
        .fingerprint = submission->idempotency_key ? submission->fingerprint : NULL,
        .refusal = writer_check_room(runner, &refusal) ? NULL : &refusal,
    };
    job_describe(spec, &job);
    AddedJob added;
    if (!store_add_job(runner->store, &job, &added, error))
        return false;
    memcpy(submission->id, added.id, sizeof submission->id);
    submission->existed = added.existed;
    if (!added.existed) {
        request->key = added.key;
        runner->counters.submitted++;
        writer_add_pending(runner, 1);
    }
    return true;
}

/* A job in memory ends by its own commit. The request waits with it, and then comes again. */
static bool defer_cancel(Runner *runner, Request *request) {
    Job *job = find_job(runner, request->id);
    if (!job)
        return sharing_defer_cancel(runner, request);
    if (job_has_ended(job->committed_state))
        return false;
    request->next = job->cancellations;
    job->cancellations = request;
    job_end(job, JOB_CANCELLED, NULL);
    if (job->batch)
        commit_all_soon(runner, 0);
    return true;
}

static bool apply_cancel(Runner *runner, const char *id, Error *error) {
    JobChange change;
    if (!store_cancel(runner->store, id, &change, error))
        return false;
    writer_add_pending(runner, -change.completed);
    sharing_offer(runner, change.changed && !change.completed);
    if (change.changed)
        writer_note_end(runner, id, JOB_CANCELLED, NULL);
    return true;
}

static bool apply_delete(Runner *runner, const char *id, Error *error) {
    JobChange change;
    if (!store_delete(runner->store, id, &change, error))
        return false;
    Job *job = find_job(runner, id);
    if (job) {
        retire_job(runner, job);
        job_release(job);
    }
    writer_add_pending(runner, -change.completed);
    sharing_note_end(runner, id);
    commit_all_soon(runner, 0); /* there may be room now */
    return true;
}

static bool apply(Runner *runner, Request *request, Error *error) {
    switch (request->kind) {
    case REQUEST_SUBMIT:
        return apply_submit(runner, request, error);
    case REQUEST_CANCEL:
        return apply_cancel(runner, request->id, error);
    case REQUEST_DELETE:
        return apply_delete(runner, request->id, error);
    case REQUEST_CHANGE:
        return request->change(runner, request->argument, error);
    default:
        return store_add_model(runner->store, request->source, error);
    }
}

/* Returns those that were applied, which wait for a sync. */
static Request *apply_all(Runner *runner, Request *requests) {
    Request *applied = NULL, **end = &applied;
    Error error;
    if (requests && runner->peers && runner->n_pending >= runner->settings.max_queued)
        sharing_recount(runner, &error); /* others may have made room */
    while (requests) {
        Request *request = requests;
        requests = request->next;
        request->next = NULL;
        if (request->kind == REQUEST_CANCEL && defer_cancel(runner, request))
            continue;
        if (apply(runner, request, &error)) {
            writer_note_write(runner);
            *end = request;
            end = &request->next;
        } else {
            request_finish(request, &error);
        }
    }
    return applied;
}

static void sync_and_answer(Runner *runner, Request *applied) {
    Error error;
    bool ok = store_sync(runner->store, &error);
    runner->counters.syncs++;
    runner->is_unsynced = !ok;
    if (!ok)
        log_error("cannot sync: %s", error.message);
    while (applied) {
        Request *request = applied;
        applied = request->next;
        request_finish(request, ok ? NULL : &error);
    }
}

/* Upkeep that fails is simply tried again in a second. */
typedef struct {
    double next_tick;
    uint64_t commits; /* at the last tick */
    bool may_expire, may_tidy;
} Upkeep;

static void tick(Runner *runner, Upkeep *upkeep, double now) {
    Error error;
    bool is_idle = upkeep->commits == runner->counters.commits;
    if (is_idle && runner->is_unsettled)
        runner->is_unsettled = !store_settle(runner->store, true, &error);
    if (runner->is_unsynced)
        sync_and_answer(runner, NULL);
    double period = COMMIT_SECONDS;
    if (runner->peers) {
        period = fmin(period, runner->settings.lease_s / TICKS_IN_A_LEASE);
        sharing_tick(runner, now);
    }
    /* A job inside one long transition still has its time committed, and its lease renewed. */
    commit_all_soon(runner, now - period / 2);
    *upkeep = (Upkeep){now + period, runner->counters.commits, true, true};
}

/* Does one short step; returns whether there is another. */
static bool keep_up(Runner *runner, Upkeep *upkeep) {
    Error error;
    double now = monotonic_seconds();
    if (now >= upkeep->next_tick)
        tick(runner, upkeep, now);
    if (upkeep->may_expire) {
        store_expire(runner->store, timestamp_now(), &upkeep->may_expire, &error);
        if (!upkeep->may_expire)
            store_expire_batch(runner->store, timestamp_now(), &upkeep->may_expire, &error);
    }
    if (upkeep->may_tidy && store_is_untidy(runner->store)) {
        upkeep->may_tidy = store_tidy(runner->store, &error);
        runner->is_unsynced = runner->is_unsettled = true;
    }
    store_settle(runner->store, false, &error);
    return upkeep->may_expire || (upkeep->may_tidy && store_is_untidy(runner->store));
}

static Request *await_work(Runner *runner, double until, bool *is_stopping) {
    pthread_mutex_lock(&runner->lock);
    while (!runner->writer_is_called && monotonic_seconds() < until)
        condition_wait_until(&runner->writer_has_work, &runner->lock, until);
    runner->writer_is_called = false;
    Request *requests = runner->first_request;
    runner->first_request = NULL;
    *is_stopping = runner->is_stopping;
    pthread_mutex_unlock(&runner->lock);
    return requests;
}

static void shut_down(Runner *runner, Request *requests) {
    runner->sharing.is_leaving = true;
    for (Job *job = runner->jobs; job; job = job->next)
        job_yield(job);
    commit_all_soon(runner, 0);
    bool is_stopping;
    while (requests || runner->jobs) {
        Request *applied = apply_all(runner, requests);
        if (applied)
            sync_and_answer(runner, applied);
        bool more = commit_jobs(runner, true);
        while (runner->jobs && monotonic_seconds() >= runner->stop_by) {
            Job *job = runner->jobs;
            log_error("job %s did not stop in time; it will resume from its last commit",
                      job->claim.id);
            retire_job(runner, job);
            job_release(job);
        }
        requests = await_work(runner, more || !runner->jobs ? 0 : runner->stop_by, &is_stopping);
    }
    sharing_flush(runner);
    sync_and_answer(runner, NULL);
}

void *writer_main(void *context) {
    Runner *runner = context;
    pthread_setname_np(pthread_self(), "writer");
    Upkeep upkeep = {0};
    for (double until = 0;;) {
        bool is_stopping;
        Request *requests = await_work(runner, until, &is_stopping);
        if (is_stopping) {
            shut_down(runner, requests);
            feeds_free(runner);
            return NULL;
        }
        Request *applied = apply_all(runner, requests);
        admit_jobs(runner, applied);
        sharing_flush(runner);
        if (applied)
            sync_and_answer(runner, applied);
        bool more = commit_jobs(runner, false);
        bool jobs_wait = admit_jobs(runner, NULL);
        jobs_wait |= feeds_run(runner);
        more |= keep_up(runner, &upkeep);
        sharing_flush(runner);
        until = more ? 0 : upkeep.next_tick;
        if (jobs_wait || runner->jobs)
            until = fmin(until, monotonic_seconds() + (jobs_wait ? ADMIT_SECONDS : LOOK_SECONDS));
    }
}
