/* A job's first piece of work: its model, its chains, and whatever it committed before. */
#include "run/internal.h"
#include "run/until.h"
#include "table/labels.h"
#include "util/timestamp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOG_BYTES = 64 << 10,
    /* Up to this, a job keeps its draws in memory for the summary. */
    KEPT_BYTES = 64 << 20,
    /* A chain commits this much at a time; more if rows are so wide that tiles would be short. */
    BLOCK_BYTES = 1 << 20,
    BLOCK_MIN_ROWS = 125,
    WIDE_BLOCK_BYTES = 16 << 20,
    ALL_BLOCKS_BYTES = 64 << 20,
    HISTORY_ROW_VALUES = sizeof(ChainSnapshot) / sizeof(double),
};

bool job_check_size(const JobSpec *spec, size_t row_size, const RunnerSettings *settings,
                    Error *error) {
    double chains = (double)spec->chains, draws = chains * (double)spec->draws;
    double iterations = draws * (double)spec->thin + chains * fmax((double)spec->warmup, 0);
    double history = spec->report_every ? iterations / (double)spec->report_every : 0;
    double limit = (double)settings->max_values;
    if (draws * (double)row_size > limit) {
        error_set(error, ERROR_LIMIT,
                  "%.0f draws of at least %zu columns are more than the %.0f values that a job may "
                  "store; ask for fewer draws, with a larger thin",
                  draws, row_size, limit);
        return error_at_field(error, "draws");
    }
    if (draws * (double)row_size + history * HISTORY_ROW_VALUES > limit) {
        error_set(error, ERROR_LIMIT,
                  "%.0f rows of history take the job past the %.0f values that it may store",
                  history, limit);
        return error_at_field(error, "report_every");
    }
    size_t summable = settings->model_memory / (SUMMARY_BYTES_PER_DRAW + sizeof(double));
    if (draws > (double)summable) {
        error_set(error, ERROR_LIMIT,
                  "the %zu MB of memory allowed can summarise %zu draws over all chains, not %.0f; "
                  "ask for fewer, with a larger thin",
                  settings->model_memory >> 20, summable, draws);
        return error_at_field(error, "draws");
    }
    return true;
}

static bool print_line(void *context, const char *line) {
    Job *job = context;
    pthread_mutex_lock(&job->lock);
    if (!job->log_is_full) {
        size_t length = strlen(line), room = LOG_BYTES - job->log.length;
        job->log_is_full = length >= room;
        text_add_bytes(&job->log, line, MIN(length, room));
        text_add(&job->log, job->log_is_full ? "\n[the log is full]\n" : "\n");
        job->log_is_new = true;
    }
    bool has_room = !job->log_is_full;
    pthread_mutex_unlock(&job->lock);
    return has_room;
}

static bool restore_spec(Job *job, Error *error) {
    Store *store = job->runner->store;
    int64_t key = job->claim.lease.key;
    Arena arena = {0};
    Bytes log;
    const StanProgram *program = NULL;
    bool ok = store_get_part(store, key, PART_LOG, &arena, &log, error) &&
              (!job->feed || (program = feed_program(job->feed, store, error))) &&
              (job->spec = spec_load_parsed(store, key, program, error));
    if (ok && log.data) {
        pthread_mutex_lock(&job->lock);
        text_add_bytes(&job->log, log.data, log.size);
        job->log_is_full = log.size > LOG_BYTES;
        pthread_mutex_unlock(&job->lock);
    }
    arena_free(&arena);
    return ok;
}

/* The model has its own copy. Codes stay, since they may order the labels. */
static void release_data(void *owner) {
    JobSpec *spec = owner;
    for (size_t i = 0; i < spec->data.count; i++)
        if (spec->data.items[i].levels.count == 0)
            arena_drop(&spec->arena, spec->data.items[i].values);
}

static bool build_model(Job *job, Error *error) {
    const JobSpec *spec = job->spec;
    SamplerNeeds needs = spec->parent.id ? (SamplerNeeds){.spaces[SPACE_DECLARED] = true}
                                         : sampler_needs(spec->sampler, spec->init);
    ModelSettings settings = {
        .limits = runner_model_limits(job->runner, &job->share),
        .seed = spec_data_seed(spec),
        .is_prediction = spec->parent.id != NULL,
        .proposal = needs.proposal,
        .printer = {print_line, job},
        .release_data = release_data,
        .data_owner = job->spec,
    };
    memcpy(settings.spaces, needs.spaces, sizeof settings.spaces);
    job->model = model_new(spec->program, &spec->data, &settings, error);
    return job->model != NULL;
}

static JobLayout *build_layout(Job *job) {
    const ModelLayout *model = model_layout(job->model);
    size_t n_stats;
    const SamplerColumn *stats = sampler_columns(job->spec->sampler, &n_stats);
    JobLayout layout = {
        .stat_names = ARENA_NEW(&job->arena, const char *, n_stats),
        .n_stats = n_stats,
        .variables = (Variable *)model->variables,
        .saved = ARENA_NEW(&job->arena, bool, model->n_variables + 1),
        .n_variables = model->n_variables,
        .n_outputs = model->n_outputs,
        .dim = model->dim,
    };
    if (!layout.stat_names || !layout.saved ||
        !labels_attach(&job->arena, job->spec->program, &job->spec->data, &layout))
        return NULL;
    for (size_t i = 0; i < n_stats; i++)
        layout.stat_names[i] = stats[i].name;
    for (size_t v = 0; v < model->n_variables; v++)
        layout.saved[v] = spec_saves(job->spec, model->variables[v].name);
    return arena_copy(&job->arena, &layout, sizeof layout);
}

static bool bind_inits(Job *job, Arena *arena, const double **values, Error *error) {
    for (size_t c = 0; c < job->claim.n_chains; c++) {
        char field[SPEC_FIELD_SIZE];
        const DataSet *init = spec_init(job->spec, c, field);
        if (!init)
            continue;
        double *declared = ARENA_NEW(arena, double, model_layout(job->model)->declared_dim + 1);
        if (!declared)
            return out_of_memory(error);
        if (!model_bind_init(job->model, init, field, declared, error))
            return false;
        values[c] = declared;
    }
    return true;
}

static bool build_chains(Job *job, Error *error) {
    const JobSpec *spec = job->spec;
    size_t n_chains = job->claim.n_chains;
    if (!(job->targets = ARENA_NEW(&job->arena, Target *, n_chains)))
        return out_of_memory(error);
    for (size_t c = 0; c < n_chains; c++)
        if (!(job->targets[c] = model_target_new(job->model, error)))
            return false;
    Arena arena = {0};
    const double **inits = ARENA_NEW(&arena, const double *, n_chains);
    ChainSettings settings = {
        .sampler = spec->sampler,
        .chains = n_chains,
        .draws = spec->draws,
        .thin = spec->thin,
        .warmup = spec->warmup,
        .seed = (uint64_t)spec->seed,
        .init = spec->init,
        .init_values = inits,
        .memory = job->runner->settings.model_memory,
        .stop = &job->share.stop,
        .replay = job->replay ? replay_source(job->replay) : (ChainReplay){0},
    };
    if (inits ? bind_inits(job, &arena, inits, error) : out_of_memory(error))
        job->chains = chain_set_new(&settings, job->targets, error);
    arena_free(&arena);
    return job->chains != NULL;
}

static bool load_lane(Job *job, Lane *lane, const ChainReport *report, Error *error) {
    Arena arena = {0};
    Bytes checkpoint;
    bool ok = store_get_checkpoint(job->runner->store, job->claim.lease.key, lane->index, &arena,
                                   &checkpoint, error) &&
              chain_load(lane->chain, checkpoint.data, checkpoint.size, error);
    arena_free(&arena);
    lane->sealed_draws = lane->committed_draws = (uint64_t)report->snapshot.progress.draws;
    lane->committed_history = lane->n_reported = report->n_history;
    lane->cpu_s = report->snapshot.cpu_s;
    return ok;
}

static bool build_lanes(Job *job, bool *is_new, Error *error) {
    size_t n_chains = job->claim.n_chains, n_stored = 0;
    if (!(job->lanes = ARENA_NEW(&job->arena, Lane, n_chains)))
        return out_of_memory(error);
    Arena arena = {0};
    ChainReport *stored = NULL;
    bool ok =
        job->claim.lease.epoch == 1 || store_get_reports(job->runner->store, job->claim.lease.key,
                                                         &arena, &stored, &n_stored, error);
    *is_new = n_stored == 0;
    job->began_at = monotonic_seconds();
    for (size_t c = 0; ok && c < n_chains; c++) {
        Lane *lane = &job->lanes[c];
        *lane = (Lane){.work = {.run = lane_run, .share = &job->share},
                       .job = job,
                       .index = c,
                       .chain = chain_set_chain(job->chains, c),
                       .sealed_at = job->began_at,
                       .has_moved = *is_new,
                       .state = LANE_RESTING};
        ok = c >= n_stored || load_lane(job, lane, &stored[c], error);
    }
    arena_free(&arena);
    return ok;
}

/* Finds the round in which the chains stand, and their progress towards its end. */
static void plan_round(Job *job) {
    size_t n_chains = job->claim.n_chains;
    int64_t longest = 0;
    for (size_t c = 0; c < n_chains; c++)
        longest = MAX(longest, chain_draws(job->lanes[c].chain));
    job->ceiling = MAX(until_ceiling(job->spec, job->row_size, &job->runner->settings), longest);
    job->round = until_round(job->spec, job->ceiling, longest);
    chain_set_extend(job->chains, job->round);
    for (size_t c = 0; c < n_chains; c++) {
        Lane *lane = &job->lanes[c];
        lane->snapshot = (ChainSnapshot){c, chain_progress(lane->chain), lane->cpu_s};
        job->first_fraction += lane->snapshot.progress.fraction / (double)n_chains;
    }
}

static bool plan_buffers(Job *job, bool is_new, Error *error) {
    plan_round(job);
    size_t n_chains = job->claim.n_chains, draws = (size_t)job->ceiling;
    size_t row_bytes = job->row_size * sizeof(double);
    size_t rows =
        MAX(BLOCK_BYTES / row_bytes, MIN(WIDE_BLOCK_BYTES / row_bytes, (size_t)BLOCK_MIN_ROWS));
    rows = MIN(rows, MIN(ALL_BLOCKS_BYTES / n_chains / row_bytes, draws));
    job->block_rows = MAX(rows, (size_t)1);

    size_t all_bytes = n_chains * draws * row_bytes;
    if (is_new && !job->spec->until && all_bytes <= KEPT_BYTES) {
        if (!(job->kept_draws = malloc(all_bytes + row_bytes)))
            return out_of_memory(error);
        for (size_t c = 0; c < n_chains; c++)
            job->lanes[c].rows = job->kept_draws + c * draws * job->row_size;
    }
    job->memory = model_memory(job->model) + chain_set_memory(job->chains) +
                  (job->replay ? replay_memory(job->replay) : 0) +
                  (job->kept_draws ? all_bytes : 3 * n_chains * job->block_rows * row_bytes);
    return true;
}

static bool prepare_sampling(Job *job, Error *error) {
    if (!isnan(job->spec->timeout_s))
        scheduler_set_limit(job->runner->scheduler, &job->share, job->spec->timeout_s);
    if (!build_model(job, error))
        return false;
    const JobLayout *layout = build_layout(job);
    ChainReport *reports = ARENA_NEW(&job->arena, ChainReport, job->claim.n_chains);
    if (!layout || !reports)
        return out_of_memory(error);
    job->row_size = layout->n_stats + layout->n_outputs;
    if (job->spec->parent.id &&
        !(job->replay = replay_new(job->runner->store, job->claim.lease.key, layout,
                                   job->claim.n_chains, job->spec->draws, error)))
        return false;
    bool is_new;
    if (!job_check_size(job->spec, job->row_size, &job->runner->settings, error) ||
        !build_chains(job, error) || !build_lanes(job, &is_new, error) ||
        !plan_buffers(job, is_new, error))
        return false;
    pthread_mutex_lock(&job->lock);
    job->layout = layout;
    job->layout_is_new = is_new;
    job->reports = reports;
    job->is_live = true;
    job->stage = STAGE_SAMPLING;
    pthread_mutex_unlock(&job->lock);
    return true;
}

/* For a job that will not sample again: what its earlier turns committed is still summarised. */
static bool prepare_summary(Job *job, Error *error) {
    Store *store = job->runner->store;
    const JobLayout *layout;
    ChainReport *reports;
    size_t n_reports;
    if (!store_get_layout(store, job->claim.lease.key, &job->arena, &layout, error) ||
        !store_get_reports(store, job->claim.lease.key, &job->arena, &reports, &n_reports, error))
        return false;
    if (layout && n_reports == job->claim.n_chains) {
        pthread_mutex_lock(&job->lock);
        job->layout = layout;
        job->reports = reports;
        job->row_size = layout->n_stats + layout->n_outputs;
        pthread_mutex_unlock(&job->lock);
    }
    return true;
}

static void fail_unless_stopped(Job *job, const Error *error) {
    if (error->kind != ERROR_STOPPED)
        job_end(job, JOB_FAILED, error);
}

bool job_prepare(Work *work) {
    Job *job = (Job *)work->share;
    Error error;
    if (!job->spec && !restore_spec(job, &error)) {
        fail_unless_stopped(job, &error);
    } else if (job_has_ended(job->claim.state) || !prepare_sampling(job, &error)) {
        if (!job_has_ended(job->claim.state))
            fail_unless_stopped(job, &error);
        if (!prepare_summary(job, &error))
            fail_unless_stopped(job, &error);
    } else {
        /* The first commit of a new job thus holds every chain. */
        if (!lanes_seal(job->lanes, job->claim.n_chains, &error))
            fail_unless_stopped(job, &error);
        job_resume(job);
        return false;
    }
    job_after_sampling(job);
    return false;
}
