#include "http/helpers.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct Helpers {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    HelperJob *first, **end;
    bool stopping;
    size_t n_threads;
    pthread_t threads[];
};

static void *help(void *context) {
    Helpers *helpers = context;
    pthread_mutex_lock(&helpers->lock);
    while (helpers->first || !helpers->stopping) {
        if (!helpers->first) {
            pthread_cond_wait(&helpers->changed, &helpers->lock);
            continue;
        }
        HelperJob job = *helpers->first;
        helpers->first = job.next;
        if (!job.next)
            helpers->end = &helpers->first;
        pthread_mutex_unlock(&helpers->lock);
        job.run(job.context);
        pthread_mutex_lock(&helpers->lock);
    }
    pthread_mutex_unlock(&helpers->lock);
    return NULL;
}

Helpers *helpers_new(size_t count) {
    Helpers *helpers = calloc(1, sizeof *helpers + count * sizeof(pthread_t));
    if (!helpers)
        return NULL;
    pthread_mutex_init(&helpers->lock, NULL);
    pthread_cond_init(&helpers->changed, NULL);
    helpers->end = &helpers->first;
    for (; helpers->n_threads < count; helpers->n_threads++) {
        if (pthread_create(&helpers->threads[helpers->n_threads], NULL, help, helpers) != 0) {
            helpers_free(helpers);
            return NULL;
        }
    }
    return helpers;
}

void helpers_add(Helpers *helpers, HelperJob *job) {
    pthread_mutex_lock(&helpers->lock);
    job->next = NULL;
    *helpers->end = job;
    helpers->end = &job->next;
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
