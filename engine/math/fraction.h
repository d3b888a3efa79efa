/* The continued fraction of the incomplete beta and gamma functions, for scalars or SIMD lanes: the
 * including file first defines `Lanes`, as math/one_lane.h does. It is that of DiDonato and Morris
 * (1992, ACM TOMS 18, eq. 40), which does not cancel when one shape is huge; the gamma function's
 * two tails are its limits as one shape grows. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* A number and its derivatives by the two shapes. */
typedef struct {
    Lanes value, by_a, by_b;
} Dual;

static inline Dual plus(Dual x, Dual y) {
    return (Dual){x.value + y.value, x.by_a + y.by_a, x.by_b + y.by_b};
}

static inline Dual shifted(Dual x, Lanes offset) {
    return (Dual){x.value + offset, x.by_a, x.by_b};
}

static inline Dual scaled(Dual x, Lanes factor) {
    return (Dual){x.value * factor, x.by_a * factor, x.by_b * factor};
}

static inline Dual times(Dual x, Dual y) {
    return (Dual){x.value * y.value, x.by_a * y.value + x.value * y.by_a,
                  x.by_b * y.value + x.value * y.by_b};
}

static inline Dual over(Dual x, Dual y) {
    Lanes inverse = 1 / y.value, ratio = x.value * inverse;
    return (Dual){ratio, (x.by_a - ratio * y.by_a) * inverse, (x.by_b - ratio * y.by_b) * inverse};
}

/* A tail from 0 to x of the beta distribution. */
typedef struct {
    Dual a, bx;
    Dual lambda;     /* a (1 - x) - b x */
    Lanes x, y;      /* y = 1 - x */
    bool infinite_a; /* in effect, and in every lane, which saves most of the work */
} Fraction;

static inline Fraction beta_fraction(Lanes a, Lanes b, Lanes x, Lanes y) {
    const Lanes zero = {0};
    return (Fraction){{a, zero + 1, zero}, {b * x, zero, x}, {a * y - b * x, y, -x}, x, y, false};
}

/* `above` is 1 for the upper tail, where a is infinite, and 0 for the lower, where x is 0 and bx
 * stays finite. The derivative by the shape is by_a. */
static inline Fraction gamma_fraction(Lanes shape, Lanes at, Lanes above) {
    const Lanes zero = {0}, below = 1 - above, sign = below - above;
    return (Fraction){{lanes_choose(above != 0, zero + 0x1p300, shape), below, zero},
                      {lanes_choose(above != 0, shape, at), above, zero},
                      {sign * (shape - at), sign, zero},
                      above,
                      below,
                      !lanes_differ(below, zero)};
}

static inline __attribute__((always_inline)) void
fraction_terms(const Fraction *f, int step, Dual *numerator, Dual *denominator) {
    const Lanes m = (double)step - (Lanes){0};
    Dual rest = scaled(shifted(f->bx, -m * f->x), m); /* m (b - m) x */
    Dual excess = shifted(f->lambda, 1 + m * (1 + f->y));
    if (f->infinite_a) {
        *numerator = rest;
        *denominator = shifted(excess, m);
        return;
    }
    *denominator = times(over(shifted(f->a, m), shifted(f->a, 2 * m + 1)), excess);
    if (step == 0)
        return;
    Dual width = shifted(f->a, 2 * m - 1), lower = shifted(f->a, m - 1);
    Dual total = plus(scaled(lower, f->x), f->bx); /* (a + b + m - 1) x */
    *numerator = times(times(over(lower, width), over(total, width)), rest);
    *denominator = plus(*denominator, shifted(over(rest, width), m));
}

/* b_0 + a_1 / (b_1 + a_2 / ...), by Steed's sum of differences. With a whole b the value ends
 * before its derivative does, so that is tested too. */
static inline Dual fraction_sum(const Fraction *f, bool differentiate) {
    /* At the mean it needs about 6 a^(1/3) steps, so this serves shapes up to 1e12. */
    enum { MAX_STEPS = 100000 };
    const Lanes zero = {0};
    const Dual one = {zero + 1, zero, zero};
    Dual numerator, denominator, sum;
    fraction_terms(f, 0, &numerator, &sum);
    fraction_terms(f, 1, &numerator, &denominator);
    Dual d = over(one, denominator), step = times(numerator, d);
    for (int m = 2; m < MAX_STEPS; m++) {
        sum = plus(sum, step);
        Lanes size = lanes_abs(step.value);
        if (differentiate)
            size += lanes_abs(step.by_a) + lanes_abs(step.by_b);
        Lanes going = lanes_choose(size > 0.25 * DBL_EPSILON * sum.value, one.value, zero);
        if (!lanes_differ(going, zero))
            return sum;
        fraction_terms(f, m, &numerator, &denominator);
        Dual carried = times(numerator, d);
        d = over(one, plus(denominator, carried));
        step = times(scaled(times(carried, d), -going), step);
    }
    return scaled(sum, zero + NAN);
}
