#include "base/codec.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(Codec *codec, size_t extra) {
    if (extra <= codec->capacity - codec->size)
        return true;
    size_t capacity = MAX(2 * codec->capacity, codec->size + extra + 1024);
    unsigned char *grown = realloc(codec->bytes, capacity);
    if (!grown)
        return false;
    codec->bytes = grown;
    codec->capacity = capacity;
    return true;
}

static void transfer(Codec *codec, void *place, size_t size) {
    if (size == 0)
        return;
    if (codec->loading) {
        codec->failed = codec->failed || size > codec->size - codec->position;
        if (codec->failed) {
            memset(place, 0, size);
            return;
        }
        memcpy(place, codec->source + codec->position, size);
        codec->position += size;
        return;
    }
    codec->failed = codec->failed || !reserve(codec, size);
    if (!codec->failed) {
        memcpy(codec->bytes + codec->size, place, size);
        codec->size += size;
    }
}

/* Any value of eight bytes. */
static void transfer_word(Codec *codec, void *place) {
    uint64_t word = 0;
    if (!codec->loading)
        memcpy(&word, place, sizeof word);
    word = htole64(word);
    transfer(codec, &word, sizeof word);
    word = le64toh(word);
    if (codec->loading)
        memcpy(place, &word, sizeof word);
}

static uint64_t transfer_bounded(Codec *codec, uint64_t value, uint64_t max) {
    transfer_word(codec, &value);
    if (!codec->loading || value <= max)
        return value;
    codec->failed = true;
    return 0;
}

Codec codec_saver(uint32_t version) {
    Codec codec = {.version = version};
    transfer_bounded(&codec, version, UINT32_MAX);
    return codec;
}

Codec codec_loader(const void *bytes, size_t size, uint32_t newest) {
    Codec codec = {.loading = true, .source = bytes, .size = size};
    codec.version = (uint32_t)transfer_bounded(&codec, 0, newest);
    codec.failed = codec.version == 0;
    return codec;
}

bool codec_finish(Codec *codec, const char *what, Error *error) {
    if (codec->loading && (codec->failed || codec->position != codec->size))
        return error_set(error, ERROR_INTERNAL, "%s is damaged, or from a newer version", what);
    if (!codec->failed)
        return true;
    free(codec->bytes);
    codec->bytes = NULL;
    codec->size = 0;
    return out_of_memory(error);
}

void codec_bool(Codec *codec, bool *value) {
    *value = transfer_bounded(codec, !codec->loading && *value, 1);
}

void codec_u64(Codec *codec, uint64_t *value) {
    transfer_word(codec, value);
}

void codec_i64(Codec *codec, int64_t *value) {
    transfer_word(codec, value);
}

void codec_double(Codec *codec, double *value) {
    transfer_word(codec, value);
}

void codec_doubles(Codec *codec, double *values, size_t count) {
#if __BYTE_ORDER == __LITTLE_ENDIAN
    transfer(codec, values, count * sizeof *values);
#else
    for (size_t i = 0; i < count; i++)
        transfer_word(codec, &values[i]);
#endif
}

void codec_size(Codec *codec, size_t *value, size_t max) {
    *value = transfer_bounded(codec, codec->loading ? 0 : *value, max);
}

void codec_int(Codec *codec, int *value, int max) {
    *value = (int)transfer_bounded(codec, codec->loading ? 0 : (uint64_t)*value, (uint64_t)max);
}

void codec_text(Codec *codec, char *text, size_t capacity) {
    size_t length = codec->loading ? 0 : strnlen(text, capacity - 1);
    codec_size(codec, &length, capacity - 1);
    transfer(codec, text, length);
    if (codec->loading)
        text[length] = '\0';
}

void codec_expect(Codec *codec, uint64_t value) {
    if (transfer_bounded(codec, value, UINT64_MAX) != value)
        codec->failed = true;
}
