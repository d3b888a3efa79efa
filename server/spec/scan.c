#include "spec/scan.h"

#include "util/digits.h"
#include "util/number.h"
#include "util/text.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void scan_fail(const Scan *scan, size_t offset, const char *format, ...) {
    Trap *trap = scan->arena->budget->trap;
    size_t line = 1, column = 1;
    for (const char *at = scan->original; at < scan->original + offset; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    va_list arguments;
    va_start(arguments, format);
    error_vset(trap->error, ERROR_MALFORMED, format, arguments);
    va_end(arguments);
    error_prepend(trap->error, "malformed JSON at line %zu, column %zu: ", line, column);
    trap_rethrow(trap);
}

#define FAIL_AT(scan, at, ...) scan_fail(scan, (size_t)((at) - (scan)->text), __VA_ARGS__)

static char *skip_space(char *at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

static char *skip_word(char *at) {
    while (isalnum((unsigned char)*at) || (*at && strchr("+-._", *at)))
        at++;
    return at;
}

/* Returns the end of the JSON number, NaN or Infinity at `start`, or NULL if there is none. */
static char *read_number(char *start, double *value) {
    char *first = start + (*start == '-');
    if (!is_digit(*first)) {
        char *end = skip_word(start);
        return number_read_special(start, (size_t)(end - start), value) ? end : NULL;
    }
    /* "[1,000]" must not pass for two numbers. */
    if (first[0] == '0' && is_digit(first[1]))
        return NULL;
    uint64_t digits = 0;
    const char *point = digits_take(first, &digits);
    const char *last =
        *point == '.' && is_digit(point[1]) ? digits_take(point + 1, &digits) : point;
    char *end = start + (last - start);
    if (*end == 'e' || *end == 'E' || !digits_fit(first, point, last) ||
        !digits_scale(digits, last > point ? point + 1 - last : 0, value))
        *value = strtod(start, &end);
    else
        *value = copysign(*value, 0.5 - (*start == '-')); /* no branch to mispredict */
    return end;
}

static void leave_mark(Scan *scan, char *start, const char *end, Lift lift) {
    static const char quoted[] = {'"', SCAN_MARK[0], '"'};
    memset(start, ' ', (size_t)(end - start));
    memcpy(start, quoted, sizeof quoted);
    LIST_PUSH(scan->arena, scan->lifts, lift);
}

/* Adds the array at `start` to the values and returns its end; NULL if it holds anything else. */
static char *read_array(Scan *scan, char *start) {
    char *at = start;
    do {
        double value;
        at = read_number(skip_space(at + 1), &value);
        if (!at)
            return NULL;
        LIST_PUSH(scan->arena, scan->values, value);
        at = skip_space(at);
    } while (*at == ',');
    return *at == ']' ? at + 1 : NULL;
}

/* The same for an array of arrays of one length. */
static char *read_matrix(Scan *scan, char *start, int *n_rows) {
    size_t before = scan->values.count, width = 0;
    char *at = start;
    do {
        at = skip_space(at + 1);
        if (*at != '[' || *n_rows == INT_MAX || !(at = read_array(scan, at)))
            return NULL;
        width = width ? width : scan->values.count - before;
        *n_rows += 1;
        if (scan->values.count - before != width * (size_t)*n_rows)
            return NULL;
        at = skip_space(at);
    } while (*at == ',');
    return *at == ']' ? at + 1 : NULL;
}

/* Returns the end of the array at `start`, or NULL if it is no vector or matrix of numbers. */
static char *lift_array(Scan *scan, char *start, bool may_nest) {
    size_t before = scan->values.count;
    int n_rows = 0;
    bool nests = may_nest && *skip_space(start + 1) == '[';
    char *end = nests ? read_matrix(scan, start, &n_rows) : read_array(scan, start);
    if (end)
        leave_mark(scan, start, end, (Lift){scan->values.count - before, true, n_rows});
    else
        scan->values.count = before;
    return end;
}

static char *scan_word(Scan *scan, char *start) {
    char *end = skip_word(start);
    size_t length = (size_t)(end - start);
    double value;
    if (number_read_special(start, length, &value)) {
        LIST_PUSH(scan->arena, scan->values, value);
        leave_mark(scan, start, end, (Lift){.count = 1});
        return end;
    }
    static const char *const literals[] = {"true", "false", "null"};
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        if (length == strlen(literals[i]) && memcmp(start, literals[i], length) == 0)
            return end;
    }
    if (read_number(start, &value) != end)
        FAIL_AT(scan, start, "'%.*s' is not a number, true, false, null or a string in \"quotes\"",
                (int)MIN(length, 40), start);
    return end;
}

static char *scan_character(const Scan *scan, char *at) {
    size_t length = utf8_character(at, scan->text + scan->length);
    if (*at == '\0' || length == 0)
        FAIL_AT(scan, at, "%s; save the text as UTF-8",
                *at ? "a byte that is not UTF-8" : "a NUL byte");
    return at + length;
}

static char *scan_escape(const Scan *scan, char *at) {
    if (at[1] && strchr("\"\\/bfnrt", at[1]))
        return at + 2;
    if (at[1] != 'u' || !isxdigit((unsigned char)at[2]) || !isxdigit((unsigned char)at[3]) ||
        !isxdigit((unsigned char)at[4]) || !isxdigit((unsigned char)at[5]))
        FAIL_AT(scan, at, "an unknown escape; a backslash itself is written \\\\");
    if (strncmp(at + 2, "0000", 4) == 0)
        FAIL_AT(scan, at, "a string cannot hold a NUL (\\u0000)");
    return at + 6;
}

static char *scan_string(const Scan *scan, char *start) {
    char *at = start + 1;
    while (*at != '"') {
        if (at == scan->text + scan->length)
            FAIL_AT(scan, start, "this string never ends");
        at = *at == '\\' ? scan_escape(scan, at) : scan_character(scan, at);
    }
    return at + 1;
}

static _Noreturn void fail_on_stray(const Scan *scan, char *at) {
    int length = (int)(scan_character(scan, at) - at);
    FAIL_AT(scan, at, "unexpected '%.*s'%s", length, at,
            *at == '\'' || length == 3 ? "; strings take plain double quotes"
            : *at == '/' || *at == '#' ? "; JSON has no comments"
                                       : "");
}

void scan_run(Scan *scan) {
    int depth = 0;
    bool complete = false;
    for (char *at = skip_space(scan->text); at < scan->text + scan->length; at = skip_space(at)) {
        if (complete)
            FAIL_AT(scan, at, "text after the end of the JSON");
        if (*at == '[' || *at == '{') {
            scan->too_deep = depth >= scan->nesting;
            if (scan->too_deep)
                FAIL_AT(scan, at, "too deep");
            char *end = *at == '[' ? lift_array(scan, at, depth + 1 < scan->nesting) : NULL;
            depth += !end;
            at = end ? end : at + 1;
        } else if (depth > 0 && *at && strchr("]},:", *at)) {
            depth -= *at == ']' || *at == '}';
            at++;
        } else if (*at == '"') {
            at = scan_string(scan, at);
        } else if (skip_word(at) > at) {
            at = scan_word(scan, at);
        } else {
            fail_on_stray(scan, at);
        }
        complete = depth == 0;
    }
}
