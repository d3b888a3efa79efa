/* The pass over JSON text that comes before cJSON. It refuses what cJSON would misread, and lifts
 * out what cJSON cannot read (bare NaN and Infinity) or would spend 96 bytes a number on (vectors
 * and matrices). Each leaves the string SCAN_MARK, padded so that no offset moves. */
#pragma once

#include "base/arena.h"

/* Not UTF-8, so no user's string equals it. */
#define SCAN_MARK "\xFF"

typedef struct {
    size_t count; /* in all */
    bool is_array;
    int n_rows; /* 0, unless it is an array of such arrays, all of one length */
} Lift;

typedef struct {
    Arena *arena; /* with a trap, which also takes the errors */
    const char *original;
    char *text; /* a copy, with a NUL after `length` */
    size_t length;
    int nesting;
    bool too_deep;
    LIST(Lift) lifts; /* in the order of the text */
    LIST(double) values;
} Scan;

void scan_run(Scan *);

/* Throws ERROR_MALFORMED with the line and column of an offset. */
_Noreturn void scan_fail(const Scan *, size_t offset, const char *format, ...) PRINTF_LIKE(3, 4);
