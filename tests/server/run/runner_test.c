/* The runner's limits, turns and callbacks, without HTTP. */
#include "run/progress.h"
#include "store/draws.h"
#include "store/results.h"
#include "support/await.h"
#include "support/files.h"
#include "util/timestamp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define NORMAL \
    "\"model\": {\"stan\": \"parameters { real x; } model { x ~ normal(0, 1); }\"}, \"seed\": 1"
#define SMALL_JOB "{" NORMAL "}"
#define LONG_JOB \
    "{" NORMAL ", \"chains\": 1, \"thin\": 100, \"draws\": 10000000, \"report_every\": 500}"

typedef struct {
    char folder[32], database[48];
    RunnerSettings settings;
    Runner *runner;
    Arena arena;
} Fixture;

typedef struct {
    atomic_int calls;
    Error error;
} Answer;

static Error error;

static int set_up(void **state) {
    Fixture *f = *state = calloc(1, sizeof *f);
    strcpy(f->folder, "/tmp/mcmcd-runner-XXXXXX");
    if (!mkdtemp(f->folder))
        return -1;
    snprintf(f->database, sizeof f->database, "%s/db", f->folder);
    f->settings = runner_defaults();
    f->settings.database = f->database;
    f->settings.workers = 2;
    return 0;
}

static void start(Fixture *f) {
    if (!(f->runner = runner_start(&f->settings, &error)))
        fail_msg("%s", error.message);
}

static int tear_down(void **state) {
    Fixture *f = *state;
    if (f->runner) {
        runner_stop(f->runner);
        runner_free(f->runner);
    }
    remove_folder(f->folder);
    arena_free(&f->arena);
    free(f);
    return 0;
}

static void wake(void *answer) {
    ((Answer *)answer)->calls++;
}

static void done(void *answer, const Error *failure) {
    if (failure)
        ((Answer *)answer)->error = *failure;
    wake(answer);
}

static ErrorKind await_answer(Answer *answer) {
    AWAIT(answer->calls > 0);
    return answer->error.kind;
}

static ErrorKind try_submit(Fixture *f, const char *json, const char **id) {
    SpecLimits limits = {{1 << 24, 64}, {1 << 26, 100, NULL, NULL}, 64, UINT64_MAX};
    SpecRequest request = {.job = {json, strlen(json)}};
    Submission submission = {.spec = spec_read(&request, &limits, runner_store(f->runner), &error)};
    if (!submission.spec)
        fail_msg("%s", error.message);
    Answer answer = {0};
    runner_submit(f->runner, &submission, done, &answer);
    ErrorKind kind = await_answer(&answer);
    *id = arena_printf(&f->arena, "%s", submission.id);
    return kind;
}

static const char *submit(Fixture *f, const char *json) {
    const char *id;
    assert_int_equal(try_submit(f, json, &id), ERROR_NONE);
    return id;
}

static JobInfo get(Fixture *f, const char *id) {
    JobInfo job;
    assert_true(store_get_job(runner_store(f->runner), id, &f->arena, &job, &error));
    return job;
}

static JobInfo await_end(Fixture *f, const char *id) {
    Answer answer = {0};
    runner_watch(f->runner, id, NULL, 300, wake, &answer);
    await_answer(&answer);
    return get(f, id);
}

static JobProgress progress(Fixture *f, const char *id, const char *after) {
    JobProgress result;
    assert_true(runner_progress(f->runner, id, after, &f->arena, &result, &error));
    return result;
}

static int64_t draws_so_far(Fixture *f, const char *id) {
    return progress(f, id, "999999999").chains->progress.draws;
}

static void cancel(Fixture *f, const char *id) {
    Answer answer = {0};
    runner_cancel(f->runner, id, done, &answer);
    assert_int_equal(await_answer(&answer), ERROR_NONE);
    assert_int_equal(get(f, id).state, JOB_CANCELLED);
}

static const double *first_draws(Fixture *f, const char *id, uint64_t count) {
    SeriesSet *set = store_read_columns(runner_store(f->runner), get(f, id).key, &count, 1,
                                        &(size_t){0}, 1, &f->arena, &error);
    assert_non_null(set);
    return set->chains->values;
}

static void jobs_take_turns_in_memory_and_keep_their_bits(void **state) {
    Fixture *f = *state;
    f->settings.max_active = 1;
    start(f);
    const char *first = submit(f, LONG_JOB);
    assert_int_equal(await_end(f, submit(f, SMALL_JOB)).state, JOB_DONE);
    int64_t at_yield = draws_so_far(f, first);
    AWAIT(draws_so_far(f, first) > at_yield);
    int64_t draws = draws_so_far(f, first);

    const char *second = submit(f, LONG_JOB);
    AWAIT(draws_so_far(f, second) > 0);
    AWAIT(runner_metrics(f->runner).jobs_waiting == 1);
    cancel(f, first);
    AWAIT(draws_so_far(f, second) >= draws);
    cancel(f, second);
    assert_memory_equal(first_draws(f, first, draws), first_draws(f, second, draws),
                        draws * sizeof(double));
    AWAIT(get(f, first).verdict != NULL);
}

static void limits_refuse_what_is_too_much(void **state) {
    Fixture *f = *state;
    f->settings.max_queued = 1;
    f->settings.max_values = 200000000;
    start(f);
    const char *id, *refused;
    assert_int_equal(try_submit(f, "{" NORMAL ", \"draws\": 10000000}", &refused), ERROR_LIMIT);
    assert_int_equal(try_submit(f, "{" NORMAL ", \"thin\": 10000, \"report_every\": 1}", &refused),
                     ERROR_LIMIT);
    id = submit(f, LONG_JOB);
    assert_int_equal(try_submit(f, SMALL_JOB, &refused), ERROR_BUSY);
    cancel(f, id);
    AWAIT(get(f, id).verdict != NULL);

    /* Its width shows only once it has been prepared. */
    id =
        submit(f, "{\"model\": {\"stan\": \"transformed data { int n = poisson_rng(9000); } "
                  "generated quantities { vector[n] y = rep_vector(0, n); }\"}, \"draws\": 10000}");
    JobInfo job = await_end(f, id);
    assert_int_equal(job.state, JOB_FAILED);
    assert_int_equal(job.error->kind, ERROR_LIMIT);
}

static bool run_until_stopped(void *context, const ModelLimits *limits, Error *failure) {
    (void)context;
    while (!*limits->stop)
        usleep(500);
    return error_set(failure, ERROR_STOPPED, "stopped");
}

static void tasks_are_bounded_and_shutdown_answers_everyone(void **state) {
    Fixture *f = *state;
    f->settings.max_tasks = 1;
    start(f);
    Answer brief = {0}, endless = {0}, extra = {0}, late = {0}, watch = {0};
    runner_task(f->runner, run_until_stopped, 0.02, done, &brief);
    assert_int_equal(await_answer(&brief), ERROR_LIMIT);
    runner_task(f->runner, run_until_stopped, 300, done, &endless);
    runner_task(f->runner, run_until_stopped, 300, done, &extra);
    assert_int_equal(await_answer(&extra), ERROR_BUSY);

    const char *id = submit(f, LONG_JOB);
    runner_watch(f->runner, id, NULL, 300, wake, &watch);
    runner_stop(f->runner);
    runner_cancel(f->runner, id, done, &late);
    runner_free(f->runner);
    f->runner = NULL;
    assert_true(endless.calls == 1 && watch.calls == 1 && late.calls == 1);
    assert_true(endless.error.kind == ERROR_UNAVAILABLE && late.error.kind == ERROR_UNAVAILABLE);
}

static void each_watch_fires_once(void **state) {
    Fixture *f = *state;
    start(f);
    const char *id = submit(f, LONG_JOB);
    Answer until_end = {0}, until_deadline = {0}, at_once = {0};
    for (int i = 0; i < 1000; i++) {
        runner_watch(f->runner, id, NULL, 300, wake, &until_end);
        runner_watch(f->runner, id, NULL, 0.01, wake, &until_deadline);
    }
    runner_watch(f->runner, "no such job", NULL, 300, wake, &at_once);
    assert_int_equal(at_once.calls, 1);
    AWAIT(until_deadline.calls == 1000);
    assert_int_equal(until_end.calls, 0);
    cancel(f, id);
    assert_int_equal(until_end.calls + until_deadline.calls, 2000);
}

static void a_cursor_gives_each_row_once_while_a_job_runs(void **state) {
    Fixture *f = *state;
    start(f);
    const char *id = submit(
        f, "{" NORMAL ", \"chains\": 3, \"warmup\": 100, \"draws\": 9900, \"report_every\": 1}");
    int64_t seen[3] = {0};
    JobProgress page = {.cursor = ""};
    do {
        Answer answer = {0};
        runner_watch(f->runner, id, page.cursor, 300, wake, &answer);
        await_answer(&answer);
        page = progress(f, id, page.cursor);
        assert_in_range(page.n_history, !job_has_ended(page.state), PROGRESS_MAX_HISTORY);
        for (size_t i = 0; i < page.n_history; i++)
            assert_int_equal(page.history[i].progress.iteration, ++seen[page.history[i].chain]);
    } while (page.n_history > 0);
    assert_true(seen[0] == 10000 && seen[1] == 10000 && seen[2] == 10000);
    assert_true(page.fraction == 1 && page.eta_s == 0);
    assert_false(runner_progress(f->runner, id, "1.2", &f->arena, &page, &error));
    assert_string_equal(error.field, "after");
}

static void progress_never_lags_an_end_that_the_store_shows(void **state) {
    Fixture *f = *state;
    start(f);
    for (int i = 0; i < 150; i++) {
        const char *id = submit(f, "{" NORMAL ", \"chains\": 1}");
        for (double deadline = monotonic_seconds() + 60; get(f, id).state != JOB_DONE;)
            assert_true(monotonic_seconds() < deadline); /* with no pause: the gap is brief */
        assert_int_equal(progress(f, id, NULL).state, JOB_DONE);
    }
}

static void the_log_is_bounded(void **state) {
    Fixture *f = *state;
    start(f);
    JobInfo job = await_end(
        f,
        submit(
            f,
            "{\"model\": {\"stan\": \"transformed data { for (i in 1:50000) "
            "print(\\\"line \\\", i); } parameters { real x; } model { x ~ normal(0, 1); }\"}}"));
    Bytes log;
    assert_true(
        store_get_part(runner_store(f->runner), job.key, PART_LOG, &f->arena, &log, &error));
    assert_memory_equal(log.data, "line 1\nline 2\n", 14);
    assert_in_range(log.size, 65536, 65600);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(jobs_take_turns_in_memory_and_keep_their_bits),
        TEST(limits_refuse_what_is_too_much),
        TEST(tasks_are_bounded_and_shutdown_answers_everyone),
        TEST(each_watch_fires_once),
        TEST(a_cursor_gives_each_row_once_while_a_job_runs),
        TEST(progress_never_lags_an_end_that_the_store_shows),
        TEST(the_log_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
