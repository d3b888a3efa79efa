/* Doubles as text, and back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* More than any spelling needs: number_format works in the rest. */
enum { NUMBER_BYTES = 40 };

/* Writes the fewest digits that read back to the same bits, or NaN, Inf or -Inf. Whole numbers
 * under 10^15 have no point and no exponent. Returns the length, without the NUL. */
size_t number_format(char out[NUMBER_BYTES], double);

/* As "%.*f", but for the last digit of a number that is within rounding of halfway. It must be
 * finite, with up to 20 places and 18 digits in all. */
size_t number_format_fixed(char out[NUMBER_BYTES], double, int places);

/* Reads NaN, Inf or Infinity, in any case and with any sign, as Stan's JSON format does. */
bool number_read_special(const char *word, size_t length, double *);

/* Reads a whole string as one finite decimal number. */
bool number_read(const char *string, double *);
