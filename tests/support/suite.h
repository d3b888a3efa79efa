/* What end-to-end tests have in common. */
#pragma once

#include "support/await.h"
#include "support/jobs.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* Members of a job, for daemon_json. */
#define TINY_JOB "'model': {'name': 'normal'}, 'chains': 1, 'draws': 20, 'warmup': 20"
/* Keeps a draw every few milliseconds, for longer than any test runs. */
#define ENDLESS_JOB "'model': {'name': 'normal'}, 'chains': 1, 'draws': 1e6, 'thin': 5000"

static inline void expect_contains(const char *text, const char *words) {
    if (!strstr(text, words))
        fail_msg("no \"%s\" in: %.900s", words, text);
}

static inline int reply_count(const Reply *reply, const char *path) {
    return cJSON_GetArraySize(reply_at(reply, path));
}

/* Writes a file in the daemon's folder, and returns its path. */
static inline const char *daemon_write_file(Daemon *daemon, const char *name, const char *text) {
    const char *path = daemon_printf(daemon, "%s/%s", daemon->folder, name);
    FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return path;
}
