/* From values to pixels, and the ticks along the way. */
#pragma once

#include "diag/series.h"
#include "util/number.h"

/* Empty when low > high. */
typedef struct {
    double low, high;
} Range;

Range range_empty(void);
/* These pass over what is not finite. */
void range_include(Range *, double);
Range range_of(SeriesSet);
/* Adds a share of its length to each end. */
Range range_pad(Range, double share);

typedef struct {
    Range range;
    double from, to; /* the pixels of its two ends */
    bool is_whole;   /* has ticks only at whole numbers */
} Axis;

/* Widens a range that is empty, or too narrow to divide. */
Axis axis_new(Range, double from, double to, bool is_whole);
/* Values beyond the range stop at its ends. */
double axis_pixel(Axis, double value);
/* The length in pixels of a difference of values; negative on an upright axis. */
double axis_length(Axis, double difference);

enum { MOST_TICKS = 12 };

typedef struct {
    double values[MOST_TICKS];
    char labels[MOST_TICKS][NUMBER_BYTES];
    size_t count, longest_label;
} Ticks;

/* Round values, about `gap` pixels apart. */
Ticks axis_ticks(Axis, double gap);
