#include "base/macros.h"
#include "math/rng.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* From the state {1, 2, 3, 4}, the first is rotate(1 + 4, 23) + 1. */
static void bits_are_xoshiro(void **state) {
    (void)state;
    Rng rng = {{1, 2, 3, 4}};
    assert_int_equal(rng_bits(&rng), 41943041);
    assert_int_equal(rng_bits(&rng), 58720359);
    assert_int_equal(rng_bits(&rng), 3588806011781223);
}

static void uniforms_exclude_both_ends(void **state) {
    (void)state;
    Rng lowest = {{0, 1, 0, 0}}, highest = {{0, 1, 0, UINT64_MAX}};
    assert_true(rng_uniform(&lowest) == 0x1p-53);
    assert_true(rng_uniform(&highest) == 1 - 0x1p-53);
}

static void neighbouring_streams_are_uncorrelated(void **state) {
    (void)state;
    enum { COUNT = 100000 };
    double sums[3] = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        Rng base = rng_stream(i, 0),
            others[] = {rng_stream(i + 1, 0), rng_stream(i, 1), rng_stream(0, i)};
        double z = rng_normal(&base);
        for (size_t k = 0; k < COUNT_OF(others); k++)
            sums[k] += z * rng_normal(&others[k]);
    }
    for (size_t k = 0; k < COUNT_OF(sums); k++)
        assert_true(fabs(sums[k]) < 4.5 * sqrt(COUNT));
}

/* Bins fine enough to see the ziggurat's wedges, out to beyond the start of its tail. */
static void normals_fill_their_bins(void **state) {
    (void)state;
    enum { BINS = 440, PER_UNIT = 50, COUNT = 20000000 };
    static double counts[BINS];
    Rng rng = rng_stream(1, 0);
    for (int i = 0; i < COUNT; i++) {
        int bin = (int)(rng_normal(&rng) * PER_UNIT + 0.5 * BINS);
        counts[MIN(MAX(bin, 0), BINS - 1)]++;
    }
    double chi_square = 0, below = 0;
    for (int bin = 0; bin < BINS; bin++) {
        double edge = (bin + 1 - 0.5 * BINS) / PER_UNIT;
        double cdf = bin < BINS - 1 ? 0.5 * erfc(-edge / M_SQRT2) : 1;
        double expected = COUNT * (cdf - below);
        chi_square += (counts[bin] - expected) * (counts[bin] - expected) / expected;
        below = cdf;
    }
    assert_true(fabs(chi_square - (BINS - 1)) < 4 * sqrt(2 * (BINS - 1)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_are_xoshiro),
        cmocka_unit_test(uniforms_exclude_both_ends),
        cmocka_unit_test(neighbouring_streams_are_uncorrelated),
        cmocka_unit_test(normals_fill_their_bins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
