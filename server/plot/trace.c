/* Each chain's draws in order. A long chain is cut into stretches, and each stretch is drawn as its
 * lowest and highest draw, so that no spike is lost. */
#include "plot/panels.h"

enum { FIGURE_POINTS = 28000, TRACE_CHAINS = 1000 };

static void write_stretch(Pen *pen, Series chain, size_t first, size_t end) {
    size_t lowest = first, highest = first;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = first; i < end; i++) {
        double x = chain.values[i];
        if ((x >= low && x < high) || !isfinite(x))
            continue;
        lowest = x < low ? i : lowest;
        highest = x >= high ? i : highest;
        low = MIN(low, x);
        high = MAX(high, x);
    }
    size_t earlier = MIN(lowest, highest), later = MAX(lowest, highest);
    pen_to(pen, 1 + (double)earlier, chain.values[earlier]);
    if (later > earlier)
        pen_to(pen, 1 + (double)later, chain.values[later]);
}

static bool write_panel(Figure *figure, const Plot *plot, size_t variable, SeriesSet draws,
                        Error *error) {
    (void)error;
    draws.n_chains = MIN(draws.n_chains, TRACE_CHAINS);
    size_t longest = 1;
    for (size_t c = 0; c < draws.n_chains; c++)
        longest = MAX(longest, draws.chains[c].count);
    PanelSettings settings = {.title = plot->names[variable],
                              .x_title = "Draw",
                              .x = {0, (double)longest},
                              .y = range_pad(range_of(draws), 0.04),
                              .x_is_whole = true};
    Panel panel = figure_panel(figure, variable, plot->n_variables, &settings);
    size_t stretches = MIN((size_t)(panel.x.to - panel.x.from) / 2,
                           FIGURE_POINTS / 2 / plot->n_variables / MAX(draws.n_chains, 1));
    size_t length = (longest - 1) / MAX(stretches, 1) + 1;
    for (size_t colour = 0; colour < MIN(draws.n_chains, N_COLOURS); colour++) {
        Pen pen = pen_begin(figure, panel, chain_colour(colour),
                            "class=\"chain\" stroke-width=\".8\" opacity=\".7\"");
        for (size_t c = colour; c < draws.n_chains; c += N_COLOURS) {
            Series chain = draws.chains[c];
            for (size_t first = 0; first < chain.count; first += length)
                write_stretch(&pen, chain, first, MIN(first + length, chain.count));
            pen_lift(&pen);
        }
        pen_end(&pen);
    }
    return true;
}

bool plot_trace(Text *out, const Plot *plot, Error *error) {
    Figure figure = figure_of_draws("Trace plot", plot);
    figure_chain_keys(&figure, KEY_LINE, plot->n_chains);
    if (plot->n_chains > TRACE_CHAINS)
        figure_note(&figure, "The first %d chains are drawn.", TRACE_CHAINS);
    return panels_write(out, &figure, plot, write_panel, error);
}
