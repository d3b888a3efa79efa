/* /healthz and /metrics. */
#include "api/handlers.h"
#include "util/json.h"

#include <inttypes.h>

/* A full disk leaves the daemon ready, or the DELETE that frees it could not reach it. */
bool service_health(Request *request, Error *error) {
    const App *app = request->app;
    if (!runner_check_database(app->runner, error))
        return false;
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    json_string(out, "status", "ok");
    json_string(out, "version", MCMCD_VERSION);
    json_end_object(out);
    return true;
}

static void describe(Text *out, const char *name, const char *type, const char *help) {
    text_printf(out, "# HELP mcmcd_%s %s\n# TYPE mcmcd_%s %s\n", name, help, name, type);
}

static void metric(Text *out, const char *name, const char *type, double value, const char *help) {
    describe(out, name, type, help);
    text_printf(out, "mcmcd_%s %.15g\n", name, value);
}

#define GAUGE(name, value, help) metric(out, name, "gauge", (double)(value), help)
#define COUNTER(name, value, help) metric(out, name "_total", "counter", (double)(value), help)

static void write_runner_metrics(Text *out, RunnerMetrics run) {
    GAUGE("jobs_waiting", run.jobs_waiting, "Jobs that have not ended and are not in memory.");
    GAUGE("jobs_active", run.jobs_active, "Jobs in memory.");
    GAUGE("jobs_active_bytes", run.active_bytes, "Memory that those jobs hold.");
    GAUGE("workers", run.workers, "Worker threads.");
    GAUGE("workers_busy", run.workers_busy, "Worker threads at work.");
    GAUGE("clients_waiting", run.watches, "Requests that wait for a job.");
    GAUGE("disk_full", run.disk_full, "1 while a job waits for room on the disk.");
    COUNTER("jobs_submitted", run.jobs_submitted, "Jobs accepted.");
    describe(out, "jobs_ended_total", "counter", "Jobs that have ended, by state.");
    for (JobState state = JOB_DONE; state < JOB_STATE_COUNT; state++)
        text_printf(out, "mcmcd_jobs_ended_total{state=\"%s\"} %" PRIu64 "\n",
                    job_state_name(state), run.jobs_ended[state]);
    COUNTER("iterations", run.iterations, "Iterations of all chains.");
    COUNTER("draws", run.draws, "Draws kept.");
    COUNTER("gradients", run.gradients, "Gradients evaluated.");
    COUNTER("commits", run.commits, "Transactions committed.");
    COUNTER("syncs", run.syncs, "Commits that waited for the disk.");
    COUNTER("worker_seconds", run.worker_seconds, "Time that workers spent at work.");
}

static void write_http_metrics(Text *out, HttpMetrics http) {
    GAUGE("http_connections", http.connections, "Open connections.");
    GAUGE("http_requests_in_flight", http.requests_in_flight, "Requests under way.");
    describe(out, "http_replies_total", "counter", "Replies, by the class of their status.");
    static const int classes[] = {2, 4, 5};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        text_printf(out, "mcmcd_http_replies_total{class=\"%dxx\"} %" PRIu64 "\n", classes[i],
                    http.replies[classes[i]]);
    COUNTER("http_clients_dropped", http.slow_clients_dropped,
            "Connections closed for being slow or idle.");
}

bool service_metrics(Request *request, Error *error) {
    (void)error;
    const App *app = request->app;
    Text *out = &request->response.body;
    request->response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    describe(out, "build_info", "gauge", "The version that is running.");
    text_add(out, "mcmcd_build_info{version=\"" MCMCD_VERSION "\"} 1\n");
    write_runner_metrics(out, runner_metrics(app->runner));
    write_http_metrics(out, http_metrics(app->http));
    return true;
}
