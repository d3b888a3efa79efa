/* Changes to batches. As in run/runner.h, each calls `done` once its effect is durable; it borrows
 * its argument until then. runner_watch takes a batch's id too. */
#pragma once

#include "run/runner.h"
#include "spec/items.h"

/* Set the Idempotency-Key and fingerprint of `batch.shared` first. Call it from a task or its
 * `done`. */
void runner_submit_batch(Runner *, BatchSpec *, RunnerDone *done, void *context);
/* The items that have begun end a moment after `done`. */
void runner_cancel_batch(Runner *, const char *id, RunnerDone *done, void *context);
void runner_delete_batch(Runner *, const char *id, RunnerDone *done, void *context);
