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
static Series cut_tails(Figure *figure, const char *name, Series sorted, const double bulk[2]) {
    const double *x = sorted.values;
    double spread = bulk[1] - bulk[0];
    if (!(spread > 0) || x[sorted.count - 1] - x[0] <= HEAVY_SPAN * spread)
        return sorted;
    size_t first = 0, end = sorted.count;
    while (x[first] < bulk[0] - FENCE * spread)
        first++;
    while (x[end - 1] > bulk[1] + FENCE * spread)
        end--;
    figure_note(figure, "%.2g%% of %s lies beyond its axis: the draws run from %.4g to %.4g.",
                100 - 100 * (double)(end - first) / (double)sorted.count, name, x[0],
                x[sorted.count - 1]);
    return (Series){x + first, end - first};
}

static bool write_panel(Figure *figure, const Plot *plot, size_t variable, SeriesSet draws,
                        Error *error) {
    Pool pool;
    if (!pool_sort(draws, plot->arena, &pool, error))
        return false;
    const char *name = plot->names[variable];
    const double bulk[2] = {pool.order.values[pool.count / 4],
                            pool.order.values[pool.count * 3 / 4]};
    Series shown = cut_tails(figure, name, (Series){pool.order.values, pool.count}, bulk);
    Bars bars = histogram_bars((SeriesSet){&shown, 1}, pool.count, plot->bins);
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
    Figure figure = figure_of_draws("Histogram", plot, KEEP_SPACED);
    figure_key(&figure, KEY_BAR, BAR_COLOUR, "Draws of all chains");
    if (plot->density)
        figure_key(&figure, KEY_LINE, ALERT_COLOUR, "Exact density");
    return panels_write(out, &figure, plot, KEEP_SPACED, write_panel, error);
}
