/* More draws for a job that has ended. */
#pragma once

#include "run/runner.h"
#include "store/write.h"

/* Plans `more` draws a chain beyond the job's longest chain, or says why it cannot have them. The
 * plan lives in the arena. Call it from a task. */
bool extension_plan(Runner *, const JobInfo *, int64_t more, Arena *, Extension *, Error *);

/* Calls `done` once the job is durably queued. Borrows the plan until then. */
void runner_extend(Runner *, Extension *, RunnerDone *done, void *context);
