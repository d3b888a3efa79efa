/* From a method and a path to a route. */
#include "base/suggest.h"
#include "http/exchange.h"

#include <string.h>

static const char placeholder[] = "{id}";

typedef struct {
    const char *start;
    size_t length;
} Segment;

static bool path_matches(const char *pattern, const char *path, Segment *id) {
    *id = (Segment){path, 0};
    const char *hole = strchr(pattern, '{');
    if (!hole)
        return strcmp(pattern, path) == 0;
    size_t before = (size_t)(hole - pattern);
    if (strncmp(pattern, path, before) != 0)
        return false;
    *id = (Segment){path + before, strcspn(path + before, "/")};
    return id->length > 0 && strcmp(hole + strlen(placeholder), id->start + id->length) == 0;
}

/* Suggests a route whose last segment is near the path's. */
static bool fail_not_found(const HttpServer *server, const char *path, Error *error) {
    const char *slash = strrchr(path, '/'), *nearest = NULL;
    Suggestion suggestion = {.word = slash ? slash + 1 : path};
    for (size_t i = 0; i < server->n_routes; i++) {
        const char *last = strrchr(server->routes[i].path, '/') + 1;
        suggestion_offer(&suggestion, last);
        size_t length = strlen(suggestion.word);
        bool lacks_format = strncmp(last, suggestion.word, length) == 0 && last[length] == '.';
        if (suggestion.best == last || (lacks_format && !nearest))
            nearest = server->routes[i].path;
    }
    error_set(error, ERROR_NOT_FOUND, "there is no route %.200s; ", path);
    return nearest ? error_append(error, "did you mean %s?", nearest)
                   : error_append(error, "/openapi.json lists them");
}

bool router_match(Exchange *exchange, const char *method, const char *path, Error *error) {
    const HttpServer *server = exchange->server;
    Arena *arena = &exchange->request.arena;
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    const Route *end = server->routes + server->n_routes;
    Segment id;
    for (const Route *route = server->routes; route < end; route++) {
        if (strcmp(route->method, wanted) != 0 || !path_matches(route->path, path, &id))
            continue;
        char *copy = arena_alloc(arena, id.length + 1, 1);
        if (!copy)
            return out_of_memory(error);
        exchange->route = route;
        exchange->request.id = memcpy(copy, id.start, id.length);
        return true;
    }
    const char *allowed = "";
    for (const Route *route = server->routes; allowed && route < end; route++) {
        if (path_matches(route->path, path, &id))
            allowed = arena_printf(arena, "%s%s%s%s", allowed, *allowed ? ", " : "", route->method,
                                   strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    if (!allowed)
        return out_of_memory(error);
    if (!*allowed)
        return fail_not_found(server, path, error);
    exchange->allowed_methods = allowed;
    return error_set(error, ERROR_METHOD, "%.200s takes %s, not %.20s", path, allowed, method);
}
