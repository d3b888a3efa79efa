#include "mcmc/nuts.h"

#include "math/random.h"
#include "mcmc/overrelax.h"
#include "mcmc/tree.h"
#include "mcmc/warmup.h"

#include <math.h>

/* Varying the step keeps trajectories from resonating with the posterior's periods. */
#define STEP_JITTER 0.1
/* This share of trajectories, chosen at random, stop at a quarter turn unless their energy is high.
 * The others go on to their U-turn, and so reach and leave the tails. */
#define SHORT_SHARE 0.9375
/* A long matched step suits only a normal's orbit, and cannot cross from a core into a wider tail.
 * Trajectories with the energy to get there take steps no longer than this. */
#define HIGH_ENERGY_SDS 3
#define HIGH_ENERGY_STEP 0.5
/* With one step for each draw, a chain seldom has the energy to reach a far tail, so it tries so
 * many more times for this much. A try that falls short costs no gradient. In many dimensions such
 * a tail is out of reach anyway. */
#define TAIL_TRIES 8
#define TAIL_ENERGY_SDS 4.5
#define MAX_TAIL_DIM 10
/* A step that needs this many parts has met a funnel, which a chain enters too seldom to be
 * trusted. The trajectory goes on, but counts as divergent. */
#define DIVERGENT_PARTS 8
/* Small steps need fewer parts at the same place. A neck, unlike a wall, has a high density and so
 * a low energy, and there this many are enough. */
#define NECK_PARTS 4
#define NECK_ENERGY_SDS (-3)
#define SMALL_STEPS_TARGET 0.85

typedef struct {
    Warmup warmup;
    Tree *tree;
    double kinetic; /* the energy of the momentum at the last draw */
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

/* A normal posterior's energy has variance dim. */
static double energy_at(const Chain *chain, double sds) {
    const Warmup *warmup = chain->kernel;
    return warmup->usual_energy + sds * sqrt((double)chain->dim);
}

static int high_divisor(const Chain *chain) {
    return (int)ceil(chain->step_size / HIGH_ENERGY_STEP);
}

static TreePlan plan_trajectory(Chain *chain, double step_size, double kinetic) {
    const Warmup *warmup = chain->kernel;
    TreePlan plan = {.stride = warmup_stride(chain, step_size),
                     .max_depth = warmup_depth_limit(chain, (int)settings_of(chain)->max_depth),
                     .short_depth = quarter_turn_depth(chain),
                     .high_energy = energy_at(chain, HIGH_ENERGY_SDS)};
    if (plan.short_depth < plan.max_depth) {
        /* In warm-up their acceptance would speak for a step that they did not take. */
        if (warmup->stage == STAGE_DONE)
            plan.high_divisor = high_divisor(chain);
        if (!rng_chance(&chain->rng, SHORT_SHARE, 1))
            plan.short_depth = TREE_MAX_DEPTH;
    }
    /* A chain that is still on its way down changes its energy too fast for either. */
    if (warmup->stage > STAGE_ALONE) {
        plan.may_split = true;
        plan.kinetic = kinetic;
    }
    return plan;
}

static int count_tail_tries(const Chain *chain) {
    const Warmup *warmup = chain->kernel;
    bool is_worthwhile = warmup->near_normal && chain->dim <= MAX_TAIL_DIM;
    return warmup->stage == STAGE_DONE && is_worthwhile ? TAIL_TRIES : 0;
}

/* False if the energy falls short, and the chain is to stay. The posterior is invariant under that,
 * since the trajectories that do run keep their draws above the same energy. */
static bool plan_tail_try(Chain *chain, double step_size, TreePlan *plan) {
    double kinetic = random_gamma(&chain->rng, 0.5 * (double)chain->dim);
    double high_energy = energy_at(chain, TAIL_ENERGY_SDS);
    if (!(kinetic - chain->point.lp > high_energy))
        return false;
    *plan = (TreePlan){.stride = warmup_stride(chain, step_size),
                       .max_depth = (int)settings_of(chain)->max_depth,
                       .high_divisor = high_divisor(chain),
                       .high_energy = high_energy,
                       .may_split = true,
                       .start_kinetic = kinetic};
    return true;
}

static bool met_a_funnel(const Chain *chain, int parts, double energy) {
    const Warmup *warmup = chain->kernel;
    bool is_neck = warmup->stage == STAGE_DONE && warmup->target_accept > SMALL_STEPS_TARGET &&
                   energy < energy_at(chain, NECK_ENERGY_SDS);
    return parts >= (is_neck ? NECK_PARTS : DIVERGENT_PARTS);
}

/* Several trajectories report their mean acceptance, all their steps, and the worst of the rest.
 * Warm-up, which reads more of a Transition, never repeats. */
static void include_earlier(Transition *latest, TreeResult *tree, const Transition *earlier,
                            TreeResult earlier_tree, int n_earlier) {
    latest->acceptance = (latest->acceptance + n_earlier * earlier->acceptance) / (n_earlier + 1);
    latest->divergent |= earlier->divergent;
    latest->hit_max_depth |= earlier->hit_max_depth;
    tree->depth = MAX(tree->depth, earlier_tree.depth);
    tree->steps += earlier_tree.steps;
}

static bool transition(Chain *chain, Transition *result, Error *error) {
    Nuts *nuts = chain->kernel;
    Warmup *warmup = &nuts->warmup;
    double step_size = chain->step_size * (1 + STEP_JITTER * (2 * rng_uniform(&chain->rng) - 1));
    double kinetic = nuts->kinetic;
    TreeResult tree = {0};
    /* Tries for a tail come first. They have no part in the acceptance, or in overrelaxation. */
    for (int i = -count_tail_tries(chain); i < warmup->repeats; i++) {
        TreePlan plan;
        if (i >= 0)
            plan = plan_trajectory(chain, step_size, kinetic);
        else if (!plan_tail_try(chain, step_size, &plan))
            continue;
        bool is_first = tree.steps == 0;
        if (is_first && i + 1 < warmup->repeats)
            particle_place(warmup->scratch, chain);
        Transition earlier = *result;
        TreeResult earlier_tree = tree;
        if (!tree_transition(nuts->tree, chain, &warmup->metric, plan, result, &tree, error)) {
            if (!is_first)
                particle_accept(warmup->scratch, chain);
            return false;
        }
        result->divergent |= met_a_funnel(chain, tree.most_parts, result->energy);
        result->hit_max_depth &= plan.max_depth == settings_of(chain)->max_depth;
        if (!is_first)
            include_earlier(result, &tree, &earlier, earlier_tree, MAX(i, 0));
        if (i >= 0)
            kinetic = tree.kinetic;
    }
    nuts->kinetic = kinetic;
    double *column = result->columns;
    *column++ = result->acceptance;
    *column++ = step_size;
    *column++ = tree.depth;
    *column++ = (double)tree.steps;
    *column++ = result->divergent;
    *column = result->energy;
    return true;
}

static void visit(Chain *chain, Codec *codec) {
    warmup_visit(chain, codec);
    if (codec->version < 2)
        return;
    Nuts *nuts = chain->kernel;
    codec_double(codec, &nuts->warmup.usual_energy);
    codec_double(codec, &nuts->kinetic);
}

static void describe(Chain *chain, ChainFacts *facts) {
    warmup_describe(chain, facts);
    facts->max_depth = settings_of(chain)->max_depth;
    /* The E-BFMI to judge by is that of one trajectory, whose jumps the rows do not show. */
    if (((const Warmup *)chain->kernel)->repeats > 1 && !isnan(facts->ebfmi))
        facts->ebfmi = overrelax_jump_variance(chain->dim) *
                       (double)chain->totals[PHASE_SAMPLING].iterations / chain->energy.squares;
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
    .visit = visit,
    .describe = describe,
};
