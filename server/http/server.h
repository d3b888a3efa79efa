/* The HTTP server: libmicrohttpd's event threads, with limits, deadlines and access rules. */
#pragma once

#include "http/request.h"

#include <stdint.h>

/* Strings are borrowed. */
typedef struct {
    const char *listen;             /* HOST:PORT; port 0 picks a free one */
    const char *token;              /* or NULL, on loopback only */
    const char *tls_cert, *tls_key; /* PEM text; both or neither */
    size_t max_body, max_connections;
    size_t reply_memory; /* for the replies that clients are still reading */
    size_t threads;
    double client_timeout_s;
} HttpSettings;

typedef struct HttpServer HttpServer;

/* Binds the address, so that a wrong one is known before anything else starts. */
HttpServer *http_new(const HttpSettings *, Error *);
/* Starts serving. Borrows the routes; `app` becomes each request's. */
bool http_start(HttpServer *, const Route *, size_t n_routes, void *app, Error *);
/* Such as "http://127.0.0.1:8080". */
const char *http_url(const HttpServer *);

/* Refuses new requests, gives those under way a moment to finish, and closes everything. Whoever
 * holds a paused request must resume it soon. */
void http_free(HttpServer *);
/* Only the first step of that: refuses new requests, and gives those under way a second. */
void http_drain(HttpServer *);

typedef struct {
    uint64_t connections, requests_in_flight;
    uint64_t replies[6]; /* by the status's first digit */
    uint64_t slow_clients_dropped;
} HttpMetrics;

HttpMetrics http_metrics(HttpServer *);
