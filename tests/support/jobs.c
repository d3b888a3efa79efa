#include "support/jobs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { PAUSE_MICROSECONDS = 5000, PAUSES_IN_A_MINUTE = 12000 };

const char *job_state(Daemon *daemon, const char *id) {
    return reply_string(daemon_get(daemon, "/v1/jobs/%s", id), "state");
}

void await_progress(Daemon *daemon, const char *id, const char *path, double least) {
    for (int i = 0; i < PAUSES_IN_A_MINUTE; i++, usleep(PAUSE_MICROSECONDS))
        if (reply_number(daemon_get(daemon, "/v1/jobs/%s/progress", id), path) >= least)
            return;
    fail_msg("%s never reached %g", path, least);
}

void await_metric(Daemon *daemon, const char *line) {
    const char *whole = daemon_printf(daemon, "\n%s\n", line);
    for (int i = 0; i < PAUSES_IN_A_MINUTE; i++, usleep(PAUSE_MICROSECONDS))
        if (strstr(daemon_get(daemon, "/metrics")->body, whole))
            return;
    fail_msg("/metrics never showed %s", line);
}

size_t count_draws(Daemon *daemon, const char *id) {
    const Reply *csv = expect_status(daemon_get(daemon, "/v1/jobs/%s/draws.csv", id), 200);
    size_t lines = 0;
    for (const char *at = csv->body; (at = strchr(at, '\n')); at++)
        lines++;
    return lines - 1;
}
