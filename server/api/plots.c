/* GET /v1/jobs/{id}/plots/KIND.svg. Plots are drawn on a worker, from the committed draws. */
#include "api/labels.h"
#include "api/plot_density.h"
#include "run/progress.h"
#include "store/draws.h"
#include "util/names.h"

#include <stdlib.h>

enum { USUAL_WIDTH = 880, LEAST_WIDTH = 280, MOST_WIDTH = 2000, USUAL_LAGS = 50 };

typedef struct {
    PlotWriter *write;
    size_t least, usual, most; /* variables */
} Kind;

static bool begin_svg(Request *request, size_t *width, Error *error) {
    request->response.content_type = "image/svg+xml; charset=utf-8";
    response_header(&request->response, "Content-Security-Policy",
                    "default-src 'none'; style-src 'unsafe-inline'; sandbox");
    *width = USUAL_WIDTH;
    return request_count(request, "width", LEAST_WIDTH, MOST_WIDTH, width, error);
}

static void add_output(const JobLayout *layout, Columns *columns, size_t output) {
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i] == layout->n_stats + output)
            return;
    }
    columns->items[columns->count++] = layout->n_stats + output;
}

/* Each variable's first cell, then each one's second, and so on; never a constant one. */
static void add_in_turns(const JobLayout *layout, const JobSummary *summary, bool parameters,
                         size_t wanted, Columns *columns) {
    for (size_t cell = 0, added = 1; added > 0; cell++) {
        added = 0;
        for (size_t v = 0; v < layout->n_variables && columns->count < wanted; v++) {
            const Variable *variable = &layout->variables[v];
            if (!layout->saved[v] || cell >= variable->count ||
                parameters != (variable->kind == VARIABLE_PARAMETER))
                continue;
            added++;
            if (!summary || !summary->columns[variable->first + cell].is_constant)
                add_output(layout, columns, variable->first + cell);
        }
    }
}

static void add_worst_mixed(const JobLayout *layout, const JobSummary *summary, Columns *columns) {
    double worst = 1.01;
    for (size_t v = 0; summary && v < layout->n_variables; v++) {
        const Variable *variable = &layout->variables[v];
        if (!layout->saved[v] || variable->kind != VARIABLE_PARAMETER)
            continue;
        for (size_t i = variable->first; i < variable->first + variable->count; i++) {
            if (summary->columns[i].rhat > worst) {
                worst = summary->columns[i].rhat;
                columns->count = 0;
                add_output(layout, columns, i);
            }
        }
    }
}

static int compare_columns(const void *left, const void *right) {
    const size_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static bool choose_usual(PlotJob *source, size_t wanted, Error *error) {
    const App *app = source->request->app;
    const JobLayout *layout = source->layout;
    Arena *arena = &source->request->arena;
    Columns *columns = &source->columns;
    const JobSummary *summary;
    size_t n_parameters = layout_parameter_count(layout);
    size_t *parameters = ARENA_NEW(arena, size_t, n_parameters + 1);
    if (!parameters || !(columns->items = ARENA_NEW(arena, size_t, wanted)))
        return out_of_memory(error);
    for (size_t i = 0; i < n_parameters; i++)
        parameters[i] = i;
    if (!store_get_summary_rows(app->store, source->job.key, parameters, n_parameters, arena,
                                &summary, error))
        return false;
    add_worst_mixed(layout, summary, columns);
    add_in_turns(layout, summary, true, wanted, columns);
    if (columns->count == 0) /* they are stuck, which is worth seeing */
        add_in_turns(layout, NULL, true, wanted, columns);
    if (columns->count == 0)
        add_in_turns(layout, NULL, false, wanted, columns);
    qsort(columns->items, columns->count, sizeof *columns->items, compare_columns);
    if (columns->count > 0)
        return true;
    error_set(error, ERROR_CONFLICT, "the job kept the draws of no variable; see its `save`");
    return error_at_field(error, "save");
}

/* Such as "p[2] (new page)". */
static const char *title_of(const JobLayout *layout, size_t column, Arena *arena) {
    char name[COLUMN_NAME_SIZE], label[LABEL_SIZE];
    bool has_label = column_label(layout, column, label);
    return arena_printf(arena, has_label ? "%s (%.200s)" : "%s", column_name(layout, column, name),
                        label);
}

static bool choose_variables(PlotJob *source, const Kind *kind, Plot *plot, Error *error) {
    Columns *columns = &source->columns;
    const char *list = request_parameter(source->request, "variables");
    if (!(list ? columns_parse(source->layout, list, plot->arena, columns, error)
               : choose_usual(source, kind->usual, error)))
        return false;
    if (columns->count == 0) {
        error_set(error, ERROR_INVALID, "these variables have no elements");
        return error_at_field(error, "variables");
    }
    if (columns->count < kind->least)
        columns->items[columns->count++] = 0; /* lp__ */
    plot->n_asked = columns->count;
    plot->n_variables = columns->count = MIN(columns->count, kind->most);
    const App *app = source->request->app;
    if (!store_get_labels(app->store, source->job.key, source->layout, columns->items,
                          columns->count, plot->arena, error))
        return false;
    const char **names = ARENA_NEW(plot->arena, const char *, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        if (!names || !(names[i] = title_of(source->layout, columns->items[i], plot->arena)))
            return out_of_memory(error);
        if (plot_has_density(source->layout, columns->items[i])) {
            plot->density = plot_read_density;
            plot->density_variable = i;
        }
    }
    plot->names = names;
    return columns_check_saved(source->layout, *columns, error);
}

static bool read_draws(const Plot *plot, size_t variable, SeriesSet *draws, Error *error) {
    const PlotJob *source = plot->context;
    const App *app = source->request->app;
    const JobLayout *layout = source->layout;
    *draws = (SeriesSet){0};
    size_t column = variable == PLOT_DIVERGENCES
                        ? names_find(layout->stat_names, layout->n_stats, "divergent__")
                        : source->columns.items[variable];
    if (variable == PLOT_DIVERGENCES && column == layout->n_stats)
        return true;
    const SeriesSet *read = store_read_columns(app->store, source->job.key, source->counts,
                                               plot->n_chains, &column, 1, plot->arena, error);
    if (read)
        *draws = *read;
    return read && api_check_stop(source->limits, error);
}

static bool draw_plot(PlotJob *source, Plot *plot, Error *error) {
    Request *request = source->request;
    const App *app = request->app;
    const Kind *kind = request->state;
    if (!begin_svg(request, &plot->width, error) ||
        !request_count(request, "bins", 1, PLOT_MOST_BINS, &plot->bins, error) ||
        !request_count(request, "lags", 1, PLOT_MOST_LAGS, &plot->lags, error) ||
        !store_get_job(app->store, request->id, plot->arena, &source->job, error) ||
        !store_get_layout(app->store, source->job.key, plot->arena, &source->layout, error))
        return false;
    plot->n_chains = source->job.n_chains;
    if (source->layout &&
        !(choose_variables(source, kind, plot, error) &&
          (source->counts = columns_count_draws(request, &source->job, &plot->n_draws, error))))
        return false;
    if (plot->n_draws > 0)
        return kind->write(&request->response.body, plot, error);
    if (job_has_ended(source->job.state))
        return columns_fail_no_results(&source->job, "draws", error);
    plot_message(&request->response.body, plot->width, "No draws yet: they come after warm-up.");
    return true;
}

static bool write_plot(Request *request, const SpecLimits *limits, Error *error) {
    Budget budget = api_budget(limits);
    Arena arena = {.budget = &budget};
    PlotJob source = {.request = request, .limits = limits};
    Plot plot = {.lags = USUAL_LAGS, .arena = &arena, .read = read_draws, .context = &source};
    bool ok = draw_plot(&source, &plot, error);
    arena_free(&arena);
    return ok;
}

#define PLOT_HANDLER(name, least, usual, most)                      \
    bool plots_##name(Request *request, Error *error) {             \
        static const Kind kind = {plot_##name, least, usual, most}; \
        request->state = (void *)&kind;                             \
        return api_work(request, write_plot, NULL, error);          \
    }

PLOT_HANDLER(trace, 1, 4, PLOT_MOST_VARIABLES)
PLOT_HANDLER(histogram, 1, 4, PLOT_MOST_VARIABLES)
PLOT_HANDLER(acf, 1, 4, PLOT_MOST_VARIABLES)
PLOT_HANDLER(rank, 1, 4, PLOT_MOST_VARIABLES)
PLOT_HANDLER(scatter, 2, 2, 2)
PLOT_HANDLER(corner, 1, 4, 8)

/* Evenly spaced rows of those that are committed, then the chain as it is now. */
static bool read_history(Request *request, int64_t job_key, uint64_t n_stored, ChainSnapshot now,
                         History *history, Error *error) {
    const App *app = request->app;
    ChainSnapshot *rows = ARENA_NEW(&request->arena, ChainSnapshot, PLOT_HISTORY_ROWS);
    if (!rows)
        return out_of_memory(error);
    uint64_t step = n_stored / (PLOT_HISTORY_ROWS - 1) + 1;
    size_t count = 0;
    uint64_t stride = step > 1 ? step : n_stored; /* few enough are read at once */
    for (uint64_t first = 0; first < n_stored; first += stride) {
        size_t found = step > 1 ? 1 : n_stored;
        if (!store_get_history(app->store, job_key, now.chain, first, rows + count, &found, error))
            return false;
        count += found;
    }
    if (now.progress.iteration > (count > 0 ? rows[count - 1].progress.iteration : 0))
        rows[count++] = now;
    *history = (History){rows, count};
    return true;
}

static bool write_progress(Request *request, const SpecLimits *limits, Error *error) {
    const App *app = request->app;
    size_t width, n_reports;
    JobInfo job;
    ChainReport *reports;
    JobProgress progress;
    if (!begin_svg(request, &width, error) ||
        !store_get_job(app->store, request->id, &request->arena, &job, error) ||
        !store_get_reports(app->store, job.key, &request->arena, &reports, &n_reports, error) ||
        !runner_progress(app->runner, request->id, NULL, &request->arena, &progress, error))
        return false;
    History chains[PLOT_HISTORY_CHAINS];
    for (size_t c = 0; c < MIN(progress.n_chains, PLOT_HISTORY_CHAINS); c++) {
        if (!api_check_stop(limits, error) ||
            !read_history(request, job.key, c < n_reports ? reports[c].n_history : 0,
                          progress.chains[c], &chains[c], error))
            return false;
    }
    plot_progress(&request->response.body, width, chains, progress.n_chains);
    return true;
}

bool plots_progress(Request *request, Error *error) {
    return api_work(request, write_progress, NULL, error);
}
