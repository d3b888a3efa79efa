/* Work that a request needs, done on a worker under a job's limits. */
#include "run/internal.h"
#include "util/problem.h"

#include <stdlib.h>

typedef struct {
    Share share;
    Work work;
    Runner *runner;
    RunnerTask *run;
    RunnerDone *done;
    void *context;
    double timeout_s;
} Task;

static bool run_task(Work *work) {
    Task *task = (Task *)work->share;
    Runner *runner = task->runner;
    ModelLimits limits = runner_model_limits(runner, &task->share);
    Error error = {.kind = ERROR_STOPPED};
    bool ok = !task->share.stop && task->run(task->context, &limits, &error);

    pthread_mutex_lock(&runner->lock);
    runner->n_tasks--;
    bool is_stopping = runner->is_stopping;
    pthread_mutex_unlock(&runner->lock);
    if (!ok && error.kind == ERROR_STOPPED && is_stopping)
        problem_shutting_down(&error);
    else if (!ok && error.kind == ERROR_STOPPED)
        error_set(&error, ERROR_LIMIT, "this request needs more than the %g seconds allowed",
                  task->timeout_s);
    task->done(task->context, ok ? NULL : &error);
    return false;
}

static void free_task(Share *share) {
    free(share);
}

void runner_task(Runner *runner, RunnerTask *run, double timeout_s, RunnerDone *done,
                 void *context) {
    Task *task = malloc(sizeof *task);
    Error error = {0};
    /* Added under the lock, so that shutdown finds every task that it has not refused. */
    pthread_mutex_lock(&runner->lock);
    if (!task) {
        out_of_memory(&error);
    } else if (runner->is_stopping) {
        problem_shutting_down(&error);
    } else if (runner->n_tasks >= runner->settings.max_tasks) {
        error_set(&error, ERROR_BUSY, "%zu requests are already waiting for a worker",
                  runner->n_tasks);
    } else {
        *task = (Task){.share = {.release = free_task, .limit_s = timeout_s},
                       .work = {.run = run_task, .share = &task->share},
                       .runner = runner,
                       .run = run,
                       .done = done,
                       .context = context,
                       .timeout_s = timeout_s};
        runner->n_tasks++;
        scheduler_add(runner->scheduler, &task->work);
        task = NULL;
    }
    pthread_mutex_unlock(&runner->lock);
    free(task);
    if (error.kind != ERROR_NONE)
        done(context, &error);
}
