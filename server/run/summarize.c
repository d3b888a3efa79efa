/* A job's summary. Several workers take groups of columns in turn, from memory if the job has kept
 * its draws and from the store if not. The last to finish gives the verdict. */
#include "run/internal.h"
#include "run/judge.h"
#include "run/until.h"
#include "store/draws.h"
#include "util/timestamp.h"

#include <stdlib.h>

enum {
    KEPT_GROUP_COLUMNS = 8,       /* a cache line of each row */
    STORED_GROUP_VALUES = 1 << 19 /* wide enough that a tile is seldom read twice */
};

typedef struct {
    Work work;
    Summing *summing;
    Summarizer *summarizer;
    double *gathered; /* room for a group of kept columns */
} Hand;

struct Summing {
    Job *job;
    Arena arena;
    uint64_t *counts; /* draws in each chain */
    size_t n_draws, group_columns;
    JobSummary summary;
    atomic_size_t next_column, n_summarized, n_working;
    atomic_bool has_failed;
};

/* Transposes some kept columns. */
static SeriesSet *gather(Hand *hand, size_t first, size_t count, Arena *arena, Error *error) {
    const Summing *summing = hand->summing;
    const Job *job = summing->job;
    size_t n_chains = job->claim.n_chains, n_draws = summing->n_draws;
    if (!hand->gathered)
        hand->gathered = malloc((summing->group_columns * n_draws + 1) * sizeof(double));
    SeriesSet *sets = ARENA_NEW(arena, SeriesSet, count);
    Series *series = ARENA_NEW(arena, Series, count * n_chains);
    if (!hand->gathered || !sets || !series) {
        out_of_memory(error);
        return NULL;
    }
    double *to = hand->gathered;
    for (size_t c = 0; c < n_chains; c++) {
        const double *row = job->kept_draws + c * (size_t)job->spec->draws * job->row_size + first;
        for (size_t i = 0; i < count; i++)
            series[i * n_chains + c] = (Series){to + i * n_draws, summing->counts[c]};
        for (size_t r = 0; r < summing->counts[c]; r++, row += job->row_size, to++)
            for (size_t i = 0; i < count; i++)
                to[i * n_draws] = row[i];
    }
    for (size_t i = 0; i < count; i++)
        sets[i] = (SeriesSet){series + i * n_chains, n_chains};
    return sets;
}

static SeriesSet *fetch(const Summing *summing, size_t first, size_t count, Arena *arena,
                        Error *error) {
    const Job *job = summing->job;
    size_t *columns = ARENA_NEW(arena, size_t, count);
    if (!columns) {
        out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        columns[i] = first + i;
    return store_read_columns(job->runner->store, job->claim.lease.key, summing->counts,
                              job->claim.n_chains, columns, count, arena, error);
}

static bool summarize_group(Hand *hand, size_t first_output, Error *error) {
    Summing *summing = hand->summing;
    const Job *job = summing->job;
    JobSummary *summary = &summing->summary;
    if (!hand->summarizer && !(hand->summarizer = summarizer_new()))
        return out_of_memory(error);
    size_t count = MIN(summing->group_columns, summary->n_columns - first_output);
    size_t first = job->layout->n_stats + first_output;
    Arena arena = {0};
    SeriesSet *sets = job->kept_draws ? gather(hand, first, count, &arena, error)
                                      : fetch(summing, first, count, &arena, error);
    bool ok = sets != NULL;
    for (size_t i = 0, output = first_output; ok && i < count; i++, output++)
        ok = summarize_column(hand->summarizer, sets[i], summary_probabilities, SUMMARY_QUANTILES,
                              &summary->columns[output],
                              summary->quantiles + output * SUMMARY_QUANTILES, error);
    arena_free(&arena);
    summing->n_summarized += ok ? count : 0;
    return ok;
}

static bool judge(Summing *summing, Error *error) {
    const Job *job = summing->job;
    return judge_job(job->spec->sampler, job->layout, job->reports, job->claim.n_chains,
                     &summing->arena, &summing->summary, error) &&
           (!job->spec->parent.id ||
            replay_inherit_warnings(job->runner->store, job->claim.lease.key, job->spec->sampler,
                                    job->layout, &summing->arena, &summing->summary, error));
}

static void conclude(Summing *summing) {
    Job *job = summing->job;
    JobSummary *summary = &summing->summary;
    Error error;
    bool is_whole = summing->n_summarized == summary->n_columns;
    const Until *until = job->spec->until;
    bool falls_short = is_whole && until && !until_is_met(until, job->layout, summary);
    if (falls_short && job_start_round(job))
        return;
    bool at_ceiling =
        job->is_live && summing->n_draws == (size_t)job->ceiling * job->claim.n_chains;
    if (is_whole && (!judge(summing, &error) ||
                     (falls_short && !until_warn(job->spec, job->layout, at_ceiling,
                                                 &summing->arena, summary, &error)))) {
        job_end(job, JOB_FAILED, &error);
        is_whole = false;
    }
    job_after_summary(job, is_whole ? summary : NULL);
}

static bool hand_run(Work *work) {
    Hand *hand = (Hand *)work;
    Summing *summing = hand->summing;
    Job *job = summing->job;
    double deadline = monotonic_seconds() + SLICE_SECONDS;
    while (!job->yielding && !summing->has_failed) {
        if (monotonic_seconds() >= deadline)
            return true;
        size_t first = atomic_fetch_add(&summing->next_column, summing->group_columns);
        if (first >= summing->summary.n_columns)
            break;
        Error error;
        if (!summarize_group(hand, first, &error)) {
            summing->has_failed = true;
            job_end(job, JOB_FAILED, &error);
        }
    }
    if (hand->summarizer)
        summarizer_free(hand->summarizer);
    free(hand->gathered);
    if (--summing->n_working == 0)
        conclude(summing);
    return false;
}

/* Chooses the size of a group, and returns how many workers are to share the groups. */
static size_t plan(Summing *summing) {
    const Job *job = summing->job;
    const RunnerSettings *settings = &job->runner->settings;
    size_t n_columns = summing->summary.n_columns, n_draws = MAX(summing->n_draws, (size_t)1);
    size_t affordable = settings->model_memory / (2 * SUMMARY_BYTES_PER_DRAW * n_draws);
    size_t n_hands = MAX(MIN(MIN(settings->workers, n_columns), affordable), (size_t)1);
    size_t widest = job->kept_draws ? KEPT_GROUP_COLUMNS : STORED_GROUP_VALUES / n_draws;
    summing->group_columns = MAX(MIN(widest, n_columns / (4 * n_hands)), (size_t)1);
    return n_hands;
}

static bool set_up(Summing *summing, Job *job) {
    size_t n_columns = job->layout->n_outputs;
    Arena *arena = &summing->arena;
    summing->job = job;
    summing->counts = ARENA_NEW(arena, uint64_t, job->claim.n_chains);
    summing->summary = (JobSummary){
        .columns = ARENA_NEW(arena, ColumnSummary, n_columns + 1),
        .quantiles = ARENA_NEW(arena, double, (n_columns + 1) * SUMMARY_QUANTILES),
        .n_columns = n_columns,
    };
    if (!summing->counts || !summing->summary.columns || !summing->summary.quantiles)
        return false;
    for (size_t c = 0; c < job->claim.n_chains; c++) {
        summing->counts[c] = (uint64_t)job->reports[c].snapshot.progress.draws;
        summing->n_draws += summing->counts[c];
    }
    return true;
}

void summing_start(Job *job) {
    Summing *summing = job->summing = calloc(1, sizeof *summing);
    size_t n_hands = summing && set_up(summing, job) ? plan(summing) : 0;
    Hand *hands = n_hands ? ARENA_NEW(&summing->arena, Hand, n_hands) : NULL;
    if (!hands) {
        Error error;
        out_of_memory(&error);
        job_end(job, JOB_FAILED, &error);
        job_after_summary(job, NULL);
        return;
    }
    summing->n_working = n_hands;
    for (size_t i = 0; i < n_hands; i++) {
        hands[i] = (Hand){.work = {.run = hand_run, .share = &job->share}, .summing = summing};
        job_schedule(job, &hands[i].work);
    }
}

void summing_free(Summing *summing) {
    if (summing)
        arena_free(&summing->arena);
    free(summing);
}
