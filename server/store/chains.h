/* The stored state of a job's chains, apart from draws and checkpoints. Reading is as in
 * store/store.h. For progress that is live, see run/progress.h. */
#pragma once

#include "mcmc/chain.h"
#include "store/store.h"

/* A chain at one moment: a line of the progress, or a row of its history. */
typedef struct {
    size_t chain; /* from 0 */
    ChainProgress progress;
    double cpu_s;
} ChainSnapshot;

/* A chain at its last commit. */
typedef struct {
    ChainSnapshot snapshot;
    ChainFacts facts; /* its pointers are into the arena */
    size_t dim;       /* values in facts.inverse_mass */
    size_t declared_dim;
    uint64_t n_history;
} ChainReport;

/* One report for each chain, or none if the job has committed nothing. */
bool store_get_reports(Store *, int64_t job_key, Arena *, ChainReport **, size_t *count, Error *);

/* Reads up to *count committed rows of a chain's history from row `first`, and sets *count. */
bool store_get_history(Store *, int64_t job_key, size_t chain, uint64_t first, ChainSnapshot *rows,
                       size_t *count, Error *);
