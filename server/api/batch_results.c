/* GET /v1/batches/{id}/results: a line of JSON for each item that has ended, in the order in which
 * they did. A line's cursor is its place in that order. */
#include "api/handlers.h"
#include "api/summary.h"
#include "store/batches.h"
#include "util/json.h"
#include "util/problem.h"

enum { ITEMS_AT_ONCE = 256 };

typedef struct {
    Store *store;
    const char *id;
    BatchInfo batch; /* as the request found it */
    size_t after, limit;
    Text line;
} Results;

static bool write_line(Results *results, const JobInfo *item, Arena *arena, Error *error) {
    Text *line = &results->line;
    text_clear(line);
    json_begin_object(line, NULL);
    json_string(line, "key", item->item_key);
    json_string(line, "id", item->id);
    json_string(line, "state", job_state_name(item->state));
    json_string(line, "verdict", item->verdict);
    api_write_cursor(line, "cursor", item->place);
    problem_write(line, "error", item->error);
    ArenaMark mark = arena_mark(arena);
    bool ok = summary_write_stored(line, "summary", results->store, item, arena, error);
    arena_release(arena, mark);
    json_end_object(line);
    text_add_char(line, '\n');
    return ok && text_check(line, error);
}

static bool fill_results(void *state, Text *out, bool *done, Error *error) {
    Results *results = state;
    Arena arena = {0};
    JobInfo *items;
    size_t count, asked = MIN(results->limit, (size_t)ITEMS_AT_ONCE), i = 0;
    bool ok = store_list_results(results->store, results->batch.key, (int64_t)results->after,
                                 results->batch.last_place, asked, &arena, &items, &count, error);
    for (; ok && i < count && out->length < STREAM_BLOCK_BYTES; i++) {
        ok = write_line(results, &items[i], &arena, error);
        if (ok)
            text_add_bytes(out, results->line.bytes, results->line.length);
        results->after = (size_t)items[i].place;
        results->limit--;
    }
    arena_free(&arena);
    *done = results->limit == 0 || (i == count && count < asked);
    /* A batch that was deleted meanwhile must not seem to have been sent whole. */
    BatchInfo batch;
    return ok && (!*done || store_get_batch(results->store, results->id, NULL, &batch, error));
}

static void release_results(void *state) {
    text_free(&((Results *)state)->line);
}

static bool begin_results(Request *request, Error *error) {
    Results *results = request->state;
    if (!store_get_batch(results->store, request->id, NULL, &results->batch, error))
        return false;
    results->id = results->batch.id;
    request->response.content_type = "application/x-ndjson";
    response_header(&request->response, "Batch-State", job_state_name(results->batch.state));
    request->response.stream = (Stream){fill_results, release_results, .state = results};
    return true;
}

static bool reply_with_results(Request *request, Error *error) {
    return request_offload(request, begin_results, error);
}

bool batches_results(Request *request, Error *error) {
    const App *app = request->app;
    Results *results = api_new_state(request, sizeof *results, error);
    if (!results)
        return false;
    *results = (Results){.store = app->store, .limit = SIZE_MAX};
    return request_count(request, "after", 0, REQUEST_ANY_COUNT, &results->after, error) &&
           request_count(request, "limit", 1, REQUEST_ANY_COUNT, &results->limit, error) &&
           api_after_wait(request, NULL, reply_with_results, error);
}
