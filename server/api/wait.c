/* Requests that wait: for the writer, for a job or a batch, or for the database's version. */
#include "api/handlers.h"
#include "util/timestamp.h"

enum { LONGEST_WAIT_S = 300 };
/* A paused connection is not watched for hang-ups, so a wait looks at it this often. */
static const double look_every_s = 3;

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

bool api_change(Request *request, RunnerVerb *verb, RunnerDone *done, Error *error) {
    const App *app = request->app;
    if (!request_pause(request, error))
        return false;
    verb(app->runner, request->id, done, request);
    return true;
}

static void start_watch(Request *request, const char *cursor, double seconds, Handler *next) {
    Watch *watch = seconds > 0 ? ARENA_NEW(&request->arena, Watch, 1) : NULL;
    if (!watch) {
        request_resume(request, next, NULL);
        return;
    }
    *watch = (Watch){request, cursor, next, .deadline = monotonic_seconds() + seconds};
    renew_watch(watch);
}

void api_await_end(Request *request, double seconds, Handler *next, const Error *failure) {
    if (failure)
        request_resume(request, NULL, failure);
    else
        start_watch(request, NULL, seconds, next);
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
    start_watch(request, cursor, seconds, next);
    return true;
}

typedef struct {
    Handler *read;
    double came_at;
} Poll;

static bool reuse_or_read(Request *request, Error *error) {
    const App *app = request->app;
    const Poll *poll = request->state;
    if (request_reuse(request, store_version(app->store, poll->came_at)))
        return true;
    return store_is_shared(app->store) ? request_offload(request, poll->read, error)
                                       : poll->read(request, error);
}

bool api_poll(Request *request, Handler *read, Error *error) {
    const App *app = request->app;
    Poll *poll = api_new_state(request, sizeof *poll, error);
    if (!poll)
        return false;
    *poll = (Poll){read, monotonic_seconds()};
    if (!store_is_shared(app->store))
        return reuse_or_read(request, error);
    if (!runner_check_database(app->runner, error)) /* connecting may take seconds */
        return request_offload(request, read, error);
    /* Going round the event loop once lets all the polls that are ready share one question to the
     * server. Asking on a helper thread instead costs more in wake-ups than the question does. */
    if (!request_pause(request, error))
        return false;
    request_resume(request, reuse_or_read, NULL);
    return true;
}
