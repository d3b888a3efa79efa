#include "lang/source.h"

#include "lang/lang.h"

#include <stdio.h>
#include <string.h>

enum { WINDOW_COLUMNS = 100, WINDOW_BYTES = 160, COLUMNS_BEFORE_CARET = 60 };

const char *source_start(const char *source) {
    return strncmp(source, "\xEF\xBB\xBF", 3) == 0 ? source + 3 : source;
}

int source_line_break(const char *at) {
    if (at[0] == '\r')
        return at[1] == '\n' ? 2 : 1;
    return at[0] == '\n';
}

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

int source_character(const char *at, int *code_point) {
    static const int least[] = {0, 0, 0x80, 0x800, 0x10000};
    int lead = (unsigned char)at[0];
    *code_point = lead < 0x80 ? lead : -1;
    if (lead < 0xC0 || lead >= 0xF8)
        return 1;
    int length = 2 + (lead >= 0xE0) + (lead >= 0xF0);
    int value = lead & (0x7F >> length);
    for (int i = 1; i < length; i++) {
        if (!is_continuation(at[i]))
            return 1;
        value = value << 6 | (at[i] & 0x3F);
    }
    if (value < least[length] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 1;
    *code_point = value;
    return length;
}

static bool ends_line(const char *at) {
    return *at == '\0' || source_line_break(at);
}

static const char *find_line(const char *source, int line) {
    const char *at = source_start(source);
    while (line > 1 && *at) {
        int bytes = source_line_break(at);
        line -= bytes > 0;
        at += MAX(bytes, 1);
    }
    return line == 1 ? at : NULL;
}

static const char *skip_columns(const char *at, int columns) {
    int code_point;
    for (; columns > 0 && !ends_line(at); columns--)
        at += source_character(at, &code_point);
    return at;
}

/* The part of a line that is shown, and the blanks that put a caret under its column. */
typedef struct {
    char text[WINDOW_BYTES + 8], indent[WINDOW_COLUMNS + 1];
    bool cut_left, cut_right;
} Window;

static Window window_around(const char *line, int column) {
    const char *caret = skip_columns(line, column - 1);
    const char *at = line;
    if (column > WINDOW_COLUMNS - 10)
        at = skip_columns(line, column - 1 - COLUMNS_BEFORE_CARET);
    while (caret - at > WINDOW_BYTES - 30)
        at = skip_columns(at, 1);

    Window window = {.cut_left = at > line};
    int used = 0;
    for (int n = 0; n < WINDOW_COLUMNS && used < WINDOW_BYTES && !ends_line(at); n++) {
        int code_point, bytes = source_character(at, &code_point);
        if (at < caret)
            window.indent[n] = code_point == '\t' ? '\t' : ' ';
        bool is_control = code_point < ' ' || (code_point >= 0x7F && code_point < 0xA0);
        if (is_control && code_point != '\t') {
            window.text[used++] = '?';
        } else {
            memcpy(window.text + used, at, (size_t)bytes);
            used += bytes;
        }
        at += bytes;
    }
    window.cut_right = !ends_line(at);
    return window;
}

static void shorten(char *message, size_t room) {
    if (strlen(message) <= room)
        return;
    size_t end = room - 3;
    while (end > 0 && is_continuation(message[end]))
        end--;
    memcpy(message + end, "...", 4);
}

void stan_show_position(const char *source, Error *error) {
    const char *line = find_line(source, error->position.line);
    if (!line)
        return;
    Window window = window_around(line, error->position.column);
    char number[16], excerpt[sizeof window + 64];
    int width = snprintf(number, sizeof number, "%d", error->position.line);
    snprintf(excerpt, sizeof excerpt, "\n %s | %s%s%s\n %*s | %s%s^", number,
             window.cut_left ? "..." : "", window.text, window.cut_right ? "..." : "", width, "",
             window.cut_left ? "   " : "", window.indent);
    if (strstr(error->message, excerpt))
        return;
    shorten(error->message, sizeof error->message - 1 - strlen(excerpt));
    error_append(error, "%s", excerpt);
}
