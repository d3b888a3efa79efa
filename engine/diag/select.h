/* A few order statistics of a column, without sorting it. Draws that are not finite are left out.
 */
#pragma once

#include "diag/series.h"

/* The finite draws. With none, `low` is above `high`. */
typedef struct {
    double low, high;
    size_t count;
} Span;

Span select_span(SeriesSet);

/* Scratch memory, of which little is touched unless the draws crowd into a part of their span. */
#define SELECT_BYTES_PER_DRAW 32

/* Fills the values that would stand at these places, from 0, if the draws were sorted. Rising
 * places are quickest. For fewer than 2^32 draws. */
void select_places(SeriesSet, Span, const size_t *places, size_t count, double *values,
                   void *scratch);
