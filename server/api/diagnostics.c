/* GET /v1/jobs/{id}/diagnostics: what each chain learnt, and the shape of some variables' draws. */
#include "api/columns.h"
#include "api/handlers.h"
#include "diag/describe.h"
#include "store/chains.h"
#include "store/draws.h"
#include "util/json.h"

#include <math.h>

enum { USUAL_VARIABLES = 8, MOST_VARIABLES = DESCRIBE_MOST_COLUMNS };
enum { USUAL_LAGS = 50, MOST_LAGS = 1000, USUAL_BINS = 40, MOST_BINS = 1000 };

static void write_phases(Text *out, const ChainFacts *facts) {
    json_begin_object(out, "acceptance");
    for (Phase phase = PHASE_TUNING; phase < PHASE_COUNT; phase++)
        json_statistic(out, phase_name(phase), facts->phases[phase].acceptance);
    json_end_object(out);
    json_begin_object(out, "iterations");
    for (Phase phase = PHASE_TUNING; phase < PHASE_COUNT; phase++)
        json_integer(out, phase_name(phase), facts->phases[phase].iterations);
    json_end_object(out);
    json_begin_object(out, "divergences");
    for (Phase phase = PHASE_TUNING; phase < PHASE_COUNT; phase++)
        json_integer(out, phase_name(phase), facts->phases[phase].divergences);
    json_end_object(out);
}

static void write_metric(Text *out, const ChainReport *report) {
    const ChainFacts *facts = &report->facts;
    json_string(out, "metric", facts->metric);
    json_integer(out, "metric_rank", (int64_t)facts->metric_rank);
    if (!facts->inverse_mass) {
        json_raw(out, "mass", NULL);
        return;
    }
    json_begin_array(out, "mass");
    for (size_t i = 0; i < report->dim; i++)
        json_number(out, NULL, 1 / facts->inverse_mass[i]);
    json_end_array(out);
}

static void write_mode(Text *out, const JobLayout *layout, const ChainReport *report) {
    const ModeFacts *mode = &report->facts.mode;
    if (!mode->values) {
        json_raw(out, "map", NULL);
        return;
    }
    json_begin_object(out, "map");
    json_number(out, "log_density", mode->log_density);
    json_integer(out, "iterations", mode->iterations);
    json_bool(out, "converged", mode->converged);
    json_begin_object(out, "values");
    char name[COLUMN_NAME_SIZE];
    for (size_t i = 0; i < report->declared_dim; i++)
        json_number(out, column_name(layout, layout->n_stats + i, name), mode->values[i]);
    json_end_object(out);
    json_end_object(out);
}

static void write_gradient_check(Text *out, const GradientCheck *check) {
    if (!check->done) {
        json_raw(out, "gradient_check", NULL);
        return;
    }
    json_begin_object(out, "gradient_check");
    json_bool(out, "passed", check->passed);
    json_number(out, "max_error", check->max_error);
    json_integer(out, "worst_coordinate", (int64_t)check->worst + 1);
    json_end_object(out);
}

static void write_chain(Text *out, const JobLayout *layout, const ChainReport *report) {
    const ChainFacts *facts = &report->facts;
    json_begin_object(out, NULL);
    json_integer(out, "chain", (int64_t)report->snapshot.chain + 1);
    write_phases(out, facts);
    json_integer(out, "max_depth_hits", facts->phases[PHASE_SAMPLING].max_depth_hits);
    json_integer(out, "gradients", facts->gradients);
    json_integer(out, "densities", facts->densities);
    json_statistic(out, "ebfmi", facts->ebfmi);
    json_statistic(out, "step_size", facts->step_size);
    write_metric(out, report);
    write_mode(out, layout, report);
    write_gradient_check(out, &facts->gradient_check);
    json_end_object(out);
}

static void write_statistics(Text *out, const char *key, const double *values, size_t count) {
    json_begin_array(out, key);
    for (size_t i = 0; i < count; i++)
        json_statistic(out, NULL, values[i]);
    json_end_array(out);
}

/* From lag 0: each chain's, then their mean over the chains that have one. */
static bool write_autocorrelations(Text *out, SeriesSet draws, size_t lags, Error *error) {
    double chain[MOST_LAGS + 1], mean[MOST_LAGS + 1] = {0}, terms[MOST_LAGS + 1] = {0};
    json_begin_array(out, "autocorrelation_by_chain");
    for (size_t c = 0; c < draws.n_chains; c++) {
        if (!describe_autocorrelation(draws.chains[c], lags + 1, chain, error))
            return false;
        write_statistics(out, NULL, chain, lags + 1);
        for (size_t lag = 0; lag <= lags; lag++) {
            mean[lag] += isnan(chain[lag]) ? 0 : chain[lag];
            terms[lag] += !isnan(chain[lag]);
        }
    }
    json_end_array(out);
    for (size_t lag = 0; lag <= lags; lag++)
        mean[lag] = terms[lag] > 0 ? mean[lag] / terms[lag] : NAN;
    write_statistics(out, "autocorrelation", mean, lags + 1);
    return true;
}

static void write_histogram(Text *out, SeriesSet draws, size_t bins) {
    uint64_t counts[MOST_BINS];
    Histogram histogram = describe_histogram(draws, bins, counts);
    json_begin_object(out, "histogram");
    json_begin_array(out, "edges");
    for (size_t i = 0; histogram.n_bins > 0 && i <= histogram.n_bins; i++) {
        double width =
            histogram.high / (double)histogram.n_bins - histogram.low / (double)histogram.n_bins;
        json_number(out, NULL,
                    i < histogram.n_bins ? histogram.low + (double)i * width : histogram.high);
    }
    json_end_array(out);
    json_begin_array(out, "counts");
    for (size_t i = 0; i < histogram.n_bins; i++)
        json_integer(out, NULL, (int64_t)counts[i]);
    json_end_array(out);
    json_end_object(out);
}

static bool write_covariance(Request *request, const SpecLimits *limits, const SeriesSet *draws,
                             size_t count, Error *error) {
    Text *out = &request->response.body;
    double *matrix = ARENA_NEW(&request->arena, double, count *count);
    if (!matrix)
        return out_of_memory(error);
    describe_covariance(draws, count, limits->model.stop, matrix);
    if (!api_check_stop(limits, error))
        return false;
    json_begin_array(out, "covariance");
    for (size_t i = 0; i < count; i++)
        write_statistics(out, NULL, matrix + i * count, count);
    json_end_array(out);
    return true;
}

/* `room` is how many columns fit in memory. */
static bool choose_columns(Request *request, const JobLayout *layout, size_t room, Columns *columns,
                           Error *error) {
    const char *variables = request_parameter(request, "variables");
    if (!variables) {
        if (!columns_all(layout, layout->n_stats, true, &request->arena, columns, error))
            return false;
        columns->count = MIN(columns->count, MIN(room, USUAL_VARIABLES));
        return true;
    }
    if (!columns_parse(layout, variables, &request->arena, columns, error) ||
        !columns_check_saved(layout, *columns, error))
        return false;
    if (columns->count <= MIN(room, MOST_VARIABLES))
        return true;
    error_set(error, ERROR_LIMIT, "variables names %zu columns, but at most %zu can be described",
              columns->count, MIN(room, MOST_VARIABLES));
    return error_at_field(error, "variables");
}

static bool write_variables(Request *request, const SpecLimits *limits, const JobInfo *job,
                            const JobLayout *layout, Arena *arena, Error *error) {
    const App *app = request->app;
    size_t lags = USUAL_LAGS, bins = USUAL_BINS, total;
    const uint64_t *counts;
    if (!request_count(request, "lags", 0, MOST_LAGS, &lags, error) ||
        !request_count(request, "bins", 1, MOST_BINS, &bins, error) ||
        !(counts = columns_count_draws(request, job, &total, error)))
        return false;
    Columns columns;
    if (!choose_columns(request, layout, limits->model.memory / sizeof(double) / (total + 1),
                        &columns, error) ||
        !api_check_values(columns.count * job->n_chains * (lags + 1), "lags", error))
        return false;
    const SeriesSet *draws = store_read_columns(app->store, job->key, counts, job->n_chains,
                                                columns.items, columns.count, arena, error);
    if (!draws)
        return false;
    Text *out = &request->response.body;
    json_begin_array(out, "variables");
    for (size_t i = 0; i < columns.count; i++) {
        char name[COLUMN_NAME_SIZE];
        json_begin_object(out, NULL);
        json_string(out, "name", column_name(layout, columns.items[i], name));
        if (!api_check_stop(limits, error) || !write_autocorrelations(out, draws[i], lags, error))
            return false;
        write_histogram(out, draws[i], bins);
        json_end_object(out);
    }
    json_end_array(out);
    return write_covariance(request, limits, draws, columns.count, error);
}

static bool write_diagnostics(Request *request, const SpecLimits *limits, Error *error) {
    const App *app = request->app;
    JobInfo job;
    const JobLayout *layout;
    ChainReport *reports;
    size_t n_reports;
    if (!columns_open_job(request, &job, &layout, error) ||
        !store_get_reports(app->store, job.key, &request->arena, &reports, &n_reports, error))
        return false;
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    json_string(out, "state", job_state_name(job.state));
    json_begin_array(out, "chains");
    for (size_t i = 0; i < n_reports; i++)
        write_chain(out, layout, &reports[i]);
    json_end_array(out);
    Budget budget = api_budget(limits);
    Arena arena = {.budget = &budget};
    bool ok = write_variables(request, limits, &job, layout, &arena, error);
    arena_free(&arena);
    json_end_object(out);
    return ok;
}

bool diagnostics_get(Request *request, Error *error) {
    return api_work(request, write_diagnostics, NULL, error);
}
