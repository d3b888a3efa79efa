/* A growing string. Zeroed means empty. Once memory runs out it is `failed` and takes no more, so
 * a writer checks only once, at its end. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    char *bytes; /* from malloc, with a NUL after `length`; NULL until something is added */
    size_t length, capacity;
    bool failed;
} Text;

void text_add(Text *, const char *string);
void text_add_bytes(Text *, const void *bytes, size_t length);
void text_add_char(Text *, char);
/* None if the count is negative. */
void text_add_spaces(Text *, int count);
/* As number_format spells it. */
void text_add_number(Text *, double);
/* Puts a comma between them, and `quote`, unless that is NUL, around any that is not finite. */
void text_add_numbers(Text *, const double *, size_t count, char quote);
void text_printf(Text *, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds the string as the inside of a JSON string, which is one line of valid UTF-8: quotes,
 * backslashes and control characters are escaped, and stray bytes become U+FFFD. */
void text_add_escaped(Text *, const char *string);

/* False, with the Error set, if the text has failed. */
bool text_check(const Text *, Error *);
/* Empties it and keeps its memory. */
void text_clear(Text *);
void text_free(Text *);

/* Bytes in the byte order mark that starts a text, or 0. */
size_t utf8_mark(const void *text, size_t length);
/* Bytes in the UTF-8 character that starts at `at`, or 0 if no valid one ends by `end`. */
size_t utf8_character(const char *at, const char *end);
