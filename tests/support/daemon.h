/* The real daemon, named by $MCMCD_BINARY, on a free loopback port and a scratch database. These
 * fail the running cmocka test, so they belong on its thread; other threads use support/client.h.
 * A daemon dies with the test program. */
#pragma once

#include "base/macros.h"
#include "support/client.h"

#include <sys/types.h>

typedef struct Kept Kept;

typedef struct {
    pid_t pid; /* 0 while it is down */
    int port;  /* changes at each launch */
    char folder[64], database[192];
    const char *options[32]; /* ends with NULL; may be changed between launches */
    /* If set, runs in the child just before exec: for limits and the environment. */
    void (*before_exec)(void);
    Kept *kept;
} Daemon;

/* Options end with NULL, as in daemon_start("--workers", "1", NULL), and are borrowed. */
Daemon *daemon_start(const char *option, ...);
/* The same, but it is not launched yet. */
Daemon *daemon_new(const char *option, ...);
/* Terminates it if it is up, then removes its folder and frees all that it kept. */
void daemon_stop(Daemon *);

/* Starts the process on the daemon's database, and waits until it listens. */
void daemon_launch(Daemon *);
/* The same, but false if the process exits instead; daemon_log then says why. */
bool daemon_try_launch(Daemon *);
/* SIGTERM. Fails unless it exits with 0 and no sanitizer has reported. */
void daemon_terminate(Daemon *);
/* SIGKILL. Fails if it was dead already, or a sanitizer has reported. */
void daemon_kill(Daemon *);
/* Waits for it to end by itself, and returns its status from waitpid. */
int daemon_wait_for_exit(Daemon *);
/* What the newest launch has written. */
const char *daemon_log(Daemon *);

/* Group fixtures for cmocka: one daemon with two workers in `*state`. */
int daemon_setup(void **state);
int daemon_teardown(void **state);

/* Replies and strings from here on are kept until daemon_stop or daemon_forget. A request fails
 * the test if no whole reply comes, or if one that claims to be JSON is not valid UTF-8 JSON. */
const Reply *daemon_call(Daemon *, Call);
const Reply *daemon_get(Daemon *, const char *path_format, ...) PRINTF_LIKE(2, 3);
const Reply *daemon_post(Daemon *, const char *body, const char *path_format, ...)
    PRINTF_LIKE(3, 4);
const Reply *daemon_delete(Daemon *, const char *path_format, ...) PRINTF_LIKE(2, 3);
const char *daemon_printf(Daemon *, const char *format, ...) PRINTF_LIKE(2, 3);
/* Turns ' into ", so that tests can write JSON without backslashes. */
const char *daemon_json(Daemon *, const char *format, ...) PRINTF_LIKE(2, 3);
void daemon_forget(Daemon *);

/* Submits a job, which must be accepted, and returns its id. */
const char *daemon_submit(Daemon *, const char *job);
/* Waits for a job to end, and returns the job. */
const Reply *daemon_await(Daemon *, const char *id);
/* Submits a job, which must end as "done", and returns the job. */
const Reply *daemon_fit(Daemon *, const char *job);
/* The same for a job that is written as for daemon_json; returns its id. */
const char *daemon_fit_id(Daemon *, const char *job_format, ...) PRINTF_LIKE(2, 3);

/* These fail, showing the reply, unless it is as asked. A path is keys and indexes from 0 between
 * dots, such as "summary.variables.0.mean". */
const Reply *expect_status(const Reply *, int status);
const cJSON *reply_at(const Reply *, const char *path);
const char *reply_string(const Reply *, const char *path);
double reply_number(const Reply *, const char *path);
/* A problem object with this status and field (unless NULL), whose detail holds `words`. */
void expect_problem(const Reply *, int status, const char *field, const char *words);
