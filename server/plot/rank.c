/* Where each chain's draws rank among those of all chains (Vehtari et al. 2021). Chains that agree
 * are spread evenly. */
#include "plot/panels.h"

enum { RANK_BINS = 20, RANK_CHAINS = 28 };

typedef double Shares[RANK_CHAINS][RANK_BINS];

/* The cuts are the draws at which the bins begin. Class 2k holds the draws between cut k - 1 and
 * cut k, which lie in one bin, and class 2k + 1 those that equal cut k. */
enum { CUT_ROOM = 32, CLASSES = 2 * RANK_BINS - 1 };

static inline size_t class_of(const double cuts[CUT_ROOM], double x) {
    size_t below = 0;
    for (size_t step = CUT_ROOM / 2; step > 0; step /= 2)
        below += step * (cuts[below + step - 1] < x);
    return 2 * below + (cuts[below] == x);
}

/* Equal draws share their ranks, as if ties were broken at random; else a whole-numbered variable
 * would look uneven however well it mixed. Ends with 1 for an even share. */
static void count_ranks(SeriesSet draws, size_t n_finite, const double *cuts, Shares shares) {
    size_t counts[RANK_CHAINS + 1][CLASSES] = {0}; /* the last is for all further chains */
    for (size_t c = 0; c < draws.n_chains; c++) {
        Series chain = draws.chains[c];
        size_t *count = counts[MIN(c, RANK_CHAINS)];
        for (size_t i = 0; i < chain.count; i++)
            if (isfinite(chain.values[i]))
                count[class_of(cuts, chain.values[i])]++;
    }
    double totals[RANK_CHAINS] = {0}, scale = RANK_BINS / (double)n_finite;
    for (size_t k = 0, first = 0, end = 0; k < CLASSES; k++, first = end) {
        for (size_t c = 0; c <= RANK_CHAINS; c++)
            end += counts[c][k];
        double from = (double)first * scale, to = (double)end * scale;
        for (size_t bin = 0; first < end && bin < RANK_BINS; bin++) {
            double part =
                fmax(fmin(to, (double)bin + 1) - fmax(from, (double)bin), 0) / (to - from);
            for (size_t c = 0; c < RANK_CHAINS; c++) {
                shares[c][bin] += part * (double)counts[c][k];
                totals[c] += part * (double)counts[c][k];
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
    Span span = select_span(draws);
    size_t places[CUT_ROOM];
    double cuts[CUT_ROOM];
    for (size_t k = 0; k < CUT_ROOM; k++) {
        places[k] = (k + 1) * span.count / RANK_BINS;
        cuts[k] = INFINITY;
    }
    if (span.count > 0 && !panels_select(plot, draws, span, places, RANK_BINS - 1, cuts, error))
        return false;
    Shares shares = {0};
    count_ranks(draws, span.count, cuts, shares);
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
    Figure figure = figure_of_draws("Rank plot", plot);
    figure_chain_keys(&figure, KEY_LINE, MIN(plot->n_chains, RANK_CHAINS));
    figure_key(&figure, KEY_DASHES, "currentColor", "Perfect mixing");
    if (plot->n_chains > RANK_CHAINS)
        figure_note(&figure, "The first %d chains are drawn.", RANK_CHAINS);
    if (plot->n_chains == 1)
        figure_note(&figure, "A lone chain has none to differ from, and is always even.");
    return panels_write(out, &figure, plot, write_panel, error);
}
