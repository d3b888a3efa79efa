#include "http/multipart.h"

#include "util/names.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { VALUE_SIZE = 128, HEADERS_SIZE = 4096 };

bool multipart_is(const char *content_type) {
    static const char wanted[] = "multipart/form-data";
    return content_type && strncasecmp(content_type, wanted, strlen(wanted)) == 0;
}

/* Copies a parameter of a header line such as `type; a=b; c="d; e"`. */
static bool find_parameter(const char *line, const char *name, char value[VALUE_SIZE]) {
    for (const char *at = line + strcspn(line, ";\r"); *at == ';'; at += strcspn(at, ";\r")) {
        at += 1 + strspn(at + 1, " \t");
        size_t key_length = strcspn(at, "=;\r");
        bool wanted = key_length == strlen(name) && strncasecmp(at, name, key_length) == 0;
        at += key_length + (at[key_length] == '=');
        bool quoted = *at == '"';
        size_t length = strcspn(at + quoted, quoted ? "\"\r" : "; \t\r");
        if (wanted) {
            snprintf(value, VALUE_SIZE, "%.*s", (int)length, at + quoted);
            return length > 0 && length < VALUE_SIZE;
        }
        at += quoted + length;
    }
    return false;
}

static bool malformed(const char *why, Error *error) {
    return error_set(error, ERROR_MALFORMED, "malformed multipart body: %s", why);
}

/* `start` is just after a delimiter, and `end` at the next. */
static bool take_part(const char *start, const char *end, const char *const *names, size_t count,
                      Part *parts, Error *error) {
    const char *gap = memmem(start, MIN((size_t)(end - start), HEADERS_SIZE), "\r\n\r\n", 4);
    if (!gap)
        return malformed("a part's headers do not end", error);
    char headers[HEADERS_SIZE], name[VALUE_SIZE];
    snprintf(headers, sizeof headers, "%.*s", (int)(gap - start), start);
    const char *disposition = strcasestr(headers, "\r\nContent-Disposition:");
    if (!disposition || !find_parameter(disposition + 2, "name", name))
        return malformed("a part has no name", error);
    size_t place = names_find(names, count, name);
    if (place == count) {
        names_unknown(names, count, name, "part", error);
        return error_at_field(error, "%s", name);
    }
    if (parts[place].data) {
        error_set(error, ERROR_MALFORMED, "the part '%s' is given twice", name);
        return error_at_field(error, "%s", name);
    }
    parts[place] = (Part){gap + 4, (size_t)(end - gap - 4)};
    return true;
}

bool multipart_split(const char *content_type, const char *body, size_t length,
                     const char *const *names, size_t count, Part *parts, Error *error) {
    memset(parts, 0, count * sizeof *parts);
    char delimiter[4 + VALUE_SIZE] = "\r\n--";
    if (!find_parameter(content_type, "boundary", delimiter + 4))
        return malformed("the Content-Type has no boundary", error);
    size_t size = strlen(delimiter);
    const char *end = body + length;
    /* The first delimiter needs no line break before it. */
    const char *at = memmem(body, length, delimiter + 2, size - 2);
    if (!at)
        return malformed("the boundary never appears", error);
    for (at += size - 2; end - at < 2 || memcmp(at, "--", 2) != 0;) {
        const char *next = memmem(at, (size_t)(end - at), delimiter, size);
        if (!next)
            return malformed("it ends before its closing boundary", error);
        if (!take_part(at, next, names, count, parts, error))
            return false;
        at = next + size;
    }
    return true;
}
