/* `until`: sampling in rounds, until the parameters meet a target.
 *
 * Rounds end at draws that follow from the spec alone, and each is judged on all draws so far. So
 * where a job stops depends on neither workers nor restarts, and nothing more need be stored. */
#pragma once

#include "run/runner.h"
#include "store/results.h"

/* The draws a chain past which the job may not go: its own limit, or the daemon's. */
int64_t until_ceiling(const JobSpec *, size_t row_size, const RunnerSettings *);
/* The end of the first round that reaches `least` draws a chain, or else the ceiling. */
int64_t until_round(const JobSpec *, int64_t ceiling, int64_t least);

bool until_is_met(const Until *, const JobLayout *, const JobSummary *);
/* Adds the warning that the target was missed, in the arena. `at_ceiling` says that it was for
 * want of draws, rather than because the job was stopped. */
bool until_warn(const JobSpec *, const JobLayout *, bool at_ceiling, Arena *, JobSummary *,
                Error *);
