/* Pictures of a job, as SVG. Each stays under 500 kB, however many draws and chains there are. */
#pragma once

#include "base/arena.h"
#include "diag/series.h"
#include "store/chains.h"
#include "util/text.h"

enum { PLOT_MOST_VARIABLES = 12, PLOT_MOST_BINS = 200, PLOT_MOST_LAGS = 200 };

/* For Plot.read: 1 at the draws whose trajectories diverged, or no chains if none can. */
#define PLOT_DIVERGENCES ((size_t)-1)

typedef struct Plot Plot;
struct Plot {
    const char *const *names; /* may hold any text */
    size_t n_variables;
    size_t n_asked; /* more than n_variables if some were left out */
    size_t n_chains, n_draws;
    size_t width, bins, lags; /* 0 bins lets the plot choose */
    Arena *arena;             /* for scratch, which is released variable by variable */

    bool (*read)(const Plot *, size_t variable, SeriesSet *, Error *);
    /* May be NULL. Fills the exact density of `density_variable` at each x, or leaves the NaN
     * there. `bulk` holds the quartiles of its draws. */
    bool (*density)(const Plot *, const double bulk[2], const double *x, size_t count,
                    double *density, Error *);
    size_t density_variable;
    void *context;
};

typedef bool PlotWriter(Text *, const Plot *, Error *);
/* These need a draw and a variable; a scatter plot needs two variables. */
PlotWriter plot_trace, plot_histogram, plot_acf, plot_rank, plot_scatter, plot_corner;

/* One chain's progress, oldest first. */
typedef struct {
    const ChainSnapshot *rows;
    size_t count;
} History;

enum { PLOT_HISTORY_CHAINS = 16, PLOT_HISTORY_ROWS = 300 };
/* Takes the first of `n_chains`, within those two limits. */
void plot_progress(Text *, size_t width, const History *, size_t n_chains);

/* Stands in for a plot of a job that has nothing to show yet. */
void plot_message(Text *, size_t width, const char *message);
