/* Fair queueing over worker threads.
 *
 * Order. Each share has a virtual time, which grows by the worker time that it uses, and the share
 * with the least goes next. A clock follows what an even split would have given each. A newcomer
 * starts CREDIT_SECONDS behind it, and so goes first for that long. A stream of newcomers starves
 * nobody, because it moves the clock. An older share that lags the clock is charged double until it
 * has caught up, so that the next newcomer is ahead of it again.
 *
 * Overruns. Work cannot be preempted, and one transition or one endless loop may outlast any slice.
 * A watchdog marks such work as overrunning. It then stops counting against the workers of other
 * shares, which get spare threads, and the kernel divides the cores. The watchdog also enforces
 * time limits. It sleeps while nothing runs, and no work waits for it unless some has overrun.
 *
 * Crowds. Very many overruns would leave little of the cores to small jobs, the writer and HTTP, so
 * the watchdog then lowers their priority. Raising it again takes a privilege: such a thread ends
 * with its turn, and another is started when needed.
 *
 * Groups. The shares of a group have one virtual time, and count as one. Among them the least
 * served goes first, in steps of FRESH_SECONDS, so that quick ones end in order and a slow one
 * holds up none. Only a few of their overruns get spare threads, at a lower priority.
 *
 * One lock guards everything here, and is never held while calling out. */
#include "run/scheduler.h"

#include "run/guard.h"
#include "util/threads.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define CREDIT_SECONDS 0.25
#define OVERRUN_SECONDS 0.04
#define WATCHDOG_SECONDS 0.01
#define DEMOTION_SECONDS 0.5
enum { MAX_SPARE_THREADS = 256, CROWD_PER_WORKER = 4, DEMOTION_NICENESS = 10 };

/* A thread's run of one piece of work. */
typedef struct Turn {
    Share *share;
    double started, charged;
    pid_t thread;
    bool overrunning, demoted;
    LIST_ENTRY(Turn) link;
} Turn;

struct Scheduler {
    pthread_mutex_t lock;
    pthread_cond_t has_work, needs_watchdog, thread_left;
    pthread_t watchdog;
    size_t workers;
    size_t n_threads, n_idle, n_running, n_overrunning;
    LIST_HEAD(, Turn) turns;
    LIST_HEAD(, Share) shares; /* those with work running or waiting, newest first */
    size_t n_shares;
    double clock, served_s;
    bool watchdog_sleeps, stopping;
};

static void *worker_main(void *);

static double *virtual_time(Share *share) {
    return share->group ? &share->group->virtual_s : &share->virtual_s;
}

static double earliest_time(const Scheduler *scheduler, const Share *share) {
    double spent =
        share->group ? share->group->served_s : share->usage.served_s - share->credited_at;
    return scheduler->clock - fmax(CREDIT_SECONDS - spent, 0);
}

static void charge(Scheduler *scheduler, Turn *turn, double now) {
    Share *share = turn->share;
    double seconds = now - turn->charged;
    turn->charged = now;
    scheduler->served_s += seconds;
    scheduler->clock += seconds / (double)scheduler->n_shares;
    share->usage.served_s += seconds;
    share->usage.held_s += now - share->held_since;
    share->held_since = now;
    if (share->group)
        share->group->served_s += seconds;
    double *time = virtual_time(share);
    *time += seconds;
    *time += fmin(fmax(earliest_time(scheduler, share) - *time, 0), seconds);
    *time = fmax(*time, scheduler->clock - CREDIT_SECONDS);
}

/* A share that no worker has yet comes first in its step, so each keeps to one job's memory. */
static size_t rank_in_group(const Share *share) {
    size_t step = (size_t)(share->usage.served_s / FRESH_SECONDS);
    return share->stop ? 0 : 1 + 2 * step + (share->n_running > 0);
}

static bool goes_before(Share *older, Share *newer) {
    if (older->group && older->group == newer->group)
        return rank_in_group(older) <= rank_in_group(newer);
    return *virtual_time(older) <= *virtual_time(newer);
}

static bool has_room(const Scheduler *scheduler, const Share *share) {
    size_t in_its_way = scheduler->n_running - (scheduler->n_overrunning - share->n_overrunning);
    return in_its_way < scheduler->workers &&
           (!share->group || share->group->n_overrunning < CROWD_PER_WORKER * scheduler->workers);
}

/* The share whose work should start now, or NULL. */
static Share *pick(Scheduler *scheduler) {
    Share *best = NULL;
    double least = INFINITY;
    Share *share;
    LIST_FOREACH (share, &scheduler->shares, link) {
        least = MIN(least, *virtual_time(share));
        if (share->first && has_room(scheduler, share) && (!best || goes_before(share, best)))
            best = share;
    }
    if (!LIST_EMPTY(&scheduler->shares))
        scheduler->clock = fmax(scheduler->clock, least);
    return best;
}

static bool start_thread(Scheduler *scheduler) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MODEL_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, worker_main, scheduler) == 0;
    pthread_attr_destroy(&attributes);
    scheduler->n_threads += started;
    scheduler->n_idle += started;
    return started;
}

/* Gets one more thread going if there is work for it; that thread does the same. */
static void dispatch(Scheduler *scheduler) {
    if (pick(scheduler))
        pthread_cond_signal(scheduler->n_idle > 0 ? &scheduler->has_work
                                                  : &scheduler->needs_watchdog);
}

/* Not for workers: a new thread would inherit a lowered priority. */
static void supply_thread(Scheduler *scheduler) {
    if (scheduler->n_idle == 0 && scheduler->n_threads < scheduler->workers + MAX_SPARE_THREADS &&
        pick(scheduler))
        start_thread(scheduler);
}

static void enqueue(Work *work) {
    Share *share = work->share;
    work->next = NULL;
    *(share->first ? &share->last->next : &share->first) = work;
    share->last = work;
}

static void link_share(Scheduler *scheduler, Share *share) {
    if (!share->group || share->group->n_shares++ == 0) {
        *virtual_time(share) = fmax(*virtual_time(share), earliest_time(scheduler, share));
        scheduler->n_shares++;
    }
    LIST_INSERT_HEAD(&scheduler->shares, share, link);
}

static void unlink_share(Scheduler *scheduler, Share *share) {
    LIST_REMOVE(share, link);
    if (!share->group || --share->group->n_shares == 0)
        scheduler->n_shares--;
}

static void begin_turn(Scheduler *scheduler, Turn *turn, Share *share, pid_t thread) {
    double now = monotonic_seconds();
    *turn = (Turn){.share = share, .started = now, .charged = now, .thread = thread};
    LIST_INSERT_HEAD(&scheduler->turns, turn, link);
    scheduler->n_running++;
    if (share->n_running++ == 0)
        share->held_since = now;
    if (scheduler->watchdog_sleeps) {
        scheduler->watchdog_sleeps = false;
        pthread_cond_signal(&scheduler->needs_watchdog);
    }
}

static void end_turn(Scheduler *scheduler, Turn *turn) {
    charge(scheduler, turn, monotonic_seconds());
    LIST_REMOVE(turn, link);
    scheduler->n_running--;
    scheduler->n_overrunning -= turn->overrunning;
    turn->share->n_running--;
    turn->share->n_overrunning -= turn->overrunning;
    if (turn->share->group)
        turn->share->group->n_overrunning -= turn->overrunning;
}

/* Entered and left with the lock held. Returns whether the thread may take another. */
static bool take_turn(Scheduler *scheduler, Share *share, pid_t thread) {
    Work *work = share->first;
    share->first = work->next;
    Turn turn;
    begin_turn(scheduler, &turn, share, thread);
    dispatch(scheduler);
    pthread_mutex_unlock(&scheduler->lock);

    guard_blame(share->lease);
    bool again = work->run(work);
    guard_blame((Lease){0});

    pthread_mutex_lock(&scheduler->lock);
    end_turn(scheduler, &turn);
    if (again) {
        enqueue(work);
        return !turn.demoted;
    }
    if (!share->first && share->n_running == 0)
        unlink_share(scheduler, share);
    pthread_mutex_unlock(&scheduler->lock);
    share->release(share);
    pthread_mutex_lock(&scheduler->lock);
    return !turn.demoted;
}

static void *worker_main(void *context) {
    Scheduler *scheduler = context;
    pthread_setname_np(pthread_self(), "worker");
    void *guard = guard_enter_thread();
    pid_t thread = gettid();
    pthread_mutex_lock(&scheduler->lock);
    for (bool stays = true; stays;) {
        Share *share = pick(scheduler);
        if (share) {
            scheduler->n_idle--;
            stays = take_turn(scheduler, share, thread) || scheduler->stopping;
            scheduler->n_idle++;
        } else if (scheduler->n_idle > scheduler->workers || scheduler->stopping) {
            break;
        } else {
            pthread_cond_wait(&scheduler->has_work, &scheduler->lock);
        }
    }
    guard_leave_thread(guard);
    scheduler->n_idle--;
    scheduler->n_threads--;
    dispatch(scheduler);
    pthread_cond_signal(&scheduler->thread_left);
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

static void interrupt(Scheduler *scheduler, Share *share) {
    if (atomic_exchange(&share->stop, true) || share->group)
        return;
    share->credited_at = share->usage.served_s;
    share->virtual_s = earliest_time(scheduler, share);
}

static void inspect_turns(Scheduler *scheduler) {
    double now = monotonic_seconds();
    Turn *turn;
    LIST_FOREACH (turn, &scheduler->turns, link) {
        Share *share = turn->share;
        charge(scheduler, turn, now);
        if (share->usage.held_s >= share->limit_s)
            interrupt(scheduler, share);
        if (!turn->overrunning && now - turn->started >= OVERRUN_SECONDS) {
            turn->overrunning = true;
            share->n_overrunning++;
            scheduler->n_overrunning++;
            if (share->group)
                share->group->n_overrunning++;
        }
        bool is_in_crowd = scheduler->n_overrunning > CROWD_PER_WORKER * scheduler->workers ||
                           (share->group && share->group->n_overrunning > scheduler->workers);
        if (!turn->demoted && now - turn->started >= DEMOTION_SECONDS && is_in_crowd)
            turn->demoted = setpriority(PRIO_PROCESS, (id_t)turn->thread,
                                        getpriority(PRIO_PROCESS, 0) + DEMOTION_NICENESS) == 0;
    }
}

static void *watchdog_main(void *context) {
    Scheduler *scheduler = context;
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->stopping) {
        inspect_turns(scheduler);
        supply_thread(scheduler);
        dispatch(scheduler);
        scheduler->watchdog_sleeps = LIST_EMPTY(&scheduler->shares);
        double until =
            scheduler->watchdog_sleeps ? INFINITY : monotonic_seconds() + WATCHDOG_SECONDS;
        condition_wait_until(&scheduler->needs_watchdog, &scheduler->lock, until);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

Scheduler *scheduler_new(size_t workers, Error *error) {
    Scheduler *scheduler = calloc(1, sizeof *scheduler);
    if (!scheduler) {
        out_of_memory(error);
        return NULL;
    }
    scheduler->workers = workers;
    scheduler->clock = CREDIT_SECONDS;
    pthread_mutex_init(&scheduler->lock, NULL);
    pthread_cond_init(&scheduler->has_work, NULL);
    pthread_cond_init(&scheduler->needs_watchdog, NULL);
    pthread_cond_init(&scheduler->thread_left, NULL);
    if (!thread_start(&scheduler->watchdog, "watchdog", watchdog_main, scheduler, error)) {
        scheduler_free(scheduler);
        return NULL;
    }
    bool started = true;
    pthread_mutex_lock(&scheduler->lock);
    while (started && scheduler->n_threads < workers)
        started = start_thread(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
    if (started)
        return scheduler;
    scheduler_stop(scheduler, INFINITY);
    scheduler_free(scheduler);
    error_set(error, ERROR_UNAVAILABLE, "cannot start %zu worker threads", workers);
    return NULL;
}

bool scheduler_stop(Scheduler *scheduler, double deadline) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopping = true;
    Share *share;
    LIST_FOREACH (share, &scheduler->shares, link)
        interrupt(scheduler, share);
    supply_thread(scheduler);
    pthread_cond_broadcast(&scheduler->has_work);
    pthread_cond_signal(&scheduler->needs_watchdog);
    while (scheduler->n_threads > 0 && monotonic_seconds() < deadline)
        condition_wait_until(&scheduler->thread_left, &scheduler->lock, deadline);
    bool stopped = scheduler->n_threads == 0;
    pthread_mutex_unlock(&scheduler->lock);
    pthread_join(scheduler->watchdog, NULL);
    return stopped;
}

void scheduler_free(Scheduler *scheduler) {
    pthread_cond_destroy(&scheduler->has_work);
    pthread_cond_destroy(&scheduler->needs_watchdog);
    pthread_cond_destroy(&scheduler->thread_left);
    pthread_mutex_destroy(&scheduler->lock);
    free(scheduler);
}

void scheduler_add(Scheduler *scheduler, Work *work) {
    Share *share = work->share;
    pthread_mutex_lock(&scheduler->lock);
    if (!share->first && share->n_running == 0)
        link_share(scheduler, share);
    enqueue(work);
    dispatch(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_interrupt(Scheduler *scheduler, Share *share) {
    pthread_mutex_lock(&scheduler->lock);
    interrupt(scheduler, share);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_set_limit(Scheduler *scheduler, Share *share, double limit_s) {
    pthread_mutex_lock(&scheduler->lock);
    share->limit_s = limit_s;
    pthread_mutex_unlock(&scheduler->lock);
}

Usage scheduler_usage(Scheduler *scheduler, const Share *share) {
    pthread_mutex_lock(&scheduler->lock);
    Usage usage = share->usage;
    pthread_mutex_unlock(&scheduler->lock);
    return usage;
}

SchedulerLoad scheduler_load(Scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    SchedulerLoad load = {scheduler->n_running, scheduler->served_s};
    pthread_mutex_unlock(&scheduler->lock);
    return load;
}
