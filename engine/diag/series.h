/* One column of draws: the values of one quantity, chain by chain. */
#pragma once

#include <stddef.h>

typedef struct {
    const double *values;
    size_t count;
} Series;

/* Chains may differ in length, as after a cancel, and may be empty. */
typedef struct {
    const Series *chains;
    size_t n_chains;
} SeriesSet;

static inline size_t series_total(SeriesSet draws) {
    size_t total = 0;
    for (size_t c = 0; c < draws.n_chains; c++)
        total += draws.chains[c].count;
    return total;
}
