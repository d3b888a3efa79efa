/* The steps that handlers share. */
#include "api/handlers.h"
#include "http/multipart.h"
#include "util/json.h"
#include "util/timestamp.h"

enum { LONGEST_WAIT_S = 300 };
/* A paused connection is not watched for hang-ups, so a wait looks at it this often. */
static const double look_every_s = 3;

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

typedef struct {
    Request *request;
    const char *cursor;
    Handler *next;
    double deadline, next_look;
} Watch;

static void wake_watch(void *context);

static void renew_watch(Watch *watch) {
    const App *app = watch->request->app;
    double now = monotonic_seconds();
    watch->next_look = MIN(watch->deadline, now + look_every_s);
    runner_watch(app->runner, watch->request->id, watch->cursor, MAX(watch->next_look - now, 0),
                 wake_watch, watch);
}

static void wake_watch(void *context) {
    Watch *watch = context;
    /* If the job has moved as well, the renewed watch fires at once, and so is early. */
    bool was_timer = monotonic_seconds() > watch->next_look - 0.01;
    if (was_timer && watch->next_look < watch->deadline && request_is_connected(watch->request))
        renew_watch(watch);
    else
        request_resume(watch->request, watch->next, NULL);
}

void api_send(void *request, const Error *error) {
    request_resume(request, NULL, error);
}

void api_watch(Request *request, const char *cursor, double seconds, Handler *next) {
    Watch *watch = seconds > 0 ? ARENA_NEW(&request->arena, Watch, 1) : NULL;
    if (!watch) {
        request_resume(request, next, NULL);
        return;
    }
    *watch = (Watch){request, cursor, next, .deadline = monotonic_seconds() + seconds};
    renew_watch(watch);
}

bool api_wait_seconds(const Request *request, double *seconds, Error *error) {
    *seconds = 0;
    return request_number(request, "wait", 0, LONGEST_WAIT_S, seconds, error);
}

bool api_after_wait(Request *request, const char *cursor, Handler *next, Error *error) {
    double seconds;
    if (!api_wait_seconds(request, &seconds, error))
        return false;
    if (seconds == 0)
        return next(request, error);
    if (!request_pause(request, error))
        return false;
    api_watch(request, cursor, seconds, next);
    return true;
}

typedef struct {
    Handler *read;
    double came_at;
} Poll;

static bool reuse_or_read(Request *request, Error *error) {
    const App *app = request->app;
    const Poll *poll = request->state;
    return request_reuse(request, store_version(app->store, poll->came_at)) ||
           poll->read(request, error);
}

bool api_poll(Request *request, Handler *read, Error *error) {
    const App *app = request->app;
    Poll *poll = api_new_state(request, sizeof *poll, error);
    if (!poll)
        return false;
    *poll = (Poll){read, monotonic_seconds()};
    /* An event thread must not wait for a server, and polls that queue share one question to it. */
    return store_is_shared(app->store) ? request_offload(request, reuse_or_read, error)
                                       : reuse_or_read(request, error);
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

void api_write_time(Text *out, const char *key, int64_t milliseconds) {
    char time[TIMESTAMP_BYTES];
    json_string(out, key, milliseconds ? timestamp_format(time, milliseconds) : NULL);
}
