/* The exact density of a plot's variable. A PlotJob is the context of Plot's callbacks. */
#pragma once

#include "api/columns.h"
#include "api/handlers.h"
#include "plot/plot.h"

typedef struct {
    Request *request;
    const SpecLimits *limits;
    JobInfo job;
    const JobLayout *layout;
    uint64_t *counts; /* of each chain's draws, fixed when the request began */
    Columns columns;  /* one for each of the plot's variables */
} PlotJob;

/* Whether a column is the model's only parameter. */
bool plot_has_density(const JobLayout *, size_t column);
bool plot_read_density(const Plot *, const double bulk[2], const double *x, size_t count,
                       double *density, Error *);
