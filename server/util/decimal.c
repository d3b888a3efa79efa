/* By the method of Giulietti, "The Schubfach way to render doubles" (2020). A power of ten is
 * chosen so that the reals that round to the double, scaled by it, span at least one integer and at
 * most one multiple of ten. The answer is that multiple if there is one, or the nearest integer. */
#include "util/decimal.h"

#include <stdbool.h>
#include <string.h>

typedef unsigned __int128 Wide;

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1075, LEAST_POWER = -292, MOST_POWER = 324 };
enum { LIMBS = 20 }; /* enough that every power, moved up by whole limbs, reaches the third */

/* The leading 128 bits of each power of ten, rounded up. */
static Wide powers[MOST_POWER - LEAST_POWER + 1];

/* Of a number whose lowest limb comes first. `is_cut` says that it has lost a fraction. */
static Wide leading_bits(const uint64_t limbs[LIMBS], bool is_cut) {
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int spare = __builtin_clzll(limbs[top]);
    Wide rest = (Wide)limbs[top - 2] << spare;
    Wide bits = ((Wide)limbs[top] << 64 | limbs[top - 1]) << spare | rest >> 64;
    for (int i = 0; i < top - 2; i++)
        is_cut |= limbs[i] != 0;
    return bits + (is_cut || (uint64_t)rest);
}

__attribute__((constructor)) static void fill_powers(void) {
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = UINT64_C(1) << 63};
    for (int power = 0; power <= MOST_POWER; power++) {
        powers[power - LEAST_POWER] = leading_bits(rising, false);
        if (power > 0 && -power >= LEAST_POWER)
            powers[-power - LEAST_POWER] = leading_bits(falling, true);
        Wide carry = 0, rest = 0;
        for (int low = 0, high = LIMBS - 1; low < LIMBS; low++, high--) {
            carry = (carry >> 64) + (Wide)rising[low] * 10;
            rising[low] = (uint64_t)carry;
            rest = rest % 10 << 64 | falling[high];
            falling[high] = (uint64_t)(rest / 10);
        }
    }
}

/* power x factor / 2^128, made odd unless it is whole, so that comparisons with even numbers are
 * exact. */
static inline uint64_t scale(Wide power, uint64_t factor) {
    Wide product = (power >> 64) * factor + ((Wide)(uint64_t)power * factor >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

Decimal decimal_shortest(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    uint64_t fraction = bits & ((UINT64_C(1) << FRACTION_BITS) - 1);
    int biased = (int)(bits >> FRACTION_BITS);
    /* The number is c 2^q. Below a power of two, doubles are twice as close. */
    uint64_t c = fraction | (uint64_t)(biased > 0) << FRACTION_BITS;
    int q = biased + (biased == 0) - EXPONENT_BIAS;
    bool is_lopsided = fraction == 0 && biased > 1;

    /* k is floor(log10 of the interval's width). The constants are log10 2, log10 4/3 and log2 10,
     * in fixed point. */
    int k = (q * 315653 - (is_lopsided ? 131008 : 0)) >> 20;
    int shift = q + (-k * 1741647 >> 19) + 1;
    Wide power = powers[-k - LEAST_POWER];

    /* These three count quarters of 10^k. The ends belong to the interval if c is even. */
    uint64_t low = scale(power, (4 * c - 2 + is_lopsided) << shift) + c % 2;
    uint64_t high = scale(power, (4 * c + 2) << shift) - c % 2;
    uint64_t middle = scale(power, 4 * c << shift);

    uint64_t below = middle / 4, tens = high / 40 * 10;
    bool rounds_up = (4 * below < low) | ((middle % 4 + below % 2 > 2) & (4 * below + 4 <= high));
    uint64_t takes_tens = -(uint64_t)(4 * tens >= low); /* a branch would often be mispredicted */
    Decimal decimal = {(tens & takes_tens) | ((below + rounds_up) & ~takes_tens),
                       k + DECIMAL_DIGITS - 1};
    do { /* only subnormal numbers go round again */
        uint64_t is_short = decimal.digits < UINT64_C(10000000000000000);
        decimal.digits *= 1 + 9 * is_short;
        decimal.exponent -= (int)is_short;
    } while (decimal.digits < UINT64_C(10000000000000000));
    return decimal;
}
