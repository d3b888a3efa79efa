/* Starting and stopping. A few event threads, which are libmicrohttpd's, serve every connection,
 * and helper threads take what would block them. Stopping refuses new requests, then new pauses,
 * and closes the connections once none is paused. */
#include "http/exchange.h"
#include "util/log.h"
#include "util/timestamp.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Connections past the limit are accepted, up to SPARE_CONNECTIONS, in order to be told so. */
enum { SPARE_CONNECTIONS = 256, OTHER_FILES = 256 };
static const double drain_seconds = 1;

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static struct addrinfo *resolve(const char *listen, Error *error) {
    const char *colon = strrchr(listen, ':'), *port = colon ? colon + 1 : "";
    if (!*port || colon == listen || port[strspn(port, "0123456789")] ||
        strtol(port, NULL, 10) > UINT16_MAX) {
        error_set(error, ERROR_INVALID,
                  "--listen takes HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080, not '%s'",
                  listen);
        return NULL;
    }
    int bracket = *listen == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - listen) - 2 * bracket, listen + bracket);
    struct addrinfo *found = NULL, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int fault = getaddrinfo(host, port, &hints, &found);
    if (fault != 0)
        error_set(error, ERROR_INVALID, "cannot listen on %s: %s", listen, gai_strerror(fault));
    return fault == 0 ? found : NULL;
}

static bool bind_address(HttpServer *server, const struct addrinfo *address, Error *error) {
    const HttpSettings *settings = &server->settings;
    if (!settings->token && !is_loopback(address->ai_addr))
        return error_set(error, ERROR_INVALID,
                         "%s can be reached from other machines, so it needs a token: put a secret "
                         "in a file, and pass --token-file",
                         settings->listen);
    server->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[64], port[8];
    if (server->socket < 0 ||
        setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(server->socket, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(server->socket, SOMAXCONN) != 0 ||
        getsockname(server->socket, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot listen on %s: %s", settings->listen,
                         strerror(errno));
    snprintf(server->url, sizeof server->url,
             address->ai_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
             settings->tls_cert ? "https" : "http", host, port);
    return true;
}

/* Connections must never take the files that the database needs. */
static void make_room_for_connections(HttpSettings *settings) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    size_t reserved = SPARE_CONNECTIONS + OTHER_FILES;
    if (files.rlim_max < settings->max_connections + reserved) {
        settings->max_connections = MAX(files.rlim_max, reserved + 1) - reserved;
        log_info("the limit on open files allows only %zu connections", settings->max_connections);
    }
}

HttpServer *http_new(const HttpSettings *settings, Error *error) {
    HttpServer *server = malloc(sizeof *server);
    if (!server) {
        out_of_memory(error);
        return NULL;
    }
    *server =
        (HttpServer){.settings = *settings, .socket = -1, .pause_lock = PTHREAD_MUTEX_INITIALIZER};
    make_room_for_connections(&server->settings);
    struct addrinfo *address = resolve(settings->listen, error);
    bool ok = address && bind_address(server, address, error);
    if (address)
        freeaddrinfo(address);
    if (ok)
        return server;
    http_free(server);
    return NULL;
}

static void track_connection(void *context, struct MHD_Connection *connection, void **client,
                             enum MHD_ConnectionNotificationCode event) {
    HttpServer *server = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *client = client_open(
            server->clients,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else if (*client)
        client_close(*client);
}

/* A decoded %00 would silently cut the text short; left as it is, it matches nothing. */
static size_t unescape(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

bool http_start(HttpServer *server, const Route *routes, size_t n_routes, void *app, Error *error) {
    const HttpSettings *settings = &server->settings;
    server->routes = routes;
    server->n_routes = n_routes;
    server->app = app;
    if (!(server->clients =
              clients_new(settings->client_timeout_s, settings->max_connections, error)) ||
        !(server->helpers = helpers_new(2 * settings->threads, error)))
        return false;
    if (!(server->recent = recent_new()))
        return out_of_memory(error);
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->tls_cert},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)settings->tls_key},
                                   {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME |
                     (settings->tls_cert ? MHD_USE_TLS : 0);
    // clang-format off
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, exchange_advance, server,
        MHD_OPTION_LISTEN_SOCKET, server->socket,
        MHD_OPTION_THREAD_POOL_SIZE, (unsigned)settings->threads,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)settings->max_connections + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)settings->client_timeout_s + 1,
        MHD_OPTION_NOTIFY_CONNECTION, track_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, server,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_ARRAY, settings->tls_cert ? tls : tls + 2,
        MHD_OPTION_END);
    // clang-format on
    server->socket = -1; /* libmicrohttpd's to close */
    return server->daemon ||
           error_set(
               error, ERROR_UNAVAILABLE, "cannot start the HTTP server%s",
               settings->tls_cert
                   ? "; are --tls-cert and --tls-key a matching pair, in PEM, with no password?"
                   : "");
}

const char *http_url(const HttpServer *server) {
    return server->url;
}

static bool forbid_pauses(HttpServer *server) {
    pthread_mutex_lock(&server->pause_lock);
    server->pauses_forbidden = true;
    bool none_left = server->n_paused == 0;
    pthread_mutex_unlock(&server->pause_lock);
    return none_left;
}

void http_drain(HttpServer *server) {
    server->draining = true;
    double deadline = monotonic_seconds() + drain_seconds;
    while (server->in_flight > 0 && monotonic_seconds() < deadline)
        usleep(1000);
}

void http_free(HttpServer *server) {
    if (!server)
        return;
    http_drain(server);
    while (!forbid_pauses(server))
        usleep(1000);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    if (server->socket >= 0)
        close(server->socket);
    helpers_free(server->helpers);
    clients_free(server->clients);
    recent_free(server->recent);
    free(server);
}

HttpMetrics http_metrics(HttpServer *server) {
    HttpMetrics metrics = {.connections = clients_count(server->clients),
                           .requests_in_flight = server->in_flight,
                           .slow_clients_dropped = clients_dropped(server->clients)};
    for (size_t i = 0; i < COUNT_OF(metrics.replies); i++)
        metrics.replies[i] = server->replies[i];
    return metrics;
}
