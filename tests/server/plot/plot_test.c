/* Plots of known draws, read back through their own axes. */
#include "math/rng.h"
#include "plot/axis.h"
#include "plot/plot.h"
#include "support/svg.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static PlotWriter *const writers[] = {plot_trace, plot_histogram, plot_acf,
                                      plot_rank,  plot_scatter,   plot_corner};

/* Variables are x, y, x, y and so on. */
typedef struct {
    Plot plot;
    Arena arena;
    Text svg;
    size_t length;
    double *x, *y, *divergent;
} Sample;

static bool read_sample(const Plot *plot, size_t variable, SeriesSet *draws, Error *error) {
    (void)error;
    const Sample *sample = plot->context;
    const double *values = variable == PLOT_DIVERGENCES ? sample->divergent
                           : variable % 2               ? sample->y
                                                        : sample->x;
    Series *chains = ARENA_NEW(plot->arena, Series, plot->n_chains);
    for (size_t c = 0; c < plot->n_chains; c++)
        chains[c] = (Series){values + c * sample->length, sample->length};
    *draws = (SeriesSet){chains, plot->n_chains};
    return true;
}

/* A normal pair: means 3 and -20, sds 1 and 5, correlation 0.8. */
static void begin(Sample *sample, size_t n_chains, size_t length) {
    static const char *const names[PLOT_MOST_VARIABLES] = {"x", "a<b>&", "c", "d", "e", "f",
                                                           "g", "h",     "i", "j", "k", "l"};
    size_t total = n_chains * length;
    *sample = (Sample){.length = length,
                       .plot = {.names = names,
                                .n_variables = 1,
                                .n_chains = n_chains,
                                .n_draws = total,
                                .width = 880,
                                .lags = 50,
                                .arena = &sample->arena,
                                .read = read_sample,
                                .context = sample}};
    sample->x = ARENA_NEW(&sample->arena, double, total);
    sample->y = ARENA_NEW(&sample->arena, double, total);
    sample->divergent = ARENA_NEW(&sample->arena, double, total);
    Rng rng = rng_stream(1, 1);
    for (size_t i = 0; i < total; i++) {
        double z = rng_normal(&rng);
        sample->x[i] = 3 + z;
        sample->y[i] = -20 + 4 * z + 3 * rng_normal(&rng);
    }
}

static void end(Sample *sample) {
    arena_free(&sample->arena);
    text_free(&sample->svg);
}

/* With as many of these variables as the kind takes. */
static const char *draw(Sample *sample, PlotWriter *write, size_t n_variables) {
    Error error;
    sample->plot.n_variables = write == plot_scatter  ? 2
                               : write == plot_corner ? MIN(n_variables, 8)
                                                      : n_variables;
    text_clear(&sample->svg);
    assert_true(write(&sample->svg, &sample->plot, &error));
    svg_check(sample->svg.bytes);
    assert_null(strstr(sample->svg.bytes, "<b>"));
    return sample->svg.bytes;
}

static void expect_point(const char *svg, const char *class_name, SvgPoint wanted,
                         SvgPoint within) {
    size_t count;
    const SvgPoint *points = svg_values(svg, class_name, &count);
    for (size_t i = 0; i < count; i++) {
        if (fabs(points[i].x - wanted.x) < within.x && fabs(points[i].y - wanted.y) < within.y)
            return;
    }
    fail_msg("nothing is drawn at (%g, %g)", wanted.x, wanted.y);
}

static void ticks_are_labelled_with_their_values(void **state) {
    (void)state;
    Rng rng = rng_stream(2, 1);
    for (int trial = 0; trial < 5000; trial++) {
        double centre = rng_normal(&rng) * pow(10, (trial % 2 ? 40 : 4) * rng_normal(&rng));
        double spread = fabs(centre) * pow(10, 2 - 13 * rng_uniform(&rng));
        Axis axis = axis_new((Range){centre - spread, centre + spread}, 0, 60 + trial % 900, false);
        Ticks ticks = axis_ticks(axis, 80);
        assert_in_range(ticks.count, 1, MOST_TICKS);
        for (size_t i = 0; i < ticks.count; i++) {
            assert_true(fabs(strtod(ticks.labels[i], NULL) - ticks.values[i]) < 1e-3 * spread);
            assert_true(fabs(ticks.values[i] - centre) < 1.001 * spread);
        }
    }
}

static void a_million_draws_keep_their_extremes(void **state) {
    (void)state;
    Sample sample;
    begin(&sample, 4, 250000);
    sample.x[123457] = 40;
    sample.x[3 * 250000 + 11] = -30;
    const char *svg = draw(&sample, plot_trace, 1);
    expect_point(svg, "chain", (SvgPoint){123458, 40}, (SvgPoint){200, 0.2});
    expect_point(svg, "chain", (SvgPoint){12, -30}, (SvgPoint){200, 0.2});
    svg = draw(&sample, plot_scatter, 2);
    expect_point(svg, "dots", (SvgPoint){40, sample.y[123457]}, (SvgPoint){0.2, 0.2});
    expect_point(svg, "dots", (SvgPoint){-30, sample.y[750011]}, (SvgPoint){0.2, 0.2});
    assert_non_null(strstr(draw(&sample, plot_histogram, 1), "from -30 to 40"));
    end(&sample);
}

static void the_fullest_plots_stay_small(void **state) {
    (void)state;
    static const size_t chains[] = {7, 256, 3000};
    for (size_t k = 0; k < COUNT_OF(chains); k++) {
        Sample sample;
        begin(&sample, chains[k], 42000 / chains[k]);
        sample.plot.width = 2000;
        sample.plot.bins = PLOT_MOST_BINS;
        sample.plot.lags = PLOT_MOST_LAGS;
        for (size_t i = 0; i < sample.plot.n_draws; i++)
            sample.divergent[i] = 1;
        for (size_t w = 0; w < COUNT_OF(writers); w++)
            draw(&sample, writers[w], PLOT_MOST_VARIABLES);
        draw(&sample, plot_corner, 3);
        end(&sample);
    }
}

static double share_inside(const char *ellipse, const SvgPoint *dots, size_t count) {
    char *rest;
    double x = strtod(strchr(ellipse, '(') + 1, &rest), y = strtod(rest, NULL), inside = 0;
    double rx = svg_number_after(ellipse, "rx=\""), ry = svg_number_after(ellipse, "ry=\"");
    double angle = svg_number_after(ellipse, "rotate(") * M_PI / 180;
    for (const SvgPoint *dot = dots; dot < dots + count; dot++)
        inside += hypot(((dot->x - x) * cos(angle) + (dot->y - y) * sin(angle)) / rx,
                        ((dot->y - y) * cos(angle) - (dot->x - x) * sin(angle)) / ry) < 1;
    return inside / (double)count;
}

static void ellipses_hold_what_they_say_and_divergences_are_marked(void **state) {
    (void)state;
    Sample sample;
    begin(&sample, 4, 1250);
    sample.divergent[2600] = 1;
    const char *svg = draw(&sample, plot_scatter, 2), *inner = strstr(svg, "<ellipse");
    size_t count;
    const SvgPoint *dots = svg_pixels(svg, "dots", &count);
    assert_int_equal(count, 5000);
    assert_float_equal(share_inside(inner, dots, count), 0.95, 0.008);
    assert_float_equal(share_inside(strstr(inner + 1, "<ellipse"), dots, count), 0.99, 0.004);
    svg_pixels(svg, "divergent", &count);
    assert_int_equal(count, 1);
    expect_point(svg, "divergent", (SvgPoint){sample.x[2600], sample.y[2600]},
                 (SvgPoint){0.02, 0.1});
    assert_int_equal(svg_count(draw(&sample, plot_corner, 4), "class=\"divergent\""), 6);
    end(&sample);
}

static void bars_have_the_height_of_the_density(void **state) {
    (void)state;
    Sample sample;
    begin(&sample, 2, 50000);
    const char *svg = draw(&sample, plot_histogram, 1), *bar = strstr(svg, "class=\"bars\"");
    size_t count;
    const SvgPoint *feet = svg_pixels(svg, "bars", &count);
    assert_in_range(count, 50, 80);
    for (size_t i = 0; i < count; i++) {
        bar = strchr(bar + 1, 'M');
        SvgPoint top = svg_value(svg, (SvgPoint){feet[i].x + svg_number_after(bar, "h") / 2,
                                                 feet[i].y + svg_number_after(bar, "v")});
        assert_float_equal(top.y, (exp(-pow(top.x - 3, 2) / 2) / sqrt(2 * M_PI)), 0.02);
    }
    end(&sample);
}

static void autocorrelation_falls_as_it_should(void **state) {
    (void)state;
    Sample sample;
    begin(&sample, 2, 50000);
    for (size_t i = 1; i < sample.plot.n_draws; i++)
        sample.x[i] += 0.7 * sample.x[i - 1] - 3;
    size_t count;
    const SvgPoint *points = svg_values(draw(&sample, plot_acf, 1), "chain", &count);
    assert_int_equal(count, 2 * 51);
    for (size_t i = 0; i < count; i++)
        assert_float_equal(points[i].y, pow(0.7, round(points[i].x)), 0.03);
    end(&sample);
}

static void ranks_show_a_stray_chain_and_not_ties(void **state) {
    (void)state;
    Sample sample;
    begin(&sample, 2, 20000);
    for (size_t i = 0; i < sample.plot.n_draws; i++)
        sample.x[i] = sample.x[i] > 3.5;
    size_t count;
    const SvgPoint *points = svg_values(draw(&sample, plot_rank, 1), "chain", &count);
    assert_int_equal(count, 2 * 40);
    for (size_t i = 0; i < count; i++)
        assert_float_equal(points[i].y, 1, 0.03);
    for (size_t i = 0; i < sample.length; i++)
        sample.x[i] -= 10;
    points = svg_values(draw(&sample, plot_rank, 1), "chain", &count);
    for (size_t i = 0; i < count; i++)
        assert_float_equal(points[i].y, (i < 20 || i >= 60 ? 2 : 0), 0.01);
    end(&sample);
}

static void any_label_stays_text(void **state) {
    (void)state;
    Sample sample;
    begin(&sample, 1, 10);
    char name[400] = "</text>\x01\xEF\xBF\xBF&";
    for (size_t at = strlen(name); at + 3 < sizeof name; at += 3)
        memcpy(name + at, "\u20ac", 4);
    sample.plot.names = (const char *[]){name};
    sample.x[0] = NAN; /* for a note that names it */
    for (sample.plot.width = 400; sample.plot.width < 450; sample.plot.width += 7) {
        text_clear(&sample.svg);
        assert_true(plot_trace(&sample.svg, &sample.plot, &(Error){0}));
        svg_check(sample.svg.bytes);
        assert_non_null(strstr(sample.svg.bytes, ">&#60;/text&#62;  &#38;\u20ac"));
        for (const char *at = sample.svg.bytes; *at; at++) {
            if (strncmp(at, "\u20ac", 3) == 0)
                at += 2;
            else
                assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
        }
    }
    end(&sample);
}

static void any_doubles_can_be_drawn(void **state) {
    (void)state;
    static const double odd[] = {0,       1,        1 + DBL_EPSILON, NAN,   INFINITY,
                                 DBL_MAX, -DBL_MAX, 5e-324,          1e-200};
    for (size_t pair = 0; pair < COUNT_OF(odd) * COUNT_OF(odd); pair++) {
        Sample sample;
        begin(&sample, 1 + pair % 2, 1 + pair % 7);
        for (size_t i = 0; i < sample.plot.n_draws; i++)
            sample.x[i] = odd[i % 3 ? pair % COUNT_OF(odd) : pair / COUNT_OF(odd)];
        for (size_t w = 0; w < COUNT_OF(writers); w++)
            draw(&sample, writers[w], 3);
        end(&sample);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_labelled_with_their_values),
        cmocka_unit_test(a_million_draws_keep_their_extremes),
        cmocka_unit_test(the_fullest_plots_stay_small),
        cmocka_unit_test(ellipses_hold_what_they_say_and_divergences_are_marked),
        cmocka_unit_test(bars_have_the_height_of_the_density),
        cmocka_unit_test(autocorrelation_falls_as_it_should),
        cmocka_unit_test(ranks_show_a_stray_chain_and_not_ties),
        cmocka_unit_test(any_label_stays_text),
        cmocka_unit_test(any_doubles_can_be_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
