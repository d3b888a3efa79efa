/* From a request to a checked batch. As for spec/spec.h, call it off the HTTP threads. */
#pragma once

#include "spec/spec.h"
#include "store/batches.h"

enum { MOST_ITEMS = 100000, LONGEST_ITEM_KEY = 255 };

/* Zeroed means empty. */
typedef struct {
    JobSpec *shared; /* whose data need not be complete */
    NewBatch batch;  /* with its id and items */
    Budget budget;
    Arena arena;
} BatchSpec;

/* Parses the program once. An item with wrong data gets an `error`; anything else that is wrong
 * fails the whole. Call batch_spec_free afterwards, even on failure. */
bool batch_spec_read(BatchSpec *, const SpecRequest *, const SpecLimits *, Store *, Error *);
void batch_spec_free(BatchSpec *);
