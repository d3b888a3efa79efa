/* From a Response, or a failure, to libmicrohttpd's reply. */
#include "http/exchange.h"
#include "util/log.h"
#include "util/problem.h"

#include <assert.h>
#include <string.h>

enum { SOCKET_BLOCK_BYTES = 64 * 1024, SMALL_REPLY_BYTES = 64 * 1024 };

void response_header(Response *response, const char *name, const char *value) {
    assert(response->n_headers < RESPONSE_MAX_HEADERS);
    response->headers[response->n_headers].name = name;
    response->headers[response->n_headers++].value = value;
}

static void add_with_nul(Text *address, const char *word) {
    text_add_bytes(address, word, strlen(word) + 1);
}

static enum MHD_Result add_parameter(void *address, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    add_with_nul(address, name);
    add_with_nul(address, value ? value : "");
    return MHD_YES;
}

bool request_reuse(Request *request, uint64_t version) {
    Exchange *exchange = (Exchange *)request;
    ReplyKey *key = &exchange->key;
    add_with_nul(&key->address, exchange->route->path);
    add_with_nul(&key->address, request->id);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                              &key->address);
    key->version = version;
    if (!recent_find(exchange->server->recent, key, &request->response))
        return false;
    key->version = 0; /* it is kept already */
    return true;
}

static bool fill_block(Request *request, Error *error) {
    Exchange *exchange = (Exchange *)request;
    Response *response = &request->response;
    text_clear(&response->body);
    exchange->sent = 0;
    return response->stream.fill(response->stream.state, &response->body, &exchange->stream_done,
                                 error) &&
           text_check(&response->body, error);
}

/* An error ends the body without its last chunk, or by a reset, so the client sees that it is cut
 * short. */
static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t capacity) {
    (void)position;
    Exchange *exchange = context;
    const Text *block = &exchange->request.response.body;
    if (exchange->failed) {
        log_error("a reply for %s was cut short: %s", exchange->request.id,
                  exchange->error.message);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    if (exchange->sent < block->length) {
        size_t size = MIN(capacity, block->length - exchange->sent);
        memcpy(buffer, block->bytes + exchange->sent, size);
        exchange->sent += size;
        return (ssize_t)size;
    }
    if (exchange->stream_done)
        return MHD_CONTENT_READER_END_OF_STREAM;
    Error error;
    return request_offload(&exchange->request, fill_block, &error)
               ? 0
               : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void become_problem(Exchange *exchange) {
    const Error *error = &exchange->error;
    Response *response = &exchange->request.response;
    text_free(&response->body);
    *response = (Response){
        .status = problem_status(error->kind),
        .content_type = "application/problem+json",
        .stream = {.release = response->stream.release, .state = response->stream.state}};
    problem_write(&response->body, NULL, error);
    if (response->status == MHD_HTTP_UNAUTHORIZED)
        response_header(response, "WWW-Authenticate", "Bearer");
    if (response->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        response_header(response, "Allow", exchange->allowed_methods);
    if (response->status == MHD_HTTP_TOO_MANY_REQUESTS ||
        response->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        response_header(response, "Retry-After", "1");
    if (response->status == MHD_HTTP_INTERNAL_SERVER_ERROR)
        log_error("a request failed: %s", error->message);
}

static struct MHD_Response *make_reply(Exchange *exchange) {
    Response *response = &exchange->request.response;
    Text *body = &response->body;
    client_end_by_reset(exchange->client, response->stream.fill && exchange->lacks_chunks);
    if (response->stream.fill)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SOCKET_BLOCK_BYTES, read_stream,
                                                 exchange, NULL);
    /* For the prompt that follows in a terminal. */
    if (body->length > 0 && body->bytes[body->length - 1] != '\n')
        text_add_char(body, '\n');
    /* The exchange, which owns the bytes, outlives the sending. */
    return MHD_create_response_from_buffer(body->length, body->bytes, MHD_RESPMEM_PERSISTENT);
}

/* Only a GET can be refused this late, as it has changed nothing. A lone reply always goes. */
static bool reserve_reply(Exchange *exchange, Error *error) {
    HttpServer *server = exchange->server;
    const Response *response = &exchange->request.response;
    size_t bytes = response->body.length;
    if (response->stream.fill)
        bytes += response->stream.memory + STREAM_BLOCK_BYTES + SOCKET_BLOCK_BYTES;
    if (bytes <= SMALL_REPLY_BYTES)
        return true;
    size_t others = atomic_fetch_add(&server->reply_bytes, bytes);
    if (others == 0 || others + bytes <= server->settings.reply_memory ||
        strcmp(exchange->route->method, "GET") != 0) {
        exchange->reply_bytes = bytes;
        return true;
    }
    server->reply_bytes -= bytes;
    return error_set(error, ERROR_BUSY,
                     "too many large replies are being read at once (--reply-memory)");
}

enum MHD_Result reply_send(Exchange *exchange, bool then_close) {
    Response *response = &exchange->request.response;
    if (exchange->failed || !text_check(&response->body, &exchange->error) ||
        !reserve_reply(exchange, &exchange->error))
        become_problem(exchange);
    recent_keep(exchange->server->recent, &exchange->key, response);
    struct MHD_Response *reply = make_reply(exchange);
    if (!reply)
        return MHD_NO;
    if (response->status != MHD_HTTP_NO_CONTENT)
        MHD_add_response_header(reply, "Content-Type", response->content_type);
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(reply, "Cache-Control", "no-store");
    if (then_close)
        MHD_add_response_header(reply, "Connection", "close");
    for (size_t i = 0; i < response->n_headers; i++)
        MHD_add_response_header(reply, response->headers[i].name, response->headers[i].value);
    exchange->server->replies[response->status / 100]++;
    client_expect(exchange->client, response->body.length);
    enum MHD_Result result =
        MHD_queue_response(exchange->connection, (unsigned)response->status, reply);
    MHD_destroy_response(reply);
    if (!response->stream.release) /* a slow client then holds only the body */
        arena_free(&exchange->request.arena);
    return result;
}
