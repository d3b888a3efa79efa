/* Feeding batches' items to the workers.
 *
 * Items come into memory beside the queue, some at a time and in one transaction, so they neither
 * count against its limit nor stand before other jobs. A feed keeps enough fresh items ready that
 * workers need not wait for the writer. Items that turn out slow stop counting as fresh, so they
 * hold up no others. All of a batch's items are one party to the scheduler. */
#include "run/internal.h"
#include "store/batches.h"
#include "util/log.h"
#include "util/timestamp.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_FEEDS = 16, /* batches that advance at once; later ones wait */
    FRESH_PER_WORKER = 16,
    SLOW_PER_WORKER = 8,
    MAX_CLAIMS = 256,
};

struct Feed {
    ShareGroup group;
    atomic_size_t references;
    int64_t key;

    pthread_mutex_t lock; /* guards this group */
    Arena arena;
    const StanProgram *program;

    /* The writer's. */
    Feed *next;
    char id[JOB_ID_SIZE];
    bool holds_items;   /* the batch may have more to claim */
    size_t item_memory; /* the most that one has held; 0 until known */
};

ShareGroup *feed_group(Feed *feed) {
    return &feed->group;
}

void feed_release(Feed *feed) {
    if (!feed || --feed->references > 0)
        return;
    arena_free(&feed->arena);
    pthread_mutex_destroy(&feed->lock);
    free(feed);
}

const StanProgram *feed_program(Feed *feed, Store *store, Error *error) {
    pthread_mutex_lock(&feed->lock);
    Bytes source;
    if (!feed->program &&
        store_get_part(store, batch_parts_key(feed->key), PART_PROGRAM, &feed->arena, &source,
                       error) &&
        (source.data || error_set(error, ERROR_NOT_FOUND, "the batch has been deleted")))
        feed->program = input_parse(&feed->arena, source, "model", SIZE_MAX / 2, error);
    const StanProgram *program = feed->program;
    pthread_mutex_unlock(&feed->lock);
    return program;
}

static Feed *find_or_add(Runner *runner, int64_t key, const char *id) {
    Feed **link = &runner->feeds;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link))) {
        **link = (Feed){.references = 1, .key = key};
        memcpy((*link)->id, id, JOB_ID_SIZE);
        pthread_mutex_init(&(*link)->lock, NULL);
    }
    return *link;
}

Feed *feed_for(Runner *runner, const Claim *claim) {
    Feed *feed = find_or_add(runner, claim->batch, claim->batch_id);
    if (feed)
        feed->references++;
    return feed;
}

void feed_note_item(Feed *feed, const Job *job) {
    feed->item_memory = MAX(feed->item_memory, (size_t)job->memory);
}

static bool find_batches(Runner *runner, Error *error) {
    BatchInfo batches[MAX_FEEDS];
    size_t count = MAX_FEEDS;
    if (!store_find_batches(runner->store, batches, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Feed *feed = find_or_add(runner, batches[i].key, batches[i].id);
        if (!feed)
            return out_of_memory(error);
        feed->holds_items = true;
    }
    return true;
}

/* Counts a feed's items in memory, and returns how many more it should claim now. */
static size_t count_wanted(Runner *runner, Feed *feed, size_t n_feeds, size_t *n_items) {
    size_t n_slow = 0, workers = runner->settings.workers;
    *n_items = 0;
    for (Job *job = runner->jobs; job; job = job->next) {
        if (job->feed == feed) {
            ++*n_items;
            n_slow += scheduler_usage(runner->scheduler, &job->share).served_s >= FRESH_SECONDS;
            feed_note_item(feed, job);
        }
    }
    /* Slow items need no reserve: a few keep every worker busy. */
    size_t n_fresh = *n_items - n_slow, slow_room = SLOW_PER_WORKER * workers;
    size_t most = n_slow < slow_room ? FRESH_PER_WORKER * workers : 0;
    size_t affordable = feed->item_memory
                            ? MAX(runner->settings.active_memory / n_feeds / feed->item_memory, 1)
                            : n_slow + workers;
    most = MIN(most, affordable - MIN(affordable, n_slow));
    return n_fresh <= most / 2 ? MIN(most - n_fresh, (size_t)MAX_CLAIMS) : 0;
}

static bool claim_items(Runner *runner, Feed *feed, size_t wanted, Error *error) {
    Claim claims[MAX_CLAIMS];
    size_t count = wanted;
    if (!store_claim_items(runner->store, feed->key, claims, &count, error))
        return false;
    writer_note_write(runner);
    writer_add_pending(runner, (int)count);
    if (count < wanted) {
        feed->holds_items = false;
        runner->find_batches_at = 0;
    }
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok &= admit_claimed(runner, &claims[i], NULL, error);
    return ok;
}

void feeds_note_end(Runner *runner, const char *id) {
    BatchInfo batch;
    Error error;
    if (store_get_batch(runner->store, id, NULL, &batch, &error) && job_has_ended(batch.state)) {
        log_info("batch %s %s", id, job_state_name(batch.state));
        sharing_note_end(runner, id);
    }
}

static bool tend_feeds(Runner *runner, Error *error) {
    size_t n_feeds = 0;
    for (const Feed *feed = runner->feeds; feed; feed = feed->next)
        n_feeds++;
    for (Feed **link = &runner->feeds, *feed; (feed = *link);) {
        size_t n_items, wanted = count_wanted(runner, feed, MAX(n_feeds, 1), &n_items);
        if (!feed->holds_items && n_items == 0) {
            *link = feed->next;
            feeds_note_end(runner, feed->id);
            feed_release(feed);
            continue;
        }
        if (feed->holds_items && wanted > 0 && !claim_items(runner, feed, wanted, error))
            return false;
        link = &feed->next;
    }
    return true;
}

bool feeds_run(Runner *runner) {
    double now = monotonic_seconds();
    if (now < runner->admit_after || runner->disk_is_full || runner->settings.workers == 0)
        return runner->feeds;
    Error error;
    bool is_due = atomic_exchange(&runner->sharing.has_heard_of_batches, false) ||
                  now >= runner->find_batches_at;
    if (is_due)
        runner->find_batches_at = now + COMMIT_SECONDS;
    if ((is_due && !find_batches(runner, &error)) || !tend_feeds(runner, &error)) {
        log_error("cannot start a batch's items: %s", error.message);
        runner->admit_after = now + COMMIT_SECONDS;
    }
    return runner->feeds;
}

void feeds_free(Runner *runner) {
    while (runner->feeds) {
        Feed *feed = runner->feeds;
        runner->feeds = feed->next;
        feed_release(feed);
    }
}
