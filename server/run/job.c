/* The life of a job in memory: its stages, and the ways in which it ends. */
#include "run/internal.h"
#include "run/until.h"

#include <math.h>
#include <stdlib.h>

/* A job that is stopped with no more values than this ends together with its summary. */
enum { QUICK_SUMMARY_VALUES = 1 << 20 };

#define LATE_SECONDS 0.5

static void release_share(Share *share) {
    job_release((Job *)share);
}

Job *job_new(Runner *runner, const Claim *claim, JobSpec *spec) {
    Job *job = malloc(sizeof *job);
    Feed *feed = job && claim->batch ? feed_for(runner, claim) : NULL;
    if (!job || (claim->batch && !feed)) {
        free(job);
        spec_free(spec);
        return NULL;
    }
    *job = (Job){
        .share = {.release = release_share,
                  .group = feed ? feed_group(feed) : NULL,
                  .lease = claim->lease,
                  .limit_s = INFINITY,
                  .usage = {(double)claim->served_ms / 1e3, (double)claim->held_ms / 1e3}},
        .prepare = {.run = job_prepare, .share = &job->share},
        .runner = runner,
        .claim = *claim,
        .feed = feed,
        .references = 1,
        .spec = spec,
        .state = claim->state,
        .committed_state = claim->state,
        .bundled_state = claim->state,
    };
    STAILQ_INIT(&job->cancellations);
    pthread_mutex_init(&job->lock, NULL);
    return job;
}

void job_retain(Job *job) {
    job->references++;
}

void job_release(Job *job) {
    if (--job->references > 0)
        return;
    bundle_free(job, job->bundle);
    summing_free(job->summing);
    for (size_t c = 0; job->lanes && c < job->claim.n_chains; c++) {
        Lane *lane = &job->lanes[c];
        sealed_free(job, &lane->sealed);
        free(lane->history);
        if (!job->kept_draws)
            free(lane->rows);
    }
    free(job->kept_draws);
    if (job->chains)
        chain_set_free(job->chains);
    replay_free(job->replay);
    for (size_t c = 0; job->targets && c < job->claim.n_chains && job->targets[c]; c++)
        job->targets[c]->destroy(job->targets[c]);
    if (job->model)
        model_free(job->model);
    spec_free(job->spec);
    feed_release(job->feed);
    text_free(&job->log);
    arena_free(&job->arena);
    pthread_mutex_destroy(&job->lock);
    free(job);
}

void job_schedule(Job *job, Work *work) {
    job_retain(job);
    scheduler_add(job->runner->scheduler, work);
}

void job_unblock(Job *job) {
    for (size_t c = 0; job->stage == STAGE_SAMPLING && c < job->claim.n_chains; c++) {
        Lane *lane = &job->lanes[c];
        if (lane->state == LANE_BLOCKED) {
            lane->state = LANE_BUSY;
            job_schedule(job, &lane->work);
        }
    }
}

static void interrupt(Job *job) {
    scheduler_interrupt(job->runner->scheduler, &job->share);
    job_unblock(job);
}

static uint64_t count_draws(const Job *job) {
    uint64_t draws = 0;
    for (size_t c = 0; job->reports && c < job->claim.n_chains; c++)
        draws += (uint64_t)job->reports[c].snapshot.progress.draws;
    return draws;
}

static bool summary_is_slow(const Job *job) {
    return count_draws(job) * job->row_size > QUICK_SUMMARY_VALUES;
}

void job_end(Job *job, JobState state, const Error *error) {
    /* A server that is restarting is no fault of the job, which has another turn. */
    if (error && job->runner->peers && error->cause == CAUSE_DATABASE) {
        job->lacks_database = true;
        job_yield(job);
        return;
    }
    pthread_mutex_lock(&job->lock);
    /* All draws are made, but the job is not done until it has its summary. */
    bool is_summing = job->stage == STAGE_SUMMARIZING && job->state == JOB_DONE;
    bool cuts_summary = is_summing && (state == JOB_FAILED || summary_is_slow(job));
    bool is_between_rounds = is_summing && job->round < job->ceiling;
    if (cuts_summary || is_between_rounds ||
        (job->stage < STAGE_SUMMARIZING && job->state == JOB_RUNNING)) {
        job->state = state;
        if (error)
            job->error = *error;
        interrupt(job);
    }
    if (cuts_summary) {
        job->announces = true;
        runner_want_commit(job->runner, job);
    }
    pthread_mutex_unlock(&job->lock);
}

void job_yield(Job *job) {
    pthread_mutex_lock(&job->lock);
    job->yielding = true;
    interrupt(job);
    pthread_mutex_unlock(&job->lock);
}

/* Fills job->reports from the chains, and returns whether all are done. */
static bool close_chains(Job *job) {
    Error error;
    if (!lanes_seal(job->lanes, job->claim.n_chains, &error))
        job_end(job, JOB_FAILED, &error);
    bool all_done = true;
    for (size_t c = 0; c < job->claim.n_chains; c++) {
        Lane *lane = &job->lanes[c];
        job->reports[c] = lane_report(lane);
        job->reports[c].snapshot.progress.draws = (int64_t)lane->sealed_draws;
        all_done &= chain_is_done(lane->chain);
    }
    return all_done;
}

static void note_timeout(Job *job) {
    job->state = JOB_TIMED_OUT;
    error_set(&job->error, ERROR_LIMIT, "the job used up its timeout_s of %g seconds",
              job->spec->timeout_s);
    error_at_field(&job->error, "timeout_s");
}

void job_announce_if_late(Job *job, double now) {
    if (!job->share.stop)
        return;
    pthread_mutex_lock(&job->lock);
    bool is_ending = job->stage < STAGE_SUMMARIZING && !job->announces &&
                     !job_has_ended(job->committed_state) &&
                     (job->state != JOB_RUNNING || !job->yielding);
    if (is_ending && job->late_at == 0) {
        job->late_at = now + LATE_SECONDS;
    } else if (is_ending && now >= job->late_at) {
        if (job->state == JOB_RUNNING)
            note_timeout(job);
        job->announces = true;
        runner_want_commit(job->runner, job);
    }
    pthread_mutex_unlock(&job->lock);
}

void job_after_sampling(Job *job) {
    bool all_done = job->is_live && close_chains(job);
    pthread_mutex_lock(&job->lock);
    if (job->state == JOB_RUNNING && all_done) {
        job->state = JOB_DONE;
    } else if (job->state == JOB_RUNNING && !job->yielding) { /* the scheduler stopped it */
        note_timeout(job);
    }
    job->stage = STAGE_SUMMARIZING;
    bool summarizes =
        !job->yielding && job->reports && (job->state != JOB_FAILED || count_draws(job) > 0);
    bool awaits_commit = summarizes && job->is_live && !job->kept_draws;
    job->summary_awaits_commit = awaits_commit;
    job->announces = job->state != JOB_DONE && summary_is_slow(job);
    if (awaits_commit || job->announces)
        runner_want_commit(job->runner, job);
    pthread_mutex_unlock(&job->lock);
    if (!summarizes)
        job_after_summary(job, NULL);
    else if (!awaits_commit)
        summing_start(job);
}

bool job_start_round(Job *job) {
    pthread_mutex_lock(&job->lock);
    bool goes_on = job->state == JOB_DONE && job->round < job->ceiling;
    if (goes_on) {
        job->state = JOB_RUNNING;
        job->stage = STAGE_SAMPLING;
        job->round = until_round(job->spec, job->ceiling, job->round + 1);
    }
    pthread_mutex_unlock(&job->lock);
    if (!goes_on)
        return false;
    summing_free(job->summing);
    job->summing = NULL;
    chain_set_extend(job->chains, job->round);
    job_resume(job);
    return true;
}

void job_after_summary(Job *job, const JobSummary *summary) {
    pthread_mutex_lock(&job->lock);
    job->stage = STAGE_OVER;
    job->summary = summary;
    job->outcome = !summary && job->yielding ? LEASE_RELEASE : LEASE_COMPLETE;
    job->announces = job->outcome == LEASE_COMPLETE || job->state != JOB_DONE;
    runner_want_commit(job->runner, job);
    pthread_mutex_unlock(&job->lock);
}
