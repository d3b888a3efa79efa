/* What a handler sees of HTTP. Handlers run on an event thread that serves many connections, so one
 * that may take more than a millisecond moves elsewhere: request_offload, or request_pause. */
#pragma once

#include "base/arena.h"
#include "util/text.h"

#include <stdint.h>

typedef struct Request Request;

/* Fills request->response; or fails, and the Error becomes the reply. */
typedef bool Handler(Request *, Error *);

typedef struct {
    const char *method;
    const char *path; /* one segment may be "{id}" */
    Handler *handler;
    const char *const *parameters; /* of the query, ending with NULL; others are refused */
    bool offload;                  /* the handler starts as by request_offload */
    bool open;                     /* needs no token */
} Route;

/* A body of unknown length. `fill` runs on a helper thread, whenever the client has taken what came
 * before: it adds about STREAM_BLOCK_BYTES, and sets *done with the last. */
typedef struct {
    bool (*fill)(void *state, Text *, bool *done, Error *);
    void (*release)(void *state);
    void *state;
    size_t memory; /* that the state holds while the client reads */
} Stream;

enum { STREAM_BLOCK_BYTES = 256 * 1024, RESPONSE_MAX_HEADERS = 4 };

typedef struct {
    int status;               /* 200 at first */
    const char *content_type; /* JSON at first */
    Text body;
    Stream stream; /* follows `body`, if it has a `fill` */
    struct {
        const char *name, *value;
    } headers[RESPONSE_MAX_HEADERS];
    size_t n_headers;
} Response;

struct Request {
    void *app;
    const char *id; /* the path's "{id}" */
    Text body;
    Response response;
    Arena arena; /* lasts as long as the request; has no trap */
    void *state; /* the handler's own */
};

/* NULL if absent. A parameter with no value is "". */
const char *request_header(const Request *, const char *name);
const char *request_parameter(const Request *, const char *name);
/* These leave *value alone if the parameter is absent. */
bool request_number(const Request *, const char *name, double min, double max, double *value,
                    Error *);
bool request_count(const Request *, const char *name, size_t min, size_t max, size_t *value,
                   Error *);
/* As `max`, where a count has no limit of its own: a double still holds it exactly. */
#define REQUEST_ANY_COUNT ((size_t)1e15)

/* Frees the body early, ahead of a long wait. */
void request_drop_body(Request *);
/* Whether the client is still there. */
bool request_is_connected(const Request *);

/* Fills the response and returns true if the same route, id and query were lately answered at this
 * version; otherwise the coming reply is kept for next time. Take the version before reading
 * anything: it must change whenever the reply would. A version of 0 matches nothing. */
bool request_reuse(Request *, uint64_t version);

/* Borrows both strings. */
void response_header(Response *, const char *name, const char *value);

/* From a handler on an event thread, which then hands the request on and returns true without
 * touching it again. Until request_resume, it holds no thread and any one thread may use it. Fails
 * at shutdown. */
bool request_pause(Request *, Error *);
/* From any thread. Replies with the failure if there is one; or else runs `next` on the event
 * thread; or, if that is NULL too, sends the response as it stands. */
void request_resume(Request *, Handler *next, const Error *failure);
/* As request_pause, for a handler that runs on a helper thread and cannot pause again; if the
 * request is on one already, the handler is simply called. Helpers are few: they are for reading
 * the database and writing replies, never for open-ended work. */
bool request_offload(Request *, Handler *, Error *);
