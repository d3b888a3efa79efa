/* Summaries, draws and diagnostics; stored models and densities. */
#include "support/fit.h"
#include "support/suite.h"

#define MODEL                                                                           \
    "'model': {'stan': 'parameters { real mu; } transformed parameters { real twice = " \
    "2 * mu; } model { mu ~ normal(0, 1); } generated quantities { matrix[2, 2] m = "   \
    "[[11, 12], [21, 22]]; real gap = not_a_number(); }'}, 'seed': 1, 'chains': 2"

static const char *fit(Daemon *daemon, const char *members) {
    return daemon_fit_id(daemon, "{" MODEL ", %s}", members);
}

static void summaries_answer_in_the_order_asked(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, "'draws': 100");
    const Reply *all = daemon_get(daemon, "/v1/jobs/%s/summary", id);
    assert_string_equal(reply_string(all, "variables.1.kind"), "transformed");
    assert_string_equal(reply_string(all, "variables.3.name"), "m[2,1]");
    assert_true(cJSON_IsNull(reply_at(all, "variables.3.rhat")));

    const Reply *some = daemon_get(daemon, "/v1/jobs/%s/summary?variables=m[1,+2],+mu,m", id);
    assert_int_equal(reply_count(some, "variables"), 6);
    assert_int_equal(reply_number(some, "variables.0.mean"), 12);
    assert_true(cJSON_Compare(reply_at(some, "variables.1"), reply_at(all, "variables.0"), true));

    const Reply *other =
        daemon_get(daemon, "/v1/jobs/%s/summary?variables=mu,lp__&quantiles=0.025,0.5", id);
    assert_true(reply_number(other, "variables.0.q50") == reply_number(all, "variables.0.q50"));
    assert_true(reply_number(other, "variables.0.q50") > reply_number(all, "variables.0.q5"));
    expect_contains(other->body, "\"q2.5\":-");
    assert_string_equal(reply_string(other, "variables.1.kind"), "sampler");

    const char *wrong[] = {"muu", "m[3,1]", "m[1]", "m[1,1]x", "mu[1]", "m[0,1]", "mu,", "m["};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        expect_problem(daemon_get(daemon, "/v1/jobs/%s/summary?variables=%s", id, wrong[i]), 422,
                       "variables", "");
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/summary?quantiles=95", id), 422, "quantiles",
                   "0 to 1");
}

static void summaries_come_as_csv_and_text(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, "'draws': 5");
    assert_string_equal(daemon_get(daemon, "/v1/jobs/%s/summary.csv?variables=m[2,1]", id)->body,
                        "name,kind,mean,sd,mcse_mean,q5,q50,q95,ess_bulk,ess_tail,rhat\n"
                        "\"m[2,1]\",generated,21,0,,21,21,21,,,\n");
    const char *text = daemon_get(daemon, "/v1/jobs/%s/summary.txt", id)->body;
    size_t width = strcspn(text, "\n");
    const char *line = text;
    for (int row = 0; row < 8; row++, line += width + 1)
        assert_int_equal(strcspn(line, "\n"), width);
    expect_contains(line, "verdict: warning\n");
}

static void a_warning_keeps_the_layout_of_the_line_that_it_quotes(void **state) {
    const char *id = reply_string(
        daemon_fit(*state, daemon_json(*state, "{'model': {'stan': 'generated quantities { int n = "
                                               "poisson_rng(-1); }'}, 'draws': 5}")),
        "id");
    expect_contains(daemon_get(*state, "/v1/jobs/%s/summary.txt", id)->body,
                    "\n 1 | generated quantities { int n = poisson_rng(-1); }\n   |   ");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/draws", id), 404, NULL, "/draws.csv?");
}

/* One draw in forty fails, so a few replays would often find no cause. */
static void a_rare_failure_of_a_generator_is_explained(void **state) {
    for (int seed = 1; seed <= 5; seed++) {
        const char *job = daemon_json(
            *state,
            "{'model': {'stan': 'generated quantities { int n = poisson_rng(normal_rng(2, 1)); "
            "}'}, 'chains': 1, 'draws': 400, 'seed': %d}",
            seed);
        expect_warning(daemon_fit(*state, job), "generated_quantities", "lambda is -");
    }
}

/* Long enough to span many blocks of the stream. */
static void csv_and_json_hold_the_same_draws(void **state) {
    enum { DRAWS = 8000 };
    Daemon *daemon = *state;
    const char *id = fit(daemon, "'draws': 8000");
    const Reply *json = daemon_get(daemon, "/v1/jobs/%s/draws.json?variables=twice,mu", id);
    const Reply *csv = daemon_get(daemon, "/v1/jobs/%s/draws.csv?variables=mu", id);
    const char *header = ".chain,.iteration,.draw,mu\n";
    assert_memory_equal(csv->body, header, strlen(header));
    char *at = csv->body + strlen(header) - 1;
    int total = 0;
    double sum = 0;
    for (int chain = 0; chain < 2; chain++) {
        const cJSON *row, *rows = reply_at(json, daemon_printf(daemon, "chains.%d.draws", chain));
        cJSON_ArrayForEach (row, rows) {
            assert_int_equal(strtol(at + 1, &at, 10), chain + 1);
            assert_int_equal(strtol(at + 1, &at, 10), total % DRAWS + 1);
            assert_int_equal(strtol(at + 1, &at, 10), ++total);
            double mu = strtod(at + 1, &at);
            assert_true(mu == row->child->next->valuedouble && 2 * mu == row->child->valuedouble);
            sum += mu;
        }
    }
    assert_int_equal(total, 2 * DRAWS);
    assert_string_equal(at, "\n");
    double mean = reply_number(daemon_await(daemon, id), "summary.variables.0.mean");
    assert_true(fabs(sum / total - mean) < 1e-12);
}

static void exports_select_rows_and_columns(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, "'draws': 10");
    const char *csv = daemon_printf(daemon, "/v1/jobs/%s/draws.csv", id);
    expect_contains(daemon_get(daemon, "%s", csv)->body, ".draw,lp__,");
    assert_string_equal(
        daemon_get(daemon, "%s?variables=m[2,1],gap&after=3&thin=4", csv)->body,
        ".chain,.iteration,.draw,\"m[2,1]\",gap\n1,4,1,21,NaN\n1,8,2,21,NaN\n2,4,3,21,NaN\n"
        "2,8,4,21,NaN\n");
    assert_string_equal(daemon_get(daemon, "%s?variables=mu&after=99", csv)->body,
                        ".chain,.iteration,.draw,mu\n");
    assert_string_equal(
        daemon_get(daemon, "/v1/jobs/%s/draws.json?variables=gap&chain=2&limit=2", id)->body,
        daemon_json(daemon,
                    "{'variables':['gap'],'chains':[{'chain':2,'draws':[['NaN'],['NaN']]}]}\n"));
    expect_problem(daemon_get(daemon, "%s?chain=3", csv), 422, "chain", "1 to 2");
    expect_problem(daemon_get(daemon, "%s?thin=1.5", csv), 422, "thin", "whole");
}

static void dropped_draws_are_summarised_but_not_served(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, "'draws': 10, 'save': ['twice']");
    assert_int_equal(reply_count(daemon_await(daemon, id), "summary.variables"), 7);
    expect_contains(daemon_get(daemon, "/v1/jobs/%s/draws.csv", id)->body, "__,twice\n");
    const char *routes[] = {"draws.csv?variables=mu", "diagnostics?variables=m",
                            "summary?quantiles=0.3"};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        expect_problem(daemon_get(daemon, "/v1/jobs/%s/%s", id, routes[i]), 409, "save", "save");
    id = fit(daemon, "'draws': 10, 'save': []");
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/draws.json", id), 409, "save", "save");
    assert_int_equal(reply_count(daemon_get(daemon, "/v1/jobs/%s/diagnostics", id), "chains"), 2);
}

static void diagnostics_describe_chains_and_variables(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, "'init': 'map', 'sampler': {'method': 'hmc', 'mass': [4], "
                                 "'check_gradient': true}");
    const Reply *reply =
        daemon_get(daemon, "/v1/jobs/%s/diagnostics?variables=mu,twice&lags=3&bins=1", id);
    assert_true(reply_number(reply, "chains.0.acceptance.sampling") > 0.5);
    assert_true(reply_number(reply, "chains.0.mass.0") == 4);
    assert_true(fabs(reply_number(reply, "chains.0.map.values.mu")) < 1e-4);
    assert_true(cJSON_IsTrue(reply_at(reply, "chains.0.gradient_check.passed")));
    assert_int_equal(reply_count(reply, "variables.0.autocorrelation"), 4);
    assert_true(fabs(reply_number(reply, "variables.0.autocorrelation.0") - 1) < 1e-12);
    assert_int_equal(reply_number(reply, "variables.1.histogram.counts.0"), 2000);
    double sd = reply_number(daemon_await(daemon, id), "summary.variables.0.sd");
    assert_true(fabs(reply_number(reply, "covariance.1.0") - 2 * sd * sd) < 1e-9);
}

static void a_stored_model_is_used_by_its_id(void **state) {
    Daemon *daemon = *state;
    const char *body = daemon_json(
        daemon,
        "{'stan': 'data { real m; } parameters { vector[2] a; } model { a ~ normal(m, 1); }'}");
    const Reply *model = expect_status(daemon_post(daemon, body, "/v1/models"), 201);
    const char *id = reply_string(model, "id");
    assert_string_equal(reply_string(model, "data.0.name"), "m");
    assert_string_equal(reply_string(model, "parameters.0.type"), "vector");
    assert_string_equal(reply_string(daemon_post(daemon, body, "/v1/models"), "id"), id);
    expect_contains(reply_string(daemon_get(daemon, "/v1/models/%s", id), "stan"), "vector[2] a;");
    expect_contains(daemon_get(daemon, "/v1/models")->body, id);
    assert_int_equal(reply_number(daemon_get(daemon, "/v1/models/normal"), "data.1.default"), 1);
    daemon_fit(daemon, daemon_json(daemon, "{'model': {'id': '%s'}, 'data': {'m': 1}}", id));
    expect_problem(daemon_get(daemon, "/v1/models/none"), 404, NULL, "none");
    expect_problem(daemon_post(daemon, "{\"stan\": \"model {\"}", "/v1/models"), 422, "stan", "");
}

static const Reply *density(Daemon *daemon, const char *program, const char *members) {
    return daemon_post(daemon,
                       daemon_json(daemon, "{'model': {'stan': '%s'}, %s}", program, members),
                       "/v1/density");
}

static void densities_include_the_jacobian(void **state) {
    const char *program =
        "parameters { real<lower=0> s; } model { target += -s; if (s > 9) reject(s); }";
    const Reply *reply = density(*state, program, "'points': [[1], [3]]");
    assert_string_equal(reply_string(reply, "names.0"), "s");
    assert_true(fabs(reply_number(reply, "points.0.log_density") - (1 - M_E)) < 1e-12);
    assert_true(fabs(reply_number(reply, "points.0.gradient.0") - (1 - M_E)) < 1e-12);
    assert_true(fabs(reply_number(reply, "points.0.values.0") - M_E) < 1e-12);
    assert_string_equal(reply_string(reply, "points.1.log_density"), "-Inf");
    expect_problem(density(*state, program, "'points': [[1, 2]]"), 422, "points", "has 1 ");
    expect_problem(density(*state, program, "'points': [[null]]"), 422, "points[1,1]", "null");
    expect_problem(density(*state, program, "'seed': 1"), 422, "points", "list");
}

static void data_keeps_its_bits(void **state) {
    const Reply *reply = density(
        *state, "data { array[9] real x; } generated quantities { array[9] real y = x; }",
        "'points': [[]], 'data': {'x': [NaN, 'NaN', -Infinity, '+inf', Inf, 1.0000000000000002, "
        "9007199254740991, 0.1, 1.7976931348623157e308]}");
    expect_contains(reply->body,
                    daemon_json(*state, "['NaN','NaN','-Inf','Inf','Inf',1.0000000000000002,"
                                        "9007199254740991,0.1,1.7976931348623157e+308]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summaries_answer_in_the_order_asked),
        cmocka_unit_test(summaries_come_as_csv_and_text),
        cmocka_unit_test(a_warning_keeps_the_layout_of_the_line_that_it_quotes),
        cmocka_unit_test(a_rare_failure_of_a_generator_is_explained),
        cmocka_unit_test(csv_and_json_hold_the_same_draws),
        cmocka_unit_test(exports_select_rows_and_columns),
        cmocka_unit_test(dropped_draws_are_summarised_but_not_served),
        cmocka_unit_test(diagnostics_describe_chains_and_variables),
        cmocka_unit_test(a_stored_model_is_used_by_its_id),
        cmocka_unit_test(densities_include_the_jacobian),
        cmocka_unit_test(data_keeps_its_bits),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
