/* Every proposal of Metropolis-Hastings, slice sampling and every tuning of HMC: each leaves its
 * target invariant, would not with a broken acceptance rule, and resumes with the same bits. */
#include "mcmc/hmc.h"
#include "mcmc/mh.h"
#include "mcmc/slice.h"
#include "support/invariance.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Two gamma variables, on their own scale. */
static double density_gammas(const TestTarget *self, const double *x, double *gradient) {
    double lp = 0;
    for (size_t i = 0; i < self->target.dim; i++) {
        lp += (log_gamma_shape(i) - 1) * log(x[i]) - x[i];
        if (gradient)
            gradient[i] = (log_gamma_shape(i) - 1) / x[i] - 1;
    }
    return lp;
}

static void draw_gammas(Rng *rng, size_t dim, double *x) {
    for (size_t i = 0; i < dim; i++)
        x[i] = exact_gamma_draw(rng, log_gamma_shape(i));
}

static void score_gammas(size_t dim, const double *x, double *z) {
    for (size_t i = 0; i < dim; i++)
        z[i] = exact_gamma_score(x[i], log_gamma_shape(i));
}

static const ExactLaw law_gammas = {draw_gammas, score_gammas};

/* A normal proposal about `pull` times the current point, plus one. */
static double pull;

static Eval propose(Target *target, const double *from, Rng *rng, double *to, Error *error) {
    (void)error;
    for (size_t i = 0; i < target->dim; i++)
        to[i] = pull * from[i] + (pull < 1) + rng_normal(rng);
    return EVAL_OK;
}

static Eval proposal_density(Target *target, const double *to, const double *from, double *lq,
                             Error *error) {
    (void)error;
    *lq = 0;
    for (size_t i = 0; i < target->dim; i++)
        *lq -= 0.5 * pow(to[i] - pull * from[i] - 1, 2);
    return EVAL_OK;
}

typedef struct {
    const char *name, *method;
    union {
        MhSettings mh;
        HmcSettings hmc;
        SliceSettings slice;
    };
    double pull;
} Variant;

static const double pair[] = {0.5, 2}, covariance[] = {1, 0.4, 0.4, 0.5};

// clang-format off
#define MH(label, ...) {label, "mh", .mh.proposal = {__VA_ARGS__}
#define HMC(label, ...) {label, "hmc", .hmc = {.step_size = 0.45, .target_accept = 0.7, .jitter = 0.5, \
    .leapfrog_steps = 3, .iterative = {2, 10, 15, 1e-8, 2}, __VA_ARGS__}}
static const Variant variants[] = {
    MH("adaptive", .type = PROPOSAL_ADAPTIVE)},
    MH("uniform", .type = PROPOSAL_UNIFORM, .half_width = 1.5)},
    MH("scale", .type = PROPOSAL_NORMAL, .scale = {pair, 2})},
    MH("covariance", .type = PROPOSAL_NORMAL, .covariance = {covariance, 2, 2})},
    MH("lognormal", .type = PROPOSAL_LOGNORMAL, .sigma = 0.8)},
    MH("independent", .type = PROPOSAL_INDEPENDENT), .pull = 0},
    MH("custom", .type = PROPOSAL_CUSTOM, .density = "given"), .pull = 0.5},
    MH("symmetric", .type = PROPOSAL_CUSTOM, .symmetric = true), .pull = 1},
    {"slice", "slice", .slice.width = NAN},
    {"wide slice", "slice", .slice.width = 5},
    /* So narrow that stepping out reaches its limit. */
    {"narrow slice", "slice", .slice.width = 0.03},
    HMC("auto", .mass_tuning = MASS_AUTO),
    HMC("auto by ema", .mass_tuning = MASS_AUTO, .step_adaptation = STEP_EMA),
    HMC("given", .mass_tuning = MASS_NONE, .step_adaptation = STEP_FIXED, .mass = {pair, 2}),
    HMC("hessian", .mass_tuning = MASS_HESSIAN, .check_gradient = true),
    HMC("iterative", .mass_tuning = MASS_ITERATIVE, .step_adaptation = STEP_EMA),
};
// clang-format on

static bool is_mh(const Variant *variant, ProposalType type) {
    return strcmp(variant->method, "mh") == 0 && variant->mh.proposal.type == type;
}

static TestRun start(Variant *variant, size_t chains, InitKind init) {
    SamplerSettings *defaults = test_sampler(variant->method);
    variant->mh.base = *defaults;
    free(defaults);
    pull = variant->pull;
    TestTarget target = test_target(
        2, is_mh(variant, PROPOSAL_LOGNORMAL) ? density_gammas : density_log_gammas, NULL);
    target.target.propose = propose;
    target.target.proposal_density = proposal_density;
    return test_run_new((ChainSettings){&variant->mh.base, .chains = chains, .draws = 10, .thin = 2,
                                        .warmup = 100, .seed = 5, .init = init},
                        target);
}

/* A mutant changes what the acceptance rule sees, and nothing else. */
typedef void Mutation(TestTarget *, const Variant *);

static TestDensity *true_density;

/* The log ratio is a fifth too small; the gradient stays true. */
static double tempered(const TestTarget *self, const double *x, double *gradient) {
    return 0.8 * true_density(self, x, gradient);
}

static void weaken_ratio(TestTarget *target, const Variant *variant) {
    (void)variant;
    true_density = target->density;
    target->density = tempered;
}

/* Cancels the lognormal proposal's correction, which is the ratio of the products of the values. */
static double gammas_over_x(const TestTarget *self, const double *x, double *gradient) {
    return density_gammas(self, x, gradient) - log(x[0] * x[1]);
}

static Eval flat_proposal(Target *target, const double *to, const double *from, double *lq,
                          Error *error) {
    (void)target, (void)to, (void)from, (void)error;
    *lq = 0;
    return EVAL_OK;
}

static void drop_hastings(TestTarget *target, const Variant *variant) {
    target->target.proposal_density = flat_proposal;
    if (is_mh(variant, PROPOSAL_LOGNORMAL))
        target->density = gammas_over_x;
}

static Invariance measure(Variant variant, Mutation *mutate) {
    TestRun run = start(&variant, 1, INIT_RANDOM);
    test_run_finish(&run);
    if (mutate)
        mutate(&run.targets[0], &variant);
    Chain *chain = chain_set_chain(run.set, 0);
    const ExactLaw *law = is_mh(&variant, PROPOSAL_LOGNORMAL) ? &law_gammas : &law_log_gammas;
    Invariance result =
        invariance_measure(chain, chain->type->transition, law, mutate ? 5000 : 20000,
                           strcmp(variant.method, "slice") == 0 ? 2 : 10);
    test_run_free(&run);
    return result;
}

static void each_leaves_its_target_invariant(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(variants); k++) {
        Invariance result = measure(variants[k], NULL);
        if (result.largest_z > INVARIANCE_LIMIT || result.moved < 0.8)
            fail_msg("%s: z is %g, and %g moved", variants[k].name, result.largest_z, result.moved);
    }
}

static void expect_caught(const Variant *variant, Mutation *mutate) {
    double z = measure(*variant, mutate).largest_z;
    if (z < INVARIANCE_LIMIT)
        fail_msg("%s: z is only %g", variant->name, z);
}

static void a_wrong_ratio_is_caught(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(variants); k++)
        expect_caught(&variants[k], weaken_ratio);
}

static void a_missing_hastings_correction_is_caught(void **state) {
    (void)state;
    for (const Variant *v = variants; v < variants + COUNT_OF(variants); v++)
        if (is_mh(v, PROPOSAL_LOGNORMAL) || is_mh(v, PROPOSAL_INDEPENDENT) ||
            (is_mh(v, PROPOSAL_CUSTOM) && v->mh.proposal.density))
            expect_caught(v, drop_hastings);
}

/* Each piece of work is first interrupted at some evaluation, and the chains are reloaded. */
static void finish_with_stops(TestRun *run, Rng *rng) {
    for (size_t done = 0, c = 0; done < run->settings.chains; c = (c + 1) % run->settings.chains) {
        run->targets[c].calls = 0;
        run->targets[c].stop_every = 1 + (int64_t)(rng_bits(rng) % (2 << rng_bits(rng) % 7));
        ChainStatus status = test_run_advance(run, c);
        run->targets[c].stop_every = 0;
        if (status == CHAIN_FAILED) {
            assert_int_equal(run->error.kind, ERROR_STOPPED);
            if (rng_bits(rng) % 2)
                test_run_reload(run);
            status = test_run_advance(run, c);
        }
        assert_int_not_equal(status, CHAIN_FAILED);
        test_run_reload(run);
        done = status == CHAIN_DONE ? done + 1 : 0;
    }
}

static void stopping_and_reloading_keep_the_bits(void **state) {
    (void)state;
    Rng rng = rng_stream(2, 0);
    for (size_t k = 0; k < 2 * COUNT_OF(variants); k++) {
        Variant variant = variants[k / 2];
        InitKind init = k % 2 ? INIT_MAP : INIT_RANDOM;
        TestRun plain = start(&variant, 2, init), broken = start(&variant, 2, init);
        test_run_finish(&plain);
        finish_with_stops(&broken, &rng);
        assert_memory_equal(plain.rows, broken.rows, 20 * plain.row_size * sizeof(double));
        ChainFacts a = chain_facts(chain_set_chain(plain.set, 1));
        ChainFacts b = chain_facts(chain_set_chain(broken.set, 1));
        assert_int_equal(a.gradients, b.gradients);
        assert_int_equal(a.mode.iterations, b.mode.iterations);
        assert_int_equal(a.gradient_check.passed, b.gradient_check.passed);
        if (!sampler_needs(&variant.mh.base, init).gradient && init == INIT_RANDOM)
            assert_int_equal(plain.targets[1].gradients, 0);
        test_run_free(&plain);
        test_run_free(&broken);
    }
}

static void tuning_ends_with_warmup(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(variants); k++) {
        Variant variant = variants[k];
        TestRun run = start(&variant, 1, INIT_RANDOM);
        Chain *chain = chain_set_chain(run.set, 0);
        while (chain->phase != PHASE_SAMPLING)
            assert_int_not_equal(test_run_advance(&run, 0), CHAIN_FAILED);
        double step_size = chain->step_size;
        test_run_finish(&run);
        assert_memory_equal(&step_size, &chain->step_size, sizeof step_size);
        assert_int_equal(chain_facts(chain).phases[PHASE_WARMUP].iterations, 100);
        assert_int_equal(chain_progress(chain).planned, chain_iteration(chain));
        test_run_free(&run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_leaves_its_target_invariant),
        cmocka_unit_test(a_wrong_ratio_is_caught),
        cmocka_unit_test(a_missing_hastings_correction_is_caught),
        cmocka_unit_test(stopping_and_reloading_keep_the_bits),
        cmocka_unit_test(tuning_ends_with_warmup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
