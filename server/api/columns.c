#include "api/columns.h"

#include "api/api.h"
#include "store/draws.h"
#include "util/names.h"

#include <stdlib.h>
#include <string.h>

/* A list may repeat itself, but not so as to multiply a job's size. */
enum { MOST_REPEATS = 1000 };

bool columns_fail_no_results(const JobInfo *job, const char *what, Error *error) {
    error_set(error, ERROR_CONFLICT, "the job has no %s", what);
    if (!job_has_ended(job->state))
        return error_append(error, " yet: it is %s; GET /v1/jobs/%s?wait=60 answers when it ends",
                            job_state_name(job->state), job->id);
    error_append(error, ": its state is %s", job_state_name(job->state));
    return job->error ? error_append(error, " (%s)", job->error->message) : false;
}

bool columns_open_job(Request *request, JobInfo *job, const JobLayout **layout, Error *error) {
    const App *app = request->app;
    return store_get_job(app->store, request->id, &request->arena, job, error) &&
           store_get_layout(app->store, job->key, &request->arena, layout, error) &&
           (*layout || columns_fail_no_results(job, "results", error));
}

uint64_t *columns_count_draws(Request *request, const JobInfo *job, size_t *total, Error *error) {
    const App *app = request->app;
    uint64_t *counts = ARENA_NEW(&request->arena, uint64_t, job->n_chains);
    if (!(counts ? store_count_draws(app->store, job->key, job->n_chains, counts, error)
                 : out_of_memory(error)))
        return NULL;
    *total = 0;
    for (size_t chain = 0; chain < job->n_chains; chain++)
        *total += counts[chain];
    return counts;
}

static bool is_saved(const JobLayout *layout, size_t column) {
    return column < layout->n_stats
               ? layout_saves_stats(layout)
               : layout->saved[layout_variable_at(layout, column - layout->n_stats)];
}

bool columns_all(const JobLayout *layout, size_t first, bool only_saved, Arena *arena,
                 Columns *columns, Error *error) {
    size_t end = layout->n_stats + layout->n_outputs;
    *columns = (Columns){.items = ARENA_NEW(arena, size_t, end - first)};
    if (!columns->items)
        return out_of_memory(error);
    for (size_t column = first; column < end; column++) {
        if (!only_saved || is_saved(layout, column))
            columns->items[columns->count++] = column;
    }
    return true;
}

bool columns_check_saved(const JobLayout *layout, Columns columns, Error *error) {
    for (size_t i = 0; i < columns.count; i++) {
        if (is_saved(layout, columns.items[i]))
            continue;
        char name[COLUMN_NAME_SIZE];
        error_set(error, ERROR_CONFLICT,
                  "the draws of %s were not kept, because the job's `save` leaves them out",
                  column_name(layout, columns.items[i], name));
        return error_at_field(error, "save");
    }
    return true;
}

static bool fail_on_index(const Variable *variable, const char *indexes, Error *error) {
    error_set(error, ERROR_INVALID, "there is no %s[%.60s: %s ", variable->name, indexes,
              variable->name);
    if (variable->rank == 0)
        return error_append(error, "is a scalar");
    for (int d = 0; d < variable->rank; d++)
        error_append(error, "%s%d", d == 0 ? "has the sizes [" : ",", variable->dims[d]);
    return error_append(error, "], and indexes count from 1");
}

/* `indexes` follows the opening bracket. */
static bool find_cell(const Variable *variable, const char *indexes, size_t *cell, Error *error) {
    const char *at = indexes;
    size_t stride = 1;
    *cell = 0;
    for (int d = 0; d < variable->rank; d++) {
        char *end;
        long index = strtol(at, &end, 10);
        end += strspn(end, " ");
        if (index < 1 || index > variable->dims[d] || *end != (d + 1 < variable->rank ? ',' : ']'))
            return fail_on_index(variable, indexes, error);
        *cell += (size_t)(index - 1) * stride;
        stride *= (size_t)variable->dims[d];
        at = end + 1;
    }
    return (variable->rank > 0 && !*at) || fail_on_index(variable, indexes, error);
}

/* `names` has the variables, then the sampler's columns. */
static bool find_span(const JobLayout *layout, const char *const *names, char *word, size_t *first,
                      size_t *count, Error *error) {
    char *bracket = strchr(word, '[');
    if (bracket)
        *bracket = '\0';
    size_t n_names = layout->n_variables + (bracket ? 0 : layout->n_stats);
    size_t place = names_find(names, n_names, word), cell = 0;
    if (place == n_names)
        return names_unknown(names, n_names, word, "variable", error);
    if (place >= layout->n_variables) {
        *first = place - layout->n_variables;
        *count = 1;
        return true;
    }
    const Variable *variable = &layout->variables[place];
    if (bracket && !find_cell(variable, bracket + 1, &cell, error))
        return false;
    *first = layout->n_stats + variable->first + cell;
    *count = bracket ? 1 : variable->count;
    return true;
}

/* Cuts the next word, without its outer spaces, off a list; *rest is NULL after the last. */
static char *next_word(char **rest) {
    char *word = *rest + strspn(*rest, " "), *end = word;
    for (bool inside = false; *end && (inside || *end != ','); end++)
        inside = *end == '[' || (inside && *end != ']');
    *rest = *end ? end + 1 : NULL;
    while (end > word && end[-1] == ' ')
        end--;
    *end = '\0';
    return word;
}

bool columns_parse(const JobLayout *layout, const char *list, Arena *arena, Columns *columns,
                   Error *error) {
    size_t capacity = layout->n_stats + layout->n_outputs + MOST_REPEATS;
    *columns = (Columns){.items = ARENA_NEW(arena, size_t, capacity)};
    const char **names = ARENA_NEW(arena, const char *, layout->n_variables + layout->n_stats);
    char *rest = arena_printf(arena, "%s", list);
    if (!columns->items || !names || !rest)
        return out_of_memory(error);
    for (size_t i = 0; i < layout->n_variables; i++)
        names[i] = layout->variables[i].name;
    for (size_t i = 0; i < layout->n_stats; i++)
        names[layout->n_variables + i] = layout->stat_names[i];
    while (rest) {
        size_t first = 0, count = 0;
        if (!find_span(layout, names, next_word(&rest), &first, &count, error))
            return error_at_field(error, "variables");
        if (count > capacity - columns->count) {
            error_set(error, ERROR_LIMIT, "variables names the same columns too many times");
            return error_at_field(error, "variables");
        }
        for (size_t i = 0; i < count; i++)
            columns->items[columns->count++] = first + i;
    }
    return true;
}

const char *column_name(const JobLayout *layout, size_t column, char name[COLUMN_NAME_SIZE]) {
    if (column < layout->n_stats)
        return layout->stat_names[column];
    layout_output_name(layout, column - layout->n_stats, name, COLUMN_NAME_SIZE);
    return name;
}

void column_write_csv(Text *out, const JobLayout *layout, size_t column) {
    char buffer[COLUMN_NAME_SIZE];
    const char *name = column_name(layout, column, buffer);
    const char *quote = strchr(name, ',') ? "\"" : "";
    text_add(out, quote);
    text_add(out, name);
    text_add(out, quote);
}
