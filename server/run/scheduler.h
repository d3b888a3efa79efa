/* The worker threads, shared fairly among jobs and tasks. Thread-safe. */
#pragma once

#include "store/write.h"

#include <stdatomic.h>
#include <sys/queue.h>

/* Work should return about this often. */
#define SLICE_SECONDS 0.015

typedef struct Work Work;
typedef struct Share Share;

struct Work {
    /* Returns true to be run again, after others have had their turn. */
    bool (*run)(Work *);
    Share *share;
    Work *next;
};

typedef struct {
    double served_s; /* summed over threads */
    double held_s;   /* while it had any thread */
} Usage;

/* Shares that together get what one would: the items of a batch. The scheduler's; starts zeroed. */
typedef struct {
    double virtual_s, served_s;
    size_t n_shares, n_overrunning;
} ShareGroup;

/* A job that has had less worker time than this may well be nearly done. */
#define FRESH_SECONDS 0.03

/* One party to the sharing: a job, or a task. */
struct Share {
    /* Called once for each scheduler_add, after that work's last run. It may free the share. */
    void (*release)(Share *);
    ShareGroup *group; /* or NULL */
    Lease lease;       /* to blame for a crash; key 0 for none */
    atomic_bool stop;  /* raised by scheduler_interrupt, or once held_s reaches limit_s */

    /* The scheduler's, from the first scheduler_add. */
    double limit_s;
    Usage usage;
    double virtual_s, held_since;
    double credited_at; /* its served_s when it last got credit */
    size_t n_running, n_overrunning;
    Work *first, *last;
    LIST_ENTRY(Share) link;
};

typedef struct Scheduler Scheduler;

Scheduler *scheduler_new(size_t workers, Error *);
/* Interrupts every share and waits for all work, until the deadline; false if some is left. */
bool scheduler_stop(Scheduler *, double deadline);
/* Only after a stop that succeeded. */
void scheduler_free(Scheduler *);

void scheduler_add(Scheduler *, Work *);
/* Raises the share's stop flag, and lets its waiting work see that soon. */
void scheduler_interrupt(Scheduler *, Share *);
void scheduler_set_limit(Scheduler *, Share *, double limit_s);
Usage scheduler_usage(Scheduler *, const Share *);

typedef struct {
    size_t busy;
    double served_s;
} SchedulerLoad;

SchedulerLoad scheduler_load(Scheduler *);
