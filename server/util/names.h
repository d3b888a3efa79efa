/* Looking a user's word up in a list of names. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* For qsort and bsearch on an array of strings. */
int names_compare(const void *, const void *);

/* The word's place, or `count`. */
size_t names_find(const char *const *names, size_t count, const char *word);

/* Fails with ERROR_INVALID: "unknown WHAT 'word'", then the nearest name, or else the choices. */
bool names_unknown(const char *const *names, size_t count, const char *word, const char *what,
                   Error *);
