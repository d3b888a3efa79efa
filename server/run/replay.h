/* The draws of a prediction's parent, as its chains read them. The store keeps them until the
 * prediction has no more work to do, even if the parent is deleted. */
#pragma once

#include "mcmc/chain.h"
#include "store/results.h"

typedef struct Replay Replay;

/* For the job with that key, whose draws have that layout. */
Replay *replay_new(Store *, int64_t job_key, const JobLayout *, size_t n_chains, int64_t draws,
                   Error *);
void replay_free(Replay *);

ChainReplay replay_source(Replay *);
/* Bytes that it may come to hold. */
size_t replay_memory(const Replay *);

/* Adds to a prediction's summary what its parent's says of the sampling. */
bool replay_inherit_warnings(Store *, int64_t job_key, const SamplerSettings *, const JobLayout *,
                             Arena *, JobSummary *, Error *);
