#include "run/batches.h"

#include "run/internal.h"
#include "util/log.h"

#include <stdlib.h>

static bool apply_submit(Runner *runner, Change *change, Error *error) {
    NewBatch *batch = change->argument;
    Error refusal;
    batch->shared.refusal = writer_check_room(runner, &refusal) ? NULL : &refusal;
    bool ok = store_add_batch(runner->store, batch, error);
    batch->shared.refusal = NULL;
    if (ok && !batch->existed) {
        log_info("batch %s has %zu items", batch->id, batch->n_items);
        runner->counters.submitted += batch->n_items;
        for (size_t i = 0; i < batch->n_items; i++)
            runner->counters.ended[JOB_FAILED] += batch->items[i].error != NULL;
        runner->find_batches_at = 0;
        peers_tell(runner->peers, NEWS_WORK, "", 0);
    }
    return ok;
}

static bool describe_shared(const Runner *runner, BatchSpec *spec, Error *error) {
    Codec data;
    if (!job_pack_data(runner, spec->shared, &data, error))
        return false;
    NewJob *shared = &spec->batch.shared;
    job_describe(spec->shared, shared);
    shared->data = (Bytes){arena_copy(&spec->shared->arena, data.bytes, data.size), data.size};
    free(data.bytes);
    return shared->data.data || out_of_memory(error);
}

void runner_submit_batch(Runner *runner, BatchSpec *spec, RunnerDone *done, void *context) {
    Error error;
    if (describe_shared(runner, spec, &error))
        runner_change(runner, apply_submit, &spec->batch, done, context);
    else
        done(context, &error);
}

/* The batch's own end tells whoever waits. */
static void ignore_answer(void *context, const Error *error) {
    (void)context, (void)error;
}

static bool apply_cancel(Runner *runner, Change *change, Error *error) {
    const char *id = change->argument;
    Arena arena = {0};
    JobInfo *pending;
    size_t count;
    bool ok = store_cancel_batch(runner->store, id, &arena, &pending, &count, error);
    for (size_t i = 0; ok && i < count; i++)
        runner_cancel(runner, pending[i].id, ignore_answer, NULL);
    arena_free(&arena);
    if (ok)
        feeds_note_end(runner, id);
    return ok;
}

void runner_cancel_batch(Runner *runner, const char *id, RunnerDone *done, void *context) {
    runner_change(runner, apply_cancel, (void *)id, done, context);
}

static bool apply_delete(Runner *runner, Change *change, Error *error) {
    const char *id = change->argument;
    int64_t key, n_pending;
    if (!store_delete_batch(runner->store, id, &key, &n_pending, error))
        return false;
    for (Job *job = runner->jobs, *next; job; job = next) {
        next = job->next;
        if (job->claim.batch == key) {
            watches_note_end(runner->watches, job->claim.id);
            retire_job(runner, job);
        }
    }
    writer_add_pending(runner, -(int)n_pending);
    sharing_note_end(runner, id);
    return true;
}

void runner_delete_batch(Runner *runner, const char *id, RunnerDone *done, void *context) {
    runner_change(runner, apply_delete, (void *)id, done, context);
}
