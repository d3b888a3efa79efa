/* multipart/form-data (RFC 7578), split in place. libmicrohttpd's own reader finds no parts, and no
 * fault, when a parameter follows the boundary, as some clients send it. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    const char *data; /* into the body; NULL if there is no such part */
    size_t size;
} Part;

/* The content type may be NULL. */
bool multipart_is(const char *content_type);

/* Fills one part for each name. Fails on a part with another name, and on a repeated one. */
bool multipart_split(const char *content_type, const char *body, size_t length,
                     const char *const *names, size_t count, Part *, Error *);
