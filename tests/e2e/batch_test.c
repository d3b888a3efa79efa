/* Batches: their items, results, ends and restarts, and how they share the workers. */
#include "support/suite.h"
#include "support/walkthrough.h"
#include "util/text.h"

/* An item with a negative scale is refused; one with a scale over 100 fails; and one with a scale
 * of 0 never ends. */
#define MODEL                                                                               \
    "'model': {'stan': 'data { real m; real<lower=0> s; } transformed data { if (s > 100) " \
    "reject(s); if (s == 0) " ENDLESS_LOOP                                                  \
    " } parameters { real x; } model { x ~ normal(m, s); }'}"
#define QUICK MODEL ", 'data': {'s': 0.01}, 'chains': 1, 'draws': 20, 'warmup': 50"
#define SLOW MODEL ", 'data': {'s': 1}, 'sampler': {'method': 'mh'}, 'draws': 1e6, 'thin': 5000"

/* Item i has the key "i" and the mean i; `first` are more items, which go before them. */
static const char *batch_of(Daemon *daemon, const char *keys, const char *first, int count) {
    Text items = {0};
    text_add(&items, first);
    for (int i = 0; i < count; i++)
        text_printf(&items, "%s{'key': '%d', 'data': {'m': %d}}", items.length ? "," : "", i, i);
    const char *batch = daemon_json(daemon, "{%s, 'items': [%s]}", keys, items.bytes);
    text_free(&items);
    return batch;
}

static const char *submit(Daemon *daemon, const char *keys, const char *first, int count) {
    const Reply *reply = daemon_post(daemon, batch_of(daemon, keys, first, count), "/v1/batches");
    return reply_string(expect_status(reply, 202), "id");
}

static const Reply *await_batch(Daemon *daemon, const char *id) {
    return expect_status(daemon_get(daemon, "/v1/batches/%s?wait=55", id), 200);
}

static void await_count(Daemon *daemon, const char *id, const char *path, double least) {
    AWAIT(reply_number(daemon_get(daemon, "/v1/batches/%s", id), path) >= least);
}

static const char *results(Daemon *daemon, const char *id, const char *query) {
    return expect_status(daemon_get(daemon, "/v1/batches/%s/results?%s", id, query), 200)->body;
}

static int count_lines(const char *text) {
    int count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/* A string member of the line that starts at `line`. */
static const char *member_of(Daemon *daemon, const char *line, const char *name) {
    cJSON *parsed = cJSON_ParseWithLength(line, strcspn(line, "\n"));
    const char *value = cJSON_GetStringValue(cJSON_GetObjectItem(parsed, name));
    assert_non_null(value);
    value = daemon_printf(daemon, "%s", value);
    cJSON_Delete(parsed);
    return value;
}

static const char *line_of(Daemon *daemon, const char *lines, const char *key) {
    const char *line = strstr(lines, daemon_json(daemon, "{'key':'%s',", key));
    assert_non_null(line);
    return daemon_printf(daemon, "%.*s", (int)strcspn(line, "\n"), line);
}

static const char *id_of(Daemon *daemon, const char *batch, const char *key) {
    return member_of(daemon, line_of(daemon, results(daemon, batch, ""), key), "id");
}

static void bad_and_slow_items_fail_alone(void **state) {
    Daemon *daemon = *state;
    const char *id =
        submit(daemon, MODEL ", 'data': {'s': 0.01, 'm': 0}, 'draws': 50, 'timeout_s': 2",
               "{'key': 'slow', 'data': {'s': 0}}, {'key': 'bound', 'data': {'s': -1}},"
               "{'key': 'null', 'data': {'m': null}}, {'key': 'list', 'data': 3},"
               "{'key': 'rejects', 'data': {'s': 101}}, {'key': 'bare'}",
               20);
    const char *lines = results(daemon, id, "wait=55");
    const Reply *batch = await_batch(daemon, id);
    assert_string_equal(reply_string(batch, "state"), "done");
    assert_true(reply_number(batch, "counts.done") == 21 && reply_number(batch, "total") == 26);
    expect_contains(line_of(daemon, lines, "slow"), "\"timed_out\"");
    expect_contains(line_of(daemon, lines, "bound"), "\"field\":\"data.s\"");
    expect_contains(line_of(daemon, lines, "null"), "is null");
    expect_contains(line_of(daemon, lines, "list"), "must be an object");
    expect_contains(line_of(daemon, lines, "rejects"), "\"state\":\"failed\"");
    const Reply *item = daemon_await(daemon, id_of(daemon, id, "7"));
    assert_true(fabs(reply_number(item, "summary.variables.0.mean") - 7) < 0.01);
    assert_int_equal(reply_count(daemon_get(daemon, "/v1/jobs"), "jobs"), 0);
    expect_status(
        daemon_post(daemon, "{}", "/v1/jobs/%s/predict?wait=55", reply_string(item, "id")), 200);

    assert_true(reply_number(batch, "counts.failed") == 4 &&
                reply_number(batch, "counts.timed_out") == 1);
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", id_of(daemon, id, "bound")), 204);
    batch = await_batch(daemon, id);
    assert_true(reply_number(batch, "counts.failed") == 3 && reply_number(batch, "total") == 25);

    const char *lean = submit(daemon, QUICK ", 'save': []", "", 1);
    expect_contains(results(daemon, lean, "wait=55"), "\"mean\"");
    expect_problem(
        daemon_get(daemon, "/v1/jobs/%s/draws.csv?variables=lp__", id_of(daemon, lean, "0")), 409,
        "save", "not kept");

    const Reply *hopeless =
        daemon_post(daemon, batch_of(daemon, MODEL, "", 2), "/v1/batches?wait=55");
    assert_true(reply_number(expect_status(hopeless, 200), "counts.failed") == 2);
}

static void an_item_is_the_job_with_its_seed(void **state) {
    Daemon *daemon = *state;
    const char *batch = submit(daemon, QUICK ", 'seed': 42", "", 3);
    await_batch(daemon, batch);
    const char *id = id_of(daemon, batch, "2");
    /* From `printf 42:2 | sha256sum`. */
    assert_true(reply_number(daemon_await(daemon, id), "spec.seed") == 0xCDF56F97U);
    const char *seen = member_of(daemon, results(daemon, batch, "after=2"), "cursor");
    expect_status(daemon_post(daemon, "{\"draws\": 10}", "/v1/jobs/%s/extend", id), 202);
    const char *later = results(daemon, batch, daemon_printf(daemon, "after=%s&wait=55", seen));
    assert_string_equal(member_of(daemon, later, "id"), id);
    const Reply *alone = daemon_fit(
        daemon,
        daemon_json(
            daemon,
            "{" MODEL
            ", 'data': {'s': 0.01, 'm': 2}, 'chains': 1, 'draws': 30, 'warmup': 50, 'seed': %u}",
            0xCDF56F97U));
    assert_string_equal(
        daemon_get(daemon, "/v1/jobs/%s/draws.csv", id)->body,
        daemon_get(daemon, "/v1/jobs/%s/draws.csv", reply_string(alone, "id"))->body);
}

static void a_wrong_batch_is_refused_whole(void **state) {
    Daemon *daemon = *state;
    static const char *const cases[][4] = {
        {QUICK, "", "items", "required"},
        {QUICK, "{'key': 'a'}, {'key': 'b'}, {'key': 'a'}", "items[3].key", "same key"},
        {QUICK, "{'key': 'a'}, {'data': {}}", "items[2].key", "needs a key"},
        {QUICK, "{'key': 'a', 'dat': {}}", "items[1].dat", "data"},
        {QUICK, "'a'", "items[1]", "object"},
        {MODEL ", 'data': {'s': null}", "{'key': 'a'}", "data.s", "null"},
        {MODEL ", 'chain': 1", "{'key': 'a'}", "chain", "chains"},
        {"'model': {'stan': 'model {'}", "{'key': 'a'}", "model.stan", ""},
    };
    const char *before = daemon_get(daemon, "/v1/batches")->body;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(
            daemon_post(daemon, batch_of(daemon, cases[i][0], cases[i][1], 0), "/v1/batches"), 422,
            cases[i][2], cases[i][3]);
    expect_problem(daemon_post(daemon, batch_of(daemon, QUICK, "", 100001), "/v1/batches"), 422,
                   "items", "100000");
    assert_string_equal(daemon_get(daemon, "/v1/batches")->body, before);
    expect_problem(daemon_get(daemon, "/v1/batches/none/results?wait=50"), 404, NULL, "no batch");
}

static void a_retry_gives_the_same_batch(void **state) {
    Daemon *daemon = *state;
    Call call = {"POST", "/v1/batches", "Idempotency-Key: night\r\n",
                 batch_of(daemon, QUICK, "", 2), 0};
    const char *id = reply_string(daemon_call(daemon, call), "id");
    const Reply *again = daemon_call(daemon, call);
    assert_string_equal(reply_string(again, "id"), id);
    expect_contains(again->head, "Idempotent-Replayed: true");
    call.body = batch_of(daemon, QUICK, "", 3);
    expect_problem(daemon_call(daemon, call), 409, NULL, id);
    const Reply *page = daemon_get(daemon, "/v1/batches?limit=1");
    assert_string_equal(reply_string(page, "batches.0.id"), id);
    page = daemon_get(daemon, "/v1/batches?after=%s", reply_string(page, "next"));
    assert_string_not_equal(reply_string(page, "batches.0.id"), id);
}

static void a_reader_gets_each_result_once_across_kills(void **state) {
    enum { N_ITEMS = 600 };
    Daemon *daemon = *state;
    const char *keys = QUICK ", 'seed': 3, 'thin': 20";
    const char *calm = results(daemon, submit(daemon, keys, "", N_ITEMS), "wait=55");
    const char *id = submit(daemon, keys, "", N_ITEMS), *cursor = "0";
    bool seen[N_ITEMS] = {false};
    for (int page = 0, n_seen = 0; n_seen < N_ITEMS; page++) {
        if (page < 4) {
            (page == 2 ? daemon_terminate : daemon_kill)(daemon);
            daemon_launch(daemon);
        }
        await_count(daemon, id, "counts.done", MIN(n_seen + 70, N_ITEMS));
        const char *line = results(daemon, id, daemon_printf(daemon, "after=%s&limit=70", cursor));
        assert_int_equal(count_lines(line), MIN(70, N_ITEMS - n_seen));
        for (; *line; line = strchr(line, '\n') + 1, n_seen++) {
            const char *key = member_of(daemon, line, "key");
            const char *expected = strstr(line_of(daemon, calm, key), "\"summary\"");
            assert_memory_equal(strstr(line, "\"summary\""), expected, strlen(expected));
            assert_false(seen[strtol(key, NULL, 10)]);
            seen[strtol(key, NULL, 10)] = true;
            cursor = member_of(daemon, line, "cursor");
        }
    }
    assert_string_equal(reply_string(await_batch(daemon, id), "state"), "done");
}

static void cancelling_deleting_and_expiring_take_every_item(void **state) {
    Daemon *daemon = *state;
    const char *id = submit(daemon, SLOW, "{'key': 'bad'}", 300);
    await_count(daemon, id, "counts.running", 1);
    expect_contains(daemon_get(daemon, "/v1/batches/%s/results", id)->head, "Batch-State: running");
    const Reply *cancelled = daemon_post(daemon, "", "/v1/batches/%s/cancel", id);
    assert_string_equal(reply_string(cancelled, "state"), "cancelled");
    assert_true(reply_number(cancelled, "counts.cancelled") == 300);
    assert_int_equal(count_lines(results(daemon, id, "")), 301);

    id = submit(daemon, SLOW, "{'key': 'bad'}", 300);
    await_count(daemon, id, "counts.running", 1);
    const char *item = id_of(daemon, id, "bad");
    expect_status(daemon_delete(daemon, "/v1/batches/%s", id), 204);
    expect_status(daemon_get(daemon, "/v1/batches/%s", id), 404);
    expect_status(daemon_get(daemon, "/v1/jobs/%s", item), 404);
    await_metric(daemon, "mcmcd_workers_busy 0");
    await_metric(daemon, "mcmcd_jobs_waiting 0");

    id = submit(daemon, QUICK ", 'ttl_s': 0.01", "", 3);
    await_status(daemon, daemon_printf(daemon, "/v1/batches/%s", id), 404);
}

static double iterations(Daemon *daemon, const char *id) {
    return reply_number(daemon_get(daemon, "/v1/jobs/%s/progress", id), "chains.0.iteration");
}

static double all_iterations(Daemon *daemon) {
    static const char name[] = "\nmcmcd_iterations_total ";
    return strtod(strstr(daemon_get(daemon, "/metrics")->body, name) + strlen(name), NULL);
}

static void a_batch_is_one_job_to_the_queue_and_the_workers(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--workers", "1", "--max-queued", "2", NULL);
    const char *batch = submit(daemon, SLOW ", 'chains': 1", "", 5000);
    await_count(daemon, batch, "counts.running", 8);
    daemon_fit(daemon, daemon_json(daemon, "{" TINY_JOB "}"));
    daemon_fit(daemon, daemon_json(daemon, "{" TINY_JOB "}"));
    assert_true(reply_number(await_batch(daemon, submit(daemon, QUICK, "", 50)), "counts.done") ==
                50);

    const char *job = daemon_submit(
        daemon, daemon_json(daemon, "{" MODEL ", 'data': {'s': 1, 'm': 0}, 'chains': 1, 'sampler': "
                                    "{'method': 'mh'}, 'draws': 1e6, 'thin': 5000}"));
    usleep(600000); /* a newcomer goes first for a while */
    double all = all_iterations(daemon), own = iterations(daemon, job);
    usleep(1000000);
    double share = (iterations(daemon, job) - own) / (all_iterations(daemon) - all);
    assert_true(share > 0.15); /* about a half; as one of 17 jobs it would get 0.06 */
    daemon_stop(daemon);
}

static void the_manual_works(void **state) {
    const char *output = walkthrough_run(*state, "docs/batches.md");
    static const char *const printed[] = {"\"done\":2,\"failed\":1",
                                          "cocoa\tfailed\tdata.units[3]",
                                          "tea\tdone",
                                          "1 more",
                                          "enough: true",
                                          "extended: done"};
    for (size_t i = 0; i < COUNT_OF(printed); i++)
        expect_printed(output, printed[i]);
}

static void a_misspelt_name_does_not_fall_back_on_the_shared_data(void **state) {
    const char *id = submit(*state, QUICK, "{'key': 'slip', 'data': {'m': 1, 'S': 5}}", 0);
    assert_true(reply_number(await_batch(*state, id), "counts.failed") == 1);
    expect_contains(results(*state, id, ""), "'s' would keep its value");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_and_slow_items_fail_alone),
        cmocka_unit_test(an_item_is_the_job_with_its_seed),
        cmocka_unit_test(a_wrong_batch_is_refused_whole),
        cmocka_unit_test(a_retry_gives_the_same_batch),
        cmocka_unit_test(a_reader_gets_each_result_once_across_kills),
        cmocka_unit_test(cancelling_deleting_and_expiring_take_every_item),
        cmocka_unit_test(the_manual_works),
        cmocka_unit_test(a_batch_is_one_job_to_the_queue_and_the_workers),
        cmocka_unit_test(a_misspelt_name_does_not_fall_back_on_the_shared_data),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
