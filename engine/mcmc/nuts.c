#include "mcmc/nuts.h"

#include "mcmc/tree.h"
#include "mcmc/warmup.h"

#include <math.h>

/* Varying the step keeps trajectories from resonating with the posterior's periods. */
#define STEP_JITTER 0.1
/* This share of trajectories, chosen at random, stop at a quarter turn. The rest go on to their
 * U-turn, and keep a chain from sticking in a tail. */
#define SHORT_SHARE 0.75

typedef struct {
    Warmup warmup;
    Tree *tree;
} Nuts;

static const OptionChoice metrics[] = {
    [METRIC_AUTO] = {.name = "auto"},         [METRIC_UNIT] = {.name = "unit"},
    [METRIC_DIAGONAL] = {.name = "diagonal"}, [METRIC_LOW_RANK] = {.name = "low_rank"},
    [METRIC_DENSE] = {.name = "dense"},
};

static const Option options[] = {
    {.name = "target_accept",
     .type = OPTION_REAL,
     .offset = offsetof(NutsSettings, target_accept),
     .fallback = 0.8,
     .max = 1,
     .above_min = true,
     .below_max = true,
     .help = "The mean acceptance that the step size aims for. Warm-up raises it on divergences."},
    {.name = "max_depth",
     .type = OPTION_INTEGER,
     .offset = offsetof(NutsSettings, max_depth),
     .fallback = 10,
     .min = 1,
     .max = TREE_MAX_DEPTH,
     .help = "How many times a trajectory may double."},
    {.name = "metric",
     .type = OPTION_CHOICE,
     .offset = offsetof(NutsSettings, metric),
     .fallback = METRIC_AUTO,
     .choices = metrics,
     .n_choices = COUNT_OF(metrics),
     .help = "The form of the mass matrix; auto chooses on held-out draws and counted cost."},
};

const OptionTable nuts_options = {options, COUNT_OF(options), sizeof(NutsSettings), NULL};

static const SamplerColumn columns[] = {
    {"lp__", false},        {"accept_stat__", false}, {"stepsize__", false}, {"treedepth__", true},
    {"n_leapfrog__", true}, {"divergent__", true},    {"energy__", false},
};

static const NutsSettings *settings_of(const Chain *chain) {
    return (const NutsSettings *)chain->settings->sampler;
}

static void needs(const SamplerSettings *settings, SamplerNeeds *needed) {
    (void)settings;
    needed->gradient = true;
}

static bool create(Chain *chain, Error *error) {
    const NutsSettings *settings = settings_of(chain);
    Nuts *nuts = chain->kernel = ARENA_NEW(chain->arena, Nuts, 1);
    WarmupSettings plan = {.metric = settings->metric,
                           .target_accept = settings->target_accept,
                           .tunes_step = true,
                           .matched_stride = settings->metric != METRIC_UNIT};
    if (!warmup_create(chain, plan, error))
        return false;
    nuts->tree = tree_new(&nuts->warmup.metric, (int)settings->max_depth, chain->arena);
    return true;
}

/* A quarter of a normal's period gives an independent draw, and a tree of depth n moves 2^(n-1)
 * steps on average. Long matched steps are accepted only if the metric fits well, and then waiting
 * for a U-turn takes twice the gradients for no gain. */
static int quarter_turn_depth(const Chain *chain) {
    const Warmup *warmup = chain->kernel;
    if (warmup->near_normal)
        return 1;
    return warmup->matched && chain->step_size > QUARTER_STEP / 2 ? 2 : TREE_MAX_DEPTH;
}

static bool run_trajectory(Chain *chain, double step_size, Transition *result, TreeSize *size,
                           Error *error) {
    Nuts *nuts = chain->kernel;
    int allowed = (int)settings_of(chain)->max_depth,
        max_depth = warmup_depth_limit(chain, allowed);
    int enough = quarter_turn_depth(chain);
    if (enough < max_depth && rng_chance(&chain->rng, SHORT_SHARE, 1))
        max_depth = enough;
    if (!tree_transition(nuts->tree, chain, &nuts->warmup.metric, warmup_stride(chain, step_size),
                         max_depth, result, size, error))
        return false;
    result->hit_max_depth = result->hit_max_depth && max_depth == allowed;
    return true;
}

/* Several trajectories as one iteration: their mean acceptance, all their steps, and the worst of
 * the rest. */
static bool run_repeats(Chain *chain, double step_size, Transition *result, TreeSize *size,
                        Error *error) {
    Warmup *warmup = chain->kernel;
    particle_place(warmup->scratch, chain);
    for (int i = 0; i < warmup->repeats; i++) {
        Transition one;
        TreeSize part;
        if (!run_trajectory(chain, step_size, &one, &part, error)) {
            particle_accept(warmup->scratch, chain);
            return false;
        }
        result->acceptance += one.acceptance / warmup->repeats;
        result->divergent |= one.divergent;
        result->hit_max_depth |= one.hit_max_depth;
        result->energy = one.energy;
        *size = (TreeSize){MAX(size->depth, part.depth), size->steps + part.steps};
    }
    return true;
}

static bool transition(Chain *chain, Transition *result, Error *error) {
    const Warmup *warmup = chain->kernel;
    double step_size = chain->step_size * (1 + STEP_JITTER * (2 * rng_uniform(&chain->rng) - 1));
    TreeSize size = {0};
    if (!(warmup->repeats > 1 ? run_repeats : run_trajectory)(chain, step_size, result, &size,
                                                              error))
        return false;
    double *column = result->columns;
    *column++ = result->acceptance;
    *column++ = step_size;
    *column++ = size.depth;
    *column++ = (double)size.steps;
    *column++ = result->divergent;
    *column = result->energy;
    return true;
}

static void describe(Chain *chain, ChainFacts *facts) {
    int repeats = ((const Warmup *)chain->kernel)->repeats;
    warmup_describe(chain, facts);
    facts->max_depth = settings_of(chain)->max_depth;
    /* E-BFMI is 2 (1 - autocorrelation). That of one trajectory is the one to judge by. */
    if (repeats > 1 && facts->ebfmi < 2)
        facts->ebfmi = 2 * (1 - pow(1 - facts->ebfmi / 2, 1.0 / repeats));
}

const KernelType nuts_kernel = {
    .columns = columns,
    .n_columns = COUNT_OF(columns),
    .default_warmup = WARMUP_USUAL_LENGTH,
    .needs = needs,
    .create = create,
    .setup = warmup_setup,
    .transition = transition,
    .adapt = warmup_adapt,
    .meet = warmup_meet,
    .visit = warmup_visit,
    .describe = describe,
};
