/* A few threads that take short, blocking work off the event threads, first come first served. */
#pragma once

#include <stddef.h>

typedef struct HelperJob {
    void (*run)(void *context);
    void *context;
    struct HelperJob *next;
} HelperJob;

typedef struct Helpers Helpers;

/* NULL if threads or memory run out. */
Helpers *helpers_new(size_t count);
/* Borrows the job until it starts. Thread-safe. */
void helpers_add(Helpers *, HelperJob *);
/* Finishes the jobs that were added. */
void helpers_free(Helpers *);
