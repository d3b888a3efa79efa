/* The inside of the HTTP server. An Exchange is one request with its reply. It belongs to its event
 * thread, except while it is paused; libmicrohttpd's own lock orders the hand-over. */
#pragma once

#include "http/access.h"
#include "http/clients.h"
#include "http/helpers.h"
#include "http/recent.h"
#include "http/server.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>

struct HttpServer {
    HttpSettings settings;
    int socket;
    char url[96];
    const Route *routes;
    size_t n_routes;
    void *app;
    struct MHD_Daemon *daemon;
    Clients *clients;
    Helpers *helpers;
    Recent *recent;

    atomic_bool draining;
    atomic_size_t in_flight, body_bytes, reply_bytes;
    _Atomic uint64_t replies[6];

    /* libmicrohttpd aborts if it is stopped while a connection is suspended. */
    pthread_mutex_t pause_lock;
    size_t n_paused;
    bool pauses_forbidden;
};

typedef struct {
    Request request; /* first, so that a Request is its Exchange */
    HttpServer *server;
    struct MHD_Connection *connection;
    Client *client;
    bool lacks_chunks; /* the client speaks HTTP/1.0 */
    const Route *route;
    const char *allowed_methods;
    size_t received, charged; /* bytes of the body: all so far, and those in `body_bytes` */

    Handler *next;
    HelperJob job;
    bool is_on_helper;
    bool paused; /* the event thread's alone */
    bool failed;
    Error error;
    ReplyKey key;

    size_t reply_bytes; /* its share of the server's */
    size_t sent;        /* of the stream's present block */
    bool stream_done;
} Exchange;

/* libmicrohttpd's callbacks. */
enum MHD_Result exchange_advance(void *server, struct MHD_Connection *, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **exchange);
void exchange_end(void *server, struct MHD_Connection *, void **exchange,
                  enum MHD_RequestTerminationCode);

/* Sets the route and the request's id, or fails with 404 or 405. */
bool router_match(Exchange *, const char *method, const char *path, Error *);
/* Refuses parameters that the route does not know, and repeats. */
bool query_check(const Exchange *, Error *);

/* Queues the response, or the problem if the exchange has failed. */
enum MHD_Result reply_send(Exchange *, bool then_close);
