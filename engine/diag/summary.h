/* The summary of one column of draws, as defined by Vehtari et al. (2021) and R's posterior. */
#pragma once

#include "base/error.h"
#include "diag/series.h"

#include <stdint.h>

/* A statistic that is undefined is NaN. Mean, sd and quantiles use every draw. The rest need
 * chains of one length: they use the chains that are at least half as long as the longest, each
 * cut to the shortest of these. */
typedef struct {
    double mean, sd, mcse_mean, mcse_sd, ess_bulk, ess_tail, rhat;
    /* What the verdict needs besides. */
    size_t n_nonfinite;   /* NaN and infinite draws */
    uint32_t still_chain; /* the first chain, from 1, whose value never changes; or 0 */
    bool is_constant;     /* over all chains, up to rounding; or always -infinity */
} ColumnSummary;

/* Scratch memory and tables, which grow to about SUMMARY_BYTES_PER_DRAW times the longest column,
 * and to twice that for a single chain that mixes slowly. Keep one for many columns: those of one
 * shape share the tables. One thread at a time. */
typedef struct Summarizer Summarizer;
#define SUMMARY_BYTES_PER_DRAW 64

/* NULL when memory runs out. */
Summarizer *summarizer_new(void);
void summarizer_free(Summarizer *);

/* Also fills one quantile for each probability, which lie in [0, 1]. The result depends on the
 * draws alone. Fails only with ERROR_LIMIT, for want of memory. */
bool summarize_column(Summarizer *, SeriesSet, const double *probabilities, size_t n_probabilities,
                      ColumnSummary *, double *quantiles, Error *);
/* The same quantiles alone, in a fraction of the time. */
bool summarize_quantiles(Summarizer *, SeriesSet, const double *probabilities,
                         size_t n_probabilities, double *quantiles, Error *);
