#include "util/text.h"

#include "util/memory.h"
#include "util/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* The table of RFC 3629, section 4. */
size_t utf8_character(const char *at, const char *end) {
    const unsigned char *bytes = (const unsigned char *)at;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || length > (size_t)(end - at))
        return 0;
    unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    }
    return length;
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
