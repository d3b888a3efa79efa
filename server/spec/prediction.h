/* A prediction: a job that takes its parameters from the draws of another, its parent, and computes
 * their outputs on new data. Call these as spec/spec.h says. */
#pragma once

#include "spec/spec.h"
#include "store/results.h"

/* Checks the request against the parent, which runs the transformed data of both. */
JobSpec *prediction_read(const SpecRequest *, const SpecLimits *, Store *, const JobInfo *parent,
                         const JobLayout *, int64_t draws, Error *);

/* Whether a stored job is a prediction for which some array of the data was replaced. */
bool prediction_has_new_rows(Store *, int64_t job_key, bool *, Error *);
