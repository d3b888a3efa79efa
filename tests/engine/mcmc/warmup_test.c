/* The default sampler from start to end: right, thrifty, and never falsely confident. */
#include "mcmc/group.h"
#include "mcmc/nuts.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>

#include <cmocka.h>

static SamplerSettings *sampler;

static ChainSettings usual(uint64_t seed) {
    return (ChainSettings){sampler, 4, 1000, 1, WARMUP_AUTO, .seed = seed};
}

static TestRun sample(ChainSettings settings, size_t dim, TestDensity *density) {
    TestRun run = test_run_new(settings, test_target(dim, density, NULL));
    test_run_finish(&run);
    return run;
}

static ChainFacts facts_of(const TestRun *run, size_t chain) {
    return chain_facts(chain_set_chain(run->set, chain));
}

static double variance(const TestRun *run, size_t i) {
    return test_run_moment(run, i, 2) - pow(test_run_moment(run, i, 1), 2);
}

/* The sufficient statistics of a line through 1,000 points near x = 2,000, with a residual sd of
 * 20,000: far from a random start, badly scaled, and correlated at 0.99999. */
static double far_regression(const TestTarget *self, const double *x, double *gradient) {
    (void)self;
    const double n = 1000, centre = 2000, spread = 100;
    double level = x[0] + centre * x[1] - 60000, slope = x[1] - 1500, precision = exp(-2 * x[2]);
    double squares = n * (4e8 + level * level + spread * slope * slope);
    gradient[0] = -precision * n * level;
    gradient[1] = -precision * n * (level * centre + spread * slope);
    gradient[2] = precision * squares - n;
    return -0.5 * precision * squares - n * x[2];
}

static void a_badly_scaled_regression_is_cheap_from_any_start(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        ChainSettings settings = usual(seed);
        settings.chains = seed % 2 ? 4 : 1;
        settings.warmup = seed % 4 < 2 ? WARMUP_AUTO : 300;
        TestRun run = sample(settings, 3, far_regression);
        double sd = 20000 / sqrt(1000 * 100);
        assert_true(fabs(test_run_moment(&run, 1, 1) - 1500) < 0.2 * sd);
        assert_true(fabs(sqrt(variance(&run, 1)) / sd - 1) < 0.2);
        for (size_t c = 0; c < settings.chains; c++) {
            assert_string_equal(facts_of(&run, c).metric, "dense");
            assert_true(facts_of(&run, c).gradients < 15000);
            assert_int_equal(facts_of(&run, c).gradients, run.targets[c].gradients);
            assert_int_equal(facts_of(&run, c).phases[PHASE_SAMPLING].divergences, 0);
        }
        test_run_free(&run);
    }
}

/* Its gradient is constant all the way from a random start. */
static double far_laplace(const TestTarget *self, const double *x, double *gradient) {
    (void)self;
    gradient[0] = copysign(1e-3, 50000 - x[0]);
    return -1e-3 * fabs(x[0] - 50000);
}

static void a_long_straight_slope_is_climbed(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        TestRun run = sample(usual(seed), 1, far_laplace);
        assert_float_equal(test_run_moment(&run, 0, 1), 50000, 250);
        assert_float_equal(sqrt(variance(&run, 0)), 1414, 250);
        test_run_free(&run);
    }
}

static void any_length_of_warm_up_is_kept_and_gives_right_draws(void **state) {
    (void)state;
    const int64_t lengths[] = {0, 1, 2, 19, 20, 21, 35, 64, 65, 100, 1000};
    NutsSettings *nuts = (NutsSettings *)sampler;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (nuts->metric = METRIC_AUTO; nuts->metric <= METRIC_DENSE; nuts->metric++) {
            ChainSettings settings = usual(i);
            settings.warmup = lengths[i];
            TestRun run = sample(settings, 2, density_log_gammas);
            assert_int_equal(facts_of(&run, 3).phases[PHASE_WARMUP].iterations, lengths[i]);
            /* digamma(2) and trigamma(5). */
            assert_float_equal(test_run_moment(&run, 0, 1), 0.42278, 0.12);
            assert_float_equal(variance(&run, 1), 0.22132, 0.05);
            test_run_free(&run);
        }
    }
    nuts->metric = METRIC_AUTO;
}

static void tuning_is_frozen_while_sampling(void **state) {
    (void)state;
    ChainSettings settings = usual(1);
    TestRun run = test_run_new(settings, test_target(4, density_log_gammas, NULL));
    chain_set_extend(run.set, 1);
    test_run_finish(&run);
    ChainFacts before = facts_of(&run, 0);
    double first_variance = before.inverse_mass[0];
    chain_set_extend(run.set, settings.draws);
    test_run_finish(&run);
    assert_true(facts_of(&run, 0).step_size == before.step_size);
    assert_true(facts_of(&run, 0).inverse_mass[0] == first_variance);
    assert_true(facts_of(&run, 3).inverse_mass[0] == first_variance);
    assert_true(isnan(before.ebfmi) && facts_of(&run, 0).ebfmi > 0.7);
    test_run_free(&run);
}

/* Independent normals, but for their sum, which is pinned thirty times more tightly. */
static double pinned_sum(const TestTarget *self, const double *x, double *gradient) {
    size_t dim = self->target.dim;
    double lp = density_standard_normal(self, x, gradient), sum = 0, stiffness = 900 / (double)dim;
    for (size_t i = 0; i < dim; i++)
        sum += x[i];
    for (size_t i = 0; i < dim; i++)
        gradient[i] -= stiffness * sum;
    return lp - 0.5 * stiffness * sum * sum;
}

static void one_stiff_direction_is_found_among_many(void **state) {
    (void)state;
    const size_t dims[] = {300, 15000};
    for (size_t i = 0; i < COUNT_OF(dims); i++) {
        ChainSettings settings = usual(1);
        settings.chains = 2;
        settings.draws = 20;
        TestRun run = sample(settings, dims[i], pinned_sum);
        ChainFacts facts = facts_of(&run, 0);
        assert_string_equal(facts.metric, "low_rank");
        /* With the stiff direction left as it is, any longer step is unstable. */
        assert_true(facts.step_size > 2.0 / 30);
        assert_true(fabs(-2 * test_run_row(&run, 1, 19)[0] / (double)dims[i] - 1) <
                    5 * sqrt(2 / (double)dims[i]));
        assert_true(chain_set_memory(run.set) < 100 << 20);
        test_run_free(&run);
    }
}

/* Half of the mass lies at -1.5 with sd 0.1, and half at 1.5 with sd 0.0001. */
static double two_modes(const TestTarget *self, const double *x, double *gradient) {
    (void)self;
    double sd = x[0] < 0 ? 0.1 : 1e-4, z = (x[0] - copysign(1.5, x[0])) / sd;
    gradient[0] = -z / sd;
    return -0.5 * z * z - log(sd);
}

static void chains_in_separate_modes_stay_there_and_all_move(void **state) {
    (void)state;
    ChainSettings settings = usual(1);
    settings.init_values =
        (const double *[]){(double[]){-1.5}, (double[]){1.5}, (double[]){-1.4}, (double[]){-1.6}};
    TestRun run = sample(settings, 1, two_modes);
    for (size_t c = 0; c < settings.chains; c++) {
        assert_float_equal(test_run_row(&run, c, 999)[run.first_output], c == 1 ? 1.5 : -1.5, 0.5);
        assert_true(facts_of(&run, c).tuned_apart);
        assert_true(facts_of(&run, c).phases[PHASE_SAMPLING].acceptance > 0.7);
    }
    test_run_free(&run);
}

/* Two narrow normals at -1.5 and 1.5; the data is how much less log mass the first has. */
static double unequal_modes(const TestTarget *self, const double *x, double *gradient) {
    double z = (x[0] - copysign(1.5, x[0])) / 0.1;
    gradient[0] = -z / 0.1;
    /* The barrier keeps even the first long steps from crossing. */
    if (fabs(x[0]) < 0.5)
        return -INFINITY;
    return -0.5 * z * z - (x[0] < 0 ? *(const double *)self->data : 0);
}

/* Over several jobs, those whose chains end in different modes. */
static int count_split_jobs(double deficit) {
    int split = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        ChainSettings settings = usual(seed);
        settings.draws = 1;
        TestRun run = test_run_new(settings, test_target(1, unequal_modes, &deficit));
        test_run_finish(&run);
        split += fabs(test_run_moment(&run, 0, 1)) < 1.1;
        test_run_free(&run);
    }
    return split;
}

static void only_modes_of_negligible_mass_are_abandoned(void **state) {
    (void)state;
    assert_true(count_split_jobs(0) >= 15);
    assert_true(count_split_jobs(8) >= 15);
    assert_true(count_split_jobs(40) <= 1);
}

/* Three modes with barriers between them. Nearly all the mass is at 1.9, but few starts lead there.
 * Most lead to -1, which has far more than 0.9. */
static double hidden_mode(const TestTarget *self, const double *x, double *gradient) {
    (void)self;
    double centre = x[0] < 0.2 ? -1 : x[0] < 1.7 ? 0.9 : 1.9, z = (x[0] - centre) / 0.01;
    gradient[0] = -z / 0.01;
    return -0.5 * z * z - (x[0] < 0.2 ? 40 : x[0] < 1.7 ? 80 : 0);
}

static void restarts_do_not_herd_chains_into_the_commonest_mode(void **state) {
    (void)state;
    int n_restarted = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        ChainSettings settings = usual(seed);
        settings.draws = 1;
        TestRun run = sample(settings, 1, hidden_mode);
        bool restarted = false;
        for (size_t c = 0; c < settings.chains; c++)
            restarted |= ((Warmup *)chain_set_chain(run.set, c)->kernel)->started_at > 0;
        if (restarted)
            assert_float_equal(test_run_moment(&run, 0, 1), 1.9, 0.05);
        n_restarted += restarted;
        test_run_free(&run);
    }
    assert_true(n_restarted >= 15);
}

/* Equal masses, though the spike at 1.5 is higher by a factor of exp(20). */
static double spike_and_slab(const TestTarget *self, const double *x, double *gradient) {
    (void)self;
    double sd = x[0] < 0 ? 0.1 : 0.1 * exp(-20), z = (x[0] - copysign(1.5, x[0])) / sd;
    gradient[0] = -z / sd;
    return fabs(x[0]) < 0.5 ? -INFINITY : -0.5 * z * z - log(sd);
}

static void a_low_but_wide_mode_is_kept(void **state) {
    (void)state;
    NutsSettings *nuts = (NutsSettings *)sampler;
    for (uint64_t seed = 0; seed < 10; seed++) {
        nuts->metric = seed % 2 ? METRIC_AUTO : METRIC_UNIT;
        ChainSettings settings = usual(seed);
        settings.draws = 1;
        TestRun run = sample(settings, 1, spike_and_slab);
        for (size_t c = 0; c < settings.chains; c++)
            assert_int_equal(((Warmup *)chain_set_chain(run.set, c)->kernel)->started_at, 0);
        test_run_free(&run);
    }
}

/* Equal masses. Where x[0] > 0 the rest are a narrow ball. Elsewhere they are a far lower sheet,
 * wide in every direction but that of their sum, whose precision is the data. */
static double ball_and_sheet(const TestTarget *self, const double *x, double *gradient) {
    size_t n = self->target.dim - 1;
    double sd = x[0] < 0 ? 1 : 0.01, stiffness = x[0] < 0 ? *(const double *)self->data : 0;
    double z = (x[0] - copysign(1, x[0])) / 0.02, lp = 0.5 * (log1p(stiffness) - z * z), sum = 0;
    gradient[0] = -z / 0.02;
    for (size_t i = 1; i <= n; i++)
        sum += x[i];
    for (size_t i = 1; i <= n; i++) {
        lp -= 0.5 * x[i] * x[i] / (sd * sd) + log(sd);
        gradient[i] = -x[i] / (sd * sd) - stiffness * sum / (double)n;
    }
    return lp - 0.5 * stiffness * sum * sum / (double)n;
}

static void a_mode_that_the_metric_fits_badly_is_kept(void **state) {
    (void)state;
    NutsSettings *nuts = (NutsSettings *)sampler;
    for (uint64_t seed = 0; seed < 4; seed++) {
        const double stiffness = seed < 2 ? 1e6 : 1e9;
        nuts->metric = seed % 2 ? METRIC_AUTO : METRIC_DIAGONAL;
        ChainSettings settings = usual(seed);
        settings.warmup = 300;
        settings.draws = 1;
        TestRun run = test_run_new(settings, test_target(51, ball_and_sheet, &stiffness));
        test_run_finish(&run);
        for (size_t c = 0; c < settings.chains; c++)
            assert_int_equal(((Warmup *)chain_set_chain(run.set, c)->kernel)->started_at, 0);
        test_run_free(&run);
    }
}

static void restarts_survive_reloading(void **state) {
    (void)state;
    const double deficit = 40;
    ChainSettings settings = usual(1);
    settings.draws = 1;
    TestTarget target = test_target(1, unequal_modes, &deficit);
    TestRun plain = test_run_new(settings, target), run = test_run_new(settings, target);
    test_run_finish(&plain);
    int restarts = 0;
    for (size_t c = 0, done = 0; done < settings.chains; c = (c + 1) % settings.chains) {
        test_run_reload(&run);
        restarts += ((Warmup *)chain_set_chain(run.set, c)->kernel)->stage == STAGE_LOST;
        done = test_run_advance(&run, c) == CHAIN_DONE ? done + 1 : 0;
    }
    assert_true(restarts > 0);
    for (size_t c = 0; c < settings.chains; c++)
        assert_int_equal(facts_of(&plain, c).gradients, plain.targets[c].gradients);
    assert_memory_equal(run.rows, plain.rows, settings.chains * run.row_size * sizeof(double));
    test_run_free(&plain);
    test_run_free(&run);
}

/* An autoregression with unit variances and a correlation of 0.9. */
static double autoregression(const TestTarget *self, const double *x, double *gradient) {
    double lp = -0.5 * x[0] * x[0];
    gradient[0] = -x[0];
    for (size_t i = 1; i < self->target.dim; i++) {
        double residual = x[i] - 0.9 * x[i - 1];
        lp -= 0.5 * residual * residual / 0.19;
        gradient[i] = -residual / 0.19;
        gradient[i - 1] += 0.9 * residual / 0.19;
    }
    return lp;
}

static void a_correlated_normal_ends_with_about_one_step_a_draw(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 3; seed++) {
        TestRun run = sample(usual(seed), 60, autoregression);
        double steps = 0;
        for (int64_t draw = 0; draw < 1000; draw++)
            steps += test_run_row(&run, 0, draw)[4] / 1000;
        assert_true(steps < 2);
        assert_float_equal(variance(&run, 30), 1, 0.12);
        test_run_free(&run);
    }
}

static void a_funnel_shows_itself(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        TestRun run = sample(usual(seed), 10, density_funnel);
        bool flagged = false;
        for (size_t c = 0; c < 4; c++) {
            ChainFacts facts = facts_of(&run, c);
            flagged |= facts.phases[PHASE_SAMPLING].divergences > 0 || facts.ebfmi < 0.3;
        }
        assert_true(flagged);
        assert_true(facts_of(&run, 0).raised_target > 0.94);
        test_run_free(&run);
    }
}

/* At x[0] = -6 the funnel is 0.05 wide, so a whole step of 1 goes nowhere. */
static void a_chain_in_the_neck_moves_and_says_so(void **state) {
    (void)state;
    ChainSettings settings = {sampler, 1, .draws = 1, .thin = 1, .seed = 1};
    TestRun run = sample(settings, 2, density_funnel);
    Chain *chain = chain_set_chain(run.set, 0);
    Point *point = &chain->point;
    chain->step_size = 1;
    int moves = 0, divergences = 0;
    for (int i = 0; i < 200; i++) {
        point->x[0] = -6;
        point->x[1] = 0.05 * rng_normal(&chain->rng);
        chain_density(chain, point->x, &point->lp, point->gradient, &run.error);
        Transition transition = {0};
        assert_true(chain->type->transition(chain, &transition, &run.error));
        moves += point->x[0] != -6;
        divergences += transition.divergent;
    }
    assert_true(moves > 80 && divergences > 150);
    test_run_free(&run);
}

/* The steps have been made small already, and at x[0] = -5 four parts are enough for them. */
static void a_neck_is_reported_sooner_if_steps_are_small(void **state) {
    (void)state;
    ChainSettings settings = {sampler, 1, .draws = 1, .thin = 1, .seed = 1};
    TestRun run = sample(settings, 10, density_funnel);
    Chain *chain = chain_set_chain(run.set, 0);
    Warmup *warmup = chain->kernel;
    Point *point = &chain->point;
    chain->step_size = 0.2;
    warmup->target_accept = 0.95;
    int divergences[2] = {0};
    for (int i = 0; i < 400; i++) {
        /* The funnel's own mean energy, or one by which this place would be a wall. */
        warmup->usual_energy = i % 2 ? 10 : -30;
        for (size_t k = 0; k < chain->dim; k++)
            point->x[k] = k ? exp(-2.5) * rng_normal(&chain->rng) : -5;
        chain_density(chain, point->x, &point->lp, point->gradient, &run.error);
        Transition transition = {0};
        assert_true(chain->type->transition(chain, &transition, &run.error));
        divergences[i % 2] += transition.divergent;
    }
    assert_true(divergences[0] < 20 && divergences[1] > 60);
    test_run_free(&run);
}

/* A standard normal in three dimensions, but for 3% that is ten times as wide. */
static double contaminated(const TestTarget *self, const double *x, double *gradient) {
    double squares = -2 * density_standard_normal(self, x, gradient);
    double narrow = 0.97 * exp(-0.495 * squares), wide = 0.03e-3;
    for (size_t i = 0; i < 3; i++)
        gradient[i] *= (narrow + 0.01 * wide) / (narrow + wide);
    return log(narrow + wide) - 0.005 * squares;
}

/* Chains make about 400 trips: 50 with no tries for a tail, and 10 with long steps too. */
static void short_trajectories_still_reach_a_far_tail(void **state) {
    (void)state;
    ChainSettings settings = usual(1);
    settings.draws = 25000;
    TestRun run = sample(settings, 3, contaminated);
    int trips = 0;
    for (size_t c = 0; c < settings.chains; c++) {
        bool is_away = false;
        for (int64_t draw = 0; draw < settings.draws; draw++) {
            const double *x = test_run_row(&run, c, draw) + run.first_output;
            double distance = hypot(hypot(x[0], x[1]), x[2]);
            trips += !is_away && distance > 8;
            is_away = distance > (is_away ? 3 : 8);
        }
    }
    assert_true(trips > 150);
    assert_float_equal(sqrt(variance(&run, 0)), 1.99, 0.3);
    test_run_free(&run);
}

/* Of four chains of independent draws, the first few linger far out along one coordinate. */
static double slowness_among(size_t dim, size_t n_lingering) {
    TestRun run = test_run_new(usual(1), test_target(dim, density_standard_normal, NULL));
    Chain *chains[4];
    for (size_t c = 0; c < COUNT_OF(chains); c++) {
        Chain *chain = chains[c] = chain_set_chain(run.set, c);
        for (int draw = 0; draw < 50; draw++) {
            for (size_t i = 0; i < dim; i++)
                chain->point.x[i] = rng_normal(&chain->rng);
            chain->point.x[0] += c >= n_lingering ? 0 : c % 2 ? 6 : -6;
            windows_add(&warmup_of(chain)->windows, &chain->point);
        }
    }
    double slowness = group_slowness((Group){chains, COUNT_OF(chains)});
    test_run_free(&run);
    return slowness;
}

static void among_many_coordinates_one_lingering_chain_is_chance(void **state) {
    (void)state;
    assert_true(slowness_among(10, 1) > 10);
    assert_true(slowness_among(2000, 1) < 3);
    assert_true(slowness_among(2000, 4) > 10);
}

/* A standard normal with a steep wall at 1. */
static double walled(const TestTarget *self, const double *x, double *gradient) {
    double lp = density_standard_normal(self, x, gradient), wall = exp(8 * (x[0] - 1));
    gradient[0] -= 8 * wall;
    return lp - wall;
}

static void divergences_in_warm_up_shorten_the_steps(void **state) {
    (void)state;
    double acceptance = 0, divergences = 0;
    for (uint64_t seed = 0; seed < 5; seed++) {
        TestRun run = sample(usual(seed), 2, walled);
        assert_true(facts_of(&run, 0).raised_target > 0.85);
        acceptance += facts_of(&run, 0).phases[PHASE_SAMPLING].acceptance / 5;
        divergences += (double)facts_of(&run, 0).phases[PHASE_SAMPLING].divergences / 5;
        test_run_free(&run);
    }
    assert_true(acceptance > 0.88);
    assert_true(divergences < 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_badly_scaled_regression_is_cheap_from_any_start),
        cmocka_unit_test(a_long_straight_slope_is_climbed),
        cmocka_unit_test(any_length_of_warm_up_is_kept_and_gives_right_draws),
        cmocka_unit_test(tuning_is_frozen_while_sampling),
        cmocka_unit_test(one_stiff_direction_is_found_among_many),
        cmocka_unit_test(chains_in_separate_modes_stay_there_and_all_move),
        cmocka_unit_test(only_modes_of_negligible_mass_are_abandoned),
        cmocka_unit_test(restarts_do_not_herd_chains_into_the_commonest_mode),
        cmocka_unit_test(a_low_but_wide_mode_is_kept),
        cmocka_unit_test(a_mode_that_the_metric_fits_badly_is_kept),
        cmocka_unit_test(restarts_survive_reloading),
        cmocka_unit_test(a_correlated_normal_ends_with_about_one_step_a_draw),
        cmocka_unit_test(a_funnel_shows_itself),
        cmocka_unit_test(a_chain_in_the_neck_moves_and_says_so),
        cmocka_unit_test(a_neck_is_reported_sooner_if_steps_are_small),
        cmocka_unit_test(among_many_coordinates_one_lingering_chain_is_chance),
        cmocka_unit_test(short_trajectories_still_reach_a_far_tail),
        cmocka_unit_test(divergences_in_warm_up_shorten_the_steps),
    };
    sampler = test_sampler("nuts");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    free(sampler);
    return failed;
}
