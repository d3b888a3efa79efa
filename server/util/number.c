#include "util/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define STB_SPRINTF_IMPLEMENTATION
#define STB_SPRINTF_NOUNALIGNED
#include <stb/stb_sprintf.h>

static size_t spell(char *out, const char *word) {
    return (size_t)(stpcpy(out, word) - out);
}

/* Not for 0. Quicker than a format string, and counts fill most of a progress reply. */
static size_t spell_integer(char *out, long long integer) {
    size_t length = integer < 0;
    unsigned long long rest = (unsigned long long)llabs(integer);
    for (unsigned long long left = rest; left > 0; left /= 10)
        length++;
    out[0] = '-';
    out[length] = '\0';
    for (char *at = out + length; rest > 0; rest /= 10)
        *--at = (char)('0' + rest % 10);
    return length;
}

/* Whether 15 digits read back as this positive number, as they do for any that a person typed. */
static bool is_short(double size) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (size < 1e-7 || size >= 1e14) {
        char digits[NUMBER_BYTES];
        stbsp_sprintf(digits, "%.15g", size);
        return strtod(digits, NULL) == size;
    }
    int places = 14 - (int)floor(ilogb(size) * (M_LN2 / M_LN10));
    places -= size * tens[places] >= 1e15;
    /* Both terms are exact, so the quotient is what a reader would get (Clinger 1990). */
    return rint(size * tens[places]) / tens[places] == size;
}

size_t number_format(char out[NUMBER_BYTES], double number) {
    if (!isfinite(number))
        return spell(out, isnan(number) ? "NaN" : number > 0 ? "Inf" : "-Inf");
    /* Readers that tell integers from reals would drop the sign of "-0". */
    if (number == 0)
        return spell(out, signbit(number) ? "-0.0" : "0");
    if (fabs(number) < 1e15 && number == (double)(long long)number)
        return spell_integer(out, (long long)number);
    return (size_t)stbsp_sprintf(out, is_short(fabs(number)) ? "%.15g" : "%.17g", number);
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
