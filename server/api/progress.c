/* GET /v1/jobs/{id}/progress. */
#include "run/progress.h"
#include "api/handlers.h"
#include "util/json.h"

#include <math.h>

static void write_snapshots(Text *out, const char *key, const ChainSnapshot *rows, size_t count) {
    json_begin_array(out, key);
    for (const ChainSnapshot *row = rows; row && row < rows + count; row++) {
        const ChainProgress *progress = &row->progress;
        json_begin_object(out, NULL);
        json_integer(out, "chain", (int64_t)row->chain + 1);
        json_string(out, "phase", phase_name(progress->phase));
        json_integer(out, "iteration", progress->iteration);
        json_integer(out, "draws", progress->draws);
        json_statistic(out, "log_pdf", progress->log_pdf);
        json_statistic(out, "step_size", progress->step_size);
        json_statistic(out, "acceptance", progress->acceptance);
        json_integer(out, "divergences", progress->divergences);
        json_integer(out, "gradients", progress->gradients);
        json_statistic(out, "cpu_s", round(row->cpu_s * 1e6) / 1e6);
        json_end_object(out);
    }
    json_end_array(out);
}

static bool write_progress(Request *request, Error *error) {
    (void)error;
    const JobProgress *progress = request->state;
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    json_string(out, "state", job_state_name(progress->state));
    json_number(out, "fraction", progress->fraction);
    json_statistic(out, "eta_s", progress->eta_s);
    json_string(out, "cursor", progress->cursor);
    write_snapshots(out, "chains", progress->chains, progress->n_chains);
    write_snapshots(out, "history", progress->history, progress->n_history);
    json_end_object(out);
    return true;
}

static bool read_progress(Request *request, Error *error) {
    enum { QUICK_ROWS = 200 };
    const App *app = request->app;
    JobProgress *progress = api_new_state(request, sizeof *progress, error);
    if (!progress || !runner_progress(app->runner, request->id, request_parameter(request, "after"),
                                      &request->arena, progress, error))
        return false;
    return progress->n_history <= QUICK_ROWS ? write_progress(request, error)
                                             : request_offload(request, write_progress, error);
}

static bool reply_with_progress(Request *request, Error *error) {
    const App *app = request->app;
    uint64_t version = runner_live_version(app->runner, request->id);
    return version ? request_reuse(request, version) || read_progress(request, error)
                   : api_poll(request, read_progress, error);
}

bool progress_get(Request *request, Error *error) {
    const char *after = request_parameter(request, "after");
    return api_after_wait(request, after ? after : "", reply_with_progress, error);
}
