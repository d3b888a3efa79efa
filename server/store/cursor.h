/* A DrawReader for those who want one draw at a time. */
#pragma once

#include "store/draws.h"

typedef struct DrawCursor DrawCursor;

DrawCursor *draw_cursor_new(Store *, const DrawRange *, Error *);
/* Fills one value for each of the range's columns. Call it once at most for each of its draws. */
bool draw_cursor_next(DrawCursor *, double *row, Error *);
void draw_cursor_free(DrawCursor *);
