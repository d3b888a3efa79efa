/* Where each chain's draws rank among those of all chains (Vehtari et al. 2021). Chains that agree
 * are spread evenly. */
#include "plot/panels.h"

enum { RANK_BINS = 20, RANK_CHAINS = 28 };

typedef double Shares[RANK_CHAINS][RANK_BINS];

/* Equal draws share their ranks, as if ties were broken at random; else a whole-numbered variable
 * would look uneven however well it mixed. Ends with 1 for an even share. */
static void count_ranks(const Pool *pool, Shares shares) {
    double totals[RANK_CHAINS] = {0}, scale = RANK_BINS / (double)pool->count;
    for (size_t first = 0, end = 0; first < pool->count; first = end) {
        while (end < pool->count && pool->order.values[end] == pool->order.values[first])
            end++;
        double from = (double)first * scale, to = (double)end * scale;
        for (size_t bin = (size_t)from; bin < RANK_BINS && (double)bin < to; bin++) {
            double part = (fmin(to, (double)bin + 1) - fmax(from, (double)bin)) / (to - from);
            for (size_t i = first; i < end; i++) {
                uint32_t chain = pool->chain_of[order_origin(pool->order.items[i])];
                if (chain < RANK_CHAINS) {
                    shares[chain][bin] += part;
                    totals[chain] += part;
                }
            }
        }
    }
    for (size_t c = 0; c < RANK_CHAINS; c++) {
        for (size_t bin = 0; bin < RANK_BINS; bin++)
            shares[c][bin] = totals[c] > 0 ? shares[c][bin] * RANK_BINS / totals[c] : NAN;
    }
}

static bool write_panel(Figure *figure, const Plot *plot, size_t variable, SeriesSet draws,
                        Error *error) {
    Pool pool;
    if (!pool_sort(draws, plot->arena, &pool, error))
        return false;
    Shares shares = {0};
    count_ranks(&pool, shares);
    size_t n_chains = MIN(draws.n_chains, RANK_CHAINS);
    PanelSettings settings = {.title = plot->names[variable],
                              .x_title = "Rank among all draws (%)",
                              .y_title = "Relative count",
                              .x = {0, 100},
                              .y = {0, 2}};
    for (size_t c = 0; c < n_chains; c++) {
        for (size_t bin = 0; bin < RANK_BINS; bin++)
            range_include(&settings.y, 1.05 * shares[c][bin]);
    }
    Panel panel = figure_panel(figure, variable, plot->n_variables, &settings);
    for (size_t c = 0; c < n_chains; c++) {
        Pen pen = pen_begin(figure, panel, chain_colour(c),
                            "class=\"chain\" stroke-width=\"1.5\" opacity=\".9\"");
        for (size_t bin = 0; bin < RANK_BINS; bin++) {
            pen_to(&pen, 100.0 * (double)bin / RANK_BINS, shares[c][bin]);
            pen_to(&pen, 100.0 * (double)(bin + 1) / RANK_BINS, shares[c][bin]);
        }
        pen_end(&pen);
    }
    figure_rule(figure, panel, 1, STYLE_DASHES);
    return true;
}

bool plot_rank(Text *out, const Plot *plot, Error *error) {
    Figure figure = figure_of_draws("Rank plot", plot, KEEP_SPACED);
    figure_chain_keys(&figure, KEY_LINE, MIN(plot->n_chains, RANK_CHAINS));
    figure_key(&figure, KEY_DASHES, "currentColor", "Perfect mixing");
    if (plot->n_chains > RANK_CHAINS)
        figure_note(&figure, "The first %d chains are drawn.", RANK_CHAINS);
    if (plot->n_chains == 1)
        figure_note(&figure, "A lone chain has none to differ from, and is always even.");
    return panels_write(out, &figure, plot, KEEP_SPACED, write_panel, error);
}
