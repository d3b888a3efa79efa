#include "util/number.h"

#include "util/decimal.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* As for printf's %.15g: the exponents that are written out in full. */
enum { LEAST_PLAIN = -4, MOST_PLAIN = 14 };
#define ZEROS UINT64_C(0x3030303030303030)

static size_t spell(char *out, const char *word) {
    return (size_t)(stpcpy(out, word) - out);
}

/* The digits of a number under 10^8, one a byte, the first in the lowest. It is split into fours,
 * pairs and single digits, with all parts of a size divided at once by a multiply and a shift. */
static inline uint64_t eight_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 5243 >> 19 & UINT64_C(0x0000007F0000007F);
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (pairs - 10 * tens) << 8;
}

static inline void put_digits(char *out, uint64_t digits) {
    uint64_t characters = htole64(digits | ZEROS);
    memcpy(out, &characters, sizeof characters);
}

/* From 1 to 10^8 - 1. */
static char *spell_count(char *out, uint64_t count) {
    uint64_t digits = eight_digits(count);
    int zeros = __builtin_ctzll(digits) / 8;
    put_digits(out, digits >> 8 * zeros);
    return out + 8 - zeros;
}

static char *spell_exponent(char *out, int exponent) {
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    *out = '0';
    return spell_count(out + (abs(exponent) < 10), (uint64_t)abs(exponent));
}

/* Writes every digit, then those after the point again, one place on. Fixed sizes keep this free of
 * branches. */
static char *spell_decimal(char *out, Decimal decimal) {
    uint64_t head = decimal.digits / 100000000;
    uint64_t middle = eight_digits(head % 100000000);
    uint64_t last = eight_digits(decimal.digits % 100000000);
    int count = last     ? DECIMAL_DIGITS - __builtin_clzll(last) / 8
                : middle ? DECIMAL_DIGITS - 8 - __builtin_clzll(middle) / 8
                         : 1;
    bool is_plain = decimal.exponent >= LEAST_PLAIN &&
                    decimal.exponent <= MOST_PLAIN + (count > MOST_PLAIN + 1);
    int place = is_plain ? decimal.exponent : 0, is_fraction = place < 0;
    int first = (1 - place) & -is_fraction, whole = 1 + (place & (is_fraction - 1));
    unsigned __int128 after_point = ((unsigned __int128)last << 64 | middle) >> 8 * (whole - 1);
    put_digits(out, 0);
    out[first] = (char)('0' + head / 100000000);
    put_digits(out + first + 1, middle);
    put_digits(out + first + 9, last);
    char *rest = out + first + whole + !is_fraction;
    put_digits(rest, (uint64_t)after_point);
    put_digits(rest + 8, (uint64_t)(after_point >> 64));
    out[whole] = '.';
    int after = count - (whole & (is_fraction - 1));
    out += after > 0 ? first + count + !is_fraction : whole;
    return is_plain ? out : spell_exponent(out, decimal.exponent);
}

size_t number_format(char out[NUMBER_BYTES], double number) {
    if (!isfinite(number))
        return spell(out, isnan(number) ? "NaN" : number > 0 ? "Inf" : "-Inf");
    /* Readers that tell integers from reals would drop the sign of "-0". */
    if (number == 0)
        return spell(out, signbit(number) ? "-0.0" : "0");
    double size = fabs(number);
    out[0] = '-';
    char *end = out + (number < 0);
    end = size < 1e8 && size == (double)(int32_t)size ? spell_count(end, (uint64_t)(int32_t)size)
                                                      : spell_decimal(end, decimal_shortest(size));
    *end = '\0';
    return (size_t)(end - out);
}

size_t number_format_fixed(char out[NUMBER_BYTES], double number, int places) {
    double scale = 1;
    for (int i = 0; i < places; i++)
        scale *= 10;
    char digits[NUMBER_BYTES], *end = digits + sizeof digits, *at = end;
    *--at = '\0';
    long long rest = llrint(fabs(number) * scale);
    for (int i = 0; rest > 0 || i <= places; i++, rest /= 10) {
        if (i == places && i > 0)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (signbit(number))
        *--at = '-';
    return spell(out, at);
}

static bool is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

bool number_read_special(const char *word, size_t length, double *number) {
    bool negative = length > 0 && *word == '-';
    if (negative || (length > 0 && *word == '+')) {
        word++;
        length--;
    }
    if (is_word(word, length, "nan"))
        *number = NAN;
    else if (is_word(word, length, "inf") || is_word(word, length, "infinity"))
        *number = negative ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}

bool number_read(const char *string, double *number) {
    char *end;
    *number = strtod(string, &end);
    return end > string && !*end && !string[strspn(string, "+-.0123456789eE")] && isfinite(*number);
}
