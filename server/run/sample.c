/* Advancing chains in slices, sealing what they make, and holding their meetings. */
#include "run/internal.h"
#include "util/timestamp.h"

#include <stdlib.h>

enum {
    KEPT_BACKLOG_BYTES = 16 << 20,
    MAX_STRIDE = 64,          /* iterations between looks at the clock */
    HISTORY_BLOCK_ROWS = 4096 /* a chain commits when it has made so many */
};
/* Iterations that take less than this together are not worth a look at the clock each. */
#define STRIDE_SECONDS 20e-6
/* Reading the CPU clock is a system call, so rows of history that come within this share a reading.
 */
#define CPU_CLOCK_SECONDS 100e-6

ChainReport lane_report(Lane *lane) {
    const ModelLayout *layout = model_layout(lane->job->model);
    return (ChainReport){.snapshot = {lane->index, chain_progress(lane->chain), lane->cpu_s},
                         .facts = chain_facts(lane->chain),
                         .dim = layout->dim,
                         .declared_dim = layout->declared_dim};
}

static bool save_lane(Lane *lane, Sealed *saved, Error *error) {
    ChainReport report = lane_report(lane);
    Codec checkpoint, record;
    if (!chain_report_save(&report, &record, error))
        return false;
    saved->report = record;
    if (!chain_save(lane->chain, &checkpoint, error))
        return false;
    saved->checkpoint = checkpoint;
    return true;
}

static bool reserve_block(Lane *lane) {
    Sealed *sealed = &lane->sealed;
    DrawBlock *blocks = realloc(sealed->blocks, (sealed->n_blocks + 1) * sizeof *blocks);
    if (blocks)
        sealed->blocks = blocks;
    return blocks != NULL;
}

/* Swaps the new checkpoint for any that the writer has not taken, which is left in `saved`. */
static void install_seal(Lane *lane, Sealed *saved) {
    Job *job = lane->job;
    Sealed *sealed = &lane->sealed, old = *sealed;
    sealed->checkpoint = saved->checkpoint;
    sealed->report = saved->report;
    *saved = (Sealed){.checkpoint = old.checkpoint, .report = old.report};
    sealed->history_end = lane->committed_history + lane->n_history;
    if (lane->n_rows > 0) {
        sealed->blocks[sealed->n_blocks++] =
            (DrawBlock){lane->sealed_draws, lane->n_rows, lane->rows};
        job->unwritten += lane->n_rows * job->row_size * sizeof(double);
        lane->sealed_draws += lane->n_rows;
        lane->rows = job->kept_draws ? lane->rows + lane->n_rows * job->row_size : NULL;
        lane->n_rows = 0;
    }
    lane->has_moved = false;
    lane->sealed_at = monotonic_seconds();
}

bool lanes_seal(Lane *lanes, size_t count, Error *error) {
    Job *job = lanes->job;
    Sealed *saved = calloc(count, sizeof *saved);
    if (!saved)
        return out_of_memory(error);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = !lanes[i].has_moved || save_lane(&lanes[i], &saved[i], error);
    pthread_mutex_lock(&job->lock);
    for (size_t i = 0; ok && i < count; i++)
        ok = lanes[i].n_rows == 0 || reserve_block(&lanes[i]) || out_of_memory(error);
    for (size_t i = 0; ok && i < count; i++)
        if (lanes[i].has_moved)
            install_seal(&lanes[i], &saved[i]);
    pthread_mutex_unlock(&job->lock);
    for (size_t i = 0; i < count; i++)
        sealed_free(job, &saved[i]);
    free(saved);
    return ok;
}

/* One turn of a chain on a thread. */
typedef struct {
    Lane *lane;
    double cpu_base;     /* the chain's CPU time, less the thread's */
    double cpu_read_at;  /* when lane->cpu_s was last brought up to date */
    int64_t next_report; /* an iteration */
    bool has_history;    /* it added some */
    bool is_full;        /* of draws or history: time to commit */
    ChainStatus status;
} Slice;

static int64_t next_report(const Lane *lane) {
    int64_t every = lane->job->spec->report_every;
    return every ? ((int64_t)lane->n_reported + 1) * every : INT64_MAX;
}

static bool add_history(Slice *slice, Error *error) {
    Lane *lane = slice->lane;
    double now = monotonic_seconds();
    if (now - slice->cpu_read_at >= CPU_CLOCK_SECONDS) {
        lane->cpu_s = slice->cpu_base + thread_cpu_seconds();
        slice->cpu_read_at = now;
    }
    ChainSnapshot row = {lane->index, chain_progress(lane->chain), lane->cpu_s};
    lane->n_reported++;
    slice->next_report = next_report(lane);
    pthread_mutex_lock(&lane->job->lock);
    if (lane->n_history == lane->history_capacity) {
        size_t capacity = 2 * lane->history_capacity + 128;
        ChainSnapshot *grown = realloc(lane->history, capacity * sizeof *grown);
        if (grown) {
            lane->history = grown;
            lane->history_capacity = capacity;
        }
    }
    bool ok = lane->n_history < lane->history_capacity;
    if (ok)
        lane->history[lane->n_history++] = row;
    lane->job->revision++;
    slice->is_full |= lane->n_reported % HISTORY_BLOCK_ROWS == 0;
    pthread_mutex_unlock(&lane->job->lock);
    slice->has_history = true;
    return ok || out_of_memory(error);
}

static bool advance(Slice *slice, Error *error) {
    Lane *lane = slice->lane;
    const Job *job = lane->job;
    if (!lane->rows && !(lane->rows = malloc(job->block_rows * job->row_size * sizeof(double))))
        return out_of_memory(error);
    double looked = monotonic_seconds(), deadline = looked + SLICE_SECONDS;
    for (unsigned stride = 1; looked < deadline && !job->share.stop;) {
        for (unsigned i = 0; i < stride; i++) {
            slice->status =
                chain_advance(lane->chain, lane->rows + lane->n_rows * job->row_size, error);
            if (slice->status == CHAIN_PARKED || slice->status == CHAIN_DONE)
                return true;
            lane->has_moved = true;
            if (slice->status == CHAIN_DREW)
                slice->is_full = ++lane->n_rows == job->block_rows;
            if (slice->status == CHAIN_FAILED)
                return error->kind == ERROR_STOPPED;
            if (chain_iteration(lane->chain) >= slice->next_report && !add_history(slice, error))
                return false;
            if (slice->is_full)
                return true;
        }
        double now = monotonic_seconds();
        stride = now - looked < STRIDE_SECONDS ? MIN(2 * stride, (unsigned)MAX_STRIDE) : 1;
        looked = now;
    }
    return true;
}

static bool seal_if_due(const Slice *slice, Error *error) {
    Lane *lane = slice->lane;
    Job *job = lane->job;
    bool is_due = monotonic_seconds() - lane->sealed_at >= COMMIT_SECONDS;
    if (!is_due && !slice->is_full && !chain_is_done(lane->chain))
        return true;
    if (!lanes_seal(lane, 1, error))
        return false;
    /* Draws that `save` drops need never be written if the job ends before its next commit, and
     * a quick item of a batch needs only one commit. */
    if (is_due || !job->kept_draws || (layout_saves_all(job->layout) && !job->feed))
        runner_want_commit(job->runner, job);
    return true;
}

static void publish(const Slice *slice) {
    Lane *lane = slice->lane;
    Job *job = lane->job;
    ChainProgress now = chain_progress(lane->chain);
    uint64_t n_rows = 0;
    pthread_mutex_lock(&job->lock);
    ChainProgress before = lane->snapshot.progress;
    lane->snapshot = (ChainSnapshot){lane->index, now, lane->cpu_s};
    job->revision++;
    for (size_t c = 0; c < job->claim.n_chains; c++)
        n_rows += job->lanes[c].committed_history + job->lanes[c].n_history;
    pthread_mutex_unlock(&job->lock);

    Counters *counters = &job->runner->counters;
    counters->iterations += (uint64_t)(now.iteration - before.iteration);
    counters->draws += (uint64_t)(now.draws - before.draws);
    counters->gradients += (uint64_t)(now.gradients - before.gradients);
    if (slice->has_history)
        watches_note_history(job->runner->watches, job->claim.id, n_rows);
}

/* Memory stays flat because a chain waits while two of its blocks are not yet committed. Draws
 * that are kept in memory anyway need only keep each commit short. */
static bool is_ahead_of_writer(const Lane *lane) {
    const Job *job = lane->job;
    return lane->n_history >= 2 * HISTORY_BLOCK_ROWS ||
           (lane->sealed_draws - lane->committed_draws >= 2 * job->block_rows &&
            (!job->kept_draws || job->unwritten > KEPT_BACKLOG_BYTES));
}

bool lane_run(Work *work) {
    Lane *lane = (Lane *)work;
    Job *job = lane->job;
    Slice slice = {.lane = lane,
                   .cpu_base = lane->cpu_s - thread_cpu_seconds(),
                   .next_report = next_report(lane)};
    Error error;
    bool ok = advance(&slice, &error);
    lane->cpu_s = slice.cpu_base + thread_cpu_seconds();
    publish(&slice);
    if (!ok || !seal_if_due(&slice, &error))
        job_end(job, JOB_FAILED, &error);

    pthread_mutex_lock(&job->lock);
    if (job->share.stop || chain_is_parked(lane->chain) || chain_is_done(lane->chain))
        lane->state = LANE_RESTING;
    else if (is_ahead_of_writer(lane))
        lane->state = LANE_BLOCKED;
    LaneState state = lane->state;
    bool is_last = state == LANE_RESTING && --job->n_busy == 0;
    if (state == LANE_BLOCKED)
        runner_want_commit(job->runner, job);
    else if (state == LANE_RESTING && job->share.stop)
        job_unblock(job); /* a timeout is seen only by the chains that run */
    pthread_mutex_unlock(&job->lock);
    if (is_last)
        job_resume(job);
    return state == LANE_BUSY;
}

static bool hold_meeting(Job *job, Error *error) {
    if (!chain_set_meet(job->chains, error))
        return error->kind == ERROR_STOPPED;
    for (size_t c = 0; c < job->claim.n_chains; c++)
        job->lanes[c].has_moved = true;
    return lanes_seal(job->lanes, job->claim.n_chains, error);
}

void job_resume(Job *job) {
    size_t n_chains = job->claim.n_chains, n_parked = 0, n_done = 0;
    for (size_t c = 0; c < n_chains; c++) {
        n_parked += chain_is_parked(job->lanes[c].chain);
        n_done += chain_is_done(job->lanes[c].chain);
    }
    Error error;
    if (!job->share.stop && n_parked == n_chains && !hold_meeting(job, &error))
        job_end(job, JOB_FAILED, &error);
    if (job->share.stop || n_done == n_chains) {
        job_after_sampling(job);
        return;
    }
    /* A chain that is parked or done finds that out in its slice. */
    pthread_mutex_lock(&job->lock);
    job->n_busy = n_chains;
    for (size_t c = 0; c < n_chains; c++) {
        job->lanes[c].state = LANE_BUSY;
        job_schedule(job, &job->lanes[c].work);
    }
    pthread_mutex_unlock(&job->lock);
}
