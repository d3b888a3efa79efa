/* Cells as numbers. */
#include "table/cell.h"

#include "math/rng.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static bool read_text(const char *text, CellNumber *number) {
    return cell_number((Cell){text, strlen(text)}, number);
}

static void expect_as_strtod(const char *text) {
    CellNumber number;
    double expected = strtod(text, NULL);
    if (!read_text(text, &number) || number.value != expected)
        fail_msg("%s was read as %.17g", text, number.value);
}

static void numbers_are_rounded_as_strtod_does(void **state) {
    (void)state;
    static const char *const edges[] = {"9007199254740993",
                                        "9007199254740992.5",
                                        "4.9e-324",
                                        "1.7976931348623157e308",
                                        "18446744073709551616",
                                        "0.000000000000000000012345",
                                        "0.18446744073709551617",
                                        "00018446744073709551617",
                                        "1e-999",
                                        "5.",
                                        ".5",
                                        "+1E+2"};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        expect_as_strtod(edges[i]);
    Rng rng = rng_stream(1, 0);
    for (int i = 0; i < 200000; i++) {
        char text[128];
        double x = (rng_uniform(&rng) - 0.5) * pow(10, i % 31 - 15);
        snprintf(text, sizeof text, i % 2 ? "%.*g" : "%.*f", 1 + i % 23, x);
        expect_as_strtod(text);
        /* As near as 19 digits come to halfway between two doubles. */
        snprintf(text, sizeof text, "%.19Lg", ((long double)x + nextafter(x, 1e300)) / 2);
        expect_as_strtod(text);
    }
}

static void spellings_show_their_decimal_mark(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double value;
        char mark;
        bool is_ambiguous;
    } cases[] = {
        {"12", 12, 0, false},
        {"1,5", 1.5, ',', false},
        {"1,234", 1.234, ',', true},
        {"-1.234", -1.234, '.', true},
        {"0,234", 0.234, ',', false},
        {"1234,567", 1234.567, ',', false},
        {"1,234.5", 1234.5, '.', false},
        {"1.234,567", 1234.567, ',', false},
        {"1.234.567", 1234567, ',', false},
        {"1 234", 1234, 0, false},
        {"1\u00a0234,5", 1234.5, ',', false},
        {"1'234.5", 1234.5, '.', false},
        {"\u22122", -2, 0, false},
        {"1,234E-2", 0.01234, ',', false},
        {"True", 1, 0, false},
        {"FALSE", 0, 0, false},
        {"-inf", -INFINITY, 0, false},
    };
    CellNumber number;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!read_text(cases[i].text, &number) || number.value != cases[i].value ||
            number.mark != cases[i].mark || number.is_ambiguous != cases[i].is_ambiguous)
            fail_msg("%s was misread", cases[i].text);
    }
    static const char *const texts[] = {"",         "-",    ".",        "1e",    "1e999",
                                        "0x10",     "NaN",  "1.2.2020", "12%",   "1,23,456",
                                        "1,234,56", "1 23", "--1",      "-true", "1.5.2"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (read_text(texts[i], &number))
            fail_msg("%s was read as %g", texts[i], number.value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_rounded_as_strtod_does),
        cmocka_unit_test(spellings_show_their_decimal_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
