/* Plots that give each variable a panel. */
#pragma once

#include "diag/select.h"
#include "plot/figure.h"

typedef bool PanelWriter(Figure *, const Plot *, size_t variable, SeriesSet, Error *);

/* Reads and draws one variable at a time, then finishes the figure. */
bool panels_write(Text *out, Figure *, const Plot *, PanelWriter *, Error *);

/* Says in a note how many of a variable's draws are NaN or infinite, if any are. */
void panels_note_nonfinite(Figure *, const char *name, SeriesSet);

/* select_places, with scratch from the plot's arena. The span must have a draw. */
bool panels_select(const Plot *, SeriesSet, Span, const size_t *places, size_t count,
                   double *values, Error *);
