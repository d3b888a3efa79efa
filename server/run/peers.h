/* The other daemons on a shared database, as far as their notices tell.
 *
 * Notices only make things prompt. Whatever a lost one said is found in the database within a few
 * seconds, and nothing that is stored depends on one. Where a Peers is NULL, as it is on SQLite,
 * telling does nothing. */
#pragma once

#include "run/runner.h"

typedef struct Peers Peers;

/* Starts a thread that listens, and acts on the runner's jobs and watches. */
Peers *peers_new(Runner *, Error *);
void peers_free(Peers *);

typedef enum {
    NEWS_WORK = 'w',    /* something waits to be claimed */
    NEWS_END = 'e',     /* a job or a batch has ended, or is gone */
    NEWS_HISTORY = 'h', /* a job has committed so many rows of history in all */
    NEWS_CANCEL = 'c',  /* whoever runs the job, under that epoch, is to cancel it */
} News;

typedef struct {
    size_t jobs;
    size_t workers; /* 0 if it takes no more jobs */
} Load;

/* The rest are for the writer. */

void peers_tell(Peers *, News, const char *id, uint64_t number);
/* Sends what has been told, if anything has, if the load has changed, or if `always`. */
void peers_flush(Peers *, Load, bool always);
/* Whether some other daemon, given one more job, would still have fewer a worker than this. */
bool peers_have_less(Peers *, Load);
