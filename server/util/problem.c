#include "util/problem.h"

#include "util/json.h"

static const struct {
    int status;
    const char *code, *title;
} problems[ERROR_KIND_COUNT] = {
    [ERROR_NONE] = {500, "internal", "Internal error"},
    [ERROR_MALFORMED] = {400, "malformed", "Malformed request"},
    [ERROR_INVALID] = {422, "invalid", "Invalid request"},
    [ERROR_PROGRAM] = {422, "program", "Invalid Stan program"},
    [ERROR_UNSUPPORTED] = {422, "unsupported", "Unsupported Stan feature"},
    [ERROR_DATA] = {422, "data", "Invalid data"},
    [ERROR_REJECTED] = {422, "rejected", "Rejected by the program"},
    [ERROR_RUNTIME] = {422, "runtime", "The program failed"},
    [ERROR_START] = {422, "start", "No starting point"},
    [ERROR_LIMIT] = {422, "limit", "Limit exceeded"},
    [ERROR_STOPPED] = {503, "stopped", "Stopped"},
    [ERROR_UNAUTHORIZED] = {401, "unauthorized", "Unauthorized"},
    [ERROR_FORBIDDEN] = {403, "forbidden", "Forbidden"},
    [ERROR_NOT_FOUND] = {404, "not_found", "Not found"},
    [ERROR_METHOD] = {405, "method", "Method not allowed"},
    [ERROR_CONFLICT] = {409, "conflict", "Conflict"},
    [ERROR_TOO_LARGE] = {413, "too_large", "Request too large"},
    [ERROR_BUSY] = {429, "busy", "Too many requests"},
    [ERROR_UNAVAILABLE] = {503, "unavailable", "Service unavailable"},
    [ERROR_DISK_FULL] = {507, "disk_full", "The disk is full"},
    [ERROR_INTERNAL] = {500, "internal", "Internal error"},
};

int problem_status(ErrorKind kind) {
    return problems[kind].status;
}

bool problem_shutting_down(Error *error) {
    return error_set(error, ERROR_UNAVAILABLE, "the daemon is shutting down");
}

void problem_write(Text *out, const char *key, const Error *error) {
    if (!error) {
        json_raw(out, key, NULL);
        return;
    }
    json_begin_object(out, key);
    json_integer(out, "status", problems[error->kind].status);
    json_string(out, "title", problems[error->kind].title);
    json_string(out, "detail", error->message);
    json_string(out, "code", problems[error->kind].code);
    if (error->field[0])
        json_string(out, "field", error->field);
    if (error->position.line > 0) {
        json_integer(out, "line", error->position.line);
        json_integer(out, "column", error->position.column);
    }
    json_end_object(out);
}
