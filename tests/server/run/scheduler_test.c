/* The scheduler's order and limits. Nothing here depends on how fast the machine is. */
#include "run/scheduler.h"
#include "support/await.h"
#include "util/timestamp.h"

#include <math.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
    Share share;
    Work work;
    Scheduler *scheduler;
    atomic_int runs, releases;
} Party;

static void count_release(Share *share) {
    ((Party *)share)->releases++;
}

static void join(Party *party, Scheduler *scheduler, bool (*run)(Work *), double limit_s) {
    *party = (Party){.share = {.release = count_release, .limit_s = limit_s},
                     .work = {.run = run, .share = &party->share},
                     .scheduler = scheduler};
    scheduler_add(scheduler, &party->work);
}

static bool run_once(Work *work) {
    ((Party *)work->share)->runs++;
    return false;
}

static bool run_in_slices(Work *work) {
    run_once(work);
    usleep(1000);
    return !work->share->stop;
}

static bool never_return(Work *work) {
    while (run_in_slices(work))
        continue;
    return false;
}

static void await(const atomic_int *count, int wanted) {
    AWAIT(*count >= wanted);
}

static Scheduler *start(size_t workers) {
    Error error;
    Scheduler *scheduler = scheduler_new(workers, &error);
    assert_non_null(scheduler);
    return scheduler;
}

static void finish(Scheduler *scheduler) {
    assert_true(scheduler_stop(scheduler, INFINITY));
    scheduler_free(scheduler);
}

static void work_that_never_returns_makes_way(void **state) {
    (void)state;
    Scheduler *scheduler = start(1);
    static Party stuck[3], small;
    for (size_t i = 0; i < COUNT_OF(stuck); i++) {
        join(&stuck[i], scheduler, never_return, INFINITY);
        await(&stuck[i].runs, 1);
    }
    join(&small, scheduler, run_once, INFINITY);
    await(&small.releases, 1);
    assert_int_equal(stuck[0].releases + stuck[1].releases + stuck[2].releases, 0);
    finish(scheduler);
    assert_int_equal(stuck[0].releases + stuck[1].releases + stuck[2].releases, 3);
}

static void a_share_gets_no_spare_thread_for_its_own_overrun(void **state) {
    (void)state;
    Scheduler *scheduler = start(1);
    static Party party;
    join(&party, scheduler, never_return, INFINITY);
    static Work second = {.run = never_return, .share = &party.share};
    scheduler_add(scheduler, &second);
    await(&party.runs, 100);
    assert_int_equal(scheduler_load(scheduler).busy, 1);
    finish(scheduler);
}

static void a_limit_stops_work_in_the_middle(void **state) {
    (void)state;
    Scheduler *scheduler = start(2);
    static Party party;
    join(&party, scheduler, never_return, 0.05);
    await(&party.releases, 1);
    assert_true(scheduler_usage(scheduler, &party.share).held_s >= 0.05);
    finish(scheduler);
}

static Party newcomers[1000];
static atomic_int n_newcomers;

/* Always leaves one more newcomer waiting. */
static bool bring_another(Work *work) {
    Party *party = (Party *)work->share;
    if (++n_newcomers < (int)COUNT_OF(newcomers) && !party->share.stop)
        join(party + 1, party->scheduler, bring_another, INFINITY);
    usleep(2000);
    return false;
}

static void newcomers_go_first_but_starve_nobody(void **state) {
    (void)state;
    Scheduler *scheduler = start(1);
    static Party old;
    join(&old, scheduler, run_in_slices, INFINITY);
    await(&old.runs, 100);
    join(newcomers, scheduler, bring_another, INFINITY);
    await(&n_newcomers, 1);
    await(&old.runs, old.runs + 5);
    assert_true(n_newcomers < (int)COUNT_OF(newcomers));
    await(&n_newcomers, n_newcomers + 5);
    finish(scheduler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_that_never_returns_makes_way),
        cmocka_unit_test(a_share_gets_no_spare_thread_for_its_own_overrun),
        cmocka_unit_test(a_limit_stops_work_in_the_middle),
        cmocka_unit_test(newcomers_go_first_but_starve_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
