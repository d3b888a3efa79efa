/* Reading, listing, cancelling and deleting jobs. */
#include "api/handlers.h"
#include "api/summary.h"
#include "util/json.h"
#include "util/names.h"
#include "util/problem.h"

enum { USUAL_PAGE = 50, LONGEST_PAGE = 1000, PAGE_BYTES = 8 << 20 };

/* Leaves the object open. */
static bool begin_job(Text *out, Store *store, const JobInfo *job, Arena *arena, Error *error) {
    ArenaMark mark = arena_mark(arena);
    Bytes spec;
    if (!store_get_part(store, job->key, PART_SPEC, arena, &spec, error))
        return false;
    json_begin_object(out, NULL);
    json_string(out, "id", job->id);
    json_string(out, "state", job_state_name(job->state));
    json_string(out, "label", job->label);
    json_string(out, "verdict", job->verdict);
    problem_write(out, "error", job->error);
    api_write_time(out, "created_at", job->created_ms);
    api_write_time(out, "started_at", job->started_ms);
    api_write_time(out, "finished_at", job->finished_ms);
    json_raw(out, "spec", spec.data);
    arena_release(arena, mark);
    return true;
}

bool jobs_write(Request *request, const JobInfo *job, Error *error) {
    const App *app = request->app;
    Text *out = &request->response.body;
    if (!begin_job(out, app->store, job, &request->arena, error) ||
        (job_has_ended(job->state) &&
         !summary_write_stored(out, "summary", app->store, job, &request->arena, error)))
        return false;
    json_end_object(out);
    return true;
}

static bool write_job(Request *request, Error *error) {
    return jobs_write(request, request->state, error);
}

bool jobs_reply(Request *request, int ended_status, Error *error) {
    const App *app = request->app;
    JobInfo *job = api_new_state(request, sizeof *job, error);
    if (!job || !store_get_job(app->store, request->id, &request->arena, job, error))
        return false;
    if (!job_has_ended(job->state))
        return write_job(request, error);
    request->response.status = ended_status;
    return request_offload(request, write_job, error);
}

static bool read_job(Request *request, Error *error) {
    return jobs_reply(request, 200, error);
}

static bool reply_with_job(Request *request, Error *error) {
    return api_poll(request, read_job, error);
}

bool jobs_get(Request *request, Error *error) {
    return api_after_wait(request, NULL, reply_with_job, error);
}

static bool read_filter(const Request *request, JobFilter *filter, JobState *state, Error *error) {
    *filter = (JobFilter){.label = request_parameter(request, "label"), .limit = USUAL_PAGE};
    const char *state_name = request_parameter(request, "state");
    if (state_name && !job_state_parse(state_name, state)) {
        const char *names[JOB_STATE_COUNT];
        for (JobState known = 0; known < JOB_STATE_COUNT; known++)
            names[known] = job_state_name(known);
        names_unknown(names, JOB_STATE_COUNT, state_name, "state", error);
        return error_at_field(error, "state");
    }
    filter->state = state_name ? state : NULL;
    size_t after = 0;
    if (!request_count(request, "limit", 1, LONGEST_PAGE, &filter->limit, error) ||
        !request_count(request, "after", 1, REQUEST_ANY_COUNT, &after, error))
        return false;
    filter->after = (int64_t)after;
    return true;
}

bool jobs_list(Request *request, Error *error) {
    const App *app = request->app;
    JobFilter filter;
    JobState state;
    JobPage page;
    if (!read_filter(request, &filter, &state, error) ||
        !store_list_jobs(app->store, &filter, &request->arena, &page, error))
        return false;
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    json_begin_array(out, "jobs");
    for (size_t i = 0; i < page.count; i++) {
        if (out->length > PAGE_BYTES) {
            page.next = page.jobs[i - 1].key;
            break;
        }
        if (begin_job(out, app->store, &page.jobs[i], &request->arena, error))
            json_end_object(out);
        else if (error->kind != ERROR_NOT_FOUND) /* else it was deleted just now */
            return false;
    }
    json_end_array(out);
    api_write_cursor(out, "next", page.next);
    json_end_object(out);
    return true;
}

static void job_is_cancelled(void *request, const Error *error) {
    request_resume(request, reply_with_job, error);
}

bool jobs_cancel(Request *request, Error *error) {
    return api_change(request, runner_cancel, job_is_cancelled, error);
}

bool jobs_delete(Request *request, Error *error) {
    request->response.status = 204;
    return api_change(request, runner_delete, api_send, error);
}

bool jobs_log(Request *request, Error *error) {
    const App *app = request->app;
    JobInfo job;
    Bytes log;
    if (!store_get_job(app->store, request->id, &request->arena, &job, error) ||
        !store_get_part(app->store, job.key, PART_LOG, &request->arena, &log, error))
        return false;
    request->response.content_type = "text/plain; charset=utf-8";
    text_add_bytes(&request->response.body, log.data, log.data ? log.size : 0);
    return true;
}
