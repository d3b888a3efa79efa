/* Every route's handler, and the steps that they share. */
#pragma once

#include "api/api.h"

Handler jobs_submit, jobs_list, jobs_get, jobs_cancel, jobs_delete, jobs_log;
Handler jobs_extend, progress_get, diagnostics_get;
Handler dashboard_page, dashboard_file;
Handler progress_text, plots_progress;
Handler plots_trace, plots_histogram, plots_acf, plots_rank, plots_scatter, plots_corner;
Handler summary_json, summary_csv, summary_text;
Handler draws_csv, draws_json, draws_npy, draws_stan_csv;
Handler query_get, loo_get, loo_compare, jobs_predict;
Handler batches_submit, batches_list, batches_get, batches_results, batches_cancel, batches_delete;
Handler models_put, models_list, models_get, density_post;
Handler service_health, service_metrics, service_openapi;

/* Replies with the job that request->id names. Once it has ended, the status is `ended_status`. */
bool jobs_reply(Request *, int ended_status, Error *);

/* Writes a job as the response's body. It reads the summary of one that has ended, which is slow.
 */
bool jobs_write(Request *, const JobInfo *, Error *);

/* Makes a new job's spec from a request, on a worker. */
typedef JobSpec *SpecReader(Request *, const SpecRequest *, const SpecLimits *, Error *);
/* From a handler, as its last act: stores that job, and replies with it after any `wait`. */
bool api_submit(Request *, SpecReader *, Error *);

/* Work that runs on a worker, under a job's limits and the request timeout. */
typedef bool RequestWork(Request *, const SpecLimits *, Error *);
/* From a handler, as its last act: pauses the request for the work. Afterwards `then` gets the
 * request, still paused, on any thread; with NULL the response is sent. */
bool api_work(Request *, RequestWork *, void (*then)(Request *), Error *);

/* Reads the parameter `wait`; 0 if it is absent. */
bool api_wait_seconds(const Request *, double *seconds, Error *);
/* A RunnerDone for a paused request: sends its response as it stands, or the error. */
RunnerDone api_send;
typedef void RunnerVerb(Runner *, const char *id, RunnerDone *, void *context);
/* From a handler, as its last act: pauses the request for a change to what request->id names. */
bool api_change(Request *, RunnerVerb *, RunnerDone *, Error *);
/* Resumes a paused request: with the failure if there is one, or else with `next` once the job or
 * batch request->id has ended, or the time is up, or the client has gone. */
void api_await_end(Request *, double seconds, Handler *next, const Error *failure);
/* From a handler, as its last act: goes on with `next`, after any `wait`. With a cursor that is not
 * NULL, history after it ends the wait too. */
bool api_after_wait(Request *, const char *cursor, Handler *next, Error *);

/* From a handler, as its last act: sends the last reply to the same request if the store has not
 * changed since, and otherwise goes on with `read`. */
bool api_poll(Request *, Handler *read, Error *);

/* The body's texts: JSON whatever the content type says, unless it says multipart. */
bool api_read_texts(const Request *, SpecRequest *, Error *);

/* Reads the Idempotency-Key, or NULL; with one, fills the fingerprint of the request. */
bool api_read_idempotency(const Request *, const SpecRequest *, const char **key,
                          char fingerprint[DIGEST_SIZE], Error *);

/* Zeroed memory for request->state, or NULL with the Error set. */
void *api_new_state(Request *, size_t size, Error *);

/* For long loops in a RequestWork. */
bool api_check_stop(const SpecLimits *, Error *);
/* For the draws that a Work holds: they count, as a model does, against the memory of all. */
static inline Budget api_budget(const SpecLimits *limits) {
    return (Budget){.limit = limits->model.memory, .pool = limits->model.pool};
}
enum { API_MOST_VALUES = 10000000 };
/* Refuses a reply of so many values if it is too large to build in memory; `field` asked for them.
 */
bool api_check_values(size_t count, const char *field, Error *);

/* Adds the headers that say where a submission is, and whether it is a repeat. */
void api_locate(Request *, const char *collection, const char *id, bool existed);
/* A place in a list as a string, or null for 0. */
void api_write_cursor(Text *, const char *key, int64_t place);
/* A time as RFC 3339, or null for 0. */
void api_write_time(Text *, const char *key, int64_t milliseconds);

/* One item of a reply's "warnings". */
void api_write_warning(Text *, const char *code, const char *message);
