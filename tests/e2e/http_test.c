/* Routing, limits, and clients that are slow or gone. */
#include "support/suite.h"

#include <errno.h>
#include <poll.h>

static void wrong_routes_methods_and_parameters_are_named(void **state) {
    Daemon *daemon = *state;
    expect_problem(daemon_get(daemon, "/v1/jobs/1/sumary"), 404, NULL, "/v1/jobs/{id}/summary");
    const Reply *reply = daemon_delete(daemon, "/v1/jobs");
    expect_problem(reply, 405, NULL, "DELETE");
    expect_contains(reply->head, "Allow: POST, GET, HEAD\r");
    expect_problem(daemon_get(daemon, "/v1/jobs?limt=1"), 422, "limt", "'limit'");
    expect_problem(daemon_get(daemon, "/v1/jobs?limit=1&limit=2"), 422, "limit", "twice");
    expect_problem(daemon_get(daemon, "/v1/jobs?limit=1%%002"), 422, "limit", "whole");
    expect_status(daemon_get(daemon, "/healthz%%00x"), 404);
    reply = daemon_call(daemon, (Call){.method = "HEAD", .path = "/healthz"});
    assert_int_equal(expect_status(reply, 200)->length, 0);
}

static Reply exchange_raw(Daemon *daemon, const char *text) {
    int socket = client_connect(daemon->port);
    assert_true(client_write(socket, text, strlen(text)));
    return client_receive(socket);
}

static void a_connection_serves_many_requests(void **state) {
    Reply reply = exchange_raw(*state, "GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n"
                                       "GET /v1/jobs HTTP/1.1\r\nHost: localhost\r\n\r\n"
                                       "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
                                       "Connection: close\r\n\r\n");
    expect_contains(reply.body, "\"jobs\"");
    expect_contains(reply.body, "\"version\"");
    reply_free(&reply);
}

static void large_bodies_are_refused_however_they_are_sent(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--max-body", "1KB", NULL);
    const char *head = "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n";
    const char *rests[] = {
        "Expect: 100-continue\r\nContent-Length: 1025\r\n\r\n",
        daemon_printf(daemon, "Content-Length: 20000000\r\n\r\n%20000000s", ""),
        daemon_printf(daemon, "Transfer-Encoding: chunked\r\n\r\n800\r\n%2048s\r\n0\r\n\r\n", "")};
    for (size_t i = 0; i < COUNT_OF(rests); i++) {
        Reply reply = exchange_raw(daemon, daemon_printf(daemon, "%s%s", head, rests[i]));
        expect_problem(&reply, 413, NULL, "1024 bytes");
        reply_free(&reply);
    }
    daemon_fit(daemon, daemon_json(daemon, "%1024s", "{" TINY_JOB "}"));
    daemon_stop(daemon);
}

static const Reply *submit(Daemon *daemon, const char *members) {
    return daemon_post(daemon, daemon_json(daemon, "{%s}", members), "/v1/jobs");
}

static void stated_limits_are_kept(void **state) {
    (void)state;
    Daemon *daemon =
        daemon_start("--max-nesting=4", "--json-memory=1MB", "--max-chains=2", "--max-queued=1",
                     "--max-values=1e8", "--request-timeout=1", NULL);
    expect_problem(submit(daemon, "'data': {'a': [[[1]]]}"), 422, NULL, "4 levels");
    char *list = (char *)daemon_printf(daemon, "'data': [%300000s0]", "");
    for (char *at = strchr(list, '[') + 1; *at == ' '; at += 3)
        at[0] = '[', at[1] = ']', at[2] = ',';
    expect_problem(submit(daemon, list), 413, NULL, "1 MB");
    expect_problem(submit(daemon, "'chains': 3"), 422, "chains", "--max-chains");
    expect_problem(submit(daemon, "'chains': 2, 'draws': 1e8"), 422, "draws", "--max-values");
    const char *loop = "{'model': {'stan': 'transformed data { while (1) {} }'}, 'points': []}";
    expect_problem(daemon_post(daemon, daemon_json(daemon, "%s", loop), "/v1/density"), 422, NULL,
                   "seconds allowed");
    expect_status(submit(daemon, ENDLESS_JOB), 202);
    const Reply *reply = expect_status(submit(daemon, TINY_JOB), 429);
    expect_contains(reply->head, "Retry-After: ");
    daemon_stop(daemon);
}

static void replies_too_large_to_build_are_refused(void **state) {
    (void)state;
    Daemon *daemon = daemon_start(NULL);
    const char *job = "{'model': {'name': 'normal'}, 'chains': 25, 'draws': 2, 'warmup': 0}";
    const char *id = daemon_fit_id(daemon, "%s", job);
    const char *names = "x", *quantiles = "0";
    for (int i = 1; i < 500; i++)
        names = daemon_printf(daemon, "%s,x", names);
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/diagnostics?lags=1000&variables=%s", id, names),
                   422, "lags", "values allowed");

    job =
        "{'model': {'stan': 'generated quantities { vector[101000] z = zeros_vector(101000); }'}, "
        "'chains': 1, 'draws': 1}";
    id = daemon_submit(daemon, daemon_json(daemon, "%s", job));
    for (int i = 1; i < 100; i++)
        quantiles = daemon_printf(daemon, "%s,0.%02d", quantiles, i);
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/summary?wait=100&quantiles=%s", id, quantiles),
                   422, "quantiles", "values allowed");
    daemon_stop(daemon);
}

static void connections_past_the_limit_are_told_so(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--max-connections", "1", NULL);
    const char *request = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
    int held = client_connect(daemon->port);
    char byte;
    assert_true(client_write(held, request, strlen(request)) && read(held, &byte, 1) == 1);
    const Reply *reply = daemon_get(daemon, "/healthz");
    expect_problem(reply, 429, NULL, "--max-connections");
    expect_contains(reply->head, "Retry-After: ");
    close(held);
    await_status(daemon, "/healthz", 200);
    daemon_stop(daemon);
}

static void clients_that_trickle_are_dropped(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--client-timeout", "0.2", NULL);
    const char *starts[] = {"GET /healthz HTTP/1.1\r\nSlow: ",
                            "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\n"
                            "Content-Length: 9999\r\n\r\n",
                            daemon_printf(daemon,
                                          "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\n"
                                          "Content-Length: 2000000\r\n\r\n%1000000s",
                                          "")};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct pollfd client = {.fd = client_connect(daemon->port), .events = POLLIN};
        client_write(client.fd, starts[i], strlen(starts[i]));
        for (int tries = 0; poll(&client, 1, 50) == 0; tries++) {
            assert_true(tries < 600);
            client_write(client.fd, "x", 1);
        }
        Reply reply = client_receive(client.fd);
        assert_int_equal(reply.status, 0);
        reply_free(&reply);
    }
    daemon_stop(daemon);
}

static void a_client_that_leaves_stops_waiting(void **state) {
    Daemon *daemon = *state;
    const char *stuck = "'model': {'name': 'normal'}, 'chains': 1, 'thin': 1e9";
    const char *id = reply_string(submit(daemon, stuck), "id");
    const char *path = daemon_printf(daemon, "/v1/jobs/%s?wait=300", id);
    int waiter = client_send(daemon->port, (Call){.method = "GET", .path = path});
    await_metric(daemon, "mcmcd_clients_waiting 1");
    close(waiter);
    await_metric(daemon, "mcmcd_http_requests_in_flight 1");
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", id), 204);
}

static const char *fit_for_export(Daemon *daemon) {
    const char *job = "{'model': {'name': 'normal'}, 'draws': 2000, 'warmup': 20}";
    return daemon_fit_id(daemon, "%s", job);
}

/* The export is far larger than the sockets' buffers. */
static int start_long_export(Daemon *daemon, const char *id, const char *version) {
    const char *text = daemon_printf(daemon, "GET /v1/jobs/%s/draws.csv?variables=x", id);
    for (int i = 0; i < 300; i++)
        text = daemon_printf(daemon, "%s,x", text);
    text = daemon_printf(daemon, "%s HTTP/%s\r\nHost: localhost\r\n\r\n", text, version);
    int socket = client_connect(daemon->port);
    assert_true(client_write(socket, text, strlen(text)));
    assert_int_equal(poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 60000), 1);
    return socket;
}

static bool ends_by_reset(int socket) {
    char block[1 << 16];
    ssize_t got;
    while ((got = read(socket, block, sizeof block)) > 0)
        continue;
    bool was_reset = got < 0 && errno == ECONNRESET;
    close(socket);
    return was_reset;
}

static void an_export_that_cannot_finish_never_looks_whole(void **state) {
    const char *id = fit_for_export(*state);
    int chunked = start_long_export(*state, id, "1.1"), old = start_long_export(*state, id, "1.0");
    expect_status(daemon_delete(*state, "/v1/jobs/%s", id), 204);
    Reply reply = client_receive(chunked);
    assert_int_equal(reply.status, 0);
    reply_free(&reply);
    assert_true(ends_by_reset(old));
}

static void only_a_whole_export_ends_quietly_over_http_1_0(void **state) {
    (void)state;
    Daemon *daemon = daemon_start(NULL);
    const char *id = fit_for_export(daemon);
    assert_false(ends_by_reset(start_long_export(daemon, id, "1.0")));
    void (*const endings[])(Daemon *) = {daemon_terminate, daemon_kill};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        int socket = start_long_export(daemon, id, "1.0");
        endings[i](daemon);
        assert_true(ends_by_reset(socket));
        daemon_launch(daemon);
    }
    daemon_stop(daemon);
}

static void a_stalled_export_holds_up_neither_others_nor_shutdown(void **state) {
    const char *id = fit_for_export(*state);
    int socket = start_long_export(*state, id, "1.1");
    for (int i = 0; i < 10; i++)
        expect_status(daemon_get(*state, "/v1/jobs/%s/summary", id), 200);
    daemon_terminate(*state);
    close(socket);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_routes_methods_and_parameters_are_named),
        cmocka_unit_test(a_connection_serves_many_requests),
        cmocka_unit_test(large_bodies_are_refused_however_they_are_sent),
        cmocka_unit_test(stated_limits_are_kept),
        cmocka_unit_test(replies_too_large_to_build_are_refused),
        cmocka_unit_test(connections_past_the_limit_are_told_so),
        cmocka_unit_test(clients_that_trickle_are_dropped),
        cmocka_unit_test(a_client_that_leaves_stops_waiting),
        cmocka_unit_test(an_export_that_cannot_finish_never_looks_whole),
        cmocka_unit_test(only_a_whole_export_ends_quietly_over_http_1_0),
        cmocka_unit_test(a_stalled_export_holds_up_neither_others_nor_shutdown),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
