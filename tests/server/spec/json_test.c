/* Properties of JSON in and out: numbers keep their bits, and damage is caught. */
#include "math/rng.h"
#include "spec/data.h"
#include "util/json.h"
#include "util/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const DocumentLimits limits = {(size_t)1 << 28, 16};

/* Any bit pattern, a typical draw, a short decimal, a neighbour of a power of two or ten, or a
 * number just above a power of ten, where 17 digits have least to spare. */
static double some_number(Rng *rng) {
    uint64_t bits = rng_bits(rng), kind = rng_bits(rng) % 6;
    double any, towards = bits >> 63 ? INFINITY : 0;
    memcpy(&any, &bits, sizeof any);
    return kind == 0   ? (isnan(any) ? -0.0 : any)
           : kind == 1 ? rng_normal(rng)
           : kind == 2 ? (double)(bits % 2000000) / 1000 - 1000
           : kind == 4 ? pow(10, (double)(bits % 40) - 20) * (1 + 0.02 * rng_uniform(rng))
           : kind == 3 ? nextafter(ldexp(1, (int)(bits % 2098) - 1074), towards)
                       : nextafter(pow(10, (double)(bits % 600) - 300), towards);
}

static void numbers_survive_writing_reading_and_storing(void **state) {
    (void)state;
    enum { COUNT = 200000 };
    static double values[COUNT];
    Rng rng = rng_stream(1, 0);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = some_number(&rng);
    values[0] = -0.0;
    Text text = {0};
    json_begin_object(&text, NULL);
    json_begin_array(&text, "x");
    for (size_t row = 0; row < COUNT; row += 100)
        json_numbers(&text, NULL, values + row, 100);
    json_end_array(&text);
    json_end_object(&text);

    Arena arena = {0};
    Error error;
    DataSet read = {0}, loaded = {0};
    Codec saved = {0};
    const cJSON *root = document_read(&arena, text.bytes, text.length, "", limits, &error);
    assert_non_null(root);
    assert_true(data_read_set(&arena, root, NULL, 0, &read, &error));
    assert_true(data_save(&read, &saved, &error));
    assert_true(data_load(&arena, saved.bytes, saved.size, &loaded, &error));
    assert_string_equal(loaded.items[0].name, "x");
    assert_int_equal(loaded.items[0].dims[1], 100);
    assert_memory_equal(loaded.items[0].values, values, sizeof values);
    for (size_t size = 0; size < 100; size++)
        assert_false(data_load(&arena, saved.bytes, size, &loaded, &error));
    free(saved.bytes);
    text_free(&text);
    arena_free(&arena);
}

static void decimals_are_read_as_strtod_reads_them(void **state) {
    (void)state;
    Rng rng = rng_stream(2, 0);
    for (int i = 0; i < 50000; i++) {
        char text[64];
        double size = pow(10, (double)(rng_bits(&rng) % 30) - 9);
        snprintf(text, sizeof text, "[%.*f]", (int)(rng_bits(&rng) % 26), size * rng_normal(&rng));
        Arena arena = {0};
        Error error;
        size_t count = 0;
        const double *read =
            document_packed(document_read(&arena, text, strlen(text), "", limits, &error), &count);
        double wanted = strtod(text + 1, NULL);
        assert_int_equal(count, 1);
        assert_memory_equal(read, &wanted, sizeof wanted);
        arena_free(&arena);
    }
}

static void nested_lists_give_their_shape_or_the_place_of_their_fault(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[[1]]", "[[1]]"},
        {"[ [1, 2] ,\n[3, 4], [5, 6] ]", "[[1,2],[3,4],[5,6]]"},
        {"[[[1, 2], [3, 4]], [[5, true], [7, 8]]]", "[[[1,2],[3,4]],[[5,1],[7,8]]]"},
        {"[[], []]", "[[],[]]"},
        {"[[1, 2], [3], [4, 5, 6]]", "[2]"},
        {"[[1, 2], [3, null]]", "[2,2]"},
        {"[[[1], [2]], [[3], [4], [5]]]", "[2]"},
        {"[[[1], [2]], [[3, 4], [5, 6]]]", "[2,1]"},
        {"[[1, 2], [[3], [4]]]", "[2,1]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arena arena = {0};
        Error error;
        DataItem item = {0};
        Text text = {0};
        const cJSON *root =
            document_read(&arena, cases[i][0], strlen(cases[i][0]), "", limits, &error);
        assert_non_null(root);
        bool is_read = data_read_numbers(&arena, root, "", &item, &error);
        if (is_read)
            data_write_item(&text, NULL, &item);
        assert_string_equal(is_read ? text.bytes : error.field, cases[i][1]);
        text_free(&text);
        arena_free(&arena);
    }
}

static void short_numbers_are_written_short(void **state) {
    (void)state;
    const char *spellings[] = {"0.1",
                               "0.8",
                               "-3",
                               "1e-07",
                               "1234.56",
                               "1.0000000000000002",
                               "-Inf",
                               "0.7999999999999999",
                               "5e-324",
                               "1e+23",
                               "100000000",
                               "1e+15",
                               "9007199254740994",
                               "0.00012345678901234567"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        char text[NUMBER_BYTES];
        number_format(text, strtod(spellings[i], NULL));
        assert_string_equal(text, spellings[i]);
    }
    Rng rng = rng_stream(2, 0);
    for (int i = 0; i < 100000; i++) {
        char typed[NUMBER_BYTES], text[NUMBER_BYTES];
        double any = (1 + 9 * rng_uniform(&rng)) * pow(10, i % 2 ? i % 31 - 12 : i % 601 - 300);
        snprintf(typed, sizeof typed, "%.*g", 1 + (int)(rng_bits(&rng) % 15), any);
        double number = strtod(typed, NULL);
        snprintf(typed, sizeof typed, "%.15g", number);
        number_format(text, number);
        assert_string_equal(text, typed);
    }
}

static int significant_digits(const char *text) {
    const char *first = text + strspn(text, "-0."), *end = first + strcspn(first, "e");
    while (strchr("0.", end[-1]))
        end--;
    return (int)(end - first) - (memchr(first, '.', (size_t)(end - first)) != NULL);
}

/* The C library is the judge: its digits are correctly rounded at any precision. */
static void expect_shortest(double number) {
    char text[NUMBER_BYTES], other[NUMBER_BYTES];
    size_t length = number_format(text, number);
    assert_int_equal(length, strlen(text));
    int digits = significant_digits(text);
    snprintf(other, sizeof other, "%.*e", MAX(digits - 2, 0), number);
    if (strtod(text, NULL) != number || (digits > 1 && strtod(other, NULL) == number))
        fail_msg("%a is written as %s", number, text);
    snprintf(other, sizeof other, "%.*e", digits - 1, number);
    if (strtod(other, NULL) == number && strtold(other, NULL) != strtold(text, NULL))
        fail_msg("%a is written as %s, but %s is nearer", number, text, other);
}

static void numbers_are_the_shortest_and_nearest(void **state) {
    (void)state;
    Rng rng = rng_stream(4, 0);
    for (int exponent = -1073; exponent < 1024; exponent++) {
        double power = ldexp(1, exponent);
        expect_shortest(power);
        expect_shortest(nextafter(power, 0));
        expect_shortest(-nextafter(power, INFINITY));
        for (int i = 0; i < (abs(exponent) < 70 ? 200 : 10); i++)
            expect_shortest(power * (1 + rng_uniform(&rng)));
    }
}

static void fixed_numbers_are_those_of_printf(void **state) {
    (void)state;
    Rng rng = rng_stream(5, 0);
    for (int i = 0; i < 20000; i++) {
        int places = i % 20;
        double number = rng_normal(&rng) * pow(10, i / 20 % 10 - 2 - places);
        char text[NUMBER_BYTES], wanted[NUMBER_BYTES];
        assert_int_equal(number_format_fixed(text, number, places),
                         snprintf(wanted, sizeof wanted, "%.*f", places, number));
        assert_string_equal(text, wanted);
    }
}

static void extremes_read_back(void **state) {
    (void)state;
    const double extremes[] = {DBL_TRUE_MIN, 3 * DBL_TRUE_MIN, DBL_MIN - DBL_TRUE_MIN,
                               DBL_MIN,      DBL_MAX,          -DBL_MAX,
                               1e-7,         1e14 - 0.25,      0x1p53 + 2};
    for (size_t i = 0; i < COUNT_OF(extremes); i++) {
        char text[NUMBER_BYTES];
        number_format(text, extremes[i]);
        assert_true(strtod(text, NULL) == extremes[i]);
    }
}

static void damaged_text_is_read_or_refused(void **state) {
    (void)state;
    static const char whole[] = "{\"a\": [[1, 2.5e1], [NaN, \"-inf\"]], \"b\\u00e9\": -Infinity, "
                                "\"c\": [true, [], {\"d\": null}], \"\xC3\xA9\": [0]}";
    static const char pieces[] = "[]{},:\"\\ 0-.eN\xFF";
    Rng rng = rng_stream(3, 0);
    int accepted = 0, tries = 20000;
    for (int i = 0; i < tries; i++) {
        char text[sizeof whole];
        memcpy(text, whole, sizeof whole);
        for (int change = 0; change <= i % 3; change++)
            text[rng_bits(&rng) % sizeof text] = pieces[rng_bits(&rng) % sizeof pieces];
        size_t length = i % 10 ? sizeof text - 1 : rng_bits(&rng) % sizeof text;
        Arena arena = {0};
        Error error = {0};
        DataSet set;
        const cJSON *root = document_read(&arena, text, length, "", limits, &error);
        if (cJSON_IsObject(root))
            accepted += data_read_set(&arena, root, NULL, 0, &set, &error);
        assert_true(root || error.kind == ERROR_MALFORMED);
        arena_free(&arena);
    }
    assert_in_range(accepted, tries / 100, tries / 2);
}

static void strings_are_written_as_valid_utf8(void **state) {
    (void)state;
    Text text = {0};
    json_string(&text, NULL, "\"\\\n\x1B \xC3\xA9 \xC0\x80 \xED\xA0\x80 \xE2\x82");
#define BAD "\xEF\xBF\xBD"
    assert_string_equal(text.bytes,
                        "\"\\\"\\\\\\n\\u001b \xC3\xA9 " BAD BAD " " BAD BAD BAD " " BAD BAD "\"");
    text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_survive_writing_reading_and_storing),
        cmocka_unit_test(decimals_are_read_as_strtod_reads_them),
        cmocka_unit_test(nested_lists_give_their_shape_or_the_place_of_their_fault),
        cmocka_unit_test(short_numbers_are_written_short),
        cmocka_unit_test(numbers_are_the_shortest_and_nearest),
        cmocka_unit_test(fixed_numbers_are_those_of_printf),
        cmocka_unit_test(extremes_read_back),
        cmocka_unit_test(damaged_text_is_read_or_refused),
        cmocka_unit_test(strings_are_written_as_valid_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
