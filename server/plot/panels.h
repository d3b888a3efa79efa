/* Plots that give each variable a panel. */
#pragma once

#include "diag/order.h"
#include "plot/figure.h"

typedef bool PanelWriter(Figure *, const Plot *, size_t variable, SeriesSet, Error *);

/* Reads and draws one variable at a time, then finishes the figure. */
bool panels_write(Text *out, Figure *, const Plot *, Keep, PanelWriter *, Error *);

/* Says in a note how many of a variable's draws are NaN or infinite, if any are. */
void panels_note_nonfinite(Figure *, const char *name, SeriesSet);

/* The finite draws of all chains, in ascending order. */
typedef struct {
    Order order;
    size_t count;
    uint32_t *chain_of; /* by order_origin */
} Pool;

bool pool_sort(SeriesSet, Arena *, Pool *, Error *);
