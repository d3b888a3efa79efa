/* A Stan scalar, real or integer: a plain number, or a symbol for something that depends on the
 * inputs of a graph. Symbols are NaNs with a reserved payload, so an array of plain Reals is an
 * array of doubles. Never do C arithmetic on a symbol. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    double number;
} Real;

#define REAL_SYMBOL_TAG UINT64_C(0x7FFD)

static inline uint64_t real_bits(Real x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline Real real_constant(double number) {
    return (Real){number};
}

static inline bool real_is_constant(Real x) {
    return real_bits(x) >> 48 != REAL_SYMBOL_TAG;
}

/* Whether x is this plain number. */
static inline bool real_is(Real x, double number) {
    return x.number == number;
}

static inline bool real_same(Real a, Real b) {
    return real_bits(a) == real_bits(b);
}

/* A symbol that belongs to no graph; it only marks a cell as not constant. */
static inline Real real_placeholder(void) {
    uint64_t bits = REAL_SYMBOL_TAG << 48;
    Real x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
