#include "http/helpers.h"

#include "util/threads.h"

#include <stdlib.h>

struct Helpers {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, HelperJob) jobs;
    bool stopping;
    size_t n_threads;
    pthread_t threads[];
};

static void *help(void *context) {
    Helpers *helpers = context;
    pthread_mutex_lock(&helpers->lock);
    while (!STAILQ_EMPTY(&helpers->jobs) || !helpers->stopping) {
        if (STAILQ_EMPTY(&helpers->jobs)) {
            pthread_cond_wait(&helpers->changed, &helpers->lock);
            continue;
        }
        HelperJob job = *STAILQ_FIRST(&helpers->jobs);
        STAILQ_REMOVE_HEAD(&helpers->jobs, link);
        pthread_mutex_unlock(&helpers->lock);
        job.run(job.context);
        pthread_mutex_lock(&helpers->lock);
    }
    pthread_mutex_unlock(&helpers->lock);
    return NULL;
}

Helpers *helpers_new(size_t count, Error *error) {
    Helpers *helpers = calloc(1, sizeof *helpers + count * sizeof(pthread_t));
    if (!helpers) {
        out_of_memory(error);
        return NULL;
    }
    pthread_mutex_init(&helpers->lock, NULL);
    pthread_cond_init(&helpers->changed, NULL);
    STAILQ_INIT(&helpers->jobs);
    for (; helpers->n_threads < count; helpers->n_threads++) {
        if (!thread_start(&helpers->threads[helpers->n_threads], "helper", help, helpers, error)) {
            helpers_free(helpers);
            return NULL;
        }
    }
    return helpers;
}

void helpers_add(Helpers *helpers, HelperJob *job) {
    pthread_mutex_lock(&helpers->lock);
    STAILQ_INSERT_TAIL(&helpers->jobs, job, link);
    pthread_cond_signal(&helpers->changed);
    pthread_mutex_unlock(&helpers->lock);
}

void helpers_free(Helpers *helpers) {
    if (!helpers)
        return;
    pthread_mutex_lock(&helpers->lock);
    helpers->stopping = true;
    pthread_cond_broadcast(&helpers->changed);
    pthread_mutex_unlock(&helpers->lock);
    for (size_t i = 0; i < helpers->n_threads; i++)
        pthread_join(helpers->threads[i], NULL);
    pthread_cond_destroy(&helpers->changed);
    pthread_mutex_destroy(&helpers->lock);
    free(helpers);
}
