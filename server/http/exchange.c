/* The life of a request. libmicrohttpd calls exchange_advance once for the headers, once for each
 * piece of the body, once at its end, and again after each pause. A reply to the first call closes
 * the connection, and one in mid-body is impossible. */
#include "http/exchange.h"

#include "util/problem.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* All bodies in memory together may take this many times the largest. */
enum { BODIES_AT_ONCE = 4, SMALL_BODY_BYTES = 64 * 1024, LARGE_BODY_BYTES = 16 << 20 };

bool request_is_connected(const Request *request) {
    return client_is_connected(((const Exchange *)request)->client);
}

void request_drop_body(Request *request) {
    Exchange *exchange = (Exchange *)request;
    if (exchange->charged > 0)
        exchange->server->body_bytes -= exchange->charged;
    exchange->charged = 0;
    bool is_large = request->body.length > LARGE_BODY_BYTES;
    text_free(&request->body);
    if (is_large) /* or malloc keeps what parsing it took, while another thread prepares the job */
        malloc_trim(0);
}

bool request_pause(Request *request, Error *error) {
    Exchange *exchange = (Exchange *)request;
    HttpServer *server = exchange->server;
    pthread_mutex_lock(&server->pause_lock);
    exchange->paused = !server->pauses_forbidden;
    server->n_paused += exchange->paused;
    pthread_mutex_unlock(&server->pause_lock);
    if (!exchange->paused)
        return problem_shutting_down(error);
    client_excuse(exchange->client);
    MHD_suspend_connection(exchange->connection);
    return true;
}

void request_resume(Request *request, Handler *next, const Error *failure) {
    Exchange *exchange = (Exchange *)request;
    HttpServer *server = exchange->server;
    exchange->next = next;
    exchange->failed = failure;
    if (failure)
        exchange->error = *failure;
    client_expect(exchange->client, request->response.body.length);
    MHD_resume_connection(exchange->connection);
    pthread_mutex_lock(&server->pause_lock);
    server->n_paused--;
    pthread_mutex_unlock(&server->pause_lock);
}

static void run_offloaded(void *context) {
    Exchange *exchange = context;
    Error error;
    exchange->is_on_helper = true;
    bool ok = exchange->next(&exchange->request, &error);
    exchange->is_on_helper = false;
    request_resume(&exchange->request, NULL, ok ? NULL : &error);
}

bool request_offload(Request *request, Handler *handler, Error *error) {
    Exchange *exchange = (Exchange *)request;
    if (exchange->is_on_helper)
        return handler(request, error);
    if (!request_pause(request, error))
        return false;
    exchange->next = handler;
    exchange->job = (HelperJob){.run = run_offloaded, .context = exchange};
    helpers_add(exchange->server->helpers, &exchange->job);
    return true;
}

static bool fail_too_large(const HttpServer *server, Error *error) {
    return error_set(error, ERROR_TOO_LARGE,
                     "the body is larger than the %zu bytes allowed (--max-body)",
                     server->settings.max_body);
}

static bool admit(Exchange *exchange, const char *method, const char *path, Error *error) {
    const HttpServer *server = exchange->server;
    const Request *request = &exchange->request;
    const char *token = server->settings.token;
    if (server->draining)
        return problem_shutting_down(error);
    if (client_is_excess(exchange->client))
        return error_set(error, ERROR_BUSY, "all %zu connections are in use (--max-connections)",
                         server->settings.max_connections);
    if (!access_check_site(request, token, error))
        return false;
    bool matched = router_match(exchange, method, path, error);
    if (token && !(matched && exchange->route->open) && !access_check_token(request, token, error))
        return false;
    if (!matched || !query_check(exchange, error))
        return false;
    const char *length = request_header(request, "Content-Length");
    return !length || strtoull(length, NULL, 10) <= server->settings.max_body ||
           fail_too_large(server, error);
}

static bool start_route(Request *request, Error *error) {
    const Route *route = ((Exchange *)request)->route;
    return route->offload ? request_offload(request, route->handler, error)
                          : route->handler(request, error);
}

static enum MHD_Result begin(HttpServer *server, struct MHD_Connection *connection,
                             const char *method, const char *path, const char *version,
                             void **slot) {
    Client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Exchange *exchange = client ? malloc(sizeof *exchange) : NULL;
    if (!exchange)
        return MHD_NO;
    *exchange = (Exchange){
        .request = {.app = server->app,
                    .response = {.status = MHD_HTTP_OK, .content_type = "application/json"}},
        .server = server,
        .connection = connection,
        .client = client,
        .lacks_chunks = strcmp(version, MHD_HTTP_VERSION_1_0) == 0,
        .next = start_route};
    *slot = exchange;
    server->in_flight++;
    client_expect(client, 0);
    exchange->failed = !admit(exchange, method, path, &exchange->error);
    if (!exchange->failed)
        return MHD_YES;
    bool has_body = request_header(&exchange->request, "Content-Length") ||
                    request_header(&exchange->request, "Transfer-Encoding");
    if (has_body)
        client_linger(client);
    else if (!client_is_excess(client))
        return MHD_YES; /* answered on the next call, which keeps the connection */
    return reply_send(exchange, true);
}

static bool keep_upload(Exchange *exchange, const char *upload, size_t size, Error *error) {
    HttpServer *server = exchange->server;
    if (exchange->received > server->settings.max_body)
        return fail_too_large(server, error);
    exchange->charged += size;
    size_t held = atomic_fetch_add(&server->body_bytes, size) + size;
    if (held > BODIES_AT_ONCE * server->settings.max_body && exchange->received > SMALL_BODY_BYTES)
        return error_set(error, ERROR_BUSY, "too many large bodies are being sent at once");
    text_add_bytes(&exchange->request.body, upload, size);
    return text_check(&exchange->request.body, error);
}

/* After a refusal the rest is discarded, up to a bound, so that the reply can be sent. */
static enum MHD_Result take_upload(Exchange *exchange, const char *upload, size_t size) {
    exchange->received += size;
    client_credit(exchange->client, size);
    if (!exchange->failed && !keep_upload(exchange, upload, size, &exchange->error)) {
        exchange->failed = true;
        request_drop_body(&exchange->request);
    }
    size_t most = 2 * exchange->server->settings.max_body + ((size_t)64 << 20);
    return exchange->received <= most ? MHD_YES : MHD_NO;
}

enum MHD_Result exchange_advance(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **slot) {
    Exchange *exchange = *slot;
    if (!exchange)
        return begin(server, connection, method, path, version, slot);
    if (*upload_size > 0) {
        size_t size = *upload_size;
        *upload_size = 0;
        return take_upload(exchange, upload, size);
    }
    exchange->paused = false;
    if (!exchange->failed && exchange->next) {
        Error error;
        bool ok = exchange->next(&exchange->request, &error);
        if (exchange->paused)
            return MHD_YES;
        exchange->failed = !ok;
        if (!ok)
            exchange->error = error;
    }
    return reply_send(exchange, exchange->server->draining);
}

void exchange_end(void *server, struct MHD_Connection *connection, void **slot,
                  enum MHD_RequestTerminationCode why) {
    (void)connection;
    Exchange *exchange = *slot;
    if (!exchange)
        return;
    Request *request = &exchange->request;
    if (request->response.stream.release)
        request->response.stream.release(request->response.stream.state);
    if (why == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        client_end_by_reset(exchange->client, false);
    else if (exchange->lacks_chunks)
        client_break_off(exchange->client);
    client_expect(exchange->client, 0);
    exchange->server->reply_bytes -= exchange->reply_bytes;
    request_drop_body(request);
    text_free(&request->response.body);
    text_free(&exchange->key.address);
    arena_free(&request->arena);
    free(exchange);
    *slot = NULL;
    ((HttpServer *)server)->in_flight--;
}
