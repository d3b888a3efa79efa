/* Event threads open and close clients, and whoever has a client's request moves its deadline. The
 * one thread here touches a listed socket only under the lock, which closing takes first, so it
 * never meets a descriptor that has been reused. Lingering sockets are its own copies. */
#include "http/clients.h"

#include "util/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SLOWEST_BYTES_A_SECOND = 8192, SWEEP_MILLISECONDS = 500, MOST_LINGERING = 64 };

struct Client {
    LIST_ENTRY(Client) link;
    Clients *clients;
    int socket;
    bool is_excess, lingers;
    atomic_bool ends_by_reset;
    _Atomic double deadline;
};

typedef struct {
    int socket;
    double deadline;
} Lingering;

struct Clients {
    double timeout_s;
    size_t limit;
    pthread_t thread;
    int wake;
    atomic_bool stopping;
    _Atomic uint64_t dropped;

    pthread_mutex_t lock;
    LIST_HEAD(, Client) open;
    size_t count;
    Lingering lingering[MOST_LINGERING]; /* only the thread here removes any */
    size_t n_lingering;
};

static void drop_late(Clients *clients, double now) {
    pthread_mutex_lock(&clients->lock);
    for (Client *client = LIST_FIRST(&clients->open); client; client = LIST_NEXT(client, link)) {
        if (client->deadline < now) {
            client_excuse(client);
            client_break_off(client);
            clients->dropped++;
        }
    }
    pthread_mutex_unlock(&clients->lock);
}

/* False once the client has closed its end. */
static bool discard_input(int socket) {
    ssize_t got = recv(socket, NULL, 1 << 20, MSG_DONTWAIT | MSG_TRUNC);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

static void serve_lingering(Clients *clients) {
    struct pollfd polls[MOST_LINGERING + 1];
    pthread_mutex_lock(&clients->lock);
    size_t count = clients->n_lingering;
    for (size_t i = 0; i < count; i++)
        polls[i] = (struct pollfd){.fd = clients->lingering[i].socket, .events = POLLIN};
    pthread_mutex_unlock(&clients->lock);
    polls[count] = (struct pollfd){.fd = clients->wake, .events = POLLIN};
    poll(polls, count + 1, SWEEP_MILLISECONDS);
    eventfd_t wakes;
    if (polls[count].revents)
        eventfd_read(clients->wake, &wakes);
    for (size_t i = count; i-- > 0;) {
        if (monotonic_seconds() < clients->lingering[i].deadline &&
            (!polls[i].revents || discard_input(polls[i].fd)))
            continue;
        close(polls[i].fd);
        pthread_mutex_lock(&clients->lock);
        clients->lingering[i] = clients->lingering[--clients->n_lingering];
        pthread_mutex_unlock(&clients->lock);
    }
}

static void *watch_clients(void *context) {
    Clients *clients = context;
    double next_sweep = 0;
    while (!clients->stopping) {
        serve_lingering(clients);
        double now = monotonic_seconds();
        if (now >= next_sweep) {
            drop_late(clients, now);
            next_sweep = now + SWEEP_MILLISECONDS / 1000.0;
        }
    }
    return NULL;
}

Clients *clients_new(double timeout_s, size_t limit, Error *error) {
    Clients *clients = malloc(sizeof *clients);
    if (!clients) {
        out_of_memory(error);
        return NULL;
    }
    *clients = (Clients){.timeout_s = timeout_s,
                         .limit = limit,
                         .wake = eventfd(0, EFD_CLOEXEC),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    if (clients->wake < 0)
        error_set(error, ERROR_UNAVAILABLE, "cannot open an eventfd: %s", strerror(errno));
    else if (thread_start(&clients->thread, "clients", watch_clients, clients, error))
        return clients;
    else
        close(clients->wake);
    free(clients);
    return NULL;
}

void clients_free(Clients *clients) {
    if (!clients)
        return;
    clients->stopping = true;
    eventfd_write(clients->wake, 1);
    pthread_join(clients->thread, NULL);
    for (size_t i = 0; i < clients->n_lingering; i++)
        close(clients->lingering[i].socket);
    close(clients->wake);
    free(clients);
}

size_t clients_count(Clients *clients) {
    pthread_mutex_lock(&clients->lock);
    size_t count = clients->count;
    pthread_mutex_unlock(&clients->lock);
    return count;
}

uint64_t clients_dropped(Clients *clients) {
    return clients->dropped;
}

Client *client_open(Clients *clients, int socket) {
    Client *client = malloc(sizeof *client);
    if (!client)
        return NULL;
    *client = (Client){.clients = clients, .socket = socket};
    client_expect(client, 0);
    pthread_mutex_lock(&clients->lock);
    client->is_excess = clients->count++ >= clients->limit;
    LIST_INSERT_HEAD(&clients->open, client, link);
    pthread_mutex_unlock(&clients->lock);
    return client;
}

void client_close(Client *client) {
    Clients *clients = client->clients;
    pthread_mutex_lock(&clients->lock);
    LIST_REMOVE(client, link);
    clients->count--;
    int copy = client->lingers && clients->n_lingering < MOST_LINGERING
                   ? fcntl(client->socket, F_DUPFD_CLOEXEC, 0)
                   : -1;
    if (copy >= 0) {
        clients->lingering[clients->n_lingering++] =
            (Lingering){copy, monotonic_seconds() + clients->timeout_s};
        eventfd_write(clients->wake, 1);
    }
    pthread_mutex_unlock(&clients->lock);
    free(client);
}

bool client_is_excess(const Client *client) {
    return client->is_excess;
}

bool client_is_connected(const Client *client) {
    return poll(&(struct pollfd){.fd = client->socket, .events = POLLRDHUP}, 1, 0) <= 0;
}

void client_expect(Client *client, size_t bytes) {
    client->deadline =
        monotonic_seconds() + client->clients->timeout_s + (double)bytes / SLOWEST_BYTES_A_SECOND;
}

void client_credit(Client *client, size_t bytes) {
    client->deadline = fmin(client->deadline + (double)bytes / SLOWEST_BYTES_A_SECOND,
                            monotonic_seconds() + client->clients->timeout_s);
}

void client_excuse(Client *client) {
    client->deadline = INFINITY;
}

/* The option covers the death of the process. */
void client_end_by_reset(Client *client, bool by_reset) {
    if (atomic_exchange(&client->ends_by_reset, by_reset) != by_reset)
        setsockopt(client->socket, SOL_SOCKET, SO_LINGER, &(struct linger){by_reset, 0},
                   sizeof(struct linger));
}

/* connect(2) resets at once. Closing would too, but libmicrohttpd first shuts the socket down. */
void client_break_off(Client *client) {
    if (!client->ends_by_reset ||
        connect(client->socket, &(struct sockaddr){.sa_family = AF_UNSPEC},
                sizeof(struct sockaddr)) != 0)
        shutdown(client->socket, SHUT_RDWR);
}

void client_linger(Client *client) {
    client->lingers = true;
}
