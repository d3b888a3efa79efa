/* Starting threads, and waiting with deadlines. */
#pragma once

#include "base/error.h"
#include "util/timestamp.h"

#include <math.h>
#include <pthread.h>
#include <time.h>

/* The name is for top and debuggers. */
static inline bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                void *context, Error *error) {
    if (pthread_create(thread, NULL, run, context) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot start the %s thread", name);
    pthread_setname_np(*thread, name);
    return true;
}

/* The deadline is on the clock of monotonic_seconds(), and may be infinite. */
static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                        double deadline) {
    if (isinf(deadline)) {
        pthread_cond_wait(condition, lock);
        return;
    }
    double whole = floor(deadline);
    struct timespec until = {(time_t)whole, (long)((deadline - whole) * 1e9)};
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
