/* Reading decimal digits as a double, several times as fast as strtod, which would take most of the
 * time for large data. */
#pragma once

#include "base/macros.h"

#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Appends the digits at `at` to *digits, and returns their end. */
static inline const char *digits_take(const char *at, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; is_digit(*at); at++)
        sum = 10 * sum + (uint64_t)(*at - '0');
    *digits = sum;
    return at;
}

/* Whether the digits from `start` to `end` fit in 64 bits. `mark` is a point among them, or `end`.
 */
static inline bool digits_fit(const char *start, const char *mark, const char *end) {
    enum { MOST = 19 };
    while (end - start > MOST && (*start == '0' || start == mark))
        start++;
    return end - start - (start < mark && mark < end) <= MOST;
}

/* digits x 10^power, where one operation on exact operands gives it (Clinger 1990). Rounding a long
 * double again is wrong only if it lies halfway between two doubles. */
static inline bool digits_scale(uint64_t digits, long power, double *value) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (labs(power) >= (long)COUNT_OF(tens))
        return false;
    double ten = tens[labs(power)];
    if (digits <= (uint64_t)1 << DBL_MANT_DIG) {
        *value = power < 0 ? (double)digits / ten : (double)digits * ten;
        return true;
    }
    long double wide = power < 0 ? (long double)digits / ten : (long double)digits * ten;
    *value = (double)wide;
    long double mirrored = wide + (wide - *value);
    return LDBL_MANT_DIG >= 64 && (wide == *value || mirrored != (double)mirrored);
}
