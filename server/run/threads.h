/* Waiting with deadlines on the clock of monotonic_seconds(). */
#pragma once

#include "util/timestamp.h"

#include <math.h>
#include <pthread.h>
#include <time.h>

static inline void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* The deadline may be infinite. */
static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                        double deadline) {
    if (isinf(deadline)) {
        pthread_cond_wait(condition, lock);
        return;
    }
    double whole = floor(deadline);
    struct timespec until = {(time_t)whole, (long)((deadline - whole) * 1e9)};
    pthread_cond_timedwait(condition, lock, &until);
}
