/* How the sampler has fared so far, chain by chain, warm-up included. */
#include "plot/figure.h"

typedef enum { LOG_PDF, STEP_SIZE, ACCEPTANCE, DIVERGENCES, N_MEASURES } Measure;

static double measure_of(const ChainSnapshot *row, Measure measure) {
    const ChainProgress *at = &row->progress;
    const double values[N_MEASURES] = {at->log_pdf, at->step_size, at->acceptance,
                                       (double)at->divergences};
    return values[measure];
}

/* A chain may start so far out that the rest would be a flat line, so the first rows of those two
 * measures do not set the scale. */
static Range range_of_measure(const History *chains, size_t n_chains, Measure measure) {
    Range range = measure >= ACCEPTANCE ? (Range){0, 1} : range_empty();
    for (const History *chain = chains; chain < chains + n_chains; chain++) {
        for (size_t i = measure >= ACCEPTANCE ? 0 : chain->count / 20; i < chain->count; i++)
            range_include(&range, measure_of(&chain->rows[i], measure));
    }
    return range_pad(range, 0.05);
}

void plot_progress(Text *out, size_t width, const History *chains, size_t n_chains) {
    static const char *const titles[N_MEASURES] = {
        "Log density", "Step size", "Acceptance in the phase", "Divergences in the phase"};
    Figure figure = figure_new("Progress", width);
    if (n_chains > PLOT_HISTORY_CHAINS)
        figure_note(&figure, "The first %d of %zu chains are drawn.", PLOT_HISTORY_CHAINS,
                    n_chains);
    n_chains = MIN(n_chains, PLOT_HISTORY_CHAINS);
    Range iterations = {0, 1}, warmup = {0, 0};
    for (const History *chain = chains; chain < chains + n_chains; chain++) {
        for (const ChainSnapshot *row = chain->rows; row < chain->rows + chain->count; row++) {
            range_include(&iterations, (double)row->progress.iteration);
            if (row->progress.phase != PHASE_SAMPLING && row->progress.draws == 0)
                range_include(&warmup, (double)row->progress.iteration);
        }
    }
    figure_chain_keys(&figure, KEY_LINE, n_chains);
    if (warmup.high > 0)
        figure_key(&figure, KEY_SHADE, "currentColor", "Warm-up");
    for (Measure measure = 0; measure < N_MEASURES; measure++) {
        PanelSettings settings = {.title = titles[measure],
                                  .x_title = "Iteration",
                                  .x = iterations,
                                  .y = range_of_measure(chains, n_chains, measure),
                                  .x_is_whole = true,
                                  .y_is_whole = measure == DIVERGENCES};
        if (measure == STEP_SIZE && settings.y.low > settings.y.high)
            settings.title = "Step size: none";
        Panel panel = figure_panel(&figure, measure, N_MEASURES, &settings);
        figure_shade(&figure, panel, warmup, panel.y.range);
        for (size_t c = 0; c < n_chains; c++) {
            Pen pen = pen_begin(&figure, panel, chain_colour(c),
                                "class=\"chain\" stroke-width=\"1.4\" opacity=\".9\"");
            for (size_t i = 0; i < chains[c].count; i++)
                pen_to(&pen, (double)chains[c].rows[i].progress.iteration,
                       measure_of(&chains[c].rows[i], measure));
            pen_end(&pen);
        }
    }
    figure_finish(&figure, out);
}
