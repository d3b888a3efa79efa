/* Autocorrelation by lag: the first chains as lines, and the mean of all as bars. */
#include "diag/describe.h"
#include "plot/panels.h"

static bool write_panel(Figure *figure, const Plot *plot, size_t variable, SeriesSet draws,
                        Error *error) {
    enum { ROOM = PLOT_MOST_LAGS + 1 };
    size_t count = plot->lags + 1, longest = 1;
    double chains[N_COLOURS + 1][ROOM], mean[ROOM] = {0}, terms[ROOM] = {0}, lowest = -0.1;
    for (size_t c = 0; c < draws.n_chains; c++) {
        double *chain = chains[MIN(c, N_COLOURS)];
        if (!describe_autocorrelation(draws.chains[c], count, chain, error))
            return false;
        longest = MAX(longest, draws.chains[c].count);
        for (size_t lag = 0; lag < count; lag++) {
            if (isfinite(chain[lag]))
                mean[lag] += (chain[lag] - mean[lag]) / ++terms[lag];
            lowest = fmin(lowest, chain[lag]);
        }
    }
    if (terms[0] == 0)
        figure_note(figure, "%s has no autocorrelation, as it is constant or not finite.",
                    plot->names[variable]);
    Range lags = {-0.5, (double)count - 0.5};
    PanelSettings settings = {.title = plot->names[variable],
                              .x_title = "Lag",
                              .y_title = "Autocorrelation",
                              .x = lags,
                              .y = {lowest - 0.04, 1.04},
                              .x_is_whole = true};
    Panel panel = figure_panel(figure, variable, plot->n_variables, &settings);
    double noise = 1.96 / sqrt((double)longest);
    figure_shade(figure, panel, lags, (Range){-noise, noise});
    figure_rule(figure, panel, 0, "opacity=\".5\"");
    figure_bars(figure, panel, lags, mean, count);
    for (size_t c = 0; c < MIN(draws.n_chains, N_COLOURS); c++) {
        Pen pen = pen_begin(figure, panel, chain_colour(c), "class=\"chain\" opacity=\".9\"");
        for (size_t lag = 0; lag < count; lag++)
            pen_to(&pen, (double)lag, chains[c][lag]);
        pen_end(&pen);
    }
    return true;
}

bool plot_acf(Text *out, const Plot *plot, Error *error) {
    Figure figure = figure_of_draws("Autocorrelation", plot);
    figure_chain_keys(&figure, KEY_LINE, MIN(plot->n_chains, N_COLOURS));
    figure_key(&figure, KEY_BAR, BAR_COLOUR, "Mean of all chains");
    figure_key(&figure, KEY_SHADE, "currentColor", "95% band of an independent chain");
    return panels_write(out, &figure, plot, write_panel, error);
}
