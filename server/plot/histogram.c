/* The draws of all chains as a density, under the exact one where that is known. */
#include "plot/histogram.h"

#include "diag/describe.h"
#include "plot/panels.h"

enum { CURVE_POINTS = 300 };
/* In distances between the quartiles: a range beyond HEAVY_SPAN is cut at FENCE from them. */
enum { HEAVY_SPAN = 40, FENCE = 8 };

Bars histogram_bars(SeriesSet draws, size_t total, size_t bins) {
    if (bins == 0) /* Rice's rule, with a few more */
        bins = (size_t)fmin(2.5 * cbrt((double)total) + 1, 80);
    uint64_t counts[PLOT_MOST_BINS];
    Histogram histogram = describe_histogram(draws, bins, counts);
    Bars bars = {.range = range_empty(), .count = histogram.n_bins};
    if (bars.count == 0)
        return bars;
    bars.range = axis_new((Range){histogram.low, histogram.high}, 0, 1, false).range;
    double half_width = (bars.range.high / 2 - bars.range.low / 2) / (double)bars.count;
    for (size_t i = 0; i < bars.count; i++) {
        bars.heights[i] = (double)counts[i] / (double)total / 2 / half_width;
        bars.tallest = fmax(bars.tallest, bars.heights[i]);
    }
    return bars;
}

/* Heavy tails would squeeze the bulk into one bar, so they go into a note instead. */
static bool cut_tails(Figure *figure, const Plot *plot, const char *name, Span span,
                      const double bulk[2], SeriesSet *draws, Error *error) {
    double spread = bulk[1] - bulk[0];
    if (!(spread > 0) || span.high - span.low <= HEAVY_SPAN * spread)
        return true;
    Series *kept = ARENA_NEW(plot->arena, Series, 1);
    double *values = ARENA_NEW(plot->arena, double, span.count);
    if (!kept || !values)
        return out_of_memory(error);
    for (size_t c = 0; c < draws->n_chains; c++) {
        for (size_t i = 0; i < draws->chains[c].count; i++) {
            double x = draws->chains[c].values[i];
            if (isfinite(x) && x >= bulk[0] - FENCE * spread && x <= bulk[1] + FENCE * spread)
                values[kept->count++] = x;
        }
    }
    kept->values = values;
    *draws = (SeriesSet){kept, 1};
    figure_note(figure, "%.2g%% of %s lies beyond its axis: the draws run from %.4g to %.4g.",
                100 - 100 * (double)kept->count / (double)span.count, name, span.low, span.high);
    return true;
}

static bool write_panel(Figure *figure, const Plot *plot, size_t variable, SeriesSet draws,
                        Error *error) {
    const char *name = plot->names[variable];
    Span span = select_span(draws);
    const size_t quartiles[2] = {span.count / 4, span.count * 3 / 4};
    double bulk[2] = {0};
    if ((span.count > 0 && !panels_select(plot, draws, span, quartiles, 2, bulk, error)) ||
        !cut_tails(figure, plot, name, span, bulk, &draws, error))
        return false;
    Bars bars = histogram_bars(draws, span.count, plot->bins);
    Range range = range_pad(bars.range, bars.count == 1 && plot->bins != 1 ? 3 : 0.04);

    double x[CURVE_POINTS], curve[CURVE_POINTS], top = bars.tallest;
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        double share = (double)i / (CURVE_POINTS - 1);
        x[i] = range.low * (1 - share) + range.high * share;
        curve[i] = NAN;
    }
    bool has_density = plot->density && variable == plot->density_variable;
    if (has_density && !plot->density(plot, bulk, x, CURVE_POINTS, curve, error))
        return false;
    bool has_curve = false;
    /* A density may rise without limit at a bound. */
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        top = fmax(top, curve[i] < 2 * bars.tallest ? curve[i] : 0);
        has_curve = has_curve || isfinite(curve[i]);
    }

    PanelSettings settings = {
        .title = name, .y_title = "Density", .x = range, .y = {0, 1.06 * top}};
    Panel panel = figure_panel(figure, variable, plot->n_variables, &settings);
    figure_bars(figure, panel, bars.range, bars.heights, bars.count);
    if (has_density && !has_curve)
        figure_note(figure, "No exact density could be found for %s.", name);
    if (!has_curve)
        return true;
    Pen pen = pen_begin(figure, panel, ALERT_COLOUR, "class=\"exact\" stroke-width=\"2\"");
    for (size_t i = 0; i < CURVE_POINTS; i++)
        pen_to(&pen, x[i], curve[i]);
    pen_end(&pen);
    return true;
}

bool plot_histogram(Text *out, const Plot *plot, Error *error) {
    Figure figure = figure_of_draws("Histogram", plot);
    figure_key(&figure, KEY_BAR, BAR_COLOUR, "Draws of all chains");
    if (plot->density)
        figure_key(&figure, KEY_LINE, ALERT_COLOUR, "Exact density");
    return panels_write(out, &figure, plot, write_panel, error);
}
