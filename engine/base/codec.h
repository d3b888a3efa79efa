/* A versioned, little-endian byte format. One list of calls both saves and loads:
 *
 *     static void thing_visit(Thing *thing, Codec *codec) {
 *         codec_u64(codec, &thing->count);
 *         if (codec->version >= 2)
 *             codec_double(codec, &thing->scale);
 *     }
 *
 * Loading never reads past the end. After the first fault every call loads zeros, so test once, at
 * the end, with codec_finish. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    bool loading, failed;
    uint32_t version;
    unsigned char *bytes; /* saving: the result, from malloc; the caller frees it */
    size_t size;          /* bytes saved so far, or bytes to load */
    size_t capacity, position;
    const unsigned char *source;
} Codec;

/* Starts by writing the version, which is at least 1. */
Codec codec_saver(uint32_t version);
/* Borrows the bytes. A version above `newest` is a fault. */
Codec codec_loader(const void *bytes, size_t size, uint32_t newest);
/* Fails, naming `what`, if memory ran out (and then frees `bytes`), or if what was loaded is short,
 * too long, out of range or from a newer version. */
bool codec_finish(Codec *, const char *what, Error *);

void codec_bool(Codec *, bool *);
void codec_u64(Codec *, uint64_t *);
void codec_i64(Codec *, int64_t *);
void codec_double(Codec *, double *);
void codec_doubles(Codec *, double *, size_t count);
/* Loading a value outside 0..max is a fault. */
void codec_size(Codec *, size_t *, size_t max);
void codec_int(Codec *, int *, int max);
/* A string in a buffer of `capacity` bytes. */
void codec_text(Codec *, char *, size_t capacity);
/* A value that the loader already knows, such as a dimension; any other is a fault. */
void codec_expect(Codec *, uint64_t);

#define CODEC_ENUM(codec, place, count)       \
    do {                                      \
        int value_ = (int)*(place);           \
        codec_int(codec, &value_, (count)-1); \
        *(place) = value_;                    \
    } while (0)
