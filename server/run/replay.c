#include "run/replay.h"

#include "run/judge.h"
#include "store/cursor.h"

#include <stdlib.h>
#include <string.h>

struct Replay {
    Store *store;
    DrawRange range; /* of any chain, from its start */
    size_t n_chains;
    DrawCursor **cursors; /* each for the thread that has its chain */
    Arena arena;
};

static bool open_parent(Replay *replay, int64_t job_key, const JobLayout *layout, Error *error) {
    size_t n_columns = layout->n_stats + layout_parameter_count(layout);
    size_t *columns = ARENA_NEW(&replay->arena, size_t, n_columns);
    replay->cursors = ARENA_NEW(&replay->arena, DrawCursor *, replay->n_chains);
    if (!columns || !replay->cursors)
        return out_of_memory(error);
    for (size_t i = 0; i < n_columns; i++)
        columns[i] = i;
    replay->range.columns = columns;
    replay->range.n_columns = n_columns;
    return store_get_parent(replay->store, job_key, &replay->range.job_key, error);
}

Replay *replay_new(Store *store, int64_t job_key, const JobLayout *layout, size_t n_chains,
                   int64_t draws, Error *error) {
    Replay *replay = malloc(sizeof *replay);
    if (!replay) {
        out_of_memory(error);
        return NULL;
    }
    *replay = (Replay){store, {.count = (uint64_t)draws, .step = 1}, .n_chains = n_chains};
    if (open_parent(replay, job_key, layout, error))
        return replay;
    replay_free(replay);
    return NULL;
}

void replay_free(Replay *replay) {
    if (!replay)
        return;
    for (size_t c = 0; replay->cursors && c < replay->n_chains; c++)
        draw_cursor_free(replay->cursors[c]);
    arena_free(&replay->arena);
    free(replay);
}

/* A chain asks for its draws in order, from wherever its checkpoint left it. */
static bool read_draw(void *context, size_t chain, int64_t draw, double *row, Error *error) {
    Replay *replay = context;
    if (!replay->cursors[chain]) {
        DrawRange range = replay->range;
        range.chain = chain;
        range.first = (uint64_t)draw;
        range.count -= range.first;
        if (!(replay->cursors[chain] = draw_cursor_new(replay->store, &range, error)))
            return false;
    }
    return draw_cursor_next(replay->cursors[chain], row, error);
}

ChainReplay replay_source(Replay *replay) {
    return (ChainReplay){read_draw, replay};
}

size_t replay_memory(const Replay *replay) {
    return replay->n_chains * draw_reader_memory(replay->range.n_columns, replay->range.count);
}

static bool has_warning(const JobSummary *summary, const char *code) {
    for (size_t i = 0; i < summary->n_warnings; i++)
        if (strcmp(summary->warnings[i].code, code) == 0)
            return true;
    return false;
}

/* The summary of a parent that was stopped may be yet to come. Its chains' reports then say of the
 * same draws what it would. */
static bool judge_parent(Store *store, int64_t parent_key, const SamplerSettings *sampler,
                         const JobLayout *layout, Arena *arena, JobSummary *summary, Error *error) {
    ChainReport *reports;
    size_t n_chains;
    return store_get_reports(store, parent_key, arena, &reports, &n_chains, error) &&
           (n_chains == 0 || judge_job(sampler, layout, reports, n_chains, arena, summary, error));
}

bool replay_inherit_warnings(Store *store, int64_t job_key, const SamplerSettings *sampler,
                             const JobLayout *layout, Arena *arena, JobSummary *summary,
                             Error *error) {
    int64_t parent_key;
    const JobSummary *stored;
    JobSummary judged = *summary;
    if (!store_get_parent(store, job_key, &parent_key, error) ||
        !store_get_summary(store, parent_key, arena, &stored, error) ||
        (!stored && !judge_parent(store, parent_key, sampler, layout, arena, &judged, error)))
        return false;
    const JobSummary *parent = stored ? stored : &judged;
    for (size_t i = 0; i < parent->n_warnings; i++) {
        const char *code = parent->warnings[i].code;
        /* These two are about outputs, which the prediction has made afresh. */
        if (strcmp(code, "generated_quantities") != 0 && strcmp(code, "nonfinite") != 0 &&
            !has_warning(summary, code) &&
            !judge_add_warning(parent->warnings[i], arena, summary, error))
            return false;
    }
    return true;
}
