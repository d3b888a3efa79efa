/* Lengths are taken in halves, so that the widest range of doubles does not overflow. */
#include "plot/axis.h"

#include "base/macros.h"
#include "diag/select.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

static double half_length(Range range) {
    return range.high / 2 - range.low / 2;
}

Range range_empty(void) {
    return (Range){INFINITY, -INFINITY};
}

void range_include(Range *range, double value) {
    if (isfinite(value))
        *range = (Range){MIN(range->low, value), MAX(range->high, value)};
}

Range range_of(SeriesSet draws) {
    Span span = select_span(draws);
    return (Range){span.low, span.high};
}

static Range widen(Range range, double margin) {
    return (Range){fmax(range.low - margin, -DBL_MAX), fmin(range.high + margin, DBL_MAX)};
}

Range range_pad(Range range, double share) {
    return range.low < range.high ? widen(range, 2 * share * half_length(range)) : range;
}

Axis axis_new(Range range, double from, double to, bool is_whole) {
    if (range.low > range.high)
        range = (Range){0, 1};
    double size = fmax(fabs(range.low), fabs(range.high));
    if (size < 1e-280)
        range = widen(range, 1);
    else if (half_length(range) < 1e-14 * size)
        range = widen(range, is_whole ? fmax(size / 10, 1) : size / 10);
    return (Axis){range, from, to, is_whole};
}

double axis_pixel(Axis axis, double value) {
    double share = (value / 2 - axis.range.low / 2) / half_length(axis.range);
    return axis.from + (axis.to - axis.from) * fmin(fmax(share, 0), 1);
}

double axis_length(Axis axis, double difference) {
    return difference / 2 / half_length(axis.range) * (axis.to - axis.from);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double step) {
    double power = pow(10, floor(log10(step))), lead = step / power;
    return power * (lead < 1.5 ? 1 : lead < 3.2 ? 2 : lead < 7 ? 5 : 10);
}

static int write_label(char *label, double value, double step, double size) {
    int last = (int)floor(log10(step) + 1e-9), first = (int)floor(log10(size));
    if (value == 0)
        return snprintf(label, NUMBER_BYTES, "0");
    if (first < -4 || (first > 6 && last > 2) || first > 15)
        return snprintf(label, NUMBER_BYTES, "%.*e", MIN(MAX(first - last, 0), 16), value);
    return snprintf(label, NUMBER_BYTES, "%.*f", MAX(-last, 0), value);
}

Ticks axis_ticks(Axis axis, double gap) {
    double wanted = fmin(fmax(fabs(axis.to - axis.from) / gap, 2.5), 7);
    double step = round_step(half_length(axis.range) / wanted * 2);
    step = axis.is_whole ? fmax(step, 1) : step;
    double size = fmax(fabs(axis.range.low), fabs(axis.range.high));
    double first = ceil(axis.range.low / step - 1e-9);
    Ticks ticks = {0};
    for (; ticks.count < MOST_TICKS; ticks.count++) {
        double value = (first + (double)ticks.count) * step;
        if (!isfinite(value) || value - axis.range.high > 1e-9 * step)
            break;
        ticks.values[ticks.count] = value;
        size_t length = (size_t)write_label(ticks.labels[ticks.count], value, step, size);
        ticks.longest_label = MAX(ticks.longest_label, length);
    }
    return ticks;
}
