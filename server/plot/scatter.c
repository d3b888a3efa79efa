/* Pairs of variables: one pair as a scatter plot, and every pair as a corner plot. */
#include "diag/describe.h"
#include "plot/histogram.h"
#include "plot/panels.h"

#include <stdio.h>

enum { PANEL_DOTS = 5000, FIGURE_DOTS = 15000, FIGURE_CROSSES = 2500 };
/* Dots of one path do not darken each other, so there are many paths, and chains take turns. */
enum { LAYERS = 8, DIRECTIONS = 8 };

typedef struct {
    SeriesSet draws;
    Range range;
    double mean, sd; /* not finite if some draw is not */
} Margin;

typedef struct {
    Margin margins[PLOT_MOST_VARIABLES];
    double covariance[PLOT_MOST_VARIABLES * PLOT_MOST_VARIABLES];
    size_t n_variables;
    SeriesSet divergent;
    size_t n_divergent;
    size_t dots, crosses; /* for each panel */
    double dot_size;
} Cloud;

/* A normal pair lies within r standard deviations with probability 1 - exp(-r^2 / 2). So 95% needs
 * 2.448: the 1.96 of one dimension would hold only 85%. */
static double ellipse_radius(double probability) {
    return sqrt(-2 * log1p(-probability));
}

static void describe_margin(Margin *margin, SeriesSet draws, double variance) {
    *margin = (Margin){draws, range_of(draws), describe_mean(draws), sqrt(variance)};
    range_include(&margin->range, margin->mean - ellipse_radius(0.99) * margin->sd);
    range_include(&margin->range, margin->mean + ellipse_radius(0.99) * margin->sd);
    margin->range = range_pad(margin->range, 0.04);
}

static bool read_cloud(Figure *figure, const Plot *plot, Cloud *cloud, Error *error) {
    size_t pairs = MAX(plot->n_variables * (plot->n_variables - 1) / 2, 1);
    *cloud = (Cloud){.dots = MIN(FIGURE_DOTS / pairs, PANEL_DOTS),
                     .crosses = FIGURE_CROSSES / pairs,
                     .dot_size = pairs > 1 ? 2.5 : 3.5};
    SeriesSet draws[PLOT_MOST_VARIABLES] = {0};
    size_t count = cloud->n_variables = plot->n_variables;
    for (size_t v = 0; v < count; v++) {
        if (!plot->read(plot, v, &draws[v], error))
            return false;
        panels_note_nonfinite(figure, plot->names[v], draws[v]);
    }
    describe_covariance(draws, count, NULL, cloud->covariance);
    for (size_t v = 0; v < count; v++)
        describe_margin(&cloud->margins[v], draws[v], cloud->covariance[v * count + v]);
    if (!plot->read(plot, PLOT_DIVERGENCES, &cloud->divergent, error))
        return false;
    for (size_t c = 0; c < cloud->divergent.n_chains; c++) {
        for (size_t i = 0; i < cloud->divergent.chains[c].count; i++)
            cloud->n_divergent += cloud->divergent.chains[c].values[i] != 0;
    }
    return true;
}

static size_t step_for(size_t count, size_t most) {
    return count > most ? (count - 1) / most + 1 : 1;
}

static void write_legend(Figure *figure, const Plot *plot, const Cloud *cloud) {
    figure_chain_keys(figure, KEY_DOT, plot->n_chains);
    figure_key(figure, KEY_LINE, "currentColor", "95% ellipse");
    figure_key(figure, KEY_DASHES, "currentColor", "99% ellipse");
    char label[48];
    snprintf(label, sizeof label, "Divergent (%zu)", cloud->n_divergent);
    if (cloud->n_divergent > 0)
        figure_key(figure, KEY_CROSS, ALERT_COLOUR, label);
    size_t step = step_for(series_total(cloud->margins[0].draws), cloud->dots);
    if (step > 1)
        figure_note(figure, "Dots show one in %zu, and the outermost.", step);
    if (cloud->n_divergent > cloud->crosses)
        figure_note(figure, "Crosses show one divergence in %zu.",
                    step_for(cloud->n_divergent, cloud->crosses));
    figure_note(figure, "Ellipses are those of a normal with the draws' mean and covariance.");
}

static Pen begin_dots(Figure *figure, Panel panel, const Cloud *cloud, size_t chain) {
    char style[64];
    snprintf(style, sizeof style, "class=\"dots\" stroke-width=\"%g\" opacity=\".55\"",
             cloud->dot_size);
    return pen_begin(figure, panel, chain_colour(chain), style);
}

static void write_dots(Figure *figure, Panel panel, const Cloud *cloud, SeriesSet x, SeriesSet y) {
    size_t step = step_for(series_total(x), cloud->dots);
    size_t layers = cloud->dots < PANEL_DOTS / 4 ? 2 : LAYERS;
    for (size_t layer = 0; layer < layers; layer++) {
        for (size_t colour = 0; colour < MIN(x.n_chains, N_COLOURS); colour++) {
            Pen pen = begin_dots(figure, panel, cloud, colour);
            /* The count runs on from chain to chain, for there may be more chains than dots. */
            size_t i = layer * step;
            for (size_t c = colour; c < x.n_chains; c += N_COLOURS) {
                for (; i < x.chains[c].count; i += layers * step)
                    pen_mark(&pen, x.chains[c].values[i], y.chains[c].values[i], MARK_DOT);
                i -= x.chains[c].count;
            }
            pen_end(&pen);
        }
    }
}

/* The farthest draw along each axis and each diagonal, which thinning might have passed over. */
static void write_outermost(Figure *figure, Panel panel, const Cloud *cloud, SeriesSet x,
                            SeriesSet y) {
    struct {
        double reach, x, y;
        size_t chain;
    } best[DIRECTIONS];
    for (size_t d = 0; d < DIRECTIONS; d++)
        best[d].reach = -INFINITY;
    double x_scale = axis_length(panel.x, 1), y_scale = axis_length(panel.y, 1);
    for (size_t c = 0; c < x.n_chains; c++) {
        for (size_t i = 0; i < x.chains[c].count; i++) {
            double a = x.chains[c].values[i] * x_scale, b = y.chains[c].values[i] * y_scale;
            const double reaches[DIRECTIONS] = {a, -a, b, -b, a + b, a - b, b - a, -a - b};
#pragma GCC unroll 8
            for (size_t d = 0; d < DIRECTIONS; d++) {
                if (!(reaches[d] > best[d].reach) || !isfinite(a + b))
                    continue;
                best[d].reach = reaches[d];
                best[d].x = x.chains[c].values[i];
                best[d].y = y.chains[c].values[i];
                best[d].chain = c;
            }
        }
    }
    for (size_t d = 0; d < DIRECTIONS && isfinite(best[d].reach); d++) {
        Pen pen = begin_dots(figure, panel, cloud, best[d].chain);
        pen_mark(&pen, best[d].x, best[d].y, MARK_DOT);
        pen_end(&pen);
    }
}

static void write_crosses(Figure *figure, Panel panel, const Cloud *cloud, SeriesSet x,
                          SeriesSet y) {
    size_t step = step_for(cloud->n_divergent, cloud->crosses), seen = 0;
    Pen pen = pen_begin(figure, panel, ALERT_COLOUR, "class=\"divergent\" stroke-width=\"1.8\"");
    for (size_t c = 0; c < cloud->divergent.n_chains; c++) {
        for (size_t i = 0; i < x.chains[c].count; i++) {
            if (cloud->divergent.chains[c].values[i] != 0 && seen++ % step == 0)
                pen_mark(&pen, x.chains[c].values[i], y.chains[c].values[i], MARK_CROSS);
        }
    }
    pen_end(&pen);
}

/* Its axes are the eigenvectors of the covariance in pixels, [a b; b c]. */
static void write_ellipses(Figure *figure, Panel panel, const Margin *x, const Margin *y,
                           double covariance) {
    double correlation = covariance / x->sd / y->sd;
    double across = axis_length(panel.x, x->sd), down = axis_length(panel.y, y->sd);
    double a = across * across, b = correlation * across * down, c = down * down;
    if (!isfinite(a + b + c))
        return;
    double middle = (a + c) / 2, gap = hypot((a - c) / 2, b);
    for (int outer = 0; outer < 2; outer++) {
        double radius = ellipse_radius(outer ? 0.99 : 0.95);
        text_printf(&figure->body,
                    "<ellipse rx=\"%.2f\" ry=\"%.2f\" transform=\"translate(%.2f %.2f)"
                    "rotate(%.2f)\" fill=\"none\" stroke=\"currentColor\" stroke-width=\"1.3\" "
                    "%s/>\n",
                    radius * sqrt(middle + gap), radius * sqrt(fmax(middle - gap, 0)),
                    axis_pixel(panel.x, x->mean), axis_pixel(panel.y, y->mean),
                    atan2(2 * b, a - c) * 90 / M_PI, outer ? STYLE_DASHES : "");
    }
}

static void write_pair(Figure *figure, Panel panel, const Cloud *cloud, size_t across, size_t up) {
    const Margin *x = &cloud->margins[across], *y = &cloud->margins[up];
    write_dots(figure, panel, cloud, x->draws, y->draws);
    if (series_total(x->draws) > cloud->dots)
        write_outermost(figure, panel, cloud, x->draws, y->draws);
    write_ellipses(figure, panel, x, y, cloud->covariance[across * cloud->n_variables + up]);
    if (cloud->n_divergent > 0)
        write_crosses(figure, panel, cloud, x->draws, y->draws);
}

bool plot_scatter(Text *out, const Plot *plot, Error *error) {
    Figure figure = figure_of_draws("Scatter plot", plot);
    Cloud cloud;
    bool ok = read_cloud(&figure, plot, &cloud, error);
    if (ok) {
        write_legend(&figure, plot, &cloud);
        PanelSettings settings = {.x_title = plot->names[0],
                                  .y_title = plot->names[1],
                                  .x = cloud.margins[0].range,
                                  .y = cloud.margins[1].range};
        double top = figure_top(&figure) + 4;
        Box box = {figure_margin(settings.y), top, figure.width - 20,
                   top + fmin(0.8 * figure.width, 520)};
        write_pair(&figure, figure_frame(&figure, box, &settings), &cloud, 0, 1);
    }
    figure_finish(&figure, out);
    return ok;
}

static void write_cell(Figure *figure, const Plot *plot, const Cloud *cloud, Box box, size_t row,
                       size_t column) {
    bool is_lowest = row + 1 == plot->n_variables, is_leftmost = column == 0 && row > 0;
    PanelSettings settings = {.x_title = is_lowest ? plot->names[column] : NULL,
                              .y_title = is_leftmost ? plot->names[row] : NULL,
                              .x = cloud->margins[column].range,
                              .y = cloud->margins[row].range,
                              .hide_x_labels = !is_lowest,
                              .hide_y_labels = !is_leftmost};
    if (column < row) {
        write_pair(figure, figure_frame(figure, box, &settings), cloud, column, row);
        return;
    }
    SeriesSet draws = cloud->margins[row].draws;
    Bars bars = histogram_bars(draws, series_total(draws), 30);
    settings.title = plot->names[row];
    settings.y = (Range){0, 1.06 * bars.tallest};
    figure_bars(figure, figure_frame(figure, box, &settings), bars.range, bars.heights, bars.count);
}

bool plot_corner(Text *out, const Plot *plot, Error *error) {
    enum { GAP = 8 };
    Figure figure = figure_of_draws("Corner plot", plot);
    Cloud cloud;
    bool ok = read_cloud(&figure, plot, &cloud, error);
    size_t count = ok ? plot->n_variables : 0;
    if (count > 1)
        write_legend(&figure, plot, &cloud);
    double left = 20, top = figure_top(&figure) + 20;
    for (size_t v = 1; v < count; v++)
        left = fmax(left, figure_margin(cloud.margins[v].range));
    double width = (figure.width - left - GAP) / (double)plot->n_variables;
    double height = fmin(width, fmax(640 / (double)MAX(plot->n_variables, 2), 120));
    for (size_t row = 0; row < count; row++) {
        for (size_t column = 0; column <= row; column++) {
            double x = left + (double)column * width, y = top + (double)row * height;
            write_cell(&figure, plot, &cloud, (Box){x, y, x + width - GAP, y + height - GAP}, row,
                       column);
        }
    }
    figure_finish(&figure, out);
    return ok;
}
