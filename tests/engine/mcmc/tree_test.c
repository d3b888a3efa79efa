/* NUTS leaves its target invariant, and these tests notice when it is broken on purpose. The tree's
 * own source is compiled here once more, with its randomness and dynamics under the test's control.
 */
#include "mcmc/nuts.h"
#include "mcmc/split.h"
#include "mcmc/tree.h"
#include "mcmc/warmup.h"
#include "support/invariance.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef enum {
    SOUND,
    BIASED_CHOICE,
    FORWARD_ONLY,
    WRONG_WEIGHTS,
    NO_INNER_TURNS,
    NO_INNER_EXTRA_TURNS,
} Mutation;

/* A step goes two places along the orbit, or one from a high energy. */
enum { DEPTH = 3, MAX_CHOICES = (1 << DEPTH) - 1, STEP = 2 };
enum { REACH = STEP * MAX_CHOICES, ORBIT_LENGTH = 3 * REACH + 2 };

/* A fixed orbit, and one path through the tree's random choices. */
typedef struct {
    double momenta[ORBIT_LENGTH][2], energies[ORBIT_LENGTH];
    int short_depth;
    uint64_t reversals;
    bool choices[MAX_CHOICES];
    int made;
    double probability;
} Script;

static Mutation mutation;
static Script *script; /* NULL for real dynamics and randomness */
static const double *whole_sum;

static uint64_t controlled_bits(Rng *rng) {
    return mutation == FORWARD_ONLY ? 0 : script ? script->reversals : rng_bits(rng);
}

static bool controlled_chance(Rng *rng, double part, double whole) {
    double chance = fmin(part / whole, 1);
    if (mutation == BIASED_CHOICE)
        chance = fmin(2 * chance, 1);
    if (!script)
        return rng_uniform(rng) < chance;
    bool choice = script->choices[script->made++];
    script->probability *= choice ? chance : 1 - chance;
    return choice;
}

static double controlled_exp(double x) {
    return exp(mutation == WRONG_WEIGHTS ? 0.8 * x : x);
}

static void place_on_orbit(Particle *particle, double position) {
    particle->x[0] = position;
    particle->energy = script->energies[(int)position];
    memcpy(particle->momentum, script->momenta[(int)position], sizeof script->momenta[0]);
}

static void controlled_launch(Particle *particle, Chain *chain, const Metric *metric) {
    if (script)
        place_on_orbit(particle, chain->point.x[0]);
    else
        particle_launch(particle, chain, metric);
}

static Split controlled_step(Integrator *integrator, Stride stride, const Particle *from,
                             Particle *to) {
    if (!script)
        return split_step(integrator, stride, from, to);
    place_on_orbit(to, from->x[0] + stride.drift);
    return SPLIT_NEEDLESS;
}

static bool controlled_join(size_t padded, const Momenta *early, const Momenta *late, double *sum) {
    bool turned = SIMD_CHOOSE(dynamics)->join(padded, early, late, sum);
    if (sum == whole_sum || (mutation != NO_INNER_TURNS && mutation != NO_INNER_EXTRA_TURNS))
        return turned;
    return mutation == NO_INNER_EXTRA_TURNS &&
           (sum[0] * early->first[0] + sum[1] * early->first[1] <= 0 ||
            sum[0] * late->last[0] + sum[1] * late->last[1] <= 0);
}

static const Dynamics controlled_dynamics = {.join = controlled_join};

#define tree_new controlled_tree_new
#define tree_transition controlled_tree_transition
#define rng_bits controlled_bits
#define rng_chance controlled_chance
#define exp controlled_exp
#define particle_launch controlled_launch
#define split_step controlled_step
#undef SIMD_CHOOSE
#define SIMD_CHOOSE(name) (&controlled_##name)
#include "mcmc/tree.c" // NOLINT(bugprone-suspicious-include)
#undef rng_bits
#undef exp
#undef split_step
#undef particle_launch

/* A started chain on two log-gammas, with a unit metric and a controlled tree. */
typedef struct {
    SamplerSettings *sampler;
    TestRun run;
    Arena arena;
    Chain *chain;
    Metric metric;
    Tree *tree;
} Bench;

static Bench bench;

static int set_up(void **state) {
    (void)state;
    bench = (Bench){.sampler = test_sampler("nuts")};
    ChainSettings settings = {bench.sampler, .chains = 1, .draws = 1, .thin = 1, .seed = 1};
    bench.run = test_run_new(settings, test_target(2, density_log_gammas, NULL));
    test_run_finish(&bench.run);
    bench.chain = chain_set_chain(bench.run.set, 0);
    bench.metric = metric_new(&bench.arena, 2, 0);
    bench.tree = controlled_tree_new(&bench.metric, 6, &bench.arena);
    whole_sum = bench.tree->sums;
    mutation = SOUND;
    script = NULL;
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    test_run_free(&bench.run);
    arena_free(&bench.arena);
    free(bench.sampler);
    return 0;
}

static bool controlled_transition(Chain *chain, Transition *transition, Error *error) {
    TreePlan plan = {stride_plain(chain->step_size), .max_depth = 6, .short_depth = 6};
    return controlled_tree_transition(bench.tree, chain, &bench.metric, plan, transition,
                                      &(TreeResult){0}, error);
}

static double largest_z(Mutation chosen, double step_size) {
    mutation = chosen;
    bench.chain->step_size = step_size;
    return invariance_measure(bench.chain, controlled_transition, &law_log_gammas, 20000, 5)
        .largest_z;
}

static void broken_trees_fail_the_invariance_test(void **state) {
    (void)state;
    assert_true(largest_z(SOUND, 0.25) < INVARIANCE_LIMIT);
    assert_true(largest_z(SOUND, 0.7) < INVARIANCE_LIMIT);
    assert_true(largest_z(BIASED_CHOICE, 0.25) > INVARIANCE_LIMIT);
    assert_true(largest_z(FORWARD_ONLY, 0.25) > INVARIANCE_LIMIT);
    assert_true(largest_z(NO_INNER_TURNS, 0.25) > INVARIANCE_LIMIT);
    assert_true(largest_z(WRONG_WEIGHTS, 0.7) > INVARIANCE_LIMIT);
}

/* Sets the next path in depth-first order; false after the last. */
static bool next_path(void) {
    int last = script->made;
    while (last > 0 && script->choices[last - 1])
        script->choices[--last] = false;
    if (last > 0)
        script->choices[last - 1] = true;
    return last > 0;
}

/* The exact chance of each place on the orbit after one transition from `start`. */
static void enumerate(int start, double *chances) {
    Error error;
    TreePlan plan = {stride_plain(STEP), DEPTH, script->short_depth, STEP, .high_energy = 0.5};
    for (script->reversals = 0; script->reversals < 1 << DEPTH; script->reversals++) {
        do {
            script->made = 0;
            script->probability = 1.0 / (1 << DEPTH);
            bench.chain->point.x[0] = start;
            assert_true(controlled_tree_transition(bench.tree, bench.chain, &bench.metric, plan,
                                                   &(Transition){0}, &(TreeResult){0}, &error));
            chances[(int)bench.chain->point.x[0]] += script->probability;
        } while (next_path());
    }
}

/* Balance holds for any momenta and energies, so these wander to provoke every kind of U-turn. */
static bool orbit_is_balanced(Rng *rng) {
    Script orbit = {.short_depth = 1 + (int)(rng_bits(rng) % DEPTH)};
    script = &orbit;
    double angle = 0;
    for (int i = 0; i < ORBIT_LENGTH; i++) {
        double speed = exp(0.7 * rng_normal(rng));
        angle += 0.2 + 0.5 * rng_normal(rng);
        orbit.momenta[i][0] = speed * cos(angle);
        orbit.momenta[i][1] = speed * sin(angle);
        orbit.energies[i] = rng_normal(rng);
    }
    double chances[ORBIT_LENGTH][ORBIT_LENGTH] = {0}, worst = 0;
    for (int i = REACH; i < ORBIT_LENGTH - REACH; i++) {
        enumerate(i, chances[i]);
        for (int j = REACH; j < i; j++)
            worst = fmax(worst, fabs(exp(-orbit.energies[i]) * chances[i][j] -
                                     exp(-orbit.energies[j]) * chances[j][i]));
    }
    script = NULL;
    return worst < 1e-12;
}

static int unbalanced_orbits(Mutation chosen) {
    mutation = chosen;
    Rng rng = rng_stream(2, 0);
    int count = 0;
    for (int orbit = 0; orbit < 50; orbit++)
        count += !orbit_is_balanced(&rng);
    return count;
}

static void transitions_are_in_exact_balance(void **state) {
    (void)state;
    assert_int_equal(unbalanced_orbits(SOUND), 0);
    for (Mutation broken = BIASED_CHOICE; broken <= NO_INNER_EXTRA_TURNS; broken++)
        assert_true(unbalanced_orbits(broken) > 0);
}

/* The real kernel, on metrics that are deliberately not the target's own. */
static void every_metric_is_invariant(void **state) {
    (void)state;
    enum { DIM = 5 };
    static const double directions[3 * DIM] = {0.6, 0, 0.8, 0, 0, 0, 0.6, 0, 0, -0.8, 0.8, 0, -0.6};
    static const double variances[3] = {2, 0.5, 0.7};
    static const struct {
        MetricKind kind;
        size_t rank;
        double step_size;
        bool matched, near_normal;
        int repeats;
    } cases[] = {{METRIC_UNIT, 0, 0.6, false, false, 1},
                 {METRIC_DIAGONAL, 0, 1.1, true, false, 1},
                 {METRIC_DIAGONAL, 0, 1.2, true, true, 1},
                 {METRIC_LOW_RANK, 2, 0.4, false, false, 2},
                 {METRIC_DENSE, 3, 0.6, true, false, 1}};
    NutsSettings *nuts = (NutsSettings *)bench.sampler;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        nuts->metric = cases[i].kind;
        ChainSettings settings = {bench.sampler, 1, .draws = 1, .thin = 1, .warmup = 50, .seed = i};
        TestRun run = test_run_new(settings, test_target(DIM, density_log_gammas, NULL));
        test_run_finish(&run);
        Chain *chain = chain_set_chain(run.set, 0);
        Warmup *warmup = chain->kernel;
        Metric *metric = &warmup->metric;
        warmup->matched = cases[i].matched;
        warmup->near_normal = cases[i].near_normal;
        warmup->repeats = cases[i].repeats;
        if (cases[i].rank)
            metric_set_shape(metric, directions, variances, cases[i].rank, &bench.arena);
        assert_int_equal(metric->kind, cases[i].kind);
        chain->step_size = cases[i].step_size;
        Invariance result =
            invariance_measure(chain, chain->type->transition, &law_log_gammas, 40000, 4);
        assert_true(result.largest_z < INVARIANCE_LIMIT);
        assert_true(result.moved > 0.9);
        test_run_free(&run);
    }
}

static void draw_funnel(Rng *rng, size_t dim, double *x) {
    for (size_t i = 0; i < dim; i++)
        x[i] = rng_normal(rng) * (i ? exp(x[0] / 2) : FUNNEL_SD);
}

static void score_funnel(size_t dim, const double *x, double *z) {
    for (size_t i = 0; i < dim; i++)
        z[i] = x[i] / (i ? exp(x[0] / 2) : FUNNEL_SD);
}

static TestRun started_run(size_t dim, TestDensity *density) {
    ChainSettings settings = {bench.sampler, 1, .draws = 1, .thin = 1, .seed = dim};
    TestRun run = test_run_new(settings, test_target(dim, density, NULL));
    test_run_finish(&run);
    return run;
}

/* The step is too long for most of the funnel. In 10 dimensions momentum is overrelaxed too. */
static void split_steps_are_invariant(void **state) {
    (void)state;
    const ExactLaw law = {draw_funnel, score_funnel};
    for (size_t dim = 2; dim <= 10; dim += 8) {
        TestRun run = started_run(dim, density_funnel);
        Chain *chain = chain_set_chain(run.set, 0);
        ((NutsSettings *)bench.sampler)->max_depth = 2;
        ((Warmup *)chain->kernel)->matched = dim > 2;
        chain->step_size = 1.2;
        Invariance result = invariance_measure(chain, chain->type->transition, &law, 20000, 4);
        assert_true(result.largest_z < INVARIANCE_LIMIT);
        assert_true(result.moved > 0.75);
        test_run_free(&run);
    }
}

/* With the usual energy set too low, high trajectories and tries for a tail are common. */
static void rules_for_high_energy_are_invariant(void **state) {
    (void)state;
    for (size_t dim = 2; dim <= 8; dim += 6) {
        TestRun run = started_run(dim, density_funnel);
        Chain *chain = chain_set_chain(run.set, 0);
        ((NutsSettings *)bench.sampler)->max_depth = 2;
        Warmup *warmup = chain->kernel;
        warmup->matched = warmup->near_normal = true;
        warmup->usual_energy = (double)dim - 4 * sqrt((double)dim);
        chain->step_size = QUARTER_STEP;
        const ExactLaw law = {draw_funnel, score_funnel};
        assert_true(invariance_measure(chain, chain->type->transition, &law, 20000, 2).largest_z <
                    INVARIANCE_LIMIT);
        test_run_free(&run);
    }
}

/* Returns the step's parts, or 0 if it ends the trajectory. */
static int take_step(Integrator *integrator, Stride stride, const Particle *from, Particle *to) {
    integrator->most_parts = 0;
    bool leads_on = split_step(integrator, stride, from, to) != SPLIT_ONE_WAY &&
                    fabs(to->energy - from->energy) <= DIVERGENT_ENERGY;
    return leads_on ? MAX(integrator->most_parts, 1) : 0;
}

/* A funnel with a slab of rejected points, which a step may jump and its parts may hit. */
static double slotted_funnel(const TestTarget *self, const double *x, double *gradient) {
    double lp = density_funnel(self, x, gradient);
    return fabs(x[0] + 2) < 0.02 ? -INFINITY : lp;
}

static void every_step_that_is_taken_leads_back(void **state) {
    (void)state;
    TestRun run = started_run(2, slotted_funnel);
    Chain *chain = chain_set_chain(run.set, 0);
    Particle particles[4], *from = particles, *to = from + 1, *back = from + 2;
    for (size_t i = 0; i < COUNT_OF(particles); i++)
        particles[i] = particle_new(&bench.metric, &bench.arena);
    Integrator integrator = {chain, &bench.metric, particles + 3, .may_split = true,
                             .error = &run.error};
    Point *point = &chain->point;
    int n_split = 0;
    for (int i = 0; i < 100000; i++) {
        draw_funnel(&chain->rng, 2, point->x);
        if (chain_density(chain, point->x, &point->lp, point->gradient, &run.error) != EVAL_OK)
            continue;
        particle_launch(from, chain, &bench.metric);
        Stride stride = i % 2 ? stride_matched(1.2) : stride_plain(0.8);
        int parts = take_step(&integrator, stride, from, to);
        if (parts == 0)
            continue;
        n_split += parts > 1;
        assert_int_equal(take_step(&integrator, stride_reversed(stride), to, back), parts);
        assert_float_equal(back->x[0], from->x[0], 1e-5);
    }
    assert_true(n_split > 5000);
    test_run_free(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(broken_trees_fail_the_invariance_test, set_up, tear_down),
        cmocka_unit_test_setup_teardown(transitions_are_in_exact_balance, set_up, tear_down),
        cmocka_unit_test_setup_teardown(every_metric_is_invariant, set_up, tear_down),
        cmocka_unit_test_setup_teardown(every_step_that_is_taken_leads_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(rules_for_high_energy_are_invariant, set_up, tear_down),
        cmocka_unit_test_setup_teardown(split_steps_are_invariant, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
