/* Reads a plot back as a person would: by the labels on the axes of its first panel. These fail the
 * running cmocka test. */
#pragma once

#include <stddef.h>

typedef struct {
    double x, y;
} SvgPoint;

/* Checks that it is whole, under 500 kB, and has no number that is not finite. */
void svg_check(const char *svg);
size_t svg_count(const char *svg, const char *words);
/* The number that follows the next `words`. */
double svg_number_after(const char *svg, const char *words);

/* From pixels to values. */
SvgPoint svg_value(const char *svg, SvgPoint pixel);

/* The pixels that the paths of a class move or draw to. They last until the next call. */
const SvgPoint *svg_pixels(const char *svg, const char *class_name, size_t *count);
/* The same, as values. */
const SvgPoint *svg_values(const char *svg, const char *class_name, size_t *count);
