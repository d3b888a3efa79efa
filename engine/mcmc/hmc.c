/* The mass comes first: from the user, the Hessian, rounds of sampling, or the pooled warm-up that
 * NUTS uses. What is left of warm-up then tunes the step size for that mass. */
#include "mcmc/hmc.h"

#include "mcmc/differences.h"
#include "mcmc/mh_rule.h"
#include "mcmc/mode.h"
#include "mcmc/warmup.h"

#include <string.h>

#define DEFAULT_WARMUP 1000
/* After the pooled warm-up, when the user left the length open. */
#define DEFAULT_STEP_TUNING 200
#define MAX_STEP 1e100
#define HESSIAN_PROBES 1000

typedef struct {
    Warmup warmup; /* holds the metric; STAGE_DONE unless the pooled warm-up is under way */
    const HmcSettings *settings;
    Particle particle;
    double *scratch; /* for the Hessian and the gradient check */

    bool has_started;
    StepTuner tuner;
    int64_t round, round_draws; /* rounds done, and draws in this one */
    double *mean, *squares;     /* of this round */
    size_t unit_masses;         /* that the Hessian could not give */
    GradientCheck gradient_check;
} Hmc;

static void needs(const SamplerSettings *settings, SamplerNeeds *needed) {
    (void)settings;
    needed->gradient = true;
}

static bool is_pooling(const Hmc *hmc) {
    return hmc->warmup.stage != STAGE_DONE;
}

static int64_t round_length(const IterativeSettings *settings, int64_t round) {
    return MIN(settings->min_draws << MIN(round, 30), settings->max_draws);
}

static bool set_initial_mass(Hmc *hmc, const Chain *chain, Error *error) {
    const HmcSettings *settings = hmc->settings;
    OptionVector mass = settings->mass;
    if (mass.values && mass.count != 1 && mass.count != chain->dim) {
        error_set(error, ERROR_INVALID,
                  "mass has %zu values, but the model has %zu unconstrained parameters", mass.count,
                  chain->dim);
        return error_at_field(error, "sampler.mass");
    }
    bool is_iterative = settings->mass_tuning == MASS_ITERATIVE;
    double multiplier = is_iterative ? settings->iterative.initial_multiplier : 1;
    if (mass.values || settings->mass_tuning != MASS_NONE)
        hmc->warmup.metric.kind = METRIC_DIAGONAL;
    for (size_t i = 0; i < chain->dim; i++)
        hmc->warmup.metric.scale[i] =
            1 / sqrt(multiplier * (mass.values ? mass.values[mass.count > 1 ? i : 0] : 1));
    return true;
}

static bool create(Chain *chain, Error *error) {
    const HmcSettings *settings = (const HmcSettings *)chain->settings->sampler;
    Hmc *hmc = chain->kernel = ARENA_NEW(chain->arena, Hmc, 1);
    bool pools = settings->mass_tuning == MASS_AUTO;
    if (pools && chain->settings->warmup == WARMUP_AUTO)
        chain->warmup = WARMUP_USUAL_LENGTH + DEFAULT_STEP_TUNING;
    WarmupSettings plan = {.metric = pools ? METRIC_AUTO : METRIC_UNIT,
                           .target_accept = settings->target_accept,
                           .tunes_step = settings->step_adaptation != STEP_FIXED};
    chain->step_size = settings->step_size;
    if (!warmup_create(chain, plan, error))
        return false;
    hmc->settings = settings;
    hmc->particle = particle_new(&hmc->warmup.metric, chain->arena);
    hmc->tuner.method = settings->step_adaptation;
    hmc->tuner.target_accept = settings->target_accept;
    if (settings->check_gradient || settings->mass_tuning == MASS_HESSIAN)
        hmc->scratch = ARENA_NEW(chain->arena, double, (2 + DIFFERENCES_VECTORS) * chain->dim);
    if (settings->mass_tuning == MASS_ITERATIVE) {
        hmc->mean = ARENA_NEW(chain->arena, double, chain->dim);
        hmc->squares = ARENA_NEW(chain->arena, double, chain->dim);
        for (int64_t round = 0; round < settings->iterative.rounds; round++)
            chain->planned_tuning += round_length(&settings->iterative, round);
    }
    if (!pools || chain->warmup == 0)
        hmc->warmup.stage = STAGE_DONE;
    return pools || set_initial_mass(hmc, chain, error);
}

/* At the mode of the density that is sampled, Jacobian included. The chain itself stays at its
 * dispersed start. Where there is no mode or no curvature, the mass stays 1. */
static bool fit_hessian(Hmc *hmc, Chain *chain, Error *error) {
    size_t dim = chain->dim;
    double *mode = hmc->scratch, *curvature = mode + dim;
    memcpy(mode, chain->point.x, dim * sizeof *mode);
    ModeSearch search;
    if (!mode_search(chain->target, SPACE_UNCONSTRAINED, mode, &search, error))
        return false;
    chain->gradients += search.gradients;
    if (search.converged &&
        !differences_curvature(chain, mode, HESSIAN_PROBES, curvature + dim, curvature, error))
        return false;
    for (size_t i = 0; i < dim; i++) {
        if (search.converged && curvature[i] > 0 && isfinite(curvature[i]))
            hmc->warmup.metric.scale[i] = 1 / sqrt(curvature[i]);
        else
            hmc->unit_masses++;
    }
    return true;
}

static bool start(Hmc *hmc, Chain *chain, Error *error) {
    GradientCheck check = {0};
    if (hmc->settings->check_gradient &&
        !differences_check_gradient(chain, hmc->scratch, &check, error))
        return false;
    if (hmc->settings->mass_tuning == MASS_HESSIAN && !fit_hessian(hmc, chain, error))
        return false;
    if (hmc->settings->mass_tuning == MASS_ITERATIVE)
        chain->phase = PHASE_TUNING;
    hmc->gradient_check = check;
    hmc->has_started = chain->needs_setup = true;
    return true;
}

/* Runs at the start, and after each change of mass. */
static bool setup(Chain *chain, Error *error) {
    Hmc *hmc = chain->kernel;
    if (!hmc->has_started)
        return start(hmc, chain, error);
    if (is_pooling(hmc))
        return warmup_setup(chain, error);
    int64_t length = chain->phase == PHASE_TUNING
                         ? round_length(&hmc->settings->iterative, hmc->round)
                         : chain->warmup - chain->totals[PHASE_WARMUP].iterations;
    StepSearch search = {.metric = &hmc->warmup.metric,
                         .stride = stride_plain,
                         .max_step = MAX_STEP,
                         .scratch = hmc->warmup.scratch};
    if (hmc->tuner.method != STEP_FIXED && (length > 0 || hmc->round > 0) &&
        !step_size_search(chain, &search, &chain->step_size, error))
        return false;
    step_tuner_start(&hmc->tuner, chain->step_size, length);
    return true;
}

/* A fixed length can resonate with the posterior's periods. */
static int64_t trajectory_length(const HmcSettings *settings, Rng *rng) {
    int64_t steps = settings->leapfrog_steps;
    int64_t spread = MIN((int64_t)(settings->jitter * (double)steps), steps - 1);
    return steps - spread + (int64_t)((double)(2 * spread + 1) * rng_uniform(rng));
}

static bool transition(Chain *chain, Transition *result, Error *error) {
    Hmc *hmc = chain->kernel;
    Particle *particle = &hmc->particle;
    int64_t length = trajectory_length(hmc->settings, &chain->rng), steps = 0;
    particle_launch(particle, chain, &hmc->warmup.metric);
    double initial = particle->energy;
    for (; steps < length && !result->divergent; steps++) {
        if (!leapfrog(chain, &hmc->warmup.metric, stride_plain(chain->step_size), particle,
                      particle, error))
            return false;
        result->divergent = particle->energy - initial > DIVERGENT_ENERGY;
    }
    result->acceptance = result->divergent ? 0 : mh_probability(initial - particle->energy);
    result->balanced_acceptance = result->acceptance;
    result->energy = initial;
    if (mh_accepts(result->acceptance, &chain->rng)) {
        particle_accept(particle, chain);
        result->energy = particle->energy;
    }
    double *column = result->columns;
    *column++ = result->acceptance;
    *column++ = chain->step_size;
    *column++ = (double)steps;
    *column++ = result->divergent;
    *column = result->energy;
    return true;
}

/* A parameter that never moved in a round keeps its mass. */
static void observe_round(Hmc *hmc, Chain *chain) {
    const IterativeSettings *settings = &hmc->settings->iterative;
    double count = (double)++hmc->round_draws;
    for (size_t i = 0; i < chain->dim; i++) {
        double change = chain->point.x[i] - hmc->mean[i];
        hmc->mean[i] += change / count;
        hmc->squares[i] += change * (chain->point.x[i] - hmc->mean[i]);
    }
    if (hmc->round_draws < round_length(settings, hmc->round))
        return;
    for (size_t i = 0; i < chain->dim; i++) {
        double variance = hmc->squares[i] / (count - 1);
        if (variance > 0 && isfinite(variance))
            hmc->warmup.metric.scale[i] = sqrt(variance + settings->regularizer);
        hmc->mean[i] = hmc->squares[i] = 0;
    }
    hmc->round_draws = 0;
    if (++hmc->round == settings->rounds)
        chain->phase = PHASE_WARMUP;
    chain->needs_setup = true;
}

static void adapt(Chain *chain, const Transition *last) {
    Hmc *hmc = chain->kernel;
    if (is_pooling(hmc)) {
        warmup_adapt(chain, last);
        return;
    }
    chain->step_size = step_tuner_update(&hmc->tuner, chain->step_size, last->acceptance);
    if (chain->phase == PHASE_TUNING)
        observe_round(hmc, chain);
}

/* Once the metric is final, the chosen step adaptation takes over. */
static void meet(Chain *const *chains, size_t count, Arena *scratch) {
    warmup_meet(chains, count, scratch);
    for (size_t c = 0; c < count; c++) {
        Chain *chain = chains[c];
        Hmc *hmc = chain->kernel;
        if (hmc->warmup.stage != STAGE_STEP)
            continue;
        hmc->warmup.stage = STAGE_DONE;
        chain->needs_setup = true;
        if (chain->settings->warmup == WARMUP_AUTO)
            chain->warmup = chain->totals[PHASE_WARMUP].iterations + DEFAULT_STEP_TUNING;
    }
}

static void visit(Chain *chain, Codec *codec) {
    Hmc *hmc = chain->kernel;
    warmup_visit(chain, codec);
    codec_bool(codec, &hmc->has_started);
    step_tuner_visit(&hmc->tuner, codec);
    codec_i64(codec, &hmc->round);
    codec_i64(codec, &hmc->round_draws);
    if (chain->phase == PHASE_TUNING && hmc->mean) {
        codec_doubles(codec, hmc->mean, chain->dim);
        codec_doubles(codec, hmc->squares, chain->dim);
    }
    codec_size(codec, &hmc->unit_masses, chain->dim);
    codec_bool(codec, &hmc->gradient_check.done);
    codec_bool(codec, &hmc->gradient_check.passed);
    codec_double(codec, &hmc->gradient_check.max_error);
    codec_size(codec, &hmc->gradient_check.worst, chain->dim);
}

static void describe(Chain *chain, ChainFacts *facts) {
    const Hmc *hmc = chain->kernel;
    warmup_describe(chain, facts);
    facts->gradient_check = hmc->gradient_check;
    facts->unit_masses = hmc->unit_masses;
}

static const SamplerColumn columns[] = {
    {"lp__", false},        {"accept_stat__", false}, {"stepsize__", false},
    {"n_leapfrog__", true}, {"divergent__", true},    {"energy__", false},
};

const KernelType hmc_kernel = {
    .columns = columns,
    .n_columns = COUNT_OF(columns),
    .default_warmup = DEFAULT_WARMUP,
    .needs = needs,
    .create = create,
    .setup = setup,
    .transition = transition,
    .adapt = adapt,
    .meet = meet,
    .visit = visit,
    .describe = describe,
};
