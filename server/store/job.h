/* What is known of a stored job, as plain data. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_TIMED_OUT,
    JOB_STATE_COUNT
} JobState;

/* As the API and the database spell it, such as "timed_out". */
const char *job_state_name(JobState);
bool job_state_parse(const char *name, JobState *);

static inline bool job_has_ended(JobState state) {
    return state >= JOB_DONE;
}

enum { JOB_ID_SIZE = 21 }; /* 20 random hexadecimal digits */

typedef struct {
    int64_t key; /* rises with each submission, and is never used again */
    char id[JOB_ID_SIZE];
    JobState state;
    size_t n_chains;
    int64_t created_ms, started_ms, finished_ms; /* since 1970; 0 means not yet */
    const char *label;                           /* or NULL */
    const Error *error;                          /* why it failed or timed out, or NULL */
    const char *item_key;                        /* NULL unless it is an item of a batch */
    int64_t place;                               /* among its batch's results; 0 means not yet */
    const char *verdict;                         /* "ok" or "warning"; NULL with no summary */
} JobInfo;

typedef struct {
    const void *data;
    size_t size;
} Bytes;

/* The bulky parts of a job, which are stored beside it and read only when asked for. */
typedef enum {
    PART_SPEC,    /* the job as replies show it: every default filled in, no bulk data */
    PART_PROGRAM, /* its Stan source */
    PART_DATA,    /* from spec_save_data */
    PART_LOG,     /* what its program printed */
    PART_LAYOUT,  /* see store/results.h */
    PART_COUNT
} JobPart;
