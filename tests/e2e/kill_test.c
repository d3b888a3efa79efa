/* Jobs give the same bits however often the daemon is killed, and whatever its workers.
 * MCMCD_SOAK_KILLS sets the number of kills. */
#include "support/jobs.h"

#include "util/text.h"

#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define CORRELATED(dimension)                                                    \
    "{'model': {'name': 'correlated_normal'}, 'data': {'dimension': " #dimension \
    ", 'correlation': 0.8}, "
#define RANDOM_OUTPUTS(count)                                                                    \
    "{'model': {'stan': 'transformed data { real m = normal_rng(0, 1); } "                       \
    "parameters { real<lower=0> s; vector[3] x; } model { s ~ gamma(9, 9); x ~ normal(m, s); } " \
    "generated quantities { array[" #count "] real y = normal_rng(rep_vector(x[1], " #count      \
    "), s); }'}, "

/* Thinning makes them last without making them large. Full blocks of draws or of history force
 * commits, so that these short jobs have many. */
static const char *const jobs[] = {
    CORRELATED(30) "'chains': 3, 'draws': 50, 'thin': 10",
    CORRELATED(6) "'chains': 1, 'warmup': 3000, 'draws': 50, 'thin': 50, 'init': 'map'",
    CORRELATED(8) "'chains': 2, 'draws': 50, 'thin': 5, "
                  "'sampler': {'method': 'hmc', 'mass_tuning': 'iterative'}",
    CORRELATED(
        8) "'chains': 2, 'draws': 50, 'thin': 20, "
           "'sampler': {'method': 'hmc', 'mass_tuning': 'hessian', 'step_adaptation': 'ema'}",
    CORRELATED(5) "'warmup': 20000, 'draws': 50, 'thin': 400, 'sampler': {'method': 'mh'}",
    CORRELATED(2) "'chains': 1, 'draws': 50, 'thin': 180, 'report_every': 1, "
                  "'sampler': {'method': 'mh', 'proposal': {'type': 'uniform', 'half_width': 2}}",
    CORRELATED(
        4) "'chains': 2, 'warmup': 2000, 'draws': 50, 'thin': 40, 'sampler': {'method': 'slice'}",
    RANDOM_OUTPUTS(600) "'chains': 2, 'draws': 500, 'save': ['x']",
};
enum { N_JOBS = COUNT_OF(jobs), QUICK_KILLS = 5 };

typedef struct {
    char id[32];
    char *draws, *summary, *history;
} Outcome;

static Outcome expected[N_JOBS];

static void submit(Daemon *daemon, size_t j, Outcome *outcome) {
    const char *id = daemon_submit(daemon, daemon_json(daemon, "%s, 'seed': %zu}", jobs[j], j));
    snprintf(outcome->id, sizeof outcome->id, "%s", id);
}

/* Every row, apart from its CPU time. */
static char *read_history(Daemon *daemon, const char *id) {
    Text history = {0};
    const Reply *page = daemon_get(daemon, "/v1/jobs/%s/progress", id);
    while (reply_at(page, "history")->child) {
        cJSON *row;
        cJSON_ArrayForEach (row, reply_at(page, "history")) {
            cJSON_DeleteItemFromObject(row, "cpu_s");
            char *text = cJSON_PrintUnformatted(row);
            text_add(&history, text);
            cJSON_free(text);
        }
        page =
            daemon_get(daemon, "/v1/jobs/%s/progress?after=%s", id, reply_string(page, "cursor"));
    }
    assert_non_null(history.bytes);
    return history.bytes;
}

static char *fetch(Daemon *daemon, const char *id, const char *what) {
    return strdup(expect_status(daemon_get(daemon, "/v1/jobs/%s/%s", id, what), 200)->body);
}

static void collect(Daemon *daemon, Outcome *outcome) {
    const Reply *job = daemon_await(daemon, outcome->id);
    if (strcmp(reply_string(job, "state"), "done"))
        fail_msg("%s", job->body);
    outcome->draws = fetch(daemon, outcome->id, "draws.csv");
    outcome->summary = fetch(daemon, outcome->id, "summary.csv");
    outcome->history = read_history(daemon, outcome->id);
    daemon_forget(daemon);
}

static void outcome_free(Outcome *outcome) {
    free(outcome->draws);
    free(outcome->summary);
    free(outcome->history);
}

static void check(Daemon *daemon, size_t j, Outcome *outcome) {
    collect(daemon, outcome);
    if (strcmp(outcome->draws, expected[j].draws) != 0)
        fail_msg("other draws from %s", jobs[j]);
    if (strcmp(outcome->summary, expected[j].summary) != 0)
        fail_msg("another summary from %s", jobs[j]);
    if (strcmp(outcome->history, expected[j].history) != 0)
        fail_msg("another history from %s", jobs[j]);
    outcome_free(outcome);
}

static int run_undisturbed(void **state) {
    Daemon *daemon = *state = daemon_start("--workers", "1", NULL);
    for (size_t j = 0; j < N_JOBS; j++) {
        submit(daemon, j, &expected[j]);
        collect(daemon, &expected[j]);
    }
    return 0;
}

static int clean_up(void **state) {
    for (size_t j = 0; j < N_JOBS; j++)
        outcome_free(&expected[j]);
    return daemon_teardown(state);
}

static void results_outlive_a_restart(void **state) {
    Daemon *daemon = *state;
    daemon_terminate(daemon);
    daemon_launch(daemon);
    Outcome outcome = expected[0];
    check(daemon, 0, &outcome);
}

static void eight_workers_give_the_same_bits(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--workers", "8", NULL);
    Outcome outcomes[N_JOBS];
    for (size_t j = 0; j < N_JOBS; j++)
        submit(daemon, j, &outcomes[j]);
    for (size_t j = 0; j < N_JOBS; j++)
        check(daemon, j, &outcomes[j]);
    daemon_stop(daemon);
}

static void kills_lose_no_job_and_change_no_draw(void **state) {
    (void)state;
    const char *setting = getenv("MCMCD_SOAK_KILLS");
    long wanted = setting ? strtol(setting, NULL, 10) : QUICK_KILLS, kills = 0, checked = 0;
    unsigned seed = 1;
    Daemon *daemon = daemon_start("--workers", "2", NULL);
    Outcome outcomes[N_JOBS];
    for (size_t j = 0; j < N_JOBS; j++)
        submit(daemon, j, &outcomes[j]);
    while (kills < wanted) {
        usleep((unsigned)rand_r(&seed) % (1000U << rand_r(&seed) % 8));
        /* SIGTERM leaves checkpoints in every phase, for later kills to go back to. */
        bool is_kill = rand_r(&seed) % 2;
        (is_kill ? daemon_kill : daemon_terminate)(daemon);
        daemon->options[1] = (const char *[]){"1", "2", "3", "8"}[rand_r(&seed) % 4];
        daemon_launch(daemon);
        /* Only a kill that interrupts a job counts. */
        bool interrupted = strstr(daemon_log(daemon), "resuming") != NULL;
        kills += is_kill && interrupted;
        for (size_t j = 0; (setting || !interrupted) && j < N_JOBS; j++) {
            if (!strcmp(job_state(daemon, outcomes[j].id), "done")) {
                check(daemon, j, &outcomes[j]);
                checked++;
                expect_status(daemon_delete(daemon, "/v1/jobs/%s", outcomes[j].id), 204);
                submit(daemon, j, &outcomes[j]);
                if (rand_r(&seed) % 2)
                    break; /* checking takes time, in which the others would end */
            }
        }
    }
    for (size_t j = 0; j < N_JOBS; j++, checked++)
        check(daemon, j, &outcomes[j]);
    print_message("%ld kills, %ld jobs checked\n", kills, checked);
    daemon_stop(daemon);
}

/* The kernel may pick any thread that does not block the signal, such as one of OpenBLAS's. */
static void sigterm_is_clean_on_any_thread(void **state) {
    (void)state;
    Daemon *daemon = daemon_start(NULL);
    glob_t threads;
    assert_int_equal(
        glob(daemon_printf(daemon, "/proc/%d/task/*", (int)daemon->pid), 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        pid_t thread = (pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);
        if (thread != daemon->pid)
            tgkill(daemon->pid, thread, SIGTERM);
    }
    globfree(&threads);
    daemon_terminate(daemon);
    daemon_stop(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sigterm_is_clean_on_any_thread),
        cmocka_unit_test(results_outlive_a_restart),
        cmocka_unit_test(eight_workers_give_the_same_bits),
        cmocka_unit_test(kills_lose_no_job_and_change_no_draw),
    };
    return cmocka_run_group_tests(tests, run_undisturbed, clean_up);
}
