/* Pieces that the stored records share. */
#include "store/internal.h"
#include "store/names.h"

#include <string.h>

/* A kind is stored as its place here, so this list may only grow at its end. */
static const ErrorKind stored_kinds[] = {
    ERROR_INTERNAL, ERROR_INVALID, ERROR_PROGRAM, ERROR_UNSUPPORTED, ERROR_DATA,
    ERROR_REJECTED, ERROR_RUNTIME, ERROR_START,   ERROR_LIMIT,       ERROR_UNAVAILABLE,
};

void record_error(Codec *codec, Error *error) {
    size_t kind = COUNT_OF(stored_kinds) - 1;
    while (kind > 0 && stored_kinds[kind] != error->kind)
        kind--;
    codec_size(codec, &kind, COUNT_OF(stored_kinds) - 1);
    if (codec->loading)
        error->kind = stored_kinds[kind];
    codec_int(codec, &error->position.line, INT32_MAX);
    codec_int(codec, &error->position.column, INT32_MAX);
    codec_text(codec, error->field, sizeof error->field);
    codec_text(codec, error->message, sizeof error->message);
}

void *record_array(Codec *codec, Arena *arena, const void *items, size_t *count, size_t item_size) {
    /* Every item takes a byte at least, which bounds what damaged bytes can ask for. */
    codec_size(codec, count, codec->loading ? codec->size : SIZE_MAX);
    if (!codec->loading)
        return (void *)items;
    void *room = arena_alloc(arena, *count + 1, item_size);
    if (!room) {
        codec->failed = true;
        *count = 0;
    }
    return room;
}

void *record_optional(Codec *codec, Arena *arena, const void *item, size_t item_size) {
    bool present = item != NULL;
    codec_bool(codec, &present);
    if (!codec->loading || !present)
        return present ? (void *)item : NULL;
    void *room = arena_alloc(arena, 1, item_size);
    codec->failed |= !room;
    return room;
}

void record_string(Codec *codec, Arena *arena, const char **string) {
    size_t length = codec->loading ? 0 : strlen(*string);
    char *text = record_array(codec, arena, *string, &length, 1);
    if (text)
        codec_text(codec, text, length + 1);
    if (codec->loading)
        *string = text;
}

Names record_names(Codec *codec, Arena *arena, Names names) {
    const char **items = record_array(codec, arena, names.items, &names.count, sizeof *items);
    for (size_t i = 0; i < names.count && !codec->failed; i++)
        record_string(codec, arena, &items[i]);
    return (Names){items, names.count};
}
