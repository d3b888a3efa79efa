/* The bars of a histogram, which the corner plot has too. */
#pragma once

#include "plot/figure.h"

typedef struct {
    Range range;
    size_t count;
    double heights[PLOT_MOST_BINS], tallest; /* as a density */
} Bars;

/* `total` counts these draws and any that were left out. 0 bins means as many as suit. */
Bars histogram_bars(SeriesSet, size_t total, size_t bins);
