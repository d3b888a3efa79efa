/* The registry of Stan's functions. */
#pragma once

#include "lib/function.h"

typedef struct {
    const Function *rows;
    size_t count;
} Functions;

/* Every row of that name; none if it is unknown. The arena must have a trap. */
Functions library_find(Arena *, const char *name);
Functions library_all(Arena *);

/* If the name belongs to a part of Stan that is left out, that part's name; otherwise NULL. */
const char *library_left_out(const char *name);

typedef struct {
    const char *part;
    const char *names; /* separated by spaces; a final * stands for any ending */
} LeftOut;

const LeftOut *library_left_out_parts(size_t *count);
