/* POST /v1/jobs. The request stays paused while a worker checks the job, the writer stores it, and
 * any `wait` runs out. */
#include "api/handlers.h"

#include <string.h>

enum { LONGEST_KEY = 255 };

typedef struct {
    SpecReader *read;
    Submission submission;
    double wait_s;
    char fingerprint[DIGEST_SIZE];
} Submit;

static bool reply_with_job(Request *request, Error *error) {
    Submit *submit = request->state;
    api_locate(request, "jobs", request->id, submit->submission.existed);
    request->response.status = 202;
    return jobs_reply(request, submit->wait_s > 0 ? 200 : 202, error);
}

static void job_is_stored(void *context, const Error *error) {
    Request *request = context;
    const Submit *submit = request->state;
    request->id = submit->submission.id;
    api_await_end(request, submit->wait_s, reply_with_job, error);
}

static void store_job(Request *request) {
    const App *app = request->app;
    Submit *submit = request->state;
    runner_submit(app->runner, &submit->submission, job_is_stored, request);
}

bool api_read_idempotency(const Request *request, const SpecRequest *texts, const char **key,
                          char fingerprint[DIGEST_SIZE], Error *error) {
    if (!(*key = request_header(request, "Idempotency-Key")))
        return true;
    if (!**key || strlen(*key) > LONGEST_KEY) {
        error_set(error, ERROR_INVALID, "an Idempotency-Key has 1 to %d characters", LONGEST_KEY);
        return error_at_field(error, "Idempotency-Key");
    }
    /* Of the parts, because a retry's multipart boundary differs. */
    const char *parent = request->id ? request->id : "";
    Bytes parts[] = {texts->job, texts->model, texts->data, {parent, strlen(parent)}};
    store_digest(parts, COUNT_OF(parts), fingerprint);
    return true;
}

static bool check_job(Request *request, const SpecLimits *limits, Error *error) {
    Submit *submit = request->state;
    SpecRequest texts;
    if (!api_read_texts(request, &texts, error) ||
        !api_read_idempotency(request, &texts, &submit->submission.idempotency_key,
                              submit->fingerprint, error))
        return false;
    submit->submission.fingerprint = submit->fingerprint;
    submit->submission.spec = submit->read(request, &texts, limits, error);
    request_drop_body(request);
    return submit->submission.spec;
}

bool api_submit(Request *request, SpecReader *read, Error *error) {
    Submit *submit = api_new_state(request, sizeof *submit, error);
    if (!submit || !api_wait_seconds(request, &submit->wait_s, error))
        return false;
    submit->read = read;
    return api_work(request, check_job, store_job, error);
}

static JobSpec *read_job(Request *request, const SpecRequest *texts, const SpecLimits *limits,
                         Error *error) {
    const App *app = request->app;
    return spec_read(texts, limits, app->store, error);
}

bool jobs_submit(Request *request, Error *error) {
    return api_submit(request, read_job, error);
}
