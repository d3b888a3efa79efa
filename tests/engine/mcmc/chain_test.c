/* The framework's promises, held for every sampler in the table. */
#include "mcmc/nuts.h"
#include "mcmc/warmup.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const double precision[9] = {50, -49, 0, -49, 50, 0, 0, 0, 0.01};

static ChainSettings small_job(const SamplerSettings *sampler) {
    return (ChainSettings){sampler, .chains = 3, .draws = 30, .thin = 2, .warmup = 130, .seed = 7};
}

static TestTarget usual_target(void) {
    TestTarget target = test_target(3, density_normal, precision);
    target.failure_rate = 0.2;
    return target;
}

static bool all_done(const TestRun *run) {
    for (size_t c = 0; c < run->settings.chains; c++)
        if (!chain_is_done(chain_set_chain(run->set, c)))
            return false;
    return true;
}

/* Against a plain run: the draws, and the chains' whole saved state. */
static void assert_usual_result(TestRun *run) {
    TestRun plain = test_run_new(run->settings, usual_target());
    test_run_finish(&plain);
    size_t cells = run->settings.chains * (size_t)run->settings.draws * run->row_size;
    assert_memory_equal(run->rows, plain.rows, cells * sizeof(double));
    for (size_t c = 0; c < run->settings.chains; c++) {
        Codec a, b;
        assert_true(chain_save(chain_set_chain(run->set, c), &a, &run->error));
        assert_true(chain_save(chain_set_chain(plain.set, c), &b, &run->error));
        assert_int_equal(a.size, b.size);
        assert_memory_equal(a.bytes, b.bytes, a.size);
        free(a.bytes);
        free(b.bytes);
    }
    test_run_free(&plain);
    test_run_free(run);
}

static void for_each_sampler(void (*check)(ChainSettings)) {
    const Option *method = sampler_options.options;
    for (size_t i = 0; i < method->n_choices; i++) {
        SamplerSettings *sampler = test_sampler(method->choices[i].name);
        ChainSettings settings = small_job(sampler);
        check(settings);
        settings.warmup = WARMUP_AUTO;
        if (i == 0)
            check(settings);
        free(sampler);
    }
}

static void check_reloading(ChainSettings settings) {
    TestRun run = test_run_new(settings, usual_target());
    Rng order = rng_stream(1, 1);
    while (!all_done(&run)) {
        test_run_reload(&run);
        assert_int_not_equal(test_run_advance(&run, rng_bits(&order) % settings.chains),
                             CHAIN_FAILED);
    }
    assert_usual_result(&run);
}

static void reloading_at_every_iteration_in_any_order_keeps_the_bits(void **state) {
    (void)state;
    for_each_sampler(check_reloading);
}

/* Here steps split, and each trajectory's momentum depends on that of the last. */
static void reloading_in_a_funnel_keeps_the_bits(void **state) {
    (void)state;
    SamplerSettings *sampler = test_sampler("nuts");
    ChainSettings settings = {sampler, 1, .draws = 50, .thin = 1, .warmup = 60, .seed = 1};
    TestTarget target = test_target(10, density_funnel, NULL);
    TestRun plain = test_run_new(settings, target), run = test_run_new(settings, target);
    test_run_finish(&plain);
    while (!all_done(&run)) {
        test_run_reload(&run);
        assert_int_not_equal(test_run_advance(&run, 0), CHAIN_FAILED);
    }
    assert_memory_equal(run.rows, plain.rows, settings.draws * run.row_size * sizeof(double));
    test_run_free(&plain);
    test_run_free(&run);
    free(sampler);
}

static void check_stopping(ChainSettings settings) {
    TestRun run = test_run_new(settings, usual_target());
    Rng rng = rng_stream(1, 2);
    int stops = 0;
    for (size_t c = 0; !all_done(&run); c = (c + 1) % settings.chains) {
        run.targets[c].calls = 0;
        run.targets[c].stop_every = (int64_t)(rng_bits(&rng) % 8);
        if (test_run_advance(&run, c) != CHAIN_FAILED)
            continue;
        assert_int_equal(run.error.kind, ERROR_STOPPED);
        if (stops++ % 2)
            test_run_reload(&run);
    }
    assert_true(stops > 50);
    assert_usual_result(&run);
}

static void a_stop_at_any_evaluation_keeps_the_bits(void **state) {
    (void)state;
    for_each_sampler(check_stopping);
}

static void a_stop_in_any_meeting_keeps_the_bits(void **state) {
    (void)state;
    SamplerSettings *sampler = test_sampler("nuts");
    atomic_bool stop = false;
    ChainSettings settings = small_job(sampler);
    settings.stop = &stop;
    TestRun run = test_run_new(settings, usual_target());
    int stops = 0;
    for (size_t c = 0; !all_done(&run); c = (c + 1) % settings.chains) {
        stop = true;
        ChainStatus status = test_run_advance(&run, c);
        stop = false;
        if (status != CHAIN_FAILED)
            continue;
        assert_int_equal(run.error.kind, ERROR_STOPPED);
        stops++;
        test_run_reload(&run);
        assert_true(chain_set_meet(run.set, &run.error));
    }
    assert_true(stops >= 3);
    assert_usual_result(&run);
    free(sampler);
}

static void a_stop_between_repeated_trajectories_undoes_them_all(void **state) {
    (void)state;
    SamplerSettings *sampler = test_sampler("nuts");
    TestRun run = test_run_new(small_job(sampler), usual_target());
    chain_set_extend(run.set, 1);
    test_run_finish(&run);
    chain_set_extend(run.set, 2);
    Chain *chain = chain_set_chain(run.set, 0);
    ((Warmup *)chain->kernel)->repeats = WARMUP_MAX_REPEATS;
    double x = chain->point.x[0], lp = chain->point.lp;
    int stops = 0;
    for (;; stops++) {
        run.targets[0].calls = 0;
        run.targets[0].stop_every = stops + 1;
        if (test_run_advance(&run, 0) != CHAIN_FAILED)
            break;
        assert_true(chain->point.x[0] == x && chain->point.lp == lp);
    }
    assert_true(stops >= WARMUP_MAX_REPEATS);
    test_run_free(&run);
    free(sampler);
}

static void check_extending(ChainSettings settings) {
    TestRun run = test_run_new(settings, usual_target());
    chain_set_extend(run.set, 10);
    test_run_finish(&run);
    assert_int_equal(chain_draws(chain_set_chain(run.set, 0)), 10);
    chain_set_extend(run.set, 20);
    test_run_finish(&run);
    test_run_reload(&run);
    test_run_finish(&run);
    assert_usual_result(&run);
}

static void extending_keeps_the_bits(void **state) {
    (void)state;
    for_each_sampler(check_extending);
}

static void check_counts(ChainSettings settings) {
    TestRun run = test_run_new(settings, usual_target());
    test_run_finish(&run);
    Chain *chain = chain_set_chain(run.set, 1);
    ChainProgress progress = chain_progress(chain);
    ChainFacts facts = chain_facts(chain);
    assert_int_equal(progress.gradients, run.targets[1].gradients);
    assert_int_equal(progress.phase, PHASE_SAMPLING);
    assert_int_equal(progress.iteration, progress.planned);
    assert_true(progress.fraction == 1);
    assert_true(progress.log_pdf == test_run_row(&run, 1, 29)[0]);
    assert_int_equal(facts.phases[PHASE_SAMPLING].iterations, 60);
    if (settings.warmup != WARMUP_AUTO)
        assert_int_equal(facts.phases[PHASE_WARMUP].iterations, settings.warmup);
    int failures = 0;
    for (int64_t draw = 0; draw < settings.draws; draw++)
        failures += isnan(test_run_row(&run, 1, draw)[run.row_size - 1]) != 0;
    assert_true(failures > 0);
    assert_int_equal(facts.failed_outputs, failures);
    assert_non_null(strstr(facts.first_failure->message, "drew 0."));
    test_run_free(&run);
}

static void counts_are_honest(void **state) {
    (void)state;
    for_each_sampler(check_counts);
}

static void check_damage(ChainSettings settings) {
    TestRun run = test_run_new(settings, usual_target());
    for (size_t i = 0; i < 150; i++)
        test_run_advance(&run, i % settings.chains);
    Chain *chain = chain_set_chain(run.set, 0);
    Codec saved;
    assert_true(chain_save(chain, &saved, &run.error));
    for (size_t size = 0; size < saved.size; size += 7)
        assert_false(chain_load(chain, saved.bytes, size, &run.error));
    assert_false(chain_load(chain_set_chain(run.set, 1), saved.bytes, saved.size, &run.error));
    assert_true(chain_load(chain, saved.bytes, saved.size, &run.error));
    free(saved.bytes);
    test_run_free(&run);
}

static void damaged_checkpoints_are_refused(void **state) {
    (void)state;
    for_each_sampler(check_damage);
}

/* Version 1 of a NUTS chain lacks the last two numbers. */
static void checkpoints_of_the_first_version_resume(void **state) {
    (void)state;
    SamplerSettings *sampler = test_sampler("nuts");
    ChainSettings settings = {sampler, 2, .draws = 1500, .thin = 1, .warmup = WARMUP_AUTO};
    TestTarget target = test_target(10, density_log_gammas, NULL);
    TestRun old = test_run_new(settings, target), run = test_run_new(settings, target);
    for (size_t i = 0; i < 120; i++)
        test_run_advance(&old, i % settings.chains);
    for (size_t c = 0; c < settings.chains; c++) {
        Codec saved;
        assert_true(chain_save(chain_set_chain(old.set, c), &saved, &run.error));
        saved.bytes[0] = 1;
        assert_true(chain_load(chain_set_chain(run.set, c), saved.bytes,
                               saved.size - 2 * sizeof(double), &run.error));
        assert_true(chain_iteration(chain_set_chain(run.set, c)) > 40);
        free(saved.bytes);
    }
    test_run_finish(&run);
    assert_float_equal(test_run_moment(&run, 0, 1), 0.42278, 0.1); /* digamma(2) */
    test_run_free(&old);
    test_run_free(&run);
    free(sampler);
}

static void check_no_parameters(ChainSettings settings) {
    settings.draws = 1000;
    TestRun run = test_run_new(settings, test_target(0, density_standard_normal, NULL));
    test_run_finish(&run);
    test_run_reload(&run);
    assert_int_equal(chain_iteration(chain_set_chain(run.set, 0)), 2000);
    assert_float_equal(test_run_moment(&run, 0, 1), 0.5, 0.025);
    test_run_free(&run);
}

static void a_model_without_parameters_only_generates(void **state) {
    (void)state;
    for_each_sampler(check_no_parameters);
}

static double needs_large_first(const TestTarget *self, const double *x, double *gradient) {
    return x[0] > 50 ? density_standard_normal(self, x, gradient) : -INFINITY;
}

static void starts_use_given_values_or_explain_the_failure(void **state) {
    (void)state;
    SamplerSettings *sampler = test_sampler("nuts");
    ChainSettings settings = small_job(sampler);
    settings.init_values = (const double *[]){NULL, (double[]){1, 1}, (double[]){55, NAN}};
    TestRun run = test_run_new(settings, test_target(2, needs_large_first, NULL));

    assert_int_equal(test_run_advance(&run, 0), CHAIN_FAILED);
    assert_int_equal(run.error.kind, ERROR_START);
    assert_int_equal(run.error.position.line, 3);
    assert_non_null(strstr(run.error.message, "100 random tries: outside the support"));

    assert_int_equal(test_run_advance(&run, 1), CHAIN_FAILED);
    assert_string_equal(run.error.field, "init");
    assert_int_equal(run.targets[1].calls, 1);

    assert_int_equal(test_run_advance(&run, 2), CHAIN_MOVED);
    const double *x = chain_set_chain(run.set, 2)->point.x;
    assert_true(x[0] == 55 && x[1] != 0 && fabs(x[1]) < 2);
    test_run_free(&run);
    free(sampler);
}

static void random_starts_cover_their_range(void **state) {
    (void)state;
    enum { DIM = 20, CHAINS = 4 };
    SamplerSettings *sampler = test_sampler("nuts");
    ChainSettings settings = small_job(sampler);
    settings.chains = CHAINS;
    TestRun run = test_run_new(settings, test_target(DIM, density_standard_normal, NULL));
    int counts[DIM][CHAINS] = {0};
    for (size_t c = 0; c < CHAINS; c++) {
        assert_int_equal(test_run_advance(&run, c), CHAIN_MOVED);
        for (size_t i = 0; i < DIM; i++)
            assert_int_equal(counts[i][(int)(chain_set_chain(run.set, c)->point.x[i] + 2)]++, 0);
    }
    test_run_free(&run);
    free(sampler);
}

static void sets_past_a_limit_are_refused(void **state) {
    (void)state;
    SamplerSettings *sampler = test_sampler("nuts");
    TestTarget target = test_target(15000, density_standard_normal, NULL);
    Target *targets[] = {&target.target};
    ChainSettings settings = {sampler, 1, 1, 1, WARMUP_AUTO, .memory = 1 << 20};
    Error error;
    assert_null(chain_set_new(&settings, targets, &error));
    assert_int_equal(error.kind, ERROR_LIMIT);
    settings.memory = 0;
    ((NutsSettings *)sampler)->metric = METRIC_DENSE;
    assert_null(chain_set_new(&settings, targets, &error));
    assert_string_equal(error.field, "sampler.metric");
    free(sampler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reloading_at_every_iteration_in_any_order_keeps_the_bits),
        cmocka_unit_test(reloading_in_a_funnel_keeps_the_bits),
        cmocka_unit_test(a_stop_at_any_evaluation_keeps_the_bits),
        cmocka_unit_test(a_stop_in_any_meeting_keeps_the_bits),
        cmocka_unit_test(a_stop_between_repeated_trajectories_undoes_them_all),
        cmocka_unit_test(extending_keeps_the_bits),
        cmocka_unit_test(counts_are_honest),
        cmocka_unit_test(checkpoints_of_the_first_version_resume),
        cmocka_unit_test(damaged_checkpoints_are_refused),
        cmocka_unit_test(a_model_without_parameters_only_generates),
        cmocka_unit_test(starts_use_given_values_or_explain_the_failure),
        cmocka_unit_test(random_starts_cover_their_range),
        cmocka_unit_test(sets_past_a_limit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
