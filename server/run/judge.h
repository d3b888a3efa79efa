/* From a job's summary and its chains' reports to its warnings. */
#pragma once

#include "store/chains.h"
#include "store/results.h"

/* Adds one, whose strings it borrows. */
bool judge_add_warning(JobWarning, Arena *, JobSummary *, Error *);

/* Fills the warnings of a summary that has every column, in the arena. */
bool judge_job(const SamplerSettings *, const JobLayout *, const ChainReport *, size_t n_chains,
               Arena *, JobSummary *, Error *);
