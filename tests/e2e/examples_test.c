/* The worked examples in docs/examples, and what Metropolis-Hastings and HMC refuse or warn of. */
#include "support/fit.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static const Reply *run_example(Daemon *daemon, const char *name) {
    char job[4096] = "";
    FILE *file = fopen(daemon_printf(daemon, "docs/examples/%s.json", name), "r");
    assert_non_null(file);
    assert_in_range(fread(job, 1, sizeof job - 1, file), 1, sizeof job - 2);
    (void)fclose(file);
    return daemon_fit(daemon, job);
}

static void expect_acceptance(Daemon *daemon, const Reply *job, double rate, double tolerance) {
    const Reply *progress = daemon_get(daemon, "/v1/jobs/%s/progress", reply_string(job, "id"));
    for (int c = 0; c < 4; c++)
        assert_float_equal(reply_number(progress, daemon_printf(daemon, "chains.%d.acceptance", c)),
                           rate, tolerance);
}

/* The rates are the stationary ones, by quadrature. */
static void the_metropolis_examples_are_right(void **state) {
    static const struct {
        const char *file, *name;
        double acceptance, mean, variance;
    } examples[] = {
        {"mh-normal", "x", 0.390, 0, 1},
        {"mh-bivariate", "x[2]", 0.402, 0, 1},
        {"mh-gamma", "x", 0.345, 1.5, 0.75},
        {"mh-gamma-custom", "x", 0.345, 1.5, 0.75},
        {"mh-beta", "x", 0.491, 2.0 / 7, 10.0 / 392},
    };
    for (size_t k = 0; k < COUNT_OF(examples); k++) {
        const Reply *job = run_example(*state, examples[k].file);
        expect_no_warning(job);
        expect_moments(job, examples[k].name, examples[k].mean, sqrt(examples[k].variance));
        expect_acceptance(*state, job, examples[k].acceptance, 0.01);
    }
}

static void the_hmc_example_is_right(void **state) {
    const Reply *job = run_example(*state, "hmc-correlated");
    expect_no_warning(job);
    expect_acceptance(*state, job, 0.93, 0.03);
    for (int i = 1; i <= 100; i++) {
        const char *name = daemon_printf(*state, "x[%d]", i);
        expect_moments(job, name, 0, sqrt(i));
        assert_true(fit_statistic(job, name, "ess_bulk") > 2900);
    }
}

static const char *mh_job(Daemon *daemon, const char *model, const char *proposal,
                          const char *rest) {
    return daemon_json(daemon,
                       "{'model': %s, 'sampler': {'method': 'mh', 'proposal': {%s}}, 'seed': 3%s}",
                       model, proposal, rest);
}

#define NORMAL "{'name': 'normal'}"
#define PAIR "{'name': 'multi_normal'}"
#define GAMMA "{'name': 'gamma'}"
#define BETA "{'name': 'beta'}"
#define CUSTOM(functions) \
    "{'stan': 'functions { " functions " } parameters { real x; } model { x ~ normal(0, 1); }'}"
#define WALK "vector f_rng(vector from) { return from + normal_rng(0, 2); }"

static void proposals_work_in_both_spaces(void **state) {
    static const char *const proposals[] = {
        "'type': 'adaptive'",
        "'type': 'independent', 'distribution': 'beta', 'arguments': [1, 2]",
        "'type': 'normal', 'covariance': [[0.1]]",
        "'type': 'uniform', 'half_width': 3, 'space': 'unconstrained'",
        ("'type': 'independent', 'distribution': 'logistic', 'arguments': [0, 1], 'space': "
         "'unconstrained'"),
    };
    for (size_t k = 0; k < COUNT_OF(proposals); k++)
        expect_moments(daemon_fit(*state, mh_job(*state, BETA, proposals[k], ", 'thin': 5")), "x",
                       2.0 / 7, sqrt(10.0 / 392));
    const char *symmetric = "'type': 'custom', 'draw': 'f_rng', 'symmetric': true";
    expect_moments(daemon_fit(*state, mh_job(*state, CUSTOM(WALK), symmetric, "")), "x", 0, 1);
}

static void every_method_starts_from_the_mode(void **state) {
    static const char *const methods[] = {"nuts", "hmc", "mh", "slice"};
    for (size_t k = 0; k < COUNT_OF(methods); k++) {
        const char *job = daemon_json(
            *state, "{'model': " GAMMA ", 'sampler': {'method': '%s'}, 'init': 'map', 'seed': 3}",
            methods[k]);
        expect_moments(daemon_fit(*state, job), "x", 1.5, sqrt(0.75));
    }
}

static void default_hmc_follows_a_skewed_posterior(void **state) {
    int n_warned = 0;
    for (int seed = 1; seed <= 4; seed++) {
        const Reply *job = daemon_fit(
            *state,
            daemon_json(*state, "{'model': " GAMMA ", 'sampler': {'method': 'hmc'}, 'seed': %d}",
                        seed));
        n_warned += strcmp(reply_string(job, "verdict"), "ok") != 0;
    }
    assert_in_range(n_warned, 0, 2);
}

static void wrong_settings_are_refused_at_submission(void **state) {
    static const struct {
        const char *model, *proposal, *field, *words;
    } cases[] = {
        {PAIR, "'type': 'normal', 'covariance': [[1, 2], [2, 1]]", "covariance",
         "not positive definite"},
        {PAIR, "'type': 'normal', 'covariance': [[1, 1], [1, 1]]", "covariance",
         "not positive definite"},
        {PAIR, "'type': 'normal', 'covariance': [[1, 0.5], [0.2, 1]]", "covariance", "symmetric"},
        {PAIR, "'type': 'normal', 'covariance': [[1, 0]]", "covariance", "square"},
        {PAIR, "'type': 'normal', 'covariance': [[1]], 'scale': 1", "covariance", "not both"},
        {PAIR, "'type': 'normal', 'scale': [1, 0]", "scale[2]", "above 0"},
        {BETA, "'type': 'independent', 'distribution': 'unifrom'", "distribution", "unifrom"},
        {CUSTOM(WALK), "'type': 'custom', 'draw': 'f_rng'", "density", "symmetric"},
        {CUSTOM("real f_rng(real from) { return normal_rng(from, 1); }"),
         "'type': 'custom', 'draw': 'f_rng', 'symmetric': true", "draw",
         "vector f_rng(vector from)"},
        {CUSTOM(WALK "real f_lpdf(vector to) { return 0; }"),
         "'type': 'custom', 'draw': 'f_rng', 'density': 'f_lpdf'", "density",
         "vector to, vector from"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        expect_problem(
            daemon_post(*state, mh_job(*state, cases[k].model, cases[k].proposal, ""), "/v1/jobs"),
            422, daemon_printf(*state, "sampler.proposal.%s", cases[k].field), cases[k].words);
}

/* Either at submission, or as the job's error. */
static void expect_failure(Daemon *daemon, const char *job, const char *words) {
    const Reply *reply = daemon_post(daemon, job, "/v1/jobs?wait=60");
    const char *detail = reply_string(reply, reply->status == 422 ? "detail" : "error.detail");
    if (!strstr(detail, words))
        fail_msg("no '%s' in: %s", words, detail);
}

static void jobs_that_would_be_wrong_fail(void **state) {
    static const struct {
        const char *model, *proposal, *rest, *words;
    } cases[] = {
        {GAMMA, "'type': 'uniform'", ", 'init': {'x': -1}", "-1"},
        {NORMAL, "'type': 'lognormal'", ", 'init': {'x': -1}", "starts at -1"},
        {NORMAL, "'type': 'lognormal'", ", 'init': {'x': 1}", "goes on beyond 0,"},
        {GAMMA, "'type': 'independent', 'distribution': 'uniform', 'arguments': [0, 1]",
         ", 'init': {'x': 2}", "can never draw"},
        {GAMMA, "'type': 'independent', 'distribution': 'uniform', 'arguments': [0, 3]",
         ", 'init': {'x': 2}", "goes on beyond 3,"},
        {PAIR, "'type': 'normal', 'scale': [1, 1, 1]", "",
         "for 3 values, but the proposal moves 2"},
        {CUSTOM(WALK
                "real f_lpdf(vector to, vector from) { return exponential_lpdf(to - from | 1); }"),
         "'type': 'custom', 'draw': 'f_rng', 'density': 'f_lpdf'", "", "its own density rules out"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        expect_failure(*state, mh_job(*state, cases[k].model, cases[k].proposal, cases[k].rest),
                       cases[k].words);
    expect_failure(
        *state,
        daemon_json(*state, "{'model': " PAIR ", 'sampler': {'method': 'hmc', 'mass': [1, 2, 3]}}"),
        "mass has 3 values");
}

static void an_independent_proposal_finds_a_start_within_its_range(void **state) {
    const char *job = mh_job(
        *state, NORMAL, "'type': 'independent', 'distribution': 'uniform', 'arguments': [4, 16]",
        ", 'data': {'mean': 10}, 'thin': 10");
    expect_moments(daemon_fit(*state, job), "x", 10, 1);
}

static void warnings_suit_the_sampler(void **state) {
    const char *wide = "'type': 'uniform', 'half_width': 53",
               *narrow = "'type': 'normal', 'scale': 0.02";
    expect_warning(daemon_fit(*state, mh_job(*state, NORMAL, wide, "")), "acceptance",
                   "smaller steps");
    expect_warning(daemon_fit(*state, mh_job(*state, NORMAL, narrow, "")), "acceptance",
                   "larger steps");
    const char *stuck =
        mh_job(*state, NORMAL, "'type': 'normal', 'scale': 1e12", ", 'init': {'x': 1}");
    expect_warning(daemon_fit(*state, stuck), "stuck", "No chain moved");
    const char *no_mode =
        daemon_json(*state, "{'model': {'stan': 'parameters { real<lower=0> s; real x; } model { s "
                            "~ exponential(1); x ~ normal(0, s); }'},"
                            " 'init': 'map', 'seed': 3}");
    expect_warning(daemon_fit(*state, no_mode), "map", "did not converge");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_metropolis_examples_are_right),
        cmocka_unit_test(the_hmc_example_is_right),
        cmocka_unit_test(proposals_work_in_both_spaces),
        cmocka_unit_test(every_method_starts_from_the_mode),
        cmocka_unit_test(default_hmc_follows_a_skewed_posterior),
        cmocka_unit_test(wrong_settings_are_refused_at_submission),
        cmocka_unit_test(jobs_that_would_be_wrong_fail),
        cmocka_unit_test(an_independent_proposal_finds_a_start_within_its_range),
        cmocka_unit_test(warnings_suit_the_sampler),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
