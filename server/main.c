/* The daemon: reads its options, starts the runner and the HTTP server, and waits for a signal. */
#include "config.h"
#include "util/log.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static pthread_t main_thread;

static void forward_to_main(int signal_number) {
    pthread_kill(main_thread, signal_number);
}

static bool serve(const Config *config, Error *error) {
    /* Our threads inherit the mask. OpenBLAS starts its own before main, so they need a handler. */
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    main_thread = pthread_self();
    const struct sigaction forward = {.sa_handler = forward_to_main, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &forward, NULL);
    sigaction(SIGINT, &forward, NULL);
    signal(SIGPIPE, SIG_IGN);

    App app = {.http = http_new(&config->http, error),
               .limits = {.document = {config->json_memory, (int)config->max_nesting},
                          .chains = (int64_t)config->max_chains,
                          .values = config->runner.max_values},
               .request_timeout_s = config->request_timeout_s};
    app.runner = app.http ? runner_start(&config->runner, error) : NULL;
    if (!app.runner) {
        http_free(app.http);
        return false;
    }
    app.store = runner_store(app.runner);
    size_t n_routes;
    const Route *routes = api_routes(&n_routes);
    bool ok = http_start(app.http, routes, n_routes, &app, error);
    if (ok) {
        log_info("mcmcd %s, with %zu workers, is listening on %s", MCMCD_VERSION,
                 config->runner.workers, http_url(app.http));
        int received;
        sigwait(&stop_signals, &received);
        log_info("stopping on %s", received == SIGINT ? "SIGINT" : "SIGTERM");
    }
    if (!runner_stop(app.runner) && ok) {
        log_info("leaving without a worker that is inside one long call");
        http_drain(app.http);
        _exit(EXIT_SUCCESS);
    }
    http_free(app.http);
    runner_free(app.runner);
    return ok;
}

/* An argument that is out of place may hold a password. */
static void hide_after(const char *marker, Error *error) {
    char *found = strstr(error->message, marker);
    if (found) {
        found[strlen(marker)] = '\0';
        error_append(error, "...'");
    }
}

int main(int argc, char **argv) {
    Config config;
    Error error;
    int status = EXIT_SUCCESS;
    if (!config_read(&config, argc, argv, &error)) {
        hide_after("://", &error);
        hide_after("password=", &error);
        fprintf(stderr, "mcmcd: %s\nTry 'mcmcd --help'.\n", error.message);
        status = EXIT_USAGE;
    } else if (config.help) {
        config_print_help(stdout);
    } else if (config.version) {
        puts("mcmcd " MCMCD_VERSION);
    } else if (!serve(&config, &error)) {
        log_error("%s", error.message);
        status = EXIT_FAILURE;
    }
    config_free(&config);
    return status;
}
