/* Options, tokens, other sites' pages, and TLS. */
#include "support/suite.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <time.h>

static const Reply *get_with(Daemon *daemon, const char *path, const char *headers) {
    return daemon_call(daemon, (Call){.method = "GET", .path = path, .headers = headers});
}

static void other_sites_cannot_use_a_local_daemon(void **state) {
    const char *refused[] = {
        "Origin: https://other.example\r\n",
        "Origin: null\r\n",
        "Host: localhost:8080\r\nOrigin: http://localhost:3000\r\n",
        "Host: rebound.example\r\n",
        "Host: rebound.example\r\nOrigin: http://rebound.example\r\n",
        "Host: 127.0.0.1.rebound.example\r\n",
        "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: image\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        expect_problem(get_with(*state, "/v1/jobs", refused[i]), 403, NULL, "");
    const char *allowed[] = {"Host: localhost:8080\r\nOrigin: http://localhost:8080\r\n",
                             "Host: [::1]:8080\r\n",
                             "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n"};
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        expect_status(get_with(*state, "/v1/jobs", allowed[i]), 200);
}

static void a_token_guards_everything_but_health(void **state) {
    (void)state;
    Daemon *daemon = daemon_new("--token-file", NULL);
    daemon->options[1] = daemon_write_file(daemon, "token", "s3cret\r\n");
    daemon_launch(daemon);
    expect_status(daemon_get(daemon, "/healthz"), 200);
    const char *paths[] = {"/v1/jobs", "/metrics", "/openapi.json", "/nothing"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        expect_contains(expect_status(daemon_get(daemon, "%s", paths[i]), 401)->head,
                        "WWW-Authenticate: Bearer");
    const char *wrong[] = {"Bearer s3cre", "Bearer s3crets", "Bearer", "Basic s3cret"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        expect_status(
            get_with(daemon, "/v1/jobs", daemon_printf(daemon, "Authorization: %s\r\n", wrong[i])),
            401);
    expect_status(
        get_with(daemon, "/v1/jobs", "Authorization: bearer s3cret\r\nHost: any.example\r\n"), 200);
    expect_status(get_with(daemon, "/v1/jobs",
                           "Authorization: Bearer s3cret\r\nOrigin: http://other.example\r\n"),
                  403);
    daemon_terminate(daemon);
    assert_null(strstr(daemon_log(daemon), "s3cre"));
    daemon_stop(daemon);
}

static void expect_no_start(Daemon *daemon, const char *flag, const char *value,
                            const char *words) {
    daemon->options[0] = flag;
    daemon->options[1] = value;
    assert_false(daemon_try_launch(daemon));
    expect_contains(daemon_log(daemon), words);
}

static void wrong_options_stop_the_start(void **state) {
    const Daemon *running = *state;
    Daemon *daemon = daemon_new(NULL);
    expect_no_start(daemon, "--listen", "0.0.0.0:0", "needs a token");
    expect_no_start(daemon, "--listen", "8080", "HOST:PORT");
    expect_no_start(daemon, "--listen", daemon_printf(daemon, "127.0.0.1:%d", running->port),
                    "in use");
    expect_no_start(daemon, "--token-file", daemon_write_file(daemon, "blank", " \n"), "one token");
    expect_no_start(daemon, "--token-file", daemon_printf(daemon, "%s/none", daemon->folder),
                    "cannot read");
    expect_no_start(daemon, "--tls-key", "key.pem", "go together");
    expect_no_start(daemon, "--wokers", "2", "did you mean 'workers'");
    expect_no_start(daemon, "--workers", "1.5", "whole number");
    expect_no_start(daemon, "--workers", NULL, "needs a value");
    expect_no_start(daemon, "--max-body", "5 parsecs", "64MB");
    expect_no_start(daemon, "--help", NULL, "--max-body SIZE");
    expect_no_start(daemon, "--version", NULL, "mcmcd 0.");
    daemon_stop(daemon);
}

static void set_variables(void) {
    setenv("MCMCD_WORKERS", "3", 1);
    setenv("MCMCD_MAX_CHAINS", "1", 1);
}

static void variables_set_options_and_flags_outrank_them(void **state) {
    (void)state;
    Daemon *daemon = daemon_new("--workers=1", NULL);
    daemon->before_exec = set_variables;
    daemon_launch(daemon);
    expect_contains(daemon_get(daemon, "/metrics")->body, "\nmcmcd_workers 1\n");
    expect_problem(daemon_post(daemon, "{\"chains\": 2}", "/v1/jobs"), 422, "chains", "the 1 ");
    daemon_stop(daemon);
}

static const char *write_pem(Daemon *daemon, const char *name, gnutls_datum_t pem) {
    const char *path =
        daemon_write_file(daemon, name, daemon_printf(daemon, "%.*s", (int)pem.size, pem.data));
    gnutls_free(pem.data);
    return path;
}

static void make_certificate(Daemon *daemon, const char **cert_path, const char **key_path) {
    gnutls_x509_privkey_t key;
    gnutls_x509_crt_t cert;
    gnutls_datum_t key_pem = {0}, cert_pem = {0};
    assert_false(gnutls_x509_privkey_init(&key));
    assert_false(gnutls_x509_crt_init(&cert));
    assert_false(gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, 256, 0) ||
                 gnutls_x509_crt_set_version(cert, 3) || gnutls_x509_crt_set_serial(cert, "1", 1) ||
                 gnutls_x509_crt_set_dn(cert, "CN=localhost", NULL) ||
                 gnutls_x509_crt_set_activation_time(cert, time(NULL) - 3600) ||
                 gnutls_x509_crt_set_expiration_time(cert, time(NULL) + 3600) ||
                 gnutls_x509_crt_set_key(cert, key) ||
                 gnutls_x509_crt_sign2(cert, cert, key, GNUTLS_DIG_SHA256, 0) ||
                 gnutls_x509_crt_export2(cert, GNUTLS_X509_FMT_PEM, &cert_pem) ||
                 gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &key_pem));
    *cert_path = write_pem(daemon, "cert.pem", cert_pem);
    *key_path = write_pem(daemon, "key.pem", key_pem);
    gnutls_x509_crt_deinit(cert);
    gnutls_x509_privkey_deinit(key);
}

/* Trusts only the certificate in the file. */
static void exchange_over_tls(int port, const char *cert_path, const char *request, char *reply,
                              size_t capacity) {
    gnutls_certificate_credentials_t trust;
    gnutls_session_t session;
    assert_false(gnutls_certificate_allocate_credentials(&trust));
    assert_int_equal(gnutls_certificate_set_x509_trust_file(trust, cert_path, GNUTLS_X509_FMT_PEM),
                     1);
    assert_false(gnutls_init(&session, GNUTLS_CLIENT));
    assert_false(gnutls_set_default_priority(session) ||
                 gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, trust));
    gnutls_session_set_verify_cert(session, NULL, 0);
    int socket = client_connect(port);
    gnutls_transport_set_int(session, socket);
    assert_int_equal(gnutls_handshake(session), 0);
    assert_int_equal(gnutls_record_send(session, request, strlen(request)), strlen(request));
    size_t used = 0;
    for (ssize_t got; (got = gnutls_record_recv(session, reply + used, capacity - used - 1)) > 0;)
        used += (size_t)got;
    reply[used] = '\0';
    close(socket);
    gnutls_deinit(session);
    gnutls_certificate_free_credentials(trust);
}

static void jobs_run_over_tls(void **state) {
    (void)state;
    Daemon *daemon = daemon_new("--tls-cert", "", "--tls-key", NULL);
    const char *cert, *key;
    make_certificate(daemon, &cert, &key);
    daemon->options[1] = daemon->options[3] = cert;
    assert_false(daemon_try_launch(daemon));
    expect_contains(daemon_log(daemon), "matching pair");
    daemon->options[3] = key;
    daemon_launch(daemon);
    expect_contains(daemon_log(daemon), "https://");

    const char *job = daemon_json(daemon, "{" TINY_JOB "}");
    char reply[16384];
    exchange_over_tls(daemon->port, cert,
                      daemon_printf(daemon,
                                    "POST /v1/jobs?wait=50 HTTP/1.1\r\nHost: localhost\r\n"
                                    "Connection: close\r\nContent-Length: %zu\r\n\r\n%s",
                                    strlen(job), job),
                      reply, sizeof reply);
    expect_contains(reply, "\"state\":\"done\"");
    Reply plain = client_call(daemon->port, (Call){.method = "GET", .path = "/healthz"});
    assert_int_equal(plain.status, 0);
    reply_free(&plain);
    daemon_stop(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_sites_cannot_use_a_local_daemon),
        cmocka_unit_test(a_token_guards_everything_but_health),
        cmocka_unit_test(wrong_options_stop_the_start),
        cmocka_unit_test(variables_set_options_and_flags_outrank_them),
        cmocka_unit_test(jobs_run_over_tls),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
