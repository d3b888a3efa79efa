/* All that a job has sealed, taken as one commit. */
#include "run/internal.h"

#include <math.h>
#include <stdlib.h>

struct Bundle {
    Commit commit;
    Arena arena;
    Sealed *sealed; /* one for each of commit.chains */
    Error error;
    bool releases_summary; /* it holds the last draws, which the summary waits for */
};

void sealed_free(const Job *job, Sealed *sealed) {
    free(sealed->checkpoint.bytes);
    free(sealed->report.bytes);
    for (size_t b = 0; !job->kept_draws && b < sealed->n_blocks; b++)
        free((void *)sealed->blocks[b].rows);
    free(sealed->blocks);
}

static bool describe_lane(Bundle *bundle, const Lane *lane, ChainCommit *chain) {
    const Sealed *sealed = &lane->sealed;
    *chain = (ChainCommit){
        .chain = lane->index,
        .checkpoint = {sealed->checkpoint.bytes, sealed->checkpoint.size},
        .report = {sealed->report.bytes, sealed->report.size},
        .draws_before = lane->committed_draws,
        .history_before = lane->committed_history,
        .blocks = sealed->blocks,
        .n_blocks = sealed->n_blocks,
        .n_history = sealed->history_end - lane->committed_history,
    };
    return chain->n_history == 0 ||
           (chain->history = arena_copy(&bundle->arena, lane->history,
                                        chain->n_history * sizeof *lane->history));
}

/* Changes the job only once nothing more can fail. */
static bool fill(Bundle *bundle, Job *job) {
    size_t n_lanes = job->is_live ? job->claim.n_chains : 0, n_chains = 0;
    ChainCommit *chains = ARENA_NEW(&bundle->arena, ChainCommit, n_lanes + 1);
    bundle->sealed = ARENA_NEW(&bundle->arena, Sealed, n_lanes + 1);
    if (!chains || !bundle->sealed)
        return false;
    for (size_t c = 0; c < n_lanes; c++)
        if (job->lanes[c].sealed.checkpoint.bytes &&
            !describe_lane(bundle, &job->lanes[c], &chains[n_chains++]))
            return false;
    Bytes log = {0};
    if (job->log_is_new && job->log.length) {
        log = (Bytes){arena_copy(&bundle->arena, job->log.bytes, job->log.length), job->log.length};
        if (!log.data)
            return false;
    }

    for (size_t i = 0; i < n_chains; i++) {
        Lane *lane = &job->lanes[chains[i].chain];
        bundle->sealed[i] = lane->sealed;
        lane->sealed = (Sealed){0};
    }
    Usage usage = scheduler_usage(job->runner->scheduler, &job->share);
    bundle->error = job->error;
    bundle->releases_summary = job->summary_awaits_commit;
    bundle->commit = (Commit){
        .served_ms = (int64_t)ceil(usage.served_s * 1e3),
        .held_ms = (int64_t)ceil(usage.held_s * 1e3),
        .layout = job->layout,
        .layout_is_new = job->layout_is_new,
        .chains = chains,
        .n_chains = n_chains,
        .log = log,
        .state = job->announces ? job->state : job->committed_state,
        .error = job->error.kind != ERROR_NONE ? &bundle->error : NULL,
        .summary = job->summary,
        .outcome = job->outcome,
    };
    job->bundled_state = bundle->commit.state;
    job->layout_is_new = job->log_is_new = job->summary_awaits_commit = false;
    return true;
}

Bundle *bundle_take(Job *job, Error *error) {
    Bundle *bundle = calloc(1, sizeof *bundle);
    pthread_mutex_lock(&job->lock);
    bool ok = bundle && fill(bundle, job);
    pthread_mutex_unlock(&job->lock);
    if (ok)
        return bundle;
    bundle_free(job, bundle);
    out_of_memory(error);
    return NULL;
}

const Commit *bundle_commit(const Bundle *bundle) {
    return &bundle->commit;
}

void bundle_done(Job *job, const Bundle *bundle) {
    pthread_mutex_lock(&job->lock);
    for (size_t i = 0; i < bundle->commit.n_chains; i++) {
        const ChainCommit *chain = &bundle->commit.chains[i];
        Lane *lane = &job->lanes[chain->chain];
        for (size_t b = 0; b < chain->n_blocks; b++) {
            lane->committed_draws += chain->blocks[b].count;
            job->unwritten -= chain->blocks[b].count * job->row_size * sizeof(double);
        }
        lane->committed_history += chain->n_history;
        lane->n_history -= chain->n_history;
        for (size_t r = 0; r < lane->n_history; r++)
            lane->history[r] = lane->history[chain->n_history + r];
    }
    job->committed_state = bundle->commit.state;
    job->revision++;
    job_unblock(job);
    pthread_mutex_unlock(&job->lock);
    if (bundle->releases_summary)
        summing_start(job);
}

void bundle_free(Job *job, Bundle *bundle) {
    if (!bundle)
        return;
    for (size_t i = 0; i < bundle->commit.n_chains; i++)
        sealed_free(job, &bundle->sealed[i]);
    arena_free(&bundle->arena);
    free(bundle);
}
