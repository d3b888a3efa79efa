/* The writer gathers news and sends it on its own connection. A listener thread, with another
 * connection, acts on what other daemons send, in its order but at any time after it was sent.
 *
 * A notice is a line of "sender jobs workers", and then one of "id number kind" for each piece of
 * news. Kinds that are not known are passed over. */
#include "run/peers.h"

#include "db/shared.h"
#include "run/guard.h"
#include "run/internal.h"
#include "util/threads.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_PEERS = 256, RECONNECT_MS = 250, LINE_BYTES = 2 * JOB_ID_SIZE + 32 };
/* A daemon sends a notice at least once a second. */
#define SILENCE_SECONDS 3.0

typedef struct {
    char id[JOB_ID_SIZE];
    Load load;
    double heard_at;
} Peer;

struct Peers {
    Runner *runner;
    char id[JOB_ID_SIZE];
    pthread_t listener;
    /* The listener reads the first. A thread that has crashed writes to the second, and shutting
     * that one stops the listener. */
    int sockets[2];

    pthread_mutex_t lock; /* guards `known` */
    Peer known[MAX_PEERS];

    /* The writer's. */
    char news[DB_NOTICE_BYTES - LINE_BYTES];
    size_t length;
    Load sent;
};

static void send_notice(Peers *peers) {
    char notice[DB_NOTICE_BYTES];
    snprintf(notice, sizeof notice, "%s %zu %zu%.*s", peers->id, peers->sent.jobs,
             peers->sent.workers, (int)peers->length, peers->news);
    peers->length = 0;
    Error error;
    store_notify(peers->runner->store, notice, &error);
}

void peers_tell(Peers *peers, News news, const char *id, uint64_t number) {
    if (!peers)
        return;
    if (peers->length + LINE_BYTES > sizeof peers->news)
        send_notice(peers);
    peers->length += (size_t)snprintf(peers->news + peers->length, LINE_BYTES,
                                      "\n%.*s %" PRIu64 " %c", JOB_ID_SIZE, id, number, news);
}

void peers_flush(Peers *peers, Load load, bool always) {
    bool has_changed = load.jobs != peers->sent.jobs || load.workers != peers->sent.workers;
    peers->sent = load;
    if (always || has_changed || peers->length)
        send_notice(peers);
}

bool peers_have_less(Peers *peers, Load own) {
    double since = monotonic_seconds() - SILENCE_SECONDS;
    bool found = false;
    pthread_mutex_lock(&peers->lock);
    for (const Peer *peer = peers->known; peer < peers->known + MAX_PEERS; peer++)
        found |= peer->heard_at > since &&
                 (peer->load.jobs + 1) * own.workers < own.jobs * peer->load.workers;
    pthread_mutex_unlock(&peers->lock);
    return found;
}

/* A newcomer takes the place of whoever has been silent longest. */
static void note_load(Peers *peers, const char *id, Load load) {
    pthread_mutex_lock(&peers->lock);
    Peer *place = peers->known;
    for (Peer *peer = place; peer < peers->known + MAX_PEERS && strcmp(place->id, id); peer++)
        if (peer->heard_at < place->heard_at || !strcmp(peer->id, id))
            place = peer;
    *place = (Peer){.load = load, .heard_at = monotonic_seconds()};
    snprintf(place->id, sizeof place->id, "%s", id);
    pthread_mutex_unlock(&peers->lock);
}

static void act_on(Runner *runner, News news, const char *id, uint64_t number) {
    if (news == NEWS_WORK)
        runner_note_work(runner);
    else if (news == NEWS_HISTORY)
        watches_note_history(runner->watches, id, number);
    else if (news == NEWS_END)
        runner_hear_of_end(runner, id);
    Job *job = news == NEWS_END || news == NEWS_CANCEL ? runner_find(runner, id) : NULL;
    if (!job)
        return;
    if (news == NEWS_END) /* the commit shows whether its lease is gone */
        runner_want_commit(runner, job);
    else if (number == (uint64_t)job->claim.lease.epoch) /* else it may have been extended since */
        job_end(job, JOB_CANCELLED, NULL);
    job_release(job);
}

static void hear(void *context, char *notice) {
    Peers *peers = context;
    for (bool is_first = true; notice; is_first = false) {
        char *rest = strsep(&notice, "\n");
        const char *id = strsep(&rest, " ");
        if (!rest || !strcmp(id, peers->id))
            return;
        uint64_t number = strtoull(rest, &rest, 10);
        if (is_first)
            note_load(peers, id, (Load){number, strtoull(rest, NULL, 10)});
        else if (*rest)
            act_on(peers->runner, (News)rest[1], id, number);
    }
}

static Db *start_listening(const char *location) {
    Error error;
    Db *db = db_open(location, DB_READER, &error);
    if (db && db_listen(db, &error))
        return db;
    db_close(db);
    return NULL;
}

/* The crashed thread waits for the answer, and then ends the process. */
static bool record_crash(Peers *peers) {
    Lease crashed;
    if (recv(peers->sockets[0], &crashed, sizeof crashed, 0) != sizeof crashed)
        return false;
    Error error;
    Store *store = store_open(peers->runner->settings.database, &error);
    if (store)
        store_note_crash(store, crashed, &error);
    store_close(store);
    return send(peers->sockets[0], "", 1, MSG_NOSIGNAL) == 1;
}

static void *listener_main(void *context) {
    Peers *peers = context;
    Db *db = NULL;
    for (bool goes_on = true; goes_on;) {
        if (!db && (db = start_listening(peers->runner->settings.database)))
            runner_note_work(peers->runner);
        Error error;
        if (db && !db_take_notices(db, hear, peers, &error)) {
            db_close(db);
            db = NULL;
        }
        struct pollfd waits[] = {{peers->sockets[0], POLLIN, 0},
                                 {db ? db_socket(db) : -1, POLLIN, 0}};
        poll(waits, COUNT_OF(waits), db ? -1 : RECONNECT_MS);
        goes_on = !waits[0].revents || record_crash(peers);
    }
    db_close(db);
    return NULL;
}

static void destroy(Peers *peers) {
    close(peers->sockets[0]);
    close(peers->sockets[1]);
    pthread_mutex_destroy(&peers->lock);
    free(peers);
}

Peers *peers_new(Runner *runner, Error *error) {
    Peers *peers = malloc(sizeof *peers);
    if (!peers) {
        out_of_memory(error);
        return NULL;
    }
    *peers = (Peers){.runner = runner, .sockets = {-1, -1}};
    pthread_mutex_init(&peers->lock, NULL);
    if (store_new_id(peers->id, error) &&
        (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, peers->sockets) == 0 ||
         error_set(error, ERROR_UNAVAILABLE, "cannot open a socket: %s", strerror(errno))) &&
        thread_start(&peers->listener, "listener", listener_main, peers, error)) {
        guard_report_to(peers->sockets[1]);
        return peers;
    }
    destroy(peers);
    return NULL;
}

void peers_free(Peers *peers) {
    if (!peers)
        return;
    guard_release();
    shutdown(peers->sockets[1], SHUT_WR);
    pthread_join(peers->listener, NULL);
    destroy(peers);
}
