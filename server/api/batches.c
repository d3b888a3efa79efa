/* Submitting, reading, listing, cancelling and deleting batches. */
#include "run/batches.h"
#include "api/handlers.h"
#include "util/json.h"

enum { USUAL_PAGE = 50, LONGEST_PAGE = 1000 };
/* How long the answer to a cancellation waits for the items that had begun. */
static const double cancel_wait_s = 30;

typedef struct {
    BatchSpec spec;
    double wait_s;
    char fingerprint[DIGEST_SIZE];
} Submit;

/* Leaves the object open. */
static bool begin_batch(Request *request, const char *id, BatchInfo *batch, Error *error) {
    const App *app = request->app;
    Text *out = &request->response.body;
    int64_t counts[JOB_STATE_COUNT], total = 0;
    if (!store_count_items(app->store, id, &request->arena, batch, counts, error))
        return false;
    json_begin_object(out, NULL);
    json_string(out, "id", batch->id);
    json_string(out, "state", job_state_name(batch->state));
    json_string(out, "label", batch->label);
    json_begin_object(out, "counts");
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        json_integer(out, job_state_name(state), counts[state]);
        total += counts[state];
    }
    json_end_object(out);
    json_integer(out, "total", total);
    api_write_time(out, "created_at", batch->created_ms);
    api_write_time(out, "started_at", batch->started_ms);
    api_write_time(out, "finished_at", batch->finished_ms);
    return true;
}

static bool write_batch(Request *request, Error *error) {
    const App *app = request->app;
    const Submit *submit = request->state;
    BatchInfo batch;
    Bytes spec;
    if (!begin_batch(request, request->id, &batch, error) ||
        !store_get_part(app->store, batch_parts_key(batch.key), PART_SPEC, &request->arena, &spec,
                        error))
        return false;
    json_raw(&request->response.body, "spec", spec.data);
    json_end_object(&request->response.body);
    if (submit && !(submit->wait_s > 0 && job_has_ended(batch.state)))
        request->response.status = 202;
    return true;
}

static bool reply_with_batch(Request *request, Error *error) {
    return request_offload(request, write_batch, error);
}

static void batch_is_stored(void *context, const Error *error) {
    Request *request = context;
    Submit *submit = request->state;
    batch_spec_free(&submit->spec);
    request->id = submit->spec.batch.id;
    api_locate(request, "batches", request->id, submit->spec.batch.existed);
    api_await_end(request, submit->wait_s, reply_with_batch, error);
}

static void store_batch(Request *request) {
    const App *app = request->app;
    Submit *submit = request->state;
    runner_submit_batch(app->runner, &submit->spec, batch_is_stored, request);
}

static bool check_batch(Request *request, const SpecLimits *limits, Error *error) {
    const App *app = request->app;
    Submit *submit = request->state;
    NewJob *shared = &submit->spec.batch.shared;
    SpecRequest texts;
    const char *key;
    if (!api_read_texts(request, &texts, error) ||
        !api_read_idempotency(request, &texts, &key, submit->fingerprint, error))
        return false;
    bool ok = batch_spec_read(&submit->spec, &texts, limits, app->store, error);
    request_drop_body(request);
    shared->idempotency_key = key;
    shared->fingerprint = key ? submit->fingerprint : NULL;
    if (!ok)
        batch_spec_free(&submit->spec);
    return ok;
}

bool batches_submit(Request *request, Error *error) {
    Submit *submit = api_new_state(request, sizeof *submit, error);
    return submit && api_wait_seconds(request, &submit->wait_s, error) &&
           api_work(request, check_batch, store_batch, error);
}

bool batches_get(Request *request, Error *error) {
    return api_after_wait(request, NULL, reply_with_batch, error);
}

bool batches_list(Request *request, Error *error) {
    const App *app = request->app;
    size_t limit = USUAL_PAGE, after = REQUEST_ANY_COUNT, count;
    BatchInfo *batches, batch;
    if (!request_count(request, "limit", 1, LONGEST_PAGE, &limit, error) ||
        !request_count(request, "after", 1, after, &after, error) ||
        !store_list_batches(app->store, (int64_t)after, limit + 1, &request->arena, &batches,
                            &count, error))
        return false;
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    json_begin_array(out, "batches");
    for (size_t i = 0; i < MIN(count, limit); i++) {
        if (begin_batch(request, batches[i].id, &batch, error))
            json_end_object(out);
        else if (error->kind != ERROR_NOT_FOUND) /* else it was deleted just now */
            return false;
    }
    json_end_array(out);
    api_write_cursor(out, "next", count > limit ? batches[limit - 1].key : 0);
    json_end_object(out);
    return true;
}

static void batch_is_cancelled(void *request, const Error *error) {
    api_await_end(request, cancel_wait_s, reply_with_batch, error);
}

bool batches_cancel(Request *request, Error *error) {
    return api_change(request, runner_cancel_batch, batch_is_cancelled, error);
}

bool batches_delete(Request *request, Error *error) {
    request->response.status = 204;
    return api_change(request, runner_delete_batch, api_send, error);
}
