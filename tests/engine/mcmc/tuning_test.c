/* What the mode search, HMC and the gradient-free samplers learn of a target. */
#include "mcmc/differences.h"
#include "mcmc/hmc.h"
#include "mcmc/mode.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>

#include <cmocka.h>

/* An autoregression, scaled from 1 / `range` to `range`, `shift` standard deviations from zero. */
typedef struct {
    size_t dim;
    double correlation, range, shift;
} Normal;

static double scale_of(const Normal *normal, size_t i) {
    return pow(normal->range, (double)(i % 3) - 1);
}

static double density_scaled(const TestTarget *self, const double *x, double *gradient) {
    const Normal *normal = self->data;
    double scales[3] = {1 / normal->range, 1, normal->range}, rho = normal->correlation;
    double lp = 0, previous = 0;
    for (size_t i = 0; i < normal->dim; i++) {
        double z = x[i] / scales[i % 3] - normal->shift, residual = z - rho * previous;
        double slope = i == 0 ? residual : residual / (1 - rho * rho);
        lp -= 0.5 * slope * residual;
        if (gradient)
            gradient[i] = -slope / scales[i % 3];
        if (gradient && i > 0)
            gradient[i - 1] += slope * rho / scales[(i - 1) % 3];
        previous = z;
    }
    return lp;
}

static TestTarget scaled_target(const Normal *normal) {
    return test_target(normal->dim, density_scaled, normal);
}

static TestRun finished(void *sampler, TestTarget target, int64_t thin) {
    TestRun run = test_run_new((ChainSettings){sampler, .chains = 2, .draws = 1000, .thin = thin,
                                               .warmup = WARMUP_AUTO, .seed = 11},
                               target);
    test_run_finish(&run);
    return run;
}

/* The moments are right, and successive draws are not much alike. */
static void expect_good_draws(const TestRun *run, const Normal *normal) {
    for (size_t i = 0; i < normal->dim; i++) {
        double mean = 0, squares = 0, lagged = 0, previous = 0;
        for (int64_t row = 0; row < 2000; row++) {
            double z = test_run_row(run, 0, row)[run->first_output + i] / scale_of(normal, i) -
                       normal->shift;
            mean += z / 2000;
            squares += z * z / 2000;
            lagged += z * previous / 2000;
            previous = z;
        }
        if (!(fabs(mean) < 0.2 && fabs(squares - 1) < 0.25 && lagged < 0.55))
            fail_msg("%zu of %zu: %g, %g, %g", i, normal->dim, mean, squares, lagged);
    }
}

static const Normal awkward[] = {
    {1, 0, 1e6, 1e6}, {1, 0, 1e-6, 1e3}, {3, 0, 1e6, 10}, {2, 0.999999, 10, 3}, {9, 0.99, 1e3, 30},
};

static void gradient_free_samplers_need_no_tuning(void **state) {
    (void)state;
    for (size_t k = 0; k < 2 * COUNT_OF(awkward); k++) {
        const Normal *normal = &awkward[k / 2];
        SamplerSettings *sampler = test_sampler(k % 2 ? "slice" : "mh");
        TestRun run =
            finished(sampler, scaled_target(normal), k % 2 ? 1 : 3 * (int64_t)normal->dim);
        expect_good_draws(&run, normal);
        test_run_free(&run);
        free(sampler);
    }
}

static void the_adaptive_walk_finds_its_step_in_many_dimensions(void **state) {
    (void)state;
    Normal normal = {300, 0, 100, 3};
    SamplerSettings *sampler = test_sampler("mh");
    TestRun run =
        test_run_new((ChainSettings){sampler, 1, 2000, 1, 600, .seed = 1}, scaled_target(&normal));
    test_run_finish(&run);
    ChainFacts facts = chain_facts(chain_set_chain(run.set, 0));
    assert_float_equal(facts.phases[PHASE_SAMPLING].acceptance, 0.234, 0.07);
    assert_float_equal(facts.step_size * sqrt(300), 2.38, 0.4);
    test_run_free(&run);
    free(sampler);
}

static void step_adaptation_reaches_its_target(void **state) {
    (void)state;
    for (int k = 0; k < 8; k++) {
        HmcSettings *hmc = (HmcSettings *)test_sampler("hmc");
        hmc->step_adaptation = k & 1 ? STEP_EMA : STEP_DUAL_AVERAGING;
        hmc->mass_tuning = k & 2 ? MASS_AUTO : MASS_NONE;
        hmc->target_accept = k & 4 ? 0.93 : 0.7;
        hmc->step_size = 1e-4;
        double acceptance = 0;
        for (uint64_t seed = 0; seed < 8; seed++) {
            ChainSettings settings = {(SamplerSettings *)hmc, 2, 300, 1, WARMUP_AUTO, .seed = seed};
            TestRun run = test_run_new(settings, test_target(10, density_standard_normal, NULL));
            test_run_finish(&run);
            ChainFacts facts = chain_facts(chain_set_chain(run.set, 0));
            acceptance += facts.phases[PHASE_SAMPLING].acceptance / 8;
            test_run_free(&run);
        }
        assert_float_equal(acceptance, hmc->target_accept, 0.3 * (1 - hmc->target_accept));
        free(hmc);
    }
}

static void mass_tuning_finds_the_variances(void **state) {
    (void)state;
    Normal normal = {3, 0.5, 5, 4};
    static const double conditional[] = {0.75, 0.6, 0.75};
    for (MassTuning tuning = MASS_HESSIAN; tuning <= MASS_ITERATIVE; tuning++) {
        HmcSettings *hmc = (HmcSettings *)test_sampler("hmc");
        hmc->mass_tuning = tuning;
        TestRun run = finished(hmc, scaled_target(&normal), 1);
        ChainFacts facts = chain_facts(chain_set_chain(run.set, 1));
        bool is_hessian = tuning == MASS_HESSIAN;
        for (size_t i = 0; i < 3; i++)
            assert_float_equal(facts.inverse_mass[i] / pow(scale_of(&normal, i), 2),
                               (is_hessian ? conditional[i] : 1), (is_hessian ? 1e-6 : 0.5));
        assert_int_equal(facts.phases[PHASE_TUNING].iterations, is_hessian ? 0 : 1550);
        expect_good_draws(&run, &normal);
        test_run_free(&run);
        free(hmc);
    }
}

static void too_long_a_step_diverges(void **state) {
    (void)state;
    HmcSettings *hmc = (HmcSettings *)test_sampler("hmc");
    hmc->mass_tuning = MASS_NONE;
    hmc->step_adaptation = STEP_FIXED;
    hmc->step_size = 2.5;
    TestRun run = finished(hmc, test_target(2, density_standard_normal, NULL), 1);
    ChainFacts facts = chain_facts(chain_set_chain(run.set, 0));
    assert_int_equal(facts.phases[PHASE_SAMPLING].divergences, 1000);
    assert_true(facts.step_size == 2.5);
    test_run_free(&run);
    free(hmc);
}

static double density_miswritten(const TestTarget *self, const double *x, double *gradient) {
    double lp = 1e5 + density_standard_normal(self, x, gradient);
    if (gradient)
        gradient[2] += *(const double *)self->data;
    return lp;
}

static void the_gradient_check_names_a_wrong_slope(void **state) {
    (void)state;
    for (int is_wrong = 0; is_wrong < 2; is_wrong++) {
        double mistake = is_wrong * 1e-3;
        HmcSettings *hmc = (HmcSettings *)test_sampler("hmc");
        hmc->check_gradient = true;
        TestRun run = finished(hmc, test_target(4, density_miswritten, &mistake), 1);
        GradientCheck check = chain_facts(chain_set_chain(run.set, 0)).gradient_check;
        assert_true(check.done && check.passed == !is_wrong && (check.passed || check.worst == 2));
        test_run_free(&run);
        free(hmc);
    }
}

static ModeSearch search_from(TestTarget target, double *x) {
    ModeSearch search;
    Error error;
    assert_true(mode_search(&target.target, SPACE_MODE, x, &search, &error));
    assert_int_equal(search.gradients, target.gradients);
    return search;
}

static void modes_are_found_at_any_scale(void **state) {
    (void)state;
    for (const Normal *normal = awkward; normal < awkward + COUNT_OF(awkward); normal++) {
        double x[9] = {1, -1, 1};
        assert_true(search_from(scaled_target(normal), x).converged);
        for (size_t i = 0; i < normal->dim; i++)
            assert_true(fabs(x[i] / scale_of(normal, i) - normal->shift) < 1e-3);
    }
}

/* Rejected outside (0, 0.01), with its mode at 0.002. */
static double density_narrow(const TestTarget *self, const double *x, double *gradient) {
    (void)self;
    gradient[0] = 1 / x[0] - 4 / (0.01 - x[0]);
    return log(x[0]) + 4 * log(0.01 - x[0]);
}

/* With no prior on x[0], it has no mode. */
static double density_flat_funnel(const TestTarget *self, const double *x, double *gradient) {
    (void)self;
    double squares = x[1] * x[1] * exp(-x[0]);
    if (gradient) {
        gradient[0] = (squares - 1) / 2;
        gradient[1] = -x[1] * exp(-x[0]);
    }
    return -(x[0] + squares) / 2;
}

static void the_search_survives_rejections_and_admits_failure(void **state) {
    (void)state;
    double x[2] = {0.0099, 1};
    assert_true(search_from(test_target(1, density_narrow, NULL), x).converged);
    assert_true(fabs(x[0] - 0.002) < 1e-7);
    assert_false(search_from(test_target(2, density_flat_funnel, NULL), x).converged);

    HmcSettings *hmc = (HmcSettings *)test_sampler("hmc");
    hmc->mass_tuning = MASS_HESSIAN;
    TestRun run = finished(hmc, test_target(2, density_flat_funnel, NULL), 1);
    ChainFacts facts = chain_facts(chain_set_chain(run.set, 0));
    assert_true(facts.unit_masses == 2 && facts.inverse_mass[0] == 1);
    test_run_free(&run);
    free(hmc);
}

static void only_the_first_chain_starts_at_the_mode(void **state) {
    (void)state;
    const Normal *normal = &awkward[2];
    SamplerSettings *sampler = test_sampler("nuts");
    TestRun run =
        test_run_new((ChainSettings){sampler, 4, 1, 1, 0, .init = INIT_MAP}, scaled_target(normal));
    for (size_t c = 0; c < 4; c++) {
        Chain *chain = chain_set_chain(run.set, c);
        test_run_advance(&run, c);
        assert_int_equal(chain->phase, PHASE_OPTIMIZING);
        test_run_advance(&run, c);
        ModeFacts mode = chain_facts(chain).mode;
        assert_true(mode.converged && fabs(mode.values[1] - 10) < 1e-4);
        assert_true(c == 0 ? chain->point.lp > -1e-8
                           : chain->point.lp < -1e-3 && chain->point.lp > -50);
    }
    test_run_free(&run);
    free(sampler);
}

/* Every parameter leans on the first, as groups do on their mean, and scales differ by 10^6. */
static double density_hierarchy(const TestTarget *self, const double *x, double *gradient) {
    const Normal *normal = self->data;
    double mean = x[0] / scale_of(normal, 0), lp = -mean * mean / 2, pull = -mean;
    for (size_t i = 1; i < normal->dim; i++) {
        double residual = x[i] / scale_of(normal, i) - mean;
        lp -= residual * residual / 2;
        pull += residual;
        gradient[i] = -residual / scale_of(normal, i);
    }
    gradient[0] = pull / scale_of(normal, 0);
    return lp;
}

static void many_curvatures_are_found_with_few_gradients(void **state) {
    (void)state;
    enum { DIM = 3000, PROBES = 61 };
    static double x[DIM], scratch[DIFFERENCES_VECTORS * DIM], curvature[DIM];
    Normal normal = {DIM, 0.6, 1e3, 0};
    for (int is_chain = 0; is_chain < 2; is_chain++) {
        TestTarget target =
            test_target(DIM, is_chain ? density_scaled : density_hierarchy, &normal);
        Chain chain = {.target = &target.target};
        Error error;
        assert_true(differences_curvature(&chain, x, PROBES, scratch, curvature, &error));
        assert_true(chain.gradients == target.gradients && chain.gradients < 4 * PROBES);
        for (size_t i = 0; i < DIM; i++) {
            double exact = is_chain ? (i % (DIM - 1) ? 1.36 : 1) / 0.64 : i ? 1 : DIM;
            double found = curvature[i] * pow(scale_of(&normal, i), 2);
            if (!(fabs(found / exact - 1) < (is_chain ? 1e-6 : 0.5)))
                fail_msg("%zu: %g, not %g", i, found, exact);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradient_free_samplers_need_no_tuning),
        cmocka_unit_test(the_adaptive_walk_finds_its_step_in_many_dimensions),
        cmocka_unit_test(step_adaptation_reaches_its_target),
        cmocka_unit_test(mass_tuning_finds_the_variances),
        cmocka_unit_test(too_long_a_step_diverges),
        cmocka_unit_test(the_gradient_check_names_a_wrong_slope),
        cmocka_unit_test(modes_are_found_at_any_scale),
        cmocka_unit_test(the_search_survives_rejections_and_admits_failure),
        cmocka_unit_test(only_the_first_chain_starts_at_the_mode),
        cmocka_unit_test(many_curvatures_are_found_with_few_gradients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
