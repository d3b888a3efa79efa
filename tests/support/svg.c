#include "support/svg.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_BYTES = 500000, BASELINE_DROP = 4 };

static SvgPoint points[MOST_BYTES / 4];

size_t svg_count(const char *svg, const char *words) {
    size_t count = 0;
    for (const char *at = svg; (at = strstr(at, words)); at++)
        count++;
    return count;
}

void svg_check(const char *svg) {
    assert_in_range(strlen(svg), 100, MOST_BYTES);
    assert_memory_equal(svg, "<svg ", 5);
    assert_string_equal(svg + strlen(svg) - 7, "</svg>\n");
    assert_int_equal(svg_count(svg, "nan"), 0);
    assert_int_equal(svg_count(svg, "inf"), svg_count(svg, "infinite"));
    assert_int_equal(svg_count(svg, "<text "), svg_count(svg, "</text>"));
}

double svg_number_after(const char *svg, const char *words) {
    const char *at = strstr(svg, words);
    assert_non_null(at);
    return at ? strtod(at + strlen(words), NULL) : 0;
}

/* By the first two labels of the axis. */
static double read_axis(const char *svg, const char *mark, const char *attribute, double pixel) {
    double pixels[2], values[2];
    const char *at = svg;
    for (int i = 0; i < 2; i++, at++) {
        if (!(at = strstr(at, mark))) {
            fail_msg("an axis has under two labels");
            return 0;
        }
        pixels[i] = svg_number_after(memrchr(svg, '<', (size_t)(at - svg)), attribute);
        values[i] = svg_number_after(at, ">");
    }
    return values[0] + (pixel - pixels[0]) / (pixels[1] - pixels[0]) * (values[1] - values[0]);
}

SvgPoint svg_value(const char *svg, SvgPoint pixel) {
    return (SvgPoint){read_axis(svg, "class=\"x\"", " x=\"", pixel.x),
                      read_axis(svg, "class=\"y\"", " y=\"", pixel.y + BASELINE_DROP)};
}

const SvgPoint *svg_pixels(const char *svg, const char *class_name, size_t *count) {
    char mark[64];
    snprintf(mark, sizeof mark, "class=\"%s\"", class_name);
    *count = 0;
    for (const char *at = svg; (at = strstr(at, mark)) && (at = strstr(at, " d=\""));) {
        for (at += 4; *(at += strcspn(at, "ML\"")) != '"'; ++*count) {
            char *end;
            points[*count].x = strtod(at + 1, &end);
            points[*count].y = strtod(end, &end);
            at = end;
        }
    }
    return points;
}

const SvgPoint *svg_values(const char *svg, const char *class_name, size_t *count) {
    SvgPoint zero = svg_value(svg, (SvgPoint){0, 0}), one = svg_value(svg, (SvgPoint){1, 1});
    svg_pixels(svg, class_name, count);
    for (SvgPoint *point = points; point < points + *count; point++)
        *point =
            (SvgPoint){zero.x + point->x * (one.x - zero.x), zero.y + point->y * (one.y - zero.y)};
    return points;
}
