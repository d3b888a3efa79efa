/* Input is lenient on spelling and strict on meaning. */
#include "support/suite.h"

#define COIN                                                                        \
    "'model': {'stan': 'data { int N; array[N] int y; } "                           \
    "parameters { real<lower=0, upper=1> theta; } model { y ~ bernoulli(theta); } " \
    "generated quantities { int n = N; int total = sum(y); }'}, 'chains': 1, 'warmup': 20"

static const Reply *submit(Daemon *daemon, const char *members) {
    return daemon_post(daemon, daemon_json(daemon, "{%s}", members), "/v1/jobs?wait=50");
}

static void expect_coin(Daemon *daemon, const char *data, int n, int total) {
    const Reply *job = daemon_fit(daemon, daemon_json(daemon, "{" COIN ", 'data': %s}", data));
    assert_int_equal(reply_number(job, "summary.variables.1.mean"), n);
    assert_int_equal(reply_number(job, "summary.variables.2.mean"), total);
}

static void spellings_of_the_same_data_agree(void **state) {
    expect_coin(*state, "{'N': 3.0, 'y': [1, 0.0, 1e0]}", 3, 2);
    expect_coin(*state, "{'N': [3], 'y': [true, false, 1]}", 3, 2);
    expect_coin(*state, "{'N': 1, 'y': 1}", 1, 1);
    expect_coin(*state, "{'y': [1, 1, 1, 0], 'unused': [null, 'text', {}]}", 4, 3);
    expect_coin(*state, "{'y': []}", 0, 0);
}

static void settings_may_be_spelt_as_r_writes_them(void **state) {
    const Reply *job = submit(*state, "'model': {'name': ['normal']}, 'data': [], 'draws': 1e+02, "
                                      "'chains': [2.0], 'label': null, 'init': ['random'], "
                                      "'seed': 4294967295, 'sampler': {'method': ['slice']}");
    assert_string_equal(reply_string(job, "state"), "done");
    assert_int_equal(reply_number(job, "spec.draws"), 100);
    assert_int_equal(reply_number(job, "spec.chains"), 2);
    assert_true(reply_number(job, "spec.seed") == 4294967295.0);
}

static void wrong_data_is_refused_with_its_place(void **state) {
    static const struct {
        const char *data, *field, *words;
    } cases[] = {
        {"{'y': [1, 0.7]}", "data.y[2]", "y[2]"},
        {"{'y': [1, null]}", "data.y[2]", "null"},
        {"{'y': [1, 0, 'NA']}", "data.y[3]", "NA"},
        {"{'y': [1, '0']}", "data.y[2]", "string"},
        {"{'y': [[1, 0], [1]]}", "data.y[2]", "length 1"},
        {"{'y': [[1, 0], [1, [0]]]}", "data.y[2,2]", "is a list"},
        {"{'y': {'a': 1}}", "data.y", "object"},
        {"{'N': 3, 'y': [1, 0]}", "data.y", "[3]"},
        {"{'N': 3, 'y': [1, 0]}", "data.y", "since N is 3"},
        {"{'N': 3}", "data.y", "y"},
        {"{'N': 1, 'Y': [1]}", "data.y", "which has \"Y\""},
        {"{'N': 1, 'flips': [1], 'coin': 2}", "data.y", "unused names: \"coin\", \"flips\""},
        {"[1, 2]", "data", "object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(submit(*state, daemon_printf(*state, COIN ", 'data': %s", cases[i].data)),
                       422, cases[i].field, cases[i].words);
}

static void an_empty_list_fits_only_an_empty_matrix(void **state) {
    const char *model = "'model': {'stan': 'data { int N; matrix[N, 4] X; } parameters { real a; } "
                        "model { a ~ normal(0, 1); }'}, 'draws': 10";
    daemon_fit(*state, daemon_json(*state, "{%s, 'data': {'N': 0, 'X': []}}", model));
    const Reply *reply =
        submit(*state, daemon_printf(*state, "%s, 'data': {'N': 1, 'X': [[1, 2, 3]]}", model));
    expect_problem(reply, 422, "data.X", "[1, 4]");
    expect_problem(reply, 422, "data.X", "[1, 3]");
    reply = submit(*state,
                   daemon_printf(*state, "%s, 'data': {'N': 1, 'X': [[1], [2], [3], [4]]}", model));
    expect_problem(reply, 422, "data.X", "transposed");
}

static void wrong_settings_are_refused_with_their_place(void **state) {
    static const struct {
        const char *members, *field, *words;
    } cases[] = {
        {"'init': {'thetta': 0.5}", "init.thetta", "theta"},
        {"'init': {'theta': null}", "init.theta", "null"},
        {"'init': [{}, {}]", "init", "2 starts"},
        {"'init': 'mpa'", "init", "'map'"},
        {"'drawz': 5", "drawz", "did you mean 'draws'"},
        {"'adapt_delta': 0.9", "adapt_delta", "{\"target_accept\": ...}"},
        {"'iter': 2000", "iter", "write \"draws\""},
        {"'draws': 2.5", "draws", "integer"},
        {"'draws': '5'", "draws", "is a string"},
        {"'thin': 0", "thin", "at least 1"},
        {"'report_every': 1e18", "report_every", "at most"},
        {"'seed': 4294967296", "seed", "4294967295"},
        {"'seed': 9007199254740993", "seed", "4294967295"},
        {"'save': ['theat']", "save[1]", "'theta'"},
        {"'sampler': 'nuts'", "sampler", "object"},
        {"'sampler': {'method': 'nut'}", "sampler.method", "nuts"},
        {"'sampler': {'max_dept': 5}", "sampler.max_dept", "'max_depth'"},
        {"'sampler': {'step_size': 1}", "sampler.step_size", "hmc"},
        {"'sampler': {'method': 'mh', 'proposal': {'space': 'declared'}}", "sampler.proposal.space",
         "\" or \""},
        {"'sampler': {'target_accept': NaN}", "sampler.target_accept", "finite"},
        {"'sampler': {'method': 'hmc', 'mass': [1, -1]}", "sampler.mass[2]", "above 0"},
        {"'sampler': {'method': 'mh', 'proposal': {'type': 'independent'}}",
         "sampler.proposal.distribution", "required"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *members =
            daemon_printf(*state, COIN ", 'data': {'y': 1}, %s", cases[i].members);
        expect_problem(submit(*state, members), 422, cases[i].field, cases[i].words);
    }
    const Reply *job = submit(
        *state, "'model': {'stan': 'parameters { real<lower=0> s; real m; }'}, 'init': {'s': -1}");
    expect_contains(reply_string(job, "error.detail"),
                    "cannot start at its initial values: s is -1");
    expect_problem(submit(*state, ""), 422, "model", "required");
    expect_problem(submit(*state, "'model': {'name': 'nromal'}"), 422, "model.name", "normal");
    expect_problem(submit(*state, "'model': {'stan': 'models/coin.stan'}"), 422, "model.stan",
                   "-F model=@FILE");
    expect_problem(submit(*state, "'model': {'id': 'none'}"), 422, "model.id", "none");
    expect_problem(submit(*state, TINY_JOB ", 'data': {'maen': 1}"), 422, "data.maen", "mean");
}

static void malformed_json_is_refused_with_its_cause(void **state) {
    static const struct {
        const char *text, *words;
    } cases[] = {
        {"", "empty"},
        {"{'model':", "ends too early"},
        {"{'a': 1,\n 'b': [1, 2,]}", "line 2, column 12: a comma before"},
        {"{'a': 1, }", "a comma before"},
        {"{'a': 1} {}", "column 10: text after the end"},
        {"{'data': {'y': 1, 'N': 2, 'y': 3}}", "'data.y' is given twice"},
        {"{'y': [1,000]}", "'000' is not a number"},
        {"{'y': [1, NA]}", "'NA' is not a number"},
        {"{NaN: 1}", "key"},
        {"{'label': 'a\\u0000b'}", "NUL"},
        {"{'label': 'caf\xE9'}", "UTF-8"},
        {"{'label': '\\ud800'}", "surrogate"},
        {"{'label': 'C:\\data'}", "escape"},
        {"{ // note\n}", "comments"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(daemon_post(*state, daemon_json(*state, "%s", cases[i].text), "/v1/jobs"),
                       400, NULL, cases[i].words);
    expect_problem(daemon_call(*state, (Call){"POST", "/v1/jobs", NULL, "{\0}\0", 4}), 400, NULL,
                   "NUL");
}

static void a_wrong_program_is_refused_with_its_line(void **state) {
    const Reply *reply = submit(*state, "'model': {'stan': 'model {\\n  x ~ normal(0, 1);\\n}'}");
    expect_problem(reply, 422, "model.stan", "x ~ normal(0, 1);");
    assert_int_equal(reply_number(reply, "line"), 2);
    assert_int_equal(reply_number(reply, "column"), 3);
}

static void a_missing_bound_fails_the_job_with_advice(void **state) {
    const Reply *job = submit(
        *state, "'model': {'stan': 'parameters { real a; }\\nmodel { a ~ uniform(50, 60); }'}");
    assert_string_equal(reply_string(job, "state"), "failed");
    assert_int_equal(reply_number(job, "error.line"), 2);
    expect_contains(reply_string(job, "error.detail"), "lower");
}

/* daemon_post fails on a reply that is not UTF-8. */
static void a_message_cut_inside_a_character_is_still_valid(void **state) {
    const char *key = "";
    for (int i = 0; i < 100; i++)
        key = daemon_printf(*state, "%s\xE2\x82\xAC", key);
    expect_problem(submit(*state, daemon_printf(*state, "'%s': 1", key)), 422, NULL, "unknown key");
    expect_problem(daemon_get(*state, "/v1/%%FF%%22%%0A"), 404, NULL, "\xEF\xBF\xBD\"\n");
}

static const Reply *submit_parts(Daemon *daemon, const char *type, const char *body) {
    const char *headers = daemon_printf(daemon, "Content-Type: multipart/form-data; %s\r\n", type);
    return daemon_call(daemon, (Call){"POST", "/v1/jobs?wait=50", headers, body, 0});
}

#define PART(name, text) "--cut\r\nContent-Disposition: form-data; " name "\r\n\r\n" text "\r\n"
#define MODEL_PART                                     \
    PART("filename=\"a;name=b.stan\"; name=\"model\"", \
         "\xEF\xBB\xBF"                                \
         "data { real m; }\r\nparameters { real a; } model { a ~ normal(m, 0.01); }")
#define DATA_PART PART("name=data", "\xEF\xBB\xBF{\"m\": 7}")

static void multipart_bodies_are_read(void **state) {
    const char *body = MODEL_PART DATA_PART PART("name=\"job\"", "{\"draws\": 50}") "--cut--\r\n";
    const char *types[] = {"boundary=cut", "boundary=\"cut\"", "boundary=cut; charset=UTF-8"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const Reply *job = expect_status(submit_parts(*state, types[i], body), 200);
        assert_int_equal(reply_number(job, "spec.draws"), 50);
        assert_true(fabs(reply_number(job, "summary.variables.0.mean") - 7) < 0.1);
    }
}

static void wrong_multipart_bodies_are_refused(void **state) {
    const char *type = "boundary=cut";
    expect_problem(submit_parts(*state, type, MODEL_PART DATA_PART), 400, NULL, "closing");
    expect_problem(submit_parts(*state, "charset=x", MODEL_PART), 400, NULL, "no boundary");
    expect_problem(submit_parts(*state, type, DATA_PART DATA_PART "--cut--"), 400, "data", "twice");
    expect_problem(submit_parts(*state, type, PART("name=modle", "") "--cut--"), 422, "modle",
                   "'model'");
    expect_problem(submit_parts(*state, type, MODEL_PART PART("name=data", "{,") "--cut--"), 400,
                   "data", "line 1");
    expect_problem(submit_parts(*state, type, PART("name=model", "\n// caf\xE9") "--cut--"), 422,
                   "model", "line 2");
    expect_problem(submit_parts(*state, type,
                                MODEL_PART DATA_PART PART("name=job", "{\"data\": {}}") "--cut--"),
                   422, "data", "both");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_the_same_data_agree),
        cmocka_unit_test(settings_may_be_spelt_as_r_writes_them),
        cmocka_unit_test(wrong_data_is_refused_with_its_place),
        cmocka_unit_test(an_empty_list_fits_only_an_empty_matrix),
        cmocka_unit_test(wrong_settings_are_refused_with_their_place),
        cmocka_unit_test(malformed_json_is_refused_with_its_cause),
        cmocka_unit_test(a_wrong_program_is_refused_with_its_line),
        cmocka_unit_test(a_missing_bound_fails_the_job_with_advice),
        cmocka_unit_test(a_message_cut_inside_a_character_is_still_valid),
        cmocka_unit_test(multipart_bodies_are_read),
        cmocka_unit_test(wrong_multipart_bodies_are_refused),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
