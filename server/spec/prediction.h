/* A prediction: a job that takes its parameters from the draws of another, its parent, and computes
 * their outputs on new data. Call these as spec/spec.h says. */
#pragma once

#include "spec/spec.h"
#include "store/results.h"

/* Checks the request against the parent, which runs the transformed data of both. */
JobSpec *prediction_read(const SpecRequest *, const SpecLimits *, Store *, const JobInfo *parent,
                         const JobLayout *, int64_t draws, Error *);

/* Where a job's log likelihood may meet data that its draws were not fitted to. A built-in's never
 * does. */
typedef enum { NOVELTY_NONE, NOVELTY_IN_OUTPUTS, NOVELTY_IN_DENSITY } Novelty;
bool prediction_novelty(Store *, int64_t job_key, Novelty *, Error *);
