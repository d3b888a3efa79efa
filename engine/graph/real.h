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

static inline Real real_of_bits(uint64_t bits) {
    Real x;
    memcpy(&x, &bits, sizeof x);
    return x;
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

/* What a real holds until it is assigned: a plain NaN, whose payload is the line of its
 * declaration. Arithmetic carries the payload along, so a message can say where a NaN came from. */
static inline Real real_unassigned(int line) {
    return real_of_bits(UINT64_C(0x7FF8) << 48 | (uint32_t)line);
}

/* That line, or 0 for any other value. */
static inline int real_unassigned_line(Real x) {
    return (real_bits(x) >> 32 & INT32_MAX) == 0x7FF80000 ? (int)(real_bits(x) & INT32_MAX) : 0;
}

/* A symbol that belongs to no graph; it only marks a cell as not constant. */
static inline Real real_placeholder(void) {
    return real_of_bits(REAL_SYMBOL_TAG << 48);
}
