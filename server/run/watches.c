/* One list under one lock, and a thread for the deadlines. An event takes its watches off the list
 * under the lock and wakes them after it, on its own thread, so each is woken once. */
#include "run/watches.h"

#include "store/job.h"
#include "util/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The timer fires at most this often, so that thousands of deadlines share its passes. */
#define TIMER_GRAIN_SECONDS 0.005

typedef struct Watch {
    struct Watch *next;
    char id[JOB_ID_SIZE];
    uint64_t ticket, seen;
    double deadline;
    void (*wake)(void *);
    void *context;
} Watch;

struct Watches {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t timer;
    Watch *first; /* the newest */
    size_t count;
    uint64_t last_ticket;
    double next_deadline; /* no watch has an earlier one */
    bool stopping;
};

/* A watch fires if it meets any of these. */
typedef struct {
    uint64_t ticket;
    const char *id;
    uint64_t n_rows, newest_ticket;
    double now;
} Event;

static void fire(Watches *watches, Event event) {
    Watch *due = NULL;
    pthread_mutex_lock(&watches->lock);
    double earliest = INFINITY;
    for (Watch **link = &watches->first; *link;) {
        Watch *watch = *link;
        if (watch->ticket == event.ticket || watch->deadline <= event.now ||
            (event.n_rows > watch->seen && watch->ticket <= event.newest_ticket &&
             !strcmp(watch->id, event.id))) {
            *link = watch->next;
            watch->next = due;
            due = watch;
            watches->count--;
        } else {
            earliest = fmin(earliest, watch->deadline);
            link = &watch->next;
        }
    }
    if (event.now > 0)
        watches->next_deadline = fmax(earliest, event.now + TIMER_GRAIN_SECONDS);
    pthread_mutex_unlock(&watches->lock);
    while (due) {
        Watch *watch = due;
        due = watch->next;
        watch->wake(watch->context);
        free(watch);
    }
}

static void *timer_main(void *context) {
    Watches *watches = context;
    for (bool stopping = false; !stopping;) {
        pthread_mutex_lock(&watches->lock);
        while (!watches->stopping && monotonic_seconds() < watches->next_deadline)
            condition_wait_until(&watches->changed, &watches->lock, watches->next_deadline);
        stopping = watches->stopping;
        pthread_mutex_unlock(&watches->lock);
        fire(watches, (Event){.now = stopping ? INFINITY : monotonic_seconds()});
    }
    return NULL;
}

Watches *watches_new(Error *error) {
    Watches *watches = calloc(1, sizeof *watches);
    if (!watches) {
        out_of_memory(error);
        return NULL;
    }
    pthread_mutex_init(&watches->lock, NULL);
    pthread_cond_init(&watches->changed, NULL);
    watches->next_deadline = INFINITY;
    if (thread_start(&watches->timer, "watches", timer_main, watches, error))
        return watches;
    watches_free(watches);
    return NULL;
}

void watches_stop(Watches *watches) {
    pthread_mutex_lock(&watches->lock);
    watches->stopping = true;
    pthread_cond_signal(&watches->changed);
    pthread_mutex_unlock(&watches->lock);
    pthread_join(watches->timer, NULL);
}

void watches_free(Watches *watches) {
    pthread_cond_destroy(&watches->changed);
    pthread_mutex_destroy(&watches->lock);
    free(watches);
}

uint64_t watches_add(Watches *watches, const char *id, uint64_t seen, double seconds,
                     void (*wake)(void *), void *context) {
    Watch *watch = malloc(sizeof *watch);
    pthread_mutex_lock(&watches->lock);
    uint64_t ticket = ++watches->last_ticket;
    bool added = watch && !watches->stopping;
    if (added) {
        *watch =
            (Watch){watches->first, "", ticket, seen, monotonic_seconds() + seconds, wake, context};
        snprintf(watch->id, sizeof watch->id, "%s", id);
        watches->first = watch;
        watches->count++;
        if (watch->deadline < watches->next_deadline) {
            watches->next_deadline = watch->deadline;
            pthread_cond_signal(&watches->changed);
        }
    }
    pthread_mutex_unlock(&watches->lock);
    if (!added) {
        free(watch);
        wake(context);
    }
    return ticket;
}

void watches_fire(Watches *watches, uint64_t ticket) {
    fire(watches, (Event){.ticket = ticket});
}

void watches_note_history(Watches *watches, const char *id, uint64_t n_rows) {
    fire(watches, (Event){.id = id, .n_rows = n_rows, .newest_ticket = UINT64_MAX});
}

void watches_note_end(Watches *watches, const char *id) {
    watches_note_past_end(watches, id, UINT64_MAX);
}

void watches_note_past_end(Watches *watches, const char *id, uint64_t newest_ticket) {
    fire(watches, (Event){.id = id, .n_rows = UINT64_MAX, .newest_ticket = newest_ticket});
}

uint64_t watches_newest(Watches *watches, const char *id) {
    pthread_mutex_lock(&watches->lock);
    const Watch *watch = watches->first;
    while (watch && strcmp(watch->id, id))
        watch = watch->next;
    uint64_t ticket = watch ? watch->ticket : 0;
    pthread_mutex_unlock(&watches->lock);
    return ticket;
}

size_t watches_count(Watches *watches) {
    pthread_mutex_lock(&watches->lock);
    size_t count = watches->count;
    pthread_mutex_unlock(&watches->lock);
    return count;
}
