/* Changes that clients wait for. Any thread queues one for the writer, which applies them in order
 * and answers after its next sync. Here too are the changes to single jobs and models. */
#include "run/internal.h"
#include "util/problem.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void answer(const Change *change, const Error *error) {
    change->done(change->context, error);
    spec_free(change->spec);
    free(change->data.bytes);
}

static void finish(Change *change, const Error *error) {
    answer(change, error);
    free(change);
}

static Change *take_first(Changes *changes) {
    Change *change = STAILQ_FIRST(changes);
    if (change)
        STAILQ_REMOVE_HEAD(changes, link);
    return change;
}

void changes_finish(Changes *changes, const Error *error) {
    for (Change *change; (change = take_first(changes));)
        finish(change, error);
}

static void enqueue(void *context) {
    Change *change = context;
    if (runner_enqueue(change->runner, change))
        return;
    Error error;
    problem_shutting_down(&error);
    finish(change, &error);
}

static void send_change(Change change) {
    Change *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = change;
        enqueue(copy);
    } else {
        Error error;
        out_of_memory(&error);
        answer(&change, &error);
    }
}

void runner_change(Runner *runner, Apply *apply, void *argument, RunnerDone *done, void *context) {
    send_change((Change){runner, apply, done, context, .argument = argument});
}

static void change_job(Runner *runner, Apply *apply, const char *id, RunnerDone *done,
                       void *context) {
    Change change = {runner, apply, done, .context = context};
    snprintf(change.id, sizeof change.id, "%s", id);
    send_change(change);
}

bool job_pack_data(const Runner *runner, const JobSpec *spec, Codec *data, Error *error) {
    size_t n_stats;
    sampler_columns(spec->sampler, &n_stats);
    return job_check_size(spec, n_stats, &runner->settings, error) &&
           spec_save_data(spec, data, error);
}

void job_describe(const JobSpec *spec, NewJob *job) {
    const char *source = spec->program->source;
    job->n_chains = (size_t)spec->chains;
    job->label = spec->label;
    job->ttl_ms = isnan(spec->ttl_s) ? -1 : (int64_t)fmin(spec->ttl_s * 1e3, 1e18);
    job->spec = (Bytes){spec->json, strlen(spec->json)};
    job->program = (Bytes){source, strlen(source)};
}

static bool apply_submit(Runner *runner, Change *change, Error *error) {
    const JobSpec *spec = change->spec;
    Submission *submission = change->argument;
    Error refusal;
    NewJob job = {
        .data = {change->data.bytes, change->data.size},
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
        change->key = added.key;
        runner->counters.submitted++;
        writer_add_pending(runner, 1);
    }
    return true;
}

void runner_submit(Runner *runner, Submission *submission, RunnerDone *done, void *context) {
    JobSpec *spec = submission->spec;
    Change change = {runner, apply_submit, done, context, submission, .spec = spec};
    Codec data;
    Error error;
    if (job_pack_data(runner, spec, &data, &error)) {
        change.data = data;
        send_change(change);
    } else {
        answer(&change, &error);
    }
}

/* Asks the daemon that holds the job, if another does. The change comes again when the job has
 * ended, or when that daemon has had time enough. */
static bool ask_holder(Runner *runner, Change *change) {
    static const double patience_s = 2;
    Error error;
    int64_t epoch = 0;
    if (!runner->peers || change->has_asked_holder ||
        !store_get_holder(runner->store, change->id, &epoch, &error) || !epoch)
        return false;
    change->has_asked_holder = true;
    char id[sizeof change->id];
    memcpy(id, change->id, sizeof id); /* the change may go as soon as it is watched */
    watches_add(runner->watches, id, WATCH_END_ONLY, patience_s, enqueue, change);
    peers_tell(runner->peers, NEWS_CANCEL, id, (uint64_t)epoch);
    return true;
}

/* A job in memory ends by its own commit. The change waits with it, and then comes again. */
static bool defer_cancel(Runner *runner, Change *change) {
    Job *job = runner_job(runner, change->id);
    if (!job)
        return ask_holder(runner, change);
    if (job_has_ended(job->committed_state))
        return false;
    STAILQ_INSERT_TAIL(&job->cancellations, change, link);
    job_end(job, JOB_CANCELLED, NULL);
    if (job->bundle)
        commit_all_soon(runner, 0);
    return true;
}

static bool apply_cancel(Runner *runner, Change *change, Error *error) {
    JobChange effect;
    if (!store_cancel(runner->store, change->id, &effect, error))
        return false;
    writer_add_pending(runner, -effect.completed);
    sharing_offer(runner, effect.changed && !effect.completed);
    if (effect.changed)
        writer_note_end(runner, change->id, JOB_CANCELLED, NULL);
    if (*effect.batch_id)
        feeds_note_end(runner, effect.batch_id);
    return true;
}

void runner_cancel(Runner *runner, const char *id, RunnerDone *done, void *context) {
    change_job(runner, apply_cancel, id, done, context);
}

static bool apply_delete(Runner *runner, Change *change, Error *error) {
    JobChange effect;
    if (!store_delete(runner->store, change->id, &effect, error))
        return false;
    Job *job = runner_job(runner, change->id);
    if (job)
        retire_job(runner, job);
    writer_add_pending(runner, -effect.completed);
    sharing_note_end(runner, change->id);
    if (*effect.batch_id)
        feeds_note_end(runner, effect.batch_id);
    commit_all_soon(runner, 0); /* there may be room now */
    return true;
}

void runner_delete(Runner *runner, const char *id, RunnerDone *done, void *context) {
    change_job(runner, apply_delete, id, done, context);
}

static bool apply_model(Runner *runner, Change *change, Error *error) {
    return store_add_model(runner->store, change->argument, error);
}

void runner_put_model(Runner *runner, const char *source, RunnerDone *done, void *context) {
    runner_change(runner, apply_model, (void *)source, done, context);
}

void changes_apply(Runner *runner, Changes *changes) {
    Changes applied = STAILQ_HEAD_INITIALIZER(applied);
    Error error;
    if (!STAILQ_EMPTY(changes) && runner->peers && runner->n_pending >= runner->settings.max_queued)
        sharing_recount(runner, &error); /* others may have made room */
    for (Change *change; (change = take_first(changes));) {
        if (change->apply == apply_cancel && defer_cancel(runner, change))
            continue;
        if (change->apply(runner, change, &error)) {
            writer_note_write(runner);
            STAILQ_INSERT_TAIL(&applied, change, link);
        } else {
            finish(change, &error);
        }
    }
    STAILQ_CONCAT(changes, &applied);
}
