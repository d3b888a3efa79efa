#include "mcmc/warmup.h"

#include "mcmc/fisher.h"
#include "mcmc/mode.h"
#include "mcmc/scout.h"

#include <math.h>
#include <string.h>

#define INITIAL_STEP 0.1
#define MAX_PLAIN_STEP 1e100
/* Of dual averaging, in the first window and in those that follow a fit. */
#define ALONE_GAIN 10
#define WINDOW_GAIN 5
#define FIRST_TRIALS 5
#define USUAL_STEP_RANGE 1.2
/* A rise in energy that foretells divergences; a smaller one counts once there have been any. */
#define ROUGH_ENERGY 50
#define STILL_ROUGH_ENERGY 15
/* Optimising goes on while a few iterations gain this much, and this much more a dimension. */
#define APPROACH_GAIN 20
#define APPROACH_GAIN_PER_DIM 5

/* Iterations before the first meeting, and between turns of the windows until then. */
enum { ALONE_LENGTH = 20, ALONE_WINDOW = 5 };
enum { FIRST_DEPTH = 4, ITERATIONS_PER_DEPTH = 16 };
enum { MAX_DENSE_DIM = 2000, MAX_AUTO_DENSE_DIM = 400, MAX_LOW_RANK = 64 };
enum { MIN_KEPT_DRAWS = 16, MAX_KEPT_DRAWS = 1000, KEPT_VALUES = 1 << 17 };

static size_t max_rank(MetricKind kind, size_t dim) {
    if (kind == METRIC_UNIT || kind == METRIC_DIAGONAL)
        return 0;
    return kind == METRIC_DENSE || dim <= MAX_AUTO_DENSE_DIM ? dim : MAX_LOW_RANK;
}

/* Enough for a dense metric where there may be one, and otherwise bounded in memory. */
static size_t draws_to_keep(const Chain *chain, MetricKind kind) {
    if (max_rank(kind, chain->dim) == 0)
        return 0;
    size_t wanted = 100 + (8 * chain->dim + 400) / chain->settings->chains;
    if (kind == METRIC_DENSE)
        return MIN(wanted, MAX_KEPT_DRAWS);
    return MIN(wanted, MAX(KEPT_VALUES / chain->dim, MIN_KEPT_DRAWS));
}

bool warmup_create(Chain *chain, WarmupSettings settings, Error *error) {
    if (settings.metric == METRIC_DENSE && chain->dim > MAX_DENSE_DIM) {
        error_set(error, ERROR_LIMIT,
                  "a dense metric takes at most %d parameters, but the model has %zu; use "
                  "\"low_rank\" or \"auto\"",
                  MAX_DENSE_DIM, chain->dim);
        return error_at_field(error, "sampler.metric");
    }
    Warmup *warmup = chain->kernel;
    /* With no warm-up there is no fitted metric for the stride to match. */
    settings.matched_stride = settings.matched_stride && chain->warmup > 0;
    *warmup = (Warmup){.settings = settings,
                       .repeats = 1,
                       .usual_energy = NAN,
                       .stage = STAGE_FAR,
                       .target_accept = settings.target_accept};
    warmup->metric = metric_new(chain->arena, chain->dim, max_rank(settings.metric, chain->dim));
    warmup->windows = windows_new(chain->arena, chain->dim, draws_to_keep(chain, settings.metric));
    for (size_t i = 0; i < COUNT_OF(warmup->scratch); i++)
        warmup->scratch[i] = particle_new(&warmup->metric, chain->arena);
    warmup->window.end = MIN(ALONE_LENGTH, chain->warmup);
    return true;
}

static double max_step(const Warmup *warmup) {
    return warmup->settings.matched_stride ? QUARTER_STEP : MAX_PLAIN_STEP;
}

Stride warmup_stride(const Chain *chain, double step_size) {
    const Warmup *warmup = chain->kernel;
    return warmup->matched ? stride_matched(step_size) : stride_plain(step_size);
}

int warmup_depth_limit(const Chain *chain, int max_depth) {
    const Warmup *warmup = chain->kernel;
    if (warmup->stage >= STAGE_STEP)
        return max_depth;
    int64_t age = warmup->window.start - warmup->started_at;
    return (int)MIN(max_depth, FIRST_DEPTH + age / ITERATIONS_PER_DEPTH);
}

void warmup_restart_step(Chain *chain, double gain) {
    Warmup *warmup = chain->kernel;
    warmup->averaging = dual_averaging_new(chain->step_size, gain, max_step(warmup));
}

/* One point gives variance = 1 / |gradient|, between the guesses 1 and 1 / gradient^2. */
static void guess_scale(Metric *metric, const double *gradient) {
    metric_clear_shape(metric);
    for (size_t i = 0; i < metric->dim; i++)
        metric->scale[i] = 1 / sqrt(MAX(fabs(gradient[i]), 1));
}

/* Trajectories shed height slowly, so a chain that starts far below the typical set is first
 * brought nearer by optimising. It stops short of the mode, and stays dispersed. */
static bool approach(Chain *chain, Error *error) {
    Warmup *warmup = chain->kernel;
    Particle *near = warmup->scratch;
    ModeSearch search;
    double min_gain = APPROACH_GAIN + APPROACH_GAIN_PER_DIM * (double)chain->dim;
    memcpy(near->x, chain->point.x, chain->dim * sizeof(double));
    if (!mode_approach(chain->target, near->x, chain->point.lp, min_gain, &search, error))
        return false;
    chain->gradients += search.gradients;
    Eval eval = chain_density(chain, near->x, &near->lp, near->gradient, error);
    if (eval == EVAL_OK)
        particle_accept(near, chain);
    return eval != EVAL_FAIL;
}

/* If no new start is found, the chain goes on from where it was. */
static bool start_again(Chain *chain, Error *error) {
    Warmup *warmup = chain->kernel;
    particle_place(warmup->scratch, chain);
    if (!scout_start(chain, error)) {
        particle_accept(warmup->scratch, chain);
        if (error->kind != ERROR_START)
            return false;
    }
    windows_turn(&warmup->windows);
    windows_turn(&warmup->windows);
    warmup->matched = warmup->near_normal = false;
    warmup->started_at = warmup->window.start;
    warmup->stage = STAGE_FAR;
    chain->needs_setup = true;
    return true;
}

bool warmup_setup(Chain *chain, Error *error) {
    Warmup *warmup = chain->kernel;
    if (warmup->stage == STAGE_LOST)
        return start_again(chain, error);
    if (warmup->stage == STAGE_FAR) {
        if (chain->warmup > 0 && !approach(chain, error))
            return false;
        warmup->stage = STAGE_FRESH;
        chain->needs_setup = true;
        return true;
    }
    bool fresh = warmup->stage == STAGE_FRESH;
    if (fresh && chain->warmup > 0 && warmup->settings.metric != METRIC_UNIT)
        guess_scale(&warmup->metric, chain->point.gradient);
    if (warmup->settings.tunes_step) {
        StepSearch search = {&warmup->metric, warmup->matched ? stride_matched : stride_plain,
                             max_step(warmup), warmup->scratch};
        double step_size = isnan(chain->step_size) ? INITIAL_STEP : chain->step_size;
        if (!step_size_search(chain, &search, &step_size, error))
            return false;
        /* With no warm-up, a step that suits this one point has to serve everywhere. */
        chain->step_size = chain->warmup > 0 ? step_size : step_size / 2;
        warmup_restart_step(chain, fresh ? ALONE_GAIN : WINDOW_GAIN);
    }
    if (fresh)
        warmup->stage = chain->warmup > 0 ? STAGE_ALONE : STAGE_DONE;
    return true;
}

static void refit_alone(Warmup *warmup, int64_t iteration) {
    const Windows *windows = &warmup->windows;
    if (warmup->settings.metric != METRIC_UNIT && windows_count(windows) >= 3)
        fisher_fit_scale(&warmup->metric, &windows, 1);
    if (iteration % ALONE_WINDOW == 0 && iteration < warmup->window.end &&
        windows->current.count >= 2)
        windows_turn(&warmup->windows);
}

/* Steps that adaptation has only tried out, well above their average, say nothing. */
static bool is_rough(const Chain *chain, const Transition *transition) {
    const Warmup *warmup = chain->kernel;
    double rough_energy = warmup_is_wary(warmup) ? STILL_ROUGH_ENERGY : ROUGH_ENERGY;
    bool is_sharp = transition->divergent || transition->energy_rise > rough_energy ||
                    transition->split_rise > ROUGH_ENERGY;
    return is_sharp &&
           (warmup->stage == STAGE_STEP ||
            (warmup->averaging.count >= FIRST_TRIALS &&
             chain->step_size < USUAL_STEP_RANGE * dual_averaging_result(&warmup->averaging)));
}

void warmup_adapt(Chain *chain, const Transition *transition) {
    Warmup *warmup = chain->kernel;
    int64_t iteration = chain->totals[PHASE_WARMUP].iterations;
    windows_add(&warmup->windows, &chain->point);
    warmup->window.acceptance_sum += transition->balanced_acceptance;
    warmup->window.rough += is_rough(chain, transition);
    if (warmup->stage == STAGE_ALONE)
        refit_alone(warmup, iteration);
    if (warmup->settings.tunes_step)
        chain->step_size = dual_averaging_update(
            &warmup->averaging, warmup->target_accept,
            warmup->stage == STAGE_STEP ? transition->balanced_acceptance : transition->acceptance);
    chain->parked = iteration >= warmup->window.end;
}

void warmup_visit(Chain *chain, Codec *codec) {
    Warmup *warmup = chain->kernel;
    metric_visit(&warmup->metric, codec);
    CODEC_ENUM(codec, &warmup->stage, STAGE_COUNT);
    codec_bool(codec, &warmup->matched);
    codec_bool(codec, &warmup->near_normal);
    codec_int(codec, &warmup->repeats, WARMUP_MAX_REPEATS);
    codec_bool(codec, &warmup->tuned_apart);
    codec_double(codec, &warmup->target_accept);
    if (warmup->stage == STAGE_DONE)
        return;
    codec_i64(codec, &warmup->window.start);
    codec_i64(codec, &warmup->window.end);
    dual_averaging_visit(&warmup->averaging, codec);
    windows_visit(&warmup->windows, codec);
    codec_i64(codec, &warmup->started_at);
    codec_i64(codec, &warmup->window.gradients_before);
    codec_i64(codec, &warmup->window.rough);
    codec_double(codec, &warmup->window.acceptance_sum);
}

void warmup_describe(Chain *chain, ChainFacts *facts) {
    Warmup *warmup = chain->kernel;
    facts->metric = metric_name(&warmup->metric);
    facts->metric_rank = warmup->metric.rank;
    facts->inverse_mass = metric_variances(&warmup->metric);
    if (warmup_is_wary(warmup))
        facts->raised_target = warmup->target_accept;
    facts->tuned_apart = warmup->tuned_apart;
}
