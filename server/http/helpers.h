/* A few threads that take short, blocking work off the event threads, first come first served. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/queue.h>

typedef struct HelperJob {
    void (*run)(void *context);
    void *context;
    STAILQ_ENTRY(HelperJob) link;
} HelperJob;

typedef struct Helpers Helpers;

Helpers *helpers_new(size_t count, Error *);
/* Borrows the job until it starts. Thread-safe. */
void helpers_add(Helpers *, HelperJob *);
/* Finishes the jobs that were added. */
void helpers_free(Helpers *);
