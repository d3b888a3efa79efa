/* GET /v1/jobs/{id}/query: the summary of a Stan expression over the committed draws. */
#include "model/query.h"

#include "api/handlers.h"
#include "api/summary.h"
#include "lang/lang.h"
#include "store/chains.h"
#include "store/cursor.h"

#include <stdlib.h>
#include <string.h>

/* The first random stream of a query: clear of the chains', and of transformed data's. */
#define QUERY_STREAMS ((uint64_t)1 << 33)

typedef struct {
    const char *expression;
    double probabilities[MOST_QUANTILES];
    size_t n_quantiles;
} Asked;

typedef struct {
    Request *request;
    const SpecLimits *limits;
    JobInfo job;
    const JobLayout *layout;
    Budget budget;
    Arena arena; /* for the program and the values */
    JobSpec *spec;
    Model *model;
    ModelQuery *query;
    Columns columns; /* that the expression reads */
    double *cells;   /* their values in one draw */
} Evaluation;

static bool blame_expression(const char *expression, Error *error) {
    if (error->kind == ERROR_PROGRAM && strchr(expression, ' ') && !strchr(expression, '+'))
        error_append(error, "\n(in a URL, + stands for a space: write %%2B to add)");
    return error_at_field(error, "expr");
}

static bool prepare(Evaluation *run, const char *expression, Error *error) {
    const App *app = run->request->app;
    if (!(run->spec = spec_load(app->store, run->job.key, error)))
        return false;
    const StanProgram *program =
        stan_parse_query(&run->arena, run->spec->program->source, expression, error);
    if (!program)
        return blame_expression(expression, error);
    ModelSettings settings = {.limits = run->limits->model, .seed = spec_data_seed(run->spec)};
    return (run->model = model_new(program, &run->spec->data, &settings, error)) &&
           (run->query = model_query_new(run->model, error));
}

/* Only in a prediction can transformed parameters fail too. */
static bool is_made_with_generated(const Evaluation *run, const Variable *variable) {
    return variable->kind == VARIABLE_GENERATED ||
           (variable->kind == VARIABLE_TRANSFORMED && run->spec->parent.id);
}

/* A comparison would take the NaN of such a draw for false, and give a wrong probability. */
static bool check_generated(Evaluation *run, const Variable *variable, Error *error) {
    const App *app = run->request->app;
    ChainReport *reports;
    size_t count;
    if (!store_get_reports(app->store, run->job.key, &run->request->arena, &reports, &count, error))
        return false;
    for (size_t c = 0; c < count; c++) {
        const Error *failure = reports[c].facts.first_failure;
        if (!failure)
            continue;
        error_set(error, ERROR_CONFLICT,
                  "%s has no value in some draws, where generated quantities failed: %s",
                  variable->name, failure->message);
        return error_at_field(error, "expr");
    }
    return true;
}

static bool find_columns(Evaluation *run, Error *error) {
    size_t count;
    const size_t *outputs = model_query_outputs(run->query, &count);
    run->columns = (Columns){ARENA_NEW(&run->arena, size_t, count + 1), count};
    run->cells = ARENA_NEW(&run->arena, double, count + 1);
    if (!run->columns.items || !run->cells)
        return out_of_memory(error);
    const JobLayout *layout = run->layout;
    for (size_t i = 0; i < count; i++)
        run->columns.items[i] = layout->n_stats + outputs[i];
    const Variable *last =
        count > 0 ? &layout->variables[layout_variable_at(layout, outputs[count - 1])] : NULL;
    return columns_check_saved(run->layout, run->columns, error) &&
           (!last || !is_made_with_generated(run, last) || check_generated(run, last, error));
}

static bool evaluate_chain(Evaluation *run, size_t chain, size_t count, double *values,
                           Error *error) {
    const App *app = run->request->app;
    DrawRange range = {run->job.key, chain, run->columns.items, run->columns.count, 0, count, 1};
    DrawCursor *cursor = draw_cursor_new(app->store, &range, error);
    Rng rng = rng_stream((uint64_t)run->spec->seed, QUERY_STREAMS + chain);
    bool ok = cursor != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = api_check_stop(run->limits, error) && draw_cursor_next(cursor, run->cells, error);
        if (ok &&
            model_query_evaluate(run->query, run->cells, &rng, &values[i], error) != EVAL_OK) {
            error_prepend(error, "in draw %zu of chain %zu: ", i + 1, chain + 1);
            ok = error_at_field(error, "expr");
        }
    }
    draw_cursor_free(cursor);
    return ok;
}

static bool evaluate(Evaluation *run, SeriesSet *draws, Error *error) {
    size_t total;
    const uint64_t *counts = columns_count_draws(run->request, &run->job, &total, error);
    if (!counts)
        return false;
    if (total == 0)
        return columns_fail_no_results(&run->job, "draws", error);
    Series *chains = ARENA_NEW(&run->arena, Series, run->job.n_chains);
    double *values = ARENA_NEW(&run->arena, double, total);
    if (!chains || !values)
        return out_of_memory(error);
    *draws = (SeriesSet){chains, run->job.n_chains};
    for (size_t c = 0; c < run->job.n_chains; values += counts[c++]) {
        chains[c] = (Series){values, counts[c]};
        if (!evaluate_chain(run, c, counts[c], values, error))
            return false;
    }
    return true;
}

static bool write_row(Text *out, const Asked *asked, SeriesSet draws, const char *warning,
                      Error *error) {
    ColumnSummary row;
    double quantiles[MOST_QUANTILES];
    SummaryTable table = {.rows = &row,
                          .probabilities = asked->probabilities,
                          .n_quantiles = asked->n_quantiles,
                          .quantiles = quantiles};
    Summarizer *summarizer = summarizer_new();
    bool ok = summarizer ? summarize_column(summarizer, draws, table.probabilities,
                                            table.n_quantiles, &row, quantiles, error)
                         : out_of_memory(error);
    summarizer_free(summarizer);
    if (ok)
        summary_write_lone_row(out, asked->expression, warning, &table);
    return ok;
}

static bool answer(Request *request, const SpecLimits *limits, Error *error) {
    const Asked *asked = request->state;
    Evaluation run = {.request = request, .limits = limits, .budget = api_budget(limits)};
    run.arena.budget = &run.budget;
    SeriesSet draws = {0};
    bool ok =
        columns_open_job(request, &run.job, &run.layout, error) &&
        prepare(&run, asked->expression, error) && find_columns(&run, error) &&
        evaluate(&run, &draws, error) &&
        write_row(&request->response.body, asked, draws, model_query_warning(run.query), error);
    model_query_free(run.query);
    model_free(run.model);
    spec_free(run.spec);
    arena_free(&run.arena);
    return ok;
}

static bool start(Request *request, Error *error) {
    return api_work(request, answer, NULL, error);
}

bool query_get(Request *request, Error *error) {
    Asked *asked = api_new_state(request, sizeof *asked, error);
    if (!asked ||
        !summary_read_quantiles(request, asked->probabilities, &asked->n_quantiles, error))
        return false;
    asked->expression = request_parameter(request, "expr");
    if (asked->expression && *asked->expression)
        return api_after_wait(request, NULL, start, error);
    error_set(error, ERROR_INVALID, "expr is required: a Stan expression, such as p[2] > p[1]");
    return error_at_field(error, "expr");
}
