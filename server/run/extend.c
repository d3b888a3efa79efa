/* An extended job is one that asked for more draws at first, and resumes from its checkpoints. */
#include "run/extend.h"

#include "run/internal.h"
#include "store/draws.h"

#include <string.h>

static bool check_state(const JobInfo *job, const JobLayout *layout, Error *error) {
    if (!job_has_ended(job->state))
        return error_set(error, ERROR_CONFLICT,
                         "the job is %s; wait for it to end, or cancel it, and then extend it",
                         job_state_name(job->state));
    if (job->state == JOB_FAILED)
        return error_set(error, ERROR_CONFLICT,
                         "the job has failed, and would again; correct it and submit it anew");
    if (!layout || layout_saves_all(layout))
        return true;
    error_set(error, ERROR_CONFLICT,
              "save dropped draws that the new summary would need; submit the job again with the "
              "same seed and more draws, which repeats these draws and adds to them");
    return error_at_field(error, "save");
}

static bool refuse_prediction(const JobSpec *spec, Error *error) {
    return error_set(
        error, ERROR_CONFLICT,
        "a prediction makes no draws of its own; extend its parent, %s, and predict again",
        spec->parent.id);
}

static bool count_longest(Store *store, const JobInfo *job, Arena *arena, int64_t *longest,
                          Error *error) {
    uint64_t *counts = ARENA_NEW(arena, uint64_t, job->n_chains);
    if (!counts)
        return out_of_memory(error);
    if (!store_count_draws(store, job->key, job->n_chains, counts, error))
        return false;
    *longest = 0;
    for (size_t c = 0; c < job->n_chains; c++)
        *longest = MAX(*longest, (int64_t)counts[c]);
    return true;
}

static bool copy_json(const JobSpec *spec, Arena *arena, Bytes *json, Error *error) {
    *json = (Bytes){arena_printf(arena, "%s", spec->json), strlen(spec->json)};
    return json->data || out_of_memory(error);
}

bool extension_plan(Runner *runner, const JobInfo *job, int64_t more, Arena *arena, Extension *plan,
                    Error *error) {
    const JobLayout *layout;
    int64_t longest = 0;
    *plan = (Extension){.key = job->key, .finished_ms = job->finished_ms};
    if (!store_get_layout(runner->store, job->key, arena, &layout, error) ||
        !check_state(job, layout, error) ||
        !count_longest(runner->store, job, arena, &longest, error))
        return false;
    JobSpec *spec = spec_load(runner->store, job->key, error);
    if (!spec)
        return false;
    size_t n_stats;
    sampler_columns(spec->sampler, &n_stats);
    bool ok = (!spec->parent.id || refuse_prediction(spec, error)) &&
              copy_json(spec, arena, &plan->before, error) &&
              spec_set_draws(spec, longest + more, error) &&
              job_check_size(spec, n_stats + (layout ? layout->n_outputs : 0), &runner->settings,
                             error) &&
              copy_json(spec, arena, &plan->after, error);
    spec_free(spec);
    return ok;
}

static bool apply_extension(Runner *runner, Change *change, Error *error) {
    if (!writer_check_room(runner, error) || !store_extend(runner->store, change->argument, error))
        return false;
    writer_add_pending(runner, 1);
    return true;
}

void runner_extend(Runner *runner, Extension *plan, RunnerDone *done, void *context) {
    runner_change(runner, apply_extension, plan, done, context);
}
