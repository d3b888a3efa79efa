/* GET /v1/jobs/{id}/summary. What was stored when the job ended is served as it is; other
 * quantiles, and the sampler's own rows, are worked out from the draws. */
#include "api/summary.h"

#include "api/handlers.h"
#include "store/draws.h"
#include "util/json.h"
#include "util/number.h"

#include <math.h>
#include <string.h>

enum { VALUES_AT_ONCE = 1 << 20 };

typedef enum { FORM_JSON, FORM_CSV, FORM_TEXT } Form;

typedef struct {
    Form form;
    double probabilities[MOST_QUANTILES];
    size_t n_quantiles;
    const SpecLimits *limits; /* only on a worker */
} Asked;

/* Fills the table with the stored rows of a list of variables, or of all. Those of the sampler's
 * columns are zeros. It has no `stored` if the job has no summary. */
static bool get_stored(Store *store, const JobInfo *job, const char *variables, Arena *arena,
                       SummaryTable *table, Error *error) {
    *table =
        (SummaryTable){.probabilities = summary_probabilities, .n_quantiles = SUMMARY_QUANTILES};
    if (!store_get_layout(store, job->key, arena, &table->layout, error))
        return false;
    const JobLayout *layout = table->layout;
    Columns *columns = &table->columns;
    if (!layout)
        return true;
    if (!(variables ? columns_parse(layout, variables, arena, columns, error)
                    : columns_all(layout, layout->n_stats, false, arena, columns, error)))
        return false;
    size_t *outputs = ARENA_NEW(arena, size_t, columns->count + 1);
    if (!outputs)
        return out_of_memory(error);
    for (size_t i = 0; i < columns->count; i++)
        outputs[i] =
            columns->items[i] < layout->n_stats ? SIZE_MAX : columns->items[i] - layout->n_stats;
    if (!store_get_labels(store, job->key, layout, columns->items, columns->count, arena, error) ||
        !store_get_summary_rows(store, job->key, outputs, columns->count, arena, &table->stored,
                                error))
        return false;
    if (table->stored) {
        table->rows = table->stored->columns;
        table->quantiles = table->stored->quantiles;
    }
    return true;
}

bool summary_write_stored(Text *out, const char *key, Store *store, const JobInfo *job,
                          Arena *arena, Error *error) {
    SummaryTable table;
    if (!get_stored(store, job, NULL, arena, &table, error))
        return false;
    if (table.stored)
        summary_write_json(out, key, &table);
    else
        json_raw(out, key, NULL);
    return true;
}

static size_t place_of(const double *probabilities, size_t count, double wanted) {
    size_t place = 0;
    while (place < count && fabs(probabilities[place] - wanted) > 1e-13)
        place++;
    return place;
}

bool summary_read_quantiles(Request *request, double *probabilities, size_t *count, Error *error) {
    const char *list = request_parameter(request, "quantiles");
    if (!list) {
        memcpy(probabilities, summary_probabilities, sizeof summary_probabilities);
        *count = SUMMARY_QUANTILES;
        return true;
    }
    *count = 0;
    char *rest = arena_printf(&request->arena, "%s", list);
    if (!rest)
        return out_of_memory(error);
    for (const char *word; (word = strsep(&rest, ","));) {
        double p;
        if (*count == MOST_QUANTILES || !number_read(word + strspn(word, " "), &p) || p < 0 ||
            p > 1) {
            error_set(error, ERROR_INVALID,
                      "quantiles takes up to %d probabilities from 0 to 1, such as 0.025,0.975, "
                      "but has '%.40s'",
                      MOST_QUANTILES, word);
            return error_at_field(error, "quantiles");
        }
        if (place_of(probabilities, *count, p) == *count)
            probabilities[(*count)++] = fabs(p);
    }
    return true;
}

/* Stan forbids users' names that end in two underscores, so only the sampler's do. */
static bool needs_draws(const Request *request, const Asked *asked) {
    for (size_t q = 0; q < asked->n_quantiles; q++) {
        if (place_of(summary_probabilities, SUMMARY_QUANTILES, asked->probabilities[q]) ==
            SUMMARY_QUANTILES)
            return true;
    }
    const char *variables = request_parameter(request, "variables");
    for (const char *at = variables; at && (at = strstr(at, "__")); at++) {
        if (strchr(", ", at[2]))
            return true;
    }
    return false;
}

static void copy_quantiles(SummaryTable *table) {
    for (size_t q = 0; q < table->n_quantiles; q++) {
        size_t place = place_of(summary_probabilities, SUMMARY_QUANTILES, table->probabilities[q]);
        for (size_t row = 0; row < table->columns.count; row++)
            table->quantiles[row * table->n_quantiles + q] =
                table->stored->quantiles[row * SUMMARY_QUANTILES + place];
    }
}

static bool compute_row(Summarizer *summarizer, SeriesSet draws, SummaryTable *table, size_t row,
                        Error *error) {
    double *quantiles = table->quantiles + row * table->n_quantiles;
    return table->columns.items[row] < table->layout->n_stats
               ? summarize_column(summarizer, draws, table->probabilities, table->n_quantiles,
                                  &table->rows[row], quantiles, error)
               : summarize_quantiles(summarizer, draws, table->probabilities, table->n_quantiles,
                                     quantiles, error);
}

static bool compute_rows(Request *request, const JobInfo *job, Summarizer *summarizer,
                         SummaryTable *table, Error *error) {
    const App *app = request->app;
    const Asked *asked = request->state;
    Arena *arena = &request->arena;
    if (!summarizer)
        return out_of_memory(error);
    size_t total;
    const uint64_t *counts = columns_count_draws(request, job, &total, error);
    if (!counts || !columns_check_saved(table->layout, table->columns, error))
        return false;
    size_t at_once = MAX(VALUES_AT_ONCE / (total + 1), 1);
    for (size_t first = 0; first < table->columns.count; first += at_once) {
        size_t count = MIN(at_once, table->columns.count - first);
        ArenaMark mark = arena_mark(arena);
        const SeriesSet *draws =
            store_read_columns(app->store, job->key, counts, job->n_chains,
                               table->columns.items + first, count, arena, error);
        if (!draws)
            return false;
        for (size_t row = first; row < first + count; row++) {
            if (!api_check_stop(asked->limits, error) ||
                !compute_row(summarizer, draws[row - first], table, row, error))
                return false;
        }
        arena_release(arena, mark);
    }
    return true;
}

static bool fill_table(Request *request, SummaryTable *table, Error *error) {
    const App *app = request->app;
    const Asked *asked = request->state;
    Arena *arena = &request->arena;
    JobInfo job;
    if (!store_get_job(app->store, request->id, arena, &job, error) ||
        !get_stored(app->store, &job, request_parameter(request, "variables"), arena, table, error))
        return false;
    if (!table->stored) {
        columns_fail_no_results(&job, "summary", error);
        return false;
    }
    if (asked->n_quantiles > SUMMARY_QUANTILES &&
        !api_check_values(table->columns.count * asked->n_quantiles, "quantiles", error))
        return false;
    table->probabilities = asked->probabilities;
    table->n_quantiles = asked->n_quantiles;
    table->quantiles = ARENA_NEW(arena, double, table->columns.count * table->n_quantiles);
    if (!table->quantiles)
        return out_of_memory(error);
    if (!asked->limits) {
        copy_quantiles(table);
        return true;
    }
    Summarizer *summarizer = summarizer_new();
    bool ok = compute_rows(request, &job, summarizer, table, error);
    summarizer_free(summarizer);
    return ok;
}

static bool write_summary(Request *request, Error *error) {
    const Asked *asked = request->state;
    Response *response = &request->response;
    SummaryTable table;
    if (!fill_table(request, &table, error))
        return false;
    if (asked->form == FORM_JSON) {
        summary_write_json(&response->body, NULL, &table);
    } else if (asked->form == FORM_CSV) {
        response->content_type = "text/csv; charset=utf-8";
        summary_write_csv(&response->body, &table);
    } else {
        response->content_type = "text/plain; charset=utf-8";
        summary_write_text(&response->body, &table);
    }
    return true;
}

static bool write_summary_from_draws(Request *request, const SpecLimits *limits, Error *error) {
    Asked *asked = request->state;
    asked->limits = limits;
    return write_summary(request, error);
}

static bool reply_with_summary(Request *request, Error *error) {
    return needs_draws(request, request->state)
               ? api_work(request, write_summary_from_draws, NULL, error)
               : request_offload(request, write_summary, error);
}

static bool get_summary(Request *request, Form form, Error *error) {
    Asked *asked = api_new_state(request, sizeof *asked, error);
    if (!asked ||
        !summary_read_quantiles(request, asked->probabilities, &asked->n_quantiles, error))
        return false;
    asked->form = form;
    return api_after_wait(request, NULL, reply_with_summary, error);
}

bool summary_json(Request *request, Error *error) {
    return get_summary(request, FORM_JSON, error);
}

bool summary_csv(Request *request, Error *error) {
    return get_summary(request, FORM_CSV, error);
}

bool summary_text(Request *request, Error *error) {
    return get_summary(request, FORM_TEXT, error);
}
