#include "util/text.h"

#include "util/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static char *grow(Text *text, size_t extra) {
    size_t capacity = MAX(text->length + extra + 1, 2 * text->capacity + 1000);
    char *bytes = text->failed ? NULL : realloc(text->bytes, capacity);
    text->failed = !bytes;
    if (!bytes)
        return NULL;
    text->bytes = bytes;
    text->capacity = capacity;
    return bytes + text->length;
}

/* Room for `extra` more bytes and a NUL, or NULL. */
static inline char *reserve(Text *text, size_t extra) {
    return extra < text->capacity - text->length && !text->failed ? text->bytes + text->length
                                                                  : grow(text, extra);
}

void text_add_bytes(Text *text, const void *bytes, size_t length) {
    char *end = reserve(text, length);
    if (!end)
        return;
    if (length > 0)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_add_char(Text *text, char character) {
    char *end = reserve(text, 1);
    if (!end)
        return;
    end[0] = character;
    end[1] = '\0';
    text->length++;
}

void text_add_spaces(Text *text, int count) {
    for (int i = 0; i < count; i++)
        text_add_char(text, ' ');
}

void text_add_number(Text *text, double number) {
    char *end = reserve(text, NUMBER_BYTES);
    if (end)
        text->length += number_format(end, number);
}

void text_add_numbers(Text *text, const double *numbers, size_t count, char quote) {
    for (size_t i = 0; i < count; i++) {
        char *end = reserve(text, NUMBER_BYTES + 2);
        if (!end)
            return;
        bool is_quoted = quote && !isfinite(numbers[i]);
        *end = ',';
        end += i > 0;
        if (is_quoted)
            *end++ = quote;
        end += number_format(end, numbers[i]);
        if (is_quoted)
            *end++ = quote;
        *end = '\0';
        text->length = (size_t)(end - text->bytes);
    }
}

void text_printf(Text *text, const char *format, ...) {
    char first_try[128];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(first_try, sizeof first_try, format, arguments);
    va_end(arguments);
    if (length < sizeof first_try) {
        text_add_bytes(text, first_try, length);
        return;
    }
    char *end = reserve(text, length);
    if (!end)
        return;
    va_start(arguments, format);
    vsnprintf(end, length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

size_t utf8_mark(const void *text, size_t length) {
    return length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

size_t utf8_character(const char *at, const char *end) {
    utf8proc_int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, &character);
    return (size_t)MAX(length, 0);
}

void text_add_escaped(Text *text, const char *string) {
    const char *end = string + strlen(string), *plain = string;
    for (const char *at = string; at < end;) {
        unsigned char byte = (unsigned char)*at;
        size_t length = byte < 0x80 ? 1 : utf8_character(at, end);
        if (length > 0 && byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7F) {
            at += length;
            continue;
        }
        text_add_bytes(text, plain, (size_t)(at - plain));
        if (length == 0)
            text_add(text, "\xEF\xBF\xBD");
        else if (byte == '\n')
            text_add(text, "\\n");
        else
            text_printf(text, byte == '"' || byte == '\\' ? "\\%c" : "\\u%04x", byte);
        plain = ++at;
    }
    text_add_bytes(text, plain, (size_t)(end - plain));
}

bool text_check(const Text *text, Error *error) {
    return !text->failed || out_of_memory(error);
}

void text_clear(Text *text) {
    text->length = 0;
    if (text->bytes)
        text->bytes[0] = '\0';
}

void text_free(Text *text) {
    free(text->bytes);
    *text = (Text){0};
}
