/* JSON text from users, read strictly into a cJSON tree that lives in an arena. */
#pragma once

#include "base/arena.h"

#include <cJSON.h>

typedef struct {
    size_t memory; /* bytes that reading may take */
    int nesting;
} DocumentLimits;

/* Beyond JSON, it takes bare NaN and Infinity. It refuses duplicate keys, text after the value,
 * NULs and what is not UTF-8. `field` is the document's place in the request, or "". Never pass
 * the tree to cJSON_Delete. Thread-safe. */
const cJSON *document_read(Arena *, const char *text, size_t length, const char *field,
                           DocumentLimits, Error *);
/* For JSON that was stored, which has met the limits of its day, so none apply. */
const cJSON *document_read_stored(Arena *, const char *text, Error *);

/* An array of nothing but numbers is packed: it has no children, and is no cJSON_Array. This
 * returns its values, or NULL for any other node. */
const double *document_packed(const cJSON *, size_t *count);
/* So is an array of such arrays, if all have one length. This returns how many, or 0. */
int document_packed_rows(const cJSON *);
/* One of them, from 0, as a node for document_packed. */
cJSON document_packed_row(const cJSON *, int row);
