#include "table/cell.h"

#include "util/digits.h"
#include "util/number.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

enum { LONGEST_NUMBER = 400 };

static const char no_break_space[] = "\xC2\xA0", minus_sign[] = "\xE2\x88\x92";

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static size_t space_at(const char *text, size_t length) {
    return length > 0 && is_space(*text)                        ? 1
           : length > 1 && memcmp(text, no_break_space, 2) == 0 ? 2
                                                                : 0;
}

size_t cell_trim(const char **text, size_t length) {
    for (size_t n; (n = space_at(*text, length)); length -= n)
        *text += n;
    while (length > 0 && is_space((*text)[length - 1]))
        length--;
    if (length > 1 && space_at(*text + length - 2, 2) == 2)
        for (length -= 2; length > 0 && is_space((*text)[length - 1]);)
            length--;
    return length;
}

/* Digits, with at most one mark and an exponent. */
static bool read_plain(const char *start, const char *end, CellNumber *number) {
    uint64_t digits = 0;
    const char *mark = digits_take(start, &digits), *at = mark;
    bool has_mark = *mark == '.' || *mark == ',';
    if (has_mark)
        at = digits_take(mark + 1, &digits);
    long n_whole = mark - start, n_fraction = at - mark - has_mark, power = 0;
    if (n_whole + n_fraction == 0)
        return false;
    number->mark = (char)(has_mark ? *mark : 0);
    number->is_ambiguous =
        n_fraction == 3 && at == end && n_whole >= 1 && n_whole <= 3 && *start != '0';
    if ((*at == 'e' || *at == 'E') && is_digit(at[1 + (at[1] == '-' || at[1] == '+')])) {
        char *after;
        power = strtol(at + 1, &after, 10);
        power = MAX(MIN(power, INT32_MAX), -INT32_MAX);
        at = after;
    }
    if (at != end)
        return false;
    if (digits_fit(start, mark, mark + has_mark + n_fraction) &&
        digits_scale(digits, power - n_fraction, &number->value))
        return true;
    char copy[LONGEST_NUMBER + 1];
    memcpy(copy, start, (size_t)(end - start) + 1);
    if (has_mark)
        copy[n_whole] = '.';
    return number_read(copy, &number->value);
}

/* Thousands parted by one kind of separator: 1,234,567 or 1.234,5 or 1 234. */
static bool read_grouped(const char *start, CellNumber *number) {
    static const char *const separators[] = {
        ",", ".", " ", "'", no_break_space, "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"};
    size_t length = strspn(start, "0123456789");
    if (length < 1 || length > 3 || *start == '0')
        return false;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        char plain[LONGEST_NUMBER + 1], *out = mempcpy(plain, start, length);
        const char *at = start + length, *separator = separators[i];
        size_t width = strlen(separator);
        for (; strncmp(at, separator, width) == 0 && strspn(at + width, "0123456789") == 3;
             at += width + 3)
            out = mempcpy(out, at + width, 3);
        if (at == start + length)
            continue;
        if (*at == *separator || !read_plain(plain, stpcpy(out, at), number))
            return false;
        number->is_grouped = *separator == ',' || *separator == '.';
        if (number->is_grouped)
            number->mark = *separator == ',' ? '.' : ',';
        return true;
    }
    return false;
}

static bool read_word(Cell cell, CellNumber *number) {
    *number = (CellNumber){.value = strcasecmp(cell.text, "true") == 0};
    return number->value || strcasecmp(cell.text, "false") == 0 ||
           (number_read_special(cell.text, cell.length, &number->value) && !isnan(number->value));
}

bool cell_number(Cell cell, CellNumber *number) {
    *number = (CellNumber){0};
    if (cell.length > LONGEST_NUMBER)
        return false;
    const char *start = cell.text;
    bool negative = *start == '-';
    if (*start == minus_sign[0] && strncmp(start, minus_sign, 3) == 0) {
        negative = true;
        start += 3;
    } else {
        start += negative || *start == '+';
    }
    if (!read_plain(start, cell.text + cell.length, number) && !read_grouped(start, number))
        return read_word(cell, number);
    number->value *= 1 - 2 * negative;
    return true;
}

static bool is_one_of(const char *text, const char *const *words, size_t count) {
    int initial = tolower((unsigned char)*text);
    for (size_t i = 0; i < count; i++)
        if (tolower(*words[i]) == initial && strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

bool cell_is_missing(const char *text) {
    static const char *const words[] = {"n/a", "#N/A", "#NAME?", "#NV", "\\N"};
    return is_one_of(text, words, COUNT_OF(words)) || strcmp(text, "NA") == 0 ||
           strcmp(text, "NaN") == 0 || strcmp(text, "nan") == 0 || strcmp(text, "NULL") == 0 ||
           (*text == '#' && text[strlen(text) - 1] == '!');
}

bool cell_is_total(Cell cell) {
    static const char *const words[] = {"total", "total:", "totals", "grand total",
                                        "sum",   "summe",  "gesamt"};
    return *cell.text > '9' && cell.length > 2 && is_one_of(cell.text, words, COUNT_OF(words));
}

/* Normalising changes nothing in it but its case. */
static bool is_printable_ascii(const char *text) {
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

static char *normalise(Arena *arena, const char *text, int options) {
    if (is_printable_ascii(text)) {
        char *copy = arena_copy(arena, text, strlen(text) + 1);
        for (char *at = copy; *at && (options & UTF8PROC_CASEFOLD); at++)
            *at = (char)tolower(*at);
        return copy;
    }
    utf8proc_uint8_t *mapped;
    if (utf8proc_map((const utf8proc_uint8_t *)text, 0, &mapped,
                     UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | options) < 0)
        return arena_printf(arena, "%s", text);
    Trap *trap = arena->budget->trap;
    arena->budget->trap = NULL; /* so that `mapped` is freed */
    char *copy = arena_copy(arena, mapped, strlen((char *)mapped) + 1);
    arena->budget->trap = trap;
    free(mapped);
    if (copy)
        return copy;
    error_set(trap->error, ERROR_LIMIT, "the table needs more memory than is allowed");
    trap->error->cause = CAUSE_BUDGET;
    trap_rethrow(trap);
}

char *cell_compose(Arena *arena, const char *text) {
    return normalise(arena, text, 0);
}

char *cell_fold(Arena *arena, const char *text) {
    char *folded = normalise(arena, text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    size_t length = cell_trim((const char **)&folded, strlen(folded));
    folded[length - (length > 1 && folded[length - 1] == '.')] = '\0';
    return folded;
}
