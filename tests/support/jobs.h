/* Jobs and probes that the tests of running and durability share. */
#pragma once

#include "support/daemon.h"

/* For daemon_json; each leaves its object open for more keys. */
#define SMALL_JOB \
    "{'model': {'stan': 'parameters { real x; } model { x ~ normal(0, 1); }'}, 'seed': 1"
/* Makes draws steadily, and would need days for them all. */
#define LONG_JOB SMALL_JOB ", 'sampler': {'method': 'mh'}, 'thin': 2000, 'draws': 1000000"

/* A Stan statement that never ends, and that no compiler can prove so. */
#define ENDLESS_LOOP "{ real spin = 0.5; while (spin < 2) spin = cos(spin); }"

const char *job_state(Daemon *, const char *id);
/* Waits until a number in the job's progress, such as "chains.0.draws", is at least so large. */
void await_progress(Daemon *, const char *id, const char *path, double least);
/* Waits until a line of /metrics is as given. */
void await_metric(Daemon *, const char *line);
void await_status(Daemon *, const char *path, int status);
void await_gone(Daemon *, const char *id);
/* Of the job's first chain. */
void await_committed_draw(Daemon *, const char *id);
/* The rows of draws.csv. */
size_t count_draws(Daemon *, const char *id);

/* Waits for a worker thread that is at work, and returns its id. */
pid_t find_busy_worker(Daemon *);
/* As a Daemon's before_exec. */
void forbid_core_files(void);
