/* "Did you mean ...?": the known word nearest to a misspelt one. */
#pragma once

#include <stddef.h>

/* Start with `{.word = WORD}`, offer every known word, then read `best`. */
typedef struct {
    const char *word;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *, const char *known);
