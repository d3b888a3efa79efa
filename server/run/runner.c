/* Starting and stopping the runner, and calling its writer. */
#include "db/db.h"
#include "run/guard.h"
#include "run/internal.h"
#include "util/log.h"
#include "util/threads.h"

#include <cblas.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* How long shutdown waits for work that cannot be interrupted. */
#define STOP_SECONDS 3.0

RunnerSettings runner_defaults(void) {
    cpu_set_t cores;
    bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
    size_t workers = known ? (size_t)CPU_COUNT(&cores) : 1;
    return (RunnerSettings){
        .workers = workers,
        .lease_s = STORE_LEASE_SECONDS,
        .max_queued = 10000,
        .max_active = MAX((size_t)32, 4 * workers),
        .active_memory = (size_t)2 << 30,
        .model_memory = (size_t)4 << 30,
        .recursion = 1000,
        .max_values = 2000000000,
        .max_tasks = 1024,
    };
}

static bool set_up_blas(Error *error) {
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL)
        return error_set(error, ERROR_INVALID,
                         "this is the serial build of OpenBLAS, which gives wrong answers under "
                         "threads; install libopenblas0-pthread");
    openblas_set_num_threads(1);
    return true;
}

static bool open_file(Runner *runner, Error *error) {
    const char *database = runner->settings.database;
    if (strstr(database, "://") || strstr(database, "password=") ||
        !strncmp(database, "file:", 5) || database[0] == ':' || !*database)
        return error_set(error, ERROR_INVALID,
                         "the database must be the path of a SQLite file, or a postgres:// URL");
    Lease crashed;
    return (runner->has_guard = guard_acquire(database, &crashed, error)) &&
           (runner->store = store_open(database, error)) &&
           store_recover(runner->store, crashed, &runner->n_pending, error);
}

static bool start(Runner *runner, Error *error) {
    const RunnerSettings *settings = &runner->settings;
    bool is_shared = db_is_shared(settings->database);
    size_t threads = settings->workers ? settings->workers : runner_defaults().workers;
    if (!set_up_blas(error) ||
        !(is_shared ? (runner->store = store_open(settings->database, error)) != NULL
                    : open_file(runner, error)) ||
        !(runner->watches = watches_new(error)) ||
        !(runner->scheduler = scheduler_new(threads, error)) ||
        (is_shared && !(runner->peers = peers_new(runner, error))))
        return false;
    store_set_lease(runner->store, settings->lease_s);
    if (runner->n_pending > 0)
        log_info("resuming %zu jobs", runner->n_pending);
    return runner->has_writer = thread_start(&runner->writer, "writer", writer_main, runner, error);
}

Runner *runner_start(const RunnerSettings *settings, Error *error) {
    Runner *runner = calloc(1, sizeof *runner);
    if (!runner) {
        out_of_memory(error);
        return NULL;
    }
    runner->settings = *settings;
    runner->model_pool.limit = settings->model_memory + settings->active_memory;
    STAILQ_INIT(&runner->changes);
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->writer_has_work, NULL);
    if (start(runner, error))
        return runner;
    runner_stop(runner);
    runner_free(runner);
    return NULL;
}

static void call_writer(Runner *runner) {
    runner->writer_is_called = true;
    pthread_cond_signal(&runner->writer_has_work);
}

bool runner_stop(Runner *runner) {
    double deadline = monotonic_seconds() + STOP_SECONDS;
    pthread_mutex_lock(&runner->lock);
    runner->is_stopping = true;
    runner->stop_by = deadline;
    call_writer(runner);
    pthread_mutex_unlock(&runner->lock);
    if (runner->has_writer)
        pthread_join(runner->writer, NULL);
    peers_free(runner->peers);
    if (runner->watches)
        watches_stop(runner->watches);
    /* Tasks get a moment even if a job has used up the time. */
    deadline = fmax(deadline, monotonic_seconds() + STOP_SECONDS / 10);
    runner->is_stuck = runner->scheduler && !scheduler_stop(runner->scheduler, deadline);
    return !runner->is_stuck;
}

void runner_free(Runner *runner) {
    if (runner->is_stuck)
        return;
    if (runner->scheduler)
        scheduler_free(runner->scheduler);
    if (runner->watches)
        watches_free(runner->watches);
    store_close(runner->store);
    if (runner->has_guard)
        guard_release();
    pthread_cond_destroy(&runner->writer_has_work);
    pthread_mutex_destroy(&runner->lock);
    free(runner);
}

Store *runner_store(Runner *runner) {
    return runner->store;
}

bool runner_check_database(Runner *runner, Error *error) {
    return runner->sharing.is_cut_off ? db_unreachable(error)
                                      : store_check_answers(runner->store, error);
}

Job *runner_job(const Runner *runner, const char *id) {
    Job *job = runner->jobs;
    while (job && strcmp(job->claim.id, id))
        job = job->next;
    return job;
}

Job *runner_find(Runner *runner, const char *id) {
    pthread_mutex_lock(&runner->lock);
    Job *job = runner_job(runner, id);
    if (job)
        job_retain(job);
    pthread_mutex_unlock(&runner->lock);
    return job;
}

void runner_want_commit(Runner *runner, Job *job) {
    pthread_mutex_lock(&runner->lock);
    job->wants_commit = true;
    call_writer(runner);
    pthread_mutex_unlock(&runner->lock);
}

void runner_note_work(Runner *runner) {
    runner->sharing.has_heard_of_work = runner->sharing.has_heard_of_batches = true;
    pthread_mutex_lock(&runner->lock);
    call_writer(runner);
    pthread_mutex_unlock(&runner->lock);
}

bool runner_enqueue(Runner *runner, Change *change) {
    pthread_mutex_lock(&runner->lock);
    bool is_taken = !runner->is_stopping;
    if (is_taken) {
        STAILQ_INSERT_TAIL(&runner->changes, change, link);
        call_writer(runner);
    }
    pthread_mutex_unlock(&runner->lock);
    return is_taken;
}

void runner_requeue(Runner *runner, Changes *changes) {
    pthread_mutex_lock(&runner->lock);
    if (!STAILQ_EMPTY(changes))
        call_writer(runner);
    STAILQ_CONCAT(&runner->changes, changes);
    pthread_mutex_unlock(&runner->lock);
}

RunnerMetrics runner_metrics(Runner *runner) {
    const Counters *counters = &runner->counters;
    SchedulerLoad load = scheduler_load(runner->scheduler);
    RunnerMetrics metrics = {
        .workers = runner->settings.workers,
        .workers_busy = load.busy,
        .watches = watches_count(runner->watches),
        .jobs_submitted = counters->submitted,
        .iterations = counters->iterations,
        .draws = counters->draws,
        .gradients = counters->gradients,
        .commits = counters->commits,
        .syncs = counters->syncs,
        .worker_seconds = load.served_s,
    };
    for (size_t state = 0; state < JOB_STATE_COUNT; state++)
        metrics.jobs_ended[state] = counters->ended[state];
    pthread_mutex_lock(&runner->lock);
    metrics.jobs_active = runner->n_active;
    metrics.jobs_waiting = runner->n_pending - MIN(runner->n_active, runner->n_pending);
    metrics.disk_full = runner->disk_is_full;
    for (const Job *job = runner->jobs; job; job = job->next)
        metrics.active_bytes += job->memory;
    pthread_mutex_unlock(&runner->lock);
    return metrics;
}
