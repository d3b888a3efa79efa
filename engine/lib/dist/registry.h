/* The library's rows for distributions. The arena must have a trap. */
#pragma once

#include "lib/library.h"

/* Every row of that name; none if it is unknown. */
Functions distribution_find(Arena *, const char *name);
Functions distribution_all(Arena *);
