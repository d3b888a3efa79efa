#include "support/jobs.h"

#include "support/await.h"

#include <dirent.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

const char *job_state(Daemon *daemon, const char *id) {
    return reply_string(daemon_get(daemon, "/v1/jobs/%s", id), "state");
}

void await_progress(Daemon *daemon, const char *id, const char *path, double least) {
    AWAIT(reply_number(daemon_get(daemon, "/v1/jobs/%s/progress", id), path) >= least);
}

void await_metric(Daemon *daemon, const char *line) {
    const char *whole = daemon_printf(daemon, "\n%s\n", line);
    AWAIT(strstr(daemon_get(daemon, "/metrics")->body, whole));
}

void await_status(Daemon *daemon, const char *path, int status) {
    AWAIT(daemon_get(daemon, "%s", path)->status == status);
}

void await_gone(Daemon *daemon, const char *id) {
    await_status(daemon, daemon_printf(daemon, "/v1/jobs/%s", id), 404);
}

void await_committed_draw(Daemon *daemon, const char *id) {
    const Reply *draws;
    AWAIT((draws = daemon_get(daemon, "/v1/jobs/%s/draws.json?limit=1", id))->status == 200 &&
          reply_at(draws, "chains.0.draws")->child);
}

size_t count_draws(Daemon *daemon, const char *id) {
    const Reply *csv = expect_status(daemon_get(daemon, "/v1/jobs/%s/draws.csv", id), 200);
    size_t lines = 0;
    for (const char *at = csv->body; (at = strchr(at, '\n')); at++)
        lines++;
    return lines - 1;
}

/* Whether a thread of the daemon is a worker, and has used some CPU time. */
static bool is_busy_worker(pid_t pid, const char *thread) {
    char path[320], line[512] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%s/stat", pid, thread);
    FILE *file = fopen(path, "re");
    const char *field = file && fgets(line, sizeof line, file) ? strstr(line, "(worker) R") : NULL;
    if (file)
        fclose(file);
    for (int i = 2; field && i < 14; i++) /* proc(5): the name is field 2, and user time is 14 */
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) >= 5;
}

pid_t find_busy_worker(Daemon *daemon) {
    const char *folder = daemon_printf(daemon, "/proc/%d/task", daemon->pid);
    pid_t found = 0;
    for (int attempt = 0; !found && attempt < 10000; attempt++, usleep(5000)) {
        DIR *threads = opendir(folder);
        for (struct dirent *entry; threads && !found && (entry = readdir(threads));)
            if (is_busy_worker(daemon->pid, entry->d_name))
                found = (pid_t)strtol(entry->d_name, NULL, 10);
        if (threads)
            closedir(threads);
    }
    assert_true(found);
    return found;
}

void forbid_core_files(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}
