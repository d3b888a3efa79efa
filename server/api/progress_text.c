/* GET /v1/jobs/{id}/progress.txt: a table for `watch curl`. */
#include "api/handlers.h"
#include "run/progress.h"
#include "util/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { BAR_WIDTH = 30, N_FIELDS = 9 };

typedef char Cells[N_FIELDS][NUMBER_BYTES];

static void write_state(Text *out, const JobProgress *progress) {
    text_printf(out, "%s  [", job_state_name(progress->state));
    for (int i = 0; i < BAR_WIDTH; i++)
        text_add_char(out, i + 1 <= progress->fraction * BAR_WIDTH ? '#' : '.');
    text_printf(out, "]  %.0f%%", floor(100 * progress->fraction));
    if (!job_has_ended(progress->state) && isfinite(progress->eta_s)) {
        double seconds = ceil(progress->eta_s);
        text_printf(out, "  %.0f:%02.0f:%02.0f left", floor(seconds / 3600),
                    floor(fmod(seconds, 3600) / 60), fmod(seconds, 60));
    }
    text_add(out, "\n\n");
}

static void round_into(char *cell, int digits, double value) {
    snprintf(cell, NUMBER_BYTES, isnan(value) ? "-" : "%.*g", digits, value);
}

static void fill_cells(const ChainSnapshot *chain, Cells cells) {
    const ChainProgress *at = &chain->progress;
    snprintf(cells[0], NUMBER_BYTES, "%zu", chain->chain + 1);
    snprintf(cells[1], NUMBER_BYTES, "%s", phase_name(at->phase));
    snprintf(cells[2], NUMBER_BYTES, "%" PRId64, at->iteration);
    snprintf(cells[3], NUMBER_BYTES, "%" PRId64, at->draws);
    round_into(cells[4], 5, at->log_pdf);
    round_into(cells[5], 3, at->step_size);
    snprintf(cells[6], NUMBER_BYTES, isnan(at->acceptance) ? "-" : "%.2f", at->acceptance);
    snprintf(cells[7], NUMBER_BYTES, "%" PRId64, at->divergences);
    snprintf(cells[8], NUMBER_BYTES, "%.1f", chain->cpu_s);
}

static void write_cells(Text *out, Cells cells, const int *widths) {
    for (size_t i = 0; i < N_FIELDS; i++)
        text_printf(out, "%s%*s", i > 0 ? "  " : "", widths[i], cells[i]);
    text_add_char(out, '\n');
}

bool progress_text(Request *request, Error *error) {
    const App *app = request->app;
    JobProgress progress;
    if (!runner_progress(app->runner, request->id, NULL, &request->arena, &progress, error))
        return false;
    Cells cells, headings = {"chain",     "phase",      "iteration",   "draws", "log_pdf",
                             "step_size", "acceptance", "divergences", "cpu_s"};
    int widths[N_FIELDS] = {0};
    for (size_t c = 0; c < progress.n_chains; c++) {
        fill_cells(&progress.chains[c], cells);
        for (size_t i = 0; i < N_FIELDS; i++)
            widths[i] = MAX(widths[i], (int)MAX(strlen(cells[i]), strlen(headings[i])));
    }
    Text *out = &request->response.body;
    request->response.content_type = "text/plain; charset=utf-8";
    write_state(out, &progress);
    write_cells(out, headings, widths);
    for (size_t c = 0; c < progress.n_chains; c++) {
        fill_cells(&progress.chains[c], cells);
        write_cells(out, cells, widths);
    }
    return true;
}
