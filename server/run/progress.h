/* A job's progress: from memory while it runs, and from the database otherwise. Quick, and safe
 * from any thread. */
#pragma once

#include "run/runner.h"
#include "store/chains.h"

enum { PROGRESS_MAX_HISTORY = 1000 };

typedef struct {
    JobState state;
    double fraction;
    double eta_s;          /* NaN if unknown; 0 once it has ended */
    ChainSnapshot *chains; /* PHASE_STARTING before they have begun */
    size_t n_chains;
    ChainSnapshot *history; /* by iteration, then chain */
    size_t n_history;
    const char *cursor; /* after these rows; digits and dots, and still good after a restart */
} JobProgress;

/* `after` is NULL, "" or an earlier cursor; anything else is ERROR_INVALID at the field "after".
 * The result lives in the arena. */
bool runner_progress(Runner *, const char *id, const char *after, Arena *, JobProgress *, Error *);

/* As store_version, for what runner_progress gives of a job in memory, apart from the ageing of
 * eta_s. It is 0 while the job's progress depends on the store. */
uint64_t runner_live_version(Runner *, const char *id);
