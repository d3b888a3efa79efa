/* Draws for NumPy, and for the readers of Stan CSV. */
#include "support/files.h"
#include "support/suite.h"
#include "support/walkthrough.h"

enum { NPY_HEADER = 192 };

static const char *fit(Daemon *daemon, const char *method) {
    return daemon_fit_id(
        daemon,
        "{'model': {'stan': 'parameters { real a; } model { a ~ normal(0, 1); }"
        " generated quantities { matrix[2, 2] m = [[11, 12], [21, 22]]; }'},"
        " 'sampler': {'method': '%s'}, 'chains': 2, 'draws': 9, 'thin': 2, 'seed': 5}",
        method);
}

static void npy_holds_the_same_bits_as_json(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, "nuts"), *query = "variables=m[1,2],a&after=1&thin=3";
    const Reply *npy =
        expect_status(daemon_get(daemon, "/v1/jobs/%s/draws.npy?%s", id, query), 200);
    const Reply *json = daemon_get(daemon, "/v1/jobs/%s/draws.json?%s", id, query);
    double values[2][3][2];
    assert_int_equal(npy->length, NPY_HEADER + sizeof values);
    assert_memory_equal(npy->body, "\x93NUMPY\x01\x00\xB6\x00{'descr': '<f8'", 25);
    expect_contains(npy->body + 10, "'shape': (2, 3, 2)");
    assert_int_equal(npy->body[NPY_HEADER - 1], '\n');
    memcpy(values, npy->body + NPY_HEADER, sizeof values);
    for (int c = 0; c < 2; c++)
        for (int d = 0; d < 3; d++)
            for (int v = 0; v < 2; v++)
                assert_true(
                    values[c][d][v] ==
                    reply_number(json, daemon_printf(daemon, "chains.%d.draws.%d.%d", c, d, v)));
}

static int count_rows(const char *stan_csv, int n_columns) {
    int n_rows = 0;
    for (const char *line = stan_csv; *line; line = strchr(line, '\n') + 1) {
        int n_cells = 1;
        for (const char *at = line; *at != '\n'; at++)
            n_cells += *at == ',';
        if (*line != '#') {
            assert_int_equal(n_cells, n_columns);
            n_rows++;
        }
    }
    return n_rows - 1;
}

static void every_sampler_writes_stan_csv(void **state) {
    Daemon *daemon = *state;
    static const char *const methods[] = {"nuts", "hmc", "mh", "slice"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const char *id = fit(daemon, methods[i]);
        const char *file =
            expect_status(daemon_get(daemon, "/v1/jobs/%s/draws.stan.csv?chain=2", id), 200)->body;
        expect_contains(file, "\n# num_samples = 18\n");
        expect_contains(file, "\n# thin = 2\n");
        expect_contains(
            file, "\n# id = 2\n# seed = 5\nlp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,"
                  "divergent__,energy__,a,m.1.1,m.2.1,m.1.2,m.2.2\n# Adaptation terminated\n");
        expect_contains(file, ",11,21,12,22\n# \n#  Elapsed Time: ");
        assert_int_equal(count_rows(file, 12), 9);
        const char *last =
            daemon_get(daemon, "/v1/jobs/%s/draws.csv?chain=2&after=8&variables=a", id)->body;
        const char *value = strrchr(last, ',');
        expect_contains(file, daemon_printf(daemon, "%.*s,11,", (int)strlen(value) - 1, value));
    }
    const char *id = fit(daemon, "nuts");
    assert_int_equal(
        count_rows(
            daemon_get(daemon, "/v1/jobs/%s/draws.stan.csv?chain=1&variables=m,lp__&limit=3", id)
                ->body,
            11),
        3);
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/draws.stan.csv", id), 422, "chain", "one chain");
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/draws.stan.csv?chain=1&variables=m[1,1]", id),
                   422, "variables", "whole");
}

static void a_stopped_job_is_cut_to_its_shortest_chain(void **state) {
    Daemon *daemon = *state;
    const char *id = daemon_submit(
        daemon,
        daemon_json(daemon,
                    "{'model': {'name': 'normal'}, 'chains': 3, 'draws': 1e6, 'thin': 500}"));
    await_committed_draw(daemon, id);
    expect_status(daemon_post(daemon, "", "/v1/jobs/%s/cancel", id), 200);
    const Reply *json = daemon_get(daemon, "/v1/jobs/%s/draws.json?variables=x", id);
    int shortest = INT32_MAX;
    for (int c = 0; c < 3; c++) {
        int count = reply_count(json, daemon_printf(daemon, "chains.%d.draws", c));
        shortest = MIN(shortest, count);
    }
    for (int c = 1; c <= 3; c++)
        assert_int_equal(
            count_rows(daemon_get(daemon, "/v1/jobs/%s/draws.stan.csv?chain=%d", id, c)->body, 8),
            shortest);
    assert_int_equal(daemon_get(daemon, "/v1/jobs/%s/draws.npy?variables=x", id)->length,
                     NPY_HEADER + sizeof(double) * 3 * (size_t)shortest);
}

static void the_walk_through_works(void **state) {
    Daemon *daemon = *state;
    Arena arena = {0};
    walkthrough_run(daemon, "docs/exports.md");
    expect_contains(file_text(&arena, daemon_printf(daemon, "%s/chain4.csv", daemon->folder)),
                    "# id = 4\n");
    expect_contains(file_text(&arena, daemon_printf(daemon, "%s/draws.npy", daemon->folder)) + 10,
                    "(4, 1000, 2)");
    arena_free(&arena);
}

static void slow_readers_share_a_limit_on_memory(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--reply-memory", "1MB", NULL);
    const char *job = "{'model': {'name': 'normal'}, 'sampler': {'method': 'mh'}, 'draws': 5000}";
    const char *id = reply_string(daemon_fit(daemon, daemon_json(daemon, "%s", job)), "id");
    /* Far more than the sockets between them hold. */
    const char *path = daemon_printf(daemon, "/v1/jobs/%s/draws.npy?variables=lp__", id);
    for (int i = 0; i < 400; i++)
        path = daemon_printf(daemon, "%s,lp__", path);
    int slow = client_send(daemon->port, (Call){.method = "GET", .path = path});
    char status[sizeof "HTTP/1.1 200"] = "";
    assert_true(read(slow, status, sizeof status - 1) > 0);
    expect_contains(status, "200");
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/draws.csv", id), 429, NULL, "--reply-memory");
    expect_status(daemon_get(daemon, "/v1/jobs/%s/summary", id), 200);
    close(slow);
    for (int tries = 0; daemon_get(daemon, "/v1/jobs/%s/draws.csv", id)->status != 200; tries++) {
        assert_true(tries < 1000);
        usleep(10000);
    }
    daemon_stop(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_readers_share_a_limit_on_memory),
        cmocka_unit_test(npy_holds_the_same_bits_as_json),
        cmocka_unit_test(every_sampler_writes_stan_csv),
        cmocka_unit_test(a_stopped_job_is_cut_to_its_shortest_chain),
        cmocka_unit_test(the_walk_through_works),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
