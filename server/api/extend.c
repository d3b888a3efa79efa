/* POST /v1/jobs/{id}/extend. */
#include "run/extend.h"
#include "api/handlers.h"
#include "spec/options.h"

typedef struct {
    int64_t more;
    double wait_s;
    JobInfo job;
    Extension plan;
} Extend;

static bool plan_extension(Request *request, const SpecLimits *limits, Error *error) {
    static const Option draws = {.name = "draws",
                                 .type = OPTION_INTEGER,
                                 .offset = offsetof(Extend, more),
                                 .min = 1,
                                 .max = 1e9};
    static const OptionTable table = {.options = &draws, .count = 1, .size = sizeof(Extend)};
    const App *app = request->app;
    Extend *extend = request->state;
    Arena *arena = &request->arena;
    SpecRequest texts = {.job = {request->body.bytes, request->body.length}};
    if (!store_get_job(app->store, request->id, arena, &extend->job, error))
        return false;
    const cJSON *root = input_read_root(arena, &texts, limits, error);
    if (!root ||
        !options_read(arena, root, &(OptionsForm){.table = &table, .field = ""}, extend, error))
        return false;
    if (extend->more == 0) {
        error_set(error, ERROR_INVALID, "draws is required: how many more each chain is to make");
        return error_at_field(error, "draws");
    }
    return extension_plan(app->runner, &extend->job, extend->more, arena, &extend->plan, error);
}

static bool reply_with_job(Request *request, Error *error) {
    Extend *extend = request->state;
    request->response.status = 202;
    if (extend->wait_s > 0)
        return jobs_reply(request, 200, error);
    /* As the extension left it, however far it has come since. */
    JobInfo *job = &extend->job;
    job->state = JOB_QUEUED;
    job->finished_ms = 0;
    job->error = NULL;
    job->verdict = NULL;
    return jobs_write(request, job, error);
}

static void job_is_queued(void *context, const Error *error) {
    Request *request = context;
    const Extend *extend = request->state;
    api_await_end(request, extend->wait_s, reply_with_job, error);
}

static void queue_job(Request *request) {
    const App *app = request->app;
    Extend *extend = request->state;
    runner_extend(app->runner, &extend->plan, job_is_queued, request);
}

bool jobs_extend(Request *request, Error *error) {
    Extend *extend = api_new_state(request, sizeof *extend, error);
    return extend && api_wait_seconds(request, &extend->wait_s, error) &&
           api_work(request, plan_extension, queue_job, error);
}
