/* The steps that handlers share: working on a worker, reading bodies and writing replies. */
#include "api/handlers.h"
#include "http/multipart.h"
#include "util/json.h"
#include "util/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    Request *request;
    RequestWork *work;
    void (*then)(Request *);
} Task;

static bool run_task(void *context, const ModelLimits *model_limits, Error *error) {
    const Task *task = context;
    const App *app = task->request->app;
    SpecLimits limits = app->limits;
    limits.model = *model_limits;
    return task->work(task->request, &limits, error);
}

static void end_task(void *context, const Error *error) {
    const Task *task = context;
    if (error || !task->then)
        request_resume(task->request, NULL, error);
    else
        task->then(task->request);
}

bool api_work(Request *request, RequestWork *work, void (*then)(Request *), Error *error) {
    const App *app = request->app;
    Task *task = arena_copy(&request->arena, &(Task){request, work, then}, sizeof *task);
    if (!task)
        return out_of_memory(error);
    if (!request_pause(request, error))
        return false;
    runner_task(app->runner, run_task, app->request_timeout_s, end_task, task);
    return true;
}

bool api_check_stop(const SpecLimits *limits, Error *error) {
    return !*limits->model.stop || error_set(error, ERROR_STOPPED, "the request was stopped");
}

bool api_check_values(size_t count, const char *field, Error *error) {
    if (count <= API_MOST_VALUES)
        return true;
    error_set(error, ERROR_LIMIT, "the reply would hold more than the %d values allowed",
              API_MOST_VALUES);
    return error_at_field(error, "%s", field);
}

bool api_read_texts(const Request *request, SpecRequest *texts, Error *error) {
    const char *type = request_header(request, "Content-Type");
    const char *body = request->body.bytes ? request->body.bytes : "";
    if (!multipart_is(type)) {
        *texts = (SpecRequest){.job = {body, request->body.length}};
        return true;
    }
    static const char *const names[] = {"job", "model", "data"};
    Part parts[COUNT_OF(names)];
    if (!multipart_split(type, body, request->body.length, names, COUNT_OF(names), parts, error))
        return error_append(error, "%s",
                            error->kind == ERROR_INVALID ? " (settings go in job, as JSON)" : "");
    *texts = (SpecRequest){.job = {parts[0].data, parts[0].size},
                           .model = {parts[1].data, parts[1].size},
                           .data = {parts[2].data, parts[2].size}};
    return true;
}

void *api_new_state(Request *request, size_t size, Error *error) {
    request->state = arena_alloc(&request->arena, 1, size);
    if (!request->state)
        out_of_memory(error);
    return request->state;
}

void api_locate(Request *request, const char *collection, const char *id, bool existed) {
    const char *location = arena_printf(&request->arena, "/v1/%s/%s", collection, id);
    request->response.body.failed |= !location;
    response_header(&request->response, "Location", location);
    if (existed)
        response_header(&request->response, "Idempotent-Replayed", "true");
}

void api_write_cursor(Text *out, const char *key, int64_t place) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, place);
    json_string(out, key, place ? digits : NULL);
}

void api_write_time(Text *out, const char *key, int64_t milliseconds) {
    char time[TIMESTAMP_BYTES];
    json_string(out, key, milliseconds ? timestamp_format(time, milliseconds) : NULL);
}

void api_write_warning(Text *out, const char *code, const char *message) {
    json_begin_object(out, NULL);
    json_string(out, "code", code);
    json_string(out, "message", message);
    json_end_object(out);
}
