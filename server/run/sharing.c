/* The writer's part in sharing a database with other daemons.
 *
 * A job's commits renew its lease, and any daemon releases the leases that have run out. A daemon
 * with an idle worker claims at once. One without leaves a job, for a moment, to a daemon that has
 * fewer jobs a worker; and if such a gap lasts, it hands over a job that is running. */
#include "run/internal.h"
#include "util/log.h"
#include "util/timestamp.h"

/* How long a waiting job is left to others. */
#define DEFER_SECONDS 0.1
enum { MAX_HANDOVERS = 4 };

void sharing_offer(Runner *runner, int n_jobs) {
    runner->sharing.n_offered += n_jobs;
    runner->sharing.may_claim |= n_jobs > 0;
}

void sharing_note_end(Runner *runner, const char *id) {
    if (runner->peers)
        runner_hear_of_end(runner, id);
    else
        watches_note_end(runner->watches, id);
    peers_tell(runner->peers, NEWS_END, id, 0);
}

void sharing_note_history(Runner *runner, const Job *job, const Commit *commit) {
    size_t n_new = 0;
    for (size_t i = 0; runner->peers && i < commit->n_chains; i++)
        n_new += commit->chains[i].n_history;
    if (n_new == 0 || commit->outcome == LEASE_COMPLETE)
        return;
    uint64_t n_rows = 0;
    for (size_t c = 0; c < job->claim.n_chains; c++)
        n_rows += job->lanes[c].committed_history;
    peers_tell(runner->peers, NEWS_HISTORY, job->claim.id, n_rows);
}

static Load own_load(const Runner *runner) {
    const Sharing *sharing = &runner->sharing;
    bool takes_more = !sharing->is_leaving && !sharing->is_full;
    return (Load){runner->n_active, takes_more ? runner->settings.workers : 0};
}

void sharing_flush(Runner *runner) {
    if (!runner->peers)
        return;
    if (runner->sharing.n_offered > 0)
        peers_tell(runner->peers, NEWS_WORK, "", 0);
    runner->sharing.n_offered = 0;
    peers_flush(runner->peers, own_load(runner), false);
}

static size_t count_chains(const Runner *runner) {
    size_t count = 0;
    for (const Job *job = runner->jobs; job; job = job->next)
        count += job->claim.n_chains;
    return count;
}

bool sharing_may_claim(Runner *runner) {
    if (runner->settings.workers == 0)
        return false;
    if (!runner->peers)
        return runner->n_active < runner->n_pending;
    if (atomic_exchange(&runner->sharing.has_heard_of_work, false))
        runner->sharing.may_claim = true;
    return runner->sharing.may_claim;
}

bool sharing_defers(Runner *runner) {
    Sharing *sharing = &runner->sharing;
    size_t workers = runner->settings.workers;
    if (runner->peers && count_chains(runner) >= workers &&
        peers_have_less(runner->peers, (Load){runner->n_active + 1, workers})) {
        double now = monotonic_seconds();
        if (sharing->defers_until == 0)
            sharing->defers_until = now + DEFER_SECONDS;
        if (now < sharing->defers_until)
            return true;
    }
    sharing->defers_until = 0;
    return false;
}

/* The smallest, which costs least to prepare again. */
static Job *choose_handover(Runner *runner) {
    Job *chosen = NULL;
    for (Job *job = runner->jobs; job; job = job->next) {
        pthread_mutex_lock(&job->lock);
        bool samples = job->stage == STAGE_SAMPLING && job->state == JOB_RUNNING && !job->yielding;
        bool is_long = samples && job->began_at < runner->sharing.uneven_since;
        pthread_mutex_unlock(&job->lock);
        if (is_long && (!chosen || job->memory < chosen->memory))
            chosen = job;
    }
    return chosen;
}

/* Only a gap that has lasted since the last tick counts, and only a job that has. */
static void hand_over(Runner *runner, double now) {
    Load load = {runner->n_active, runner->settings.workers};
    if (load.jobs < 2 || count_chains(runner) <= load.workers ||
        !peers_have_less(runner->peers, load)) {
        runner->sharing.uneven_since = 0;
        return;
    }
    /* The taker's load rises as this one's falls. */
    for (size_t n = 0; n < MAX_HANDOVERS && load.jobs > 2 * n + 1; n++) {
        Job *job = choose_handover(runner);
        if (!job || !peers_have_less(runner->peers, (Load){load.jobs - 2 * n, load.workers}))
            break;
        job_yield(job);
    }
    runner->sharing.uneven_since = now;
}

bool sharing_recount(Runner *runner, Error *error) {
    size_t n_pending;
    if (!store_count_pending(runner->store, &n_pending, error))
        return false;
    pthread_mutex_lock(&runner->lock);
    runner->n_pending = n_pending;
    pthread_mutex_unlock(&runner->lock);
    return true;
}

void sharing_tick(Runner *runner, double now) {
    Sharing *sharing = &runner->sharing;
    Error error;
    size_t n_released = 0;
    bool is_up = store_reap(runner->store, &n_released, &error) && sharing_recount(runner, &error);
    if (is_up && sharing->is_cut_off)
        log_info("the database is back");
    else if (!is_up && !sharing->is_cut_off)
        log_error("%s", error.message);
    sharing->is_cut_off = !is_up;
    if (!is_up)
        return;
    if (n_released > 0)
        log_info("the leases of %zu jobs have run out; they will resume", n_released);
    sharing_offer(runner, (int)n_released);
    if (runner->n_pending > runner->n_active)
        runner_note_work(runner);
    hand_over(runner, now);
    peers_flush(runner->peers, own_load(runner), true);
}
