/* GET /v1/jobs/{id}/draws.*: streamed chain by chain, up to what was committed when it began. */
#include "api/export.h"
#include "api/handlers.h"
#include "util/json.h"

static void csv_begin(const Export *export, Text *out) {
    text_add(out, ".chain,.iteration,.draw");
    for (size_t i = 0; i < export->columns.count; i++) {
        text_add_char(out, ',');
        column_write_csv(out, export->layout, export->columns.items[i]);
    }
    text_add_char(out, '\n');
}

static void csv_row(const Export *export, const double *values, Text *out) {
    const double place[] = {(double)export->chain + 1,
                            (double)(export->after + export->chain_rows * export->thin + 1),
                            (double)export->all_rows + 1};
    text_add_numbers(out, place, COUNT_OF(place), 0);
    if (export->columns.count > 0)
        text_add_char(out, ',');
    text_add_numbers(out, values, export->columns.count, 0);
    text_add_char(out, '\n');
}

static void json_begin(const Export *export, Text *out) {
    char name[COLUMN_NAME_SIZE];
    json_begin_object(out, NULL);
    json_begin_array(out, "variables");
    for (size_t i = 0; i < export->columns.count; i++)
        json_string(out, NULL, column_name(export->layout, export->columns.items[i], name));
    json_end_array(out);
    json_begin_array(out, "chains");
}

/* A block may start at a chain or a row, where util/json.h cannot see what came before. */
static void json_begin_chain(const Export *export, Text *out) {
    text_printf(out, "%s{\"chain\":%zu,\"draws\":[", export->chain > export->first_chain ? "," : "",
                export->chain + 1);
}

static void json_row(const Export *export, const double *values, Text *out) {
    text_add(out, export->chain_rows > 0 ? ",[" : "[");
    text_add_numbers(out, values, export->columns.count, '"');
    json_end_array(out);
}

static const ExportForm csv_form = {"text/csv; charset=utf-8", csv_begin, .row = csv_row,
                                    .chain_end = "", .end = ""};
static const ExportForm json_form = {"application/json", json_begin,        json_begin_chain,
                                     json_row,           .chain_end = "]}", .end = "]}\n"};

static uint64_t rows_of_chain(const Export *export, size_t chain) {
    uint64_t committed = export->committed[chain];
    uint64_t left = committed > export->after ? committed - export->after : 0;
    return MIN((left + export->thin - 1) / export->thin, export->limit);
}

void export_cut_to_shortest(Export *export, size_t first_chain, size_t end_chain) {
    for (size_t chain = first_chain; chain < end_chain; chain++)
        export->limit = rows_of_chain(export, chain);
}

static bool open_chain(Export *export, Text *out, Error *error) {
    uint64_t committed = export->committed[export->chain];
    DrawRange range = {.job_key = export->job.key,
                       .chain = export->chain,
                       .columns = export->columns.items,
                       .n_columns = export->columns.count,
                       .first = MIN(export->after, committed),
                       .count = rows_of_chain(export, export->chain),
                       .step = export->thin};
    export->reader = draw_reader_new(export->store, &range, error);
    export->chain_rows = 0;
    if (export->form->begin_chain)
        export->form->begin_chain(export, out);
    return export->reader;
}

static void close_reader(void *state) {
    Export *export = state;
    if (export->reader)
        draw_reader_free(export->reader);
    export->reader = NULL;
}

static bool fill_block(void *state, Text *out, bool *done, Error *error) {
    Export *export = state;
    while (export->chain < export->end_chain && out->length < STREAM_BLOCK_BYTES && !out->failed) {
        if (export->chunk_row < export->chunk.n_rows) {
            export->form->row(
                export, export->chunk.values + export->chunk_row++ * export->columns.count, out);
            export->chain_rows++;
            export->all_rows++;
            continue;
        }
        if ((!export->reader && !open_chain(export, out, error)) ||
            !draw_reader_next(export->reader, &export->chunk, error))
            return false;
        export->chunk_row = 0;
        if (export->chunk.n_rows == 0) {
            close_reader(export);
            text_add(out, export->form->chain_end);
            export->chain++;
        }
    }
    *done = export->chain == export->end_chain;
    if (*done)
        text_add(out, export->end);
    return true;
}

static bool choose_columns(Request *request, Export *export, Error *error) {
    const JobLayout *layout = export->layout;
    const char *variables = request_parameter(request, "variables");
    if (variables)
        return columns_parse(layout, variables, &request->arena, &export->columns, error) &&
               columns_check_saved(layout, export->columns, error);
    if (!columns_all(layout, 0, true, &request->arena, &export->columns, error))
        return false;
    size_t first_output = layout->n_stats;
    bool kept_none = export->columns.count <= layout->n_stats && layout->n_outputs > 0;
    return !kept_none || columns_check_saved(layout, (Columns){&first_output, 1}, error);
}

static bool choose_rows(const Request *request, Export *export, Error *error) {
    const size_t most = REQUEST_ANY_COUNT;
    size_t chain = 0;
    export->limit = most;
    export->thin = 1;
    if (!request_count(request, "chain", 1, export->job.n_chains, &chain, error) ||
        !request_count(request, "after", 0, most, &export->after, error) ||
        !request_count(request, "limit", 0, most, &export->limit, error) ||
        !request_count(request, "thin", 1, most, &export->thin, error))
        return false;
    export->chain = export->first_chain = chain > 0 ? chain - 1 : 0;
    export->end_chain = chain > 0 ? chain : export->job.n_chains;
    return true;
}

static size_t reading_memory(const Export *export) {
    uint64_t longest = 0;
    for (size_t chain = export->first_chain; chain < export->end_chain; chain++)
        longest = MAX(longest, rows_of_chain(export, chain));
    size_t count = export->columns.count;
    return draw_reader_memory(count, longest) + count * sizeof *export->columns.items;
}

bool export_draws(Request *request, const ExportForm *form, Error *error) {
    const App *app = request->app;
    Export *export = api_new_state(request, sizeof *export, error);
    if (!export || !columns_open_job(request, &export->job, &export->layout, error) ||
        !choose_columns(request, export, error) || !choose_rows(request, export, error))
        return false;
    export->form = form;
    export->end = form->end;
    export->store = app->store;
    size_t total;
    if (!(export->committed = columns_count_draws(request, &export->job, &total, error)) ||
        (form->prepare && !form->prepare(request, export, error)))
        return false;
    request->response.content_type = form->content_type;
    request->response.stream = (Stream){fill_block, close_reader, export, reading_memory(export)};
    form->begin(export, &request->response.body);
    return true;
}

bool draws_csv(Request *request, Error *error) {
    return export_draws(request, &csv_form, error);
}

bool draws_json(Request *request, Error *error) {
    return export_draws(request, &json_form, error);
}
