/* The shortest decimal that reads back as a given double. */
#pragma once

#include <stdint.h>

enum { DECIMAL_DIGITS = 17 };

/* d.dddd... x 10^exponent. There are always DECIMAL_DIGITS, of which the last may be zeros. */
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

/* For a finite number above 0. Of several that are equally short, the nearest. */
Decimal decimal_shortest(double);
