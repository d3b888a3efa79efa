/* The source line under an error, the front end's limits, and damaged programs. */
#include "lang/lang.h"
#include "lang/source.h"
#include "math/rng.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static Arena arena;

static int free_arena(void **state) {
    (void)state;
    arena_free(&arena);
    return 0;
}

static Error outcome(const char *source) {
    Arena own = {0};
    Error error = {0};
    bool accepted = stan_parse(&own, source, &error) != NULL;
    arena_free(&own);
    assert_true(accepted == (error.kind == ERROR_NONE));
    return error;
}

/* The piece may have a %d, for its number. */
static const char *repeat(const char *piece, int count) {
    size_t room = (strlen(piece) + 8) * (size_t)count + 1, used = 0;
    char *text = ARENA_NEW(&arena, char, room);
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(text + used, room - used, piece, i);
    return text;
}

static void assert_utf8(const char *text) {
    for (int code_point; *text;) {
        text += source_character(text, &code_point);
        assert_true(code_point > 0);
    }
}

static void the_caret_stands_under_the_fault(void **state) {
    (void)state;
    static const struct {
        const char *source, *excerpt;
        Position position;
    } cases[] = {
        {"model { $ }", "\n 1 | model { $ }\n   |         ^", {1, 9}},
        {"\xEF\xBB\xBF$", "\n 1 | $\n   | ^", {1, 1}},
        {"model {\r\n\r\n\t \t$;\r\n}", "\n 3 | \t \t$;\n   | \t \t^", {3, 4}},
        {"// a\r/* b\n*/ $\r", "\n 3 | */ $\n   |    ^", {3, 4}},
        {"/*\xC3\xA9\xE2\x82\xAC*/$", "\n 1 | /*\xC3\xA9\xE2\x82\xAC*/$\n   |       ^", {1, 7}},
        {"/*\xE9\x1B\xA9*/$", "\n 1 | /*??\?*/$\n   |        ^", {1, 8}},
        {"\n\n\n\n\n\n\n\n\nmodel\n", "\n 10 | model\n    |      ^", {10, 6}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = outcome(cases[i].source);
        stan_show_position(cases[i].source, &error);
        assert_string_equal(strchr(error.message, '\n'), cases[i].excerpt);
        assert_memory_equal(&error.position, &cases[i].position, sizeof(Position));
    }
}

static void long_lines_and_messages_are_cut_between_characters(void **state) {
    (void)state;
    static const char *const fillers[] = {"x", "\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x8E\xB2"};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        for (int before = 0; before < 300; before += 7) {
            const char *source =
                arena_printf(&arena, "%s$%s", repeat(fillers[i], before), repeat(fillers[i], 300));
            Error error;
            error_set(&error, ERROR_REJECTED, "%s", repeat(fillers[i], 760 / (int)(i + 1)));
            error.position = (Position){1, before + 1};
            stan_show_position(source, &error);
            assert_utf8(error.message);
            const char *at = strchr(error.message, '\n'), *caret = strrchr(error.message, '\n');
            for (int code_point; *caret == '\n' || *caret == ' ' || *caret == '|'; caret++)
                at += source_character(at, &code_point);
            assert_string_equal(caret, "^");
            assert_int_equal(*at, '$');
        }
    }
}

static void no_position_adds_nothing(void **state) {
    (void)state;
    Error error;
    error_set(&error, ERROR_DATA, "cause");
    stan_show_position("model {}", &error);
    error.position = (Position){2, 1};
    stan_show_position("model {}", &error);
    assert_string_equal(error.message, "cause");
}

static void depth_is_bounded(void **state) {
    (void)state;
    static const char *const shapes[][5] = {
        {"print(", "(", "1", ")", ");"},
        {"print(", "", "1", " + 1", ");"},
        {"print(", "-", "1", "", ");"},
        {"print(", "1 ^ ", "1", "", ");"},
        {"print(", "exp(", "1", ")", ");"},
        {"print(", "1 ? 1 : ", "1", "", ");"},
        {"print(", "", "[1]", "'", ");"},
        {"array[1] int k; print(", "k[", "1", "]", ");"},
        {"vector[1] v; print(", "", "v", "[:]", ");"},
        {"", "{", "", "}", ""},
        {"", "if (1) ; else ", ";", "", ""},
        {"", "for (n%d in 1:2) ", ";", "", ""},
    };
    static const int depths[] = {STAN_MAX_DEPTH - 5, STAN_MAX_DEPTH + 1, 20 * STAN_MAX_DEPTH};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        for (size_t k = 0; k < COUNT_OF(depths); k++) {
            const char *const *s = shapes[i];
            Error error =
                outcome(arena_printf(&arena, "model { %s%s%s%s%s }", s[0], repeat(s[1], depths[k]),
                                     s[2], repeat(s[3], depths[k]), s[4]));
            assert_int_equal(error.kind, k == 0 ? ERROR_NONE : ERROR_LIMIT);
        }
        arena_free(&arena);
    }
}

static ErrorKind kind_with(const char *before, const char *piece, int count, const char *after) {
    return outcome(arena_printf(&arena, "%s%s%s", before, repeat(piece, count), after)).kind;
}

static void sizes_are_bounded(void **state) {
    (void)state;
    for (int over = 0; over <= 1; over++) {
        ErrorKind kind = over ? ERROR_LIMIT : ERROR_NONE;
        assert_int_equal(
            kind_with("", "                ", STAN_MAX_SOURCE_BYTES / 16, over ? " " : ""), kind);
        assert_int_equal(kind_with("data { int ", "n", STAN_MAX_NAME_LENGTH + over, "; }"), kind);
        assert_int_equal(
            kind_with("data { array[", "1, ", MAX_RANK - 2 + over, "1] vector[1] v; }"), kind);
    }
    const char *widest =
        arena_printf(&arena, "data { array[%s1] int k; }", repeat("1, ", MAX_RANK - 1));
    assert_int_equal(kind_with(widest, "", 0, "model { print({k}); }"), ERROR_LIMIT);
    assert_int_equal(kind_with(widest, "", 0, "model { print(rep_array(k, 1)); }"), ERROR_LIMIT);
    assert_int_equal(kind_with("model {", "real x%d;", 20000, "x0 = x19999; }"), ERROR_NONE);
}

static void overloads_are_bounded(void **state) {
    (void)state;
    const char *source = "functions {";
    for (int i = 0; i <= STAN_MAX_OVERLOADS; i++) {
        if (i == STAN_MAX_OVERLOADS)
            assert_int_equal(kind_with(source, "", 0, "}"), ERROR_NONE);
        source = arena_printf(&arena, "%svoid f(%s%sint z) {}", source, repeat("int i%d,", i % 16),
                              repeat("real r%d,", i / 16));
    }
    assert_int_equal(kind_with(source, "", 0, "}"), ERROR_LIMIT);
}

static const char SAMPLE[] =
    "functions { real d_lpdf(vector y, data real s) { return -dot_self(y) / s; } }\n"
    "data { int<lower=0> N; array[N] int k; } // \xC3\xA9\n"
    "parameters { vector<offset=1>[N] v; cov_matrix[2] S; }\n"
    "model { v[k] ~ d(2.5e0); for (n in 1:N) if (n % 2) v[n] ~ normal(S[1, 1], 1) T[0, ]; }\n"
    "generated quantities { matrix[2, 2] m = [[1, 2], S[1]]'; m[:, 1] *= 2; print(\"m\", m); }";

static void the_callers_budget_is_kept(void **state) {
    (void)state;
    for (size_t limit = 0;; limit += 4096) {
        Budget budget = {.limit = limit};
        Arena own = {.budget = &budget};
        Error error;
        bool accepted = stan_parse(&own, SAMPLE, &error) != NULL;
        assert_ptr_equal(own.budget, &budget);
        assert_true(budget.used <= limit);
        arena_free(&own);
        assert_int_equal(budget.used, 0);
        if (accepted)
            return;
        assert_int_equal(error.kind, ERROR_LIMIT);
    }
}

static void damaged_programs_get_a_place_and_a_caret(void **state) {
    (void)state;
    Rng rng = rng_stream(1, 0);
    int n_refused = 0, n_trials = 2000;
    for (int trial = 0; trial < n_trials; trial++) {
        char source[sizeof SAMPLE];
        memcpy(source, SAMPLE, sizeof source);
        for (int edits = 1 + trial % 3; edits > 0; edits--) {
            size_t at = rng_bits(&rng) % (sizeof source - 1);
            source[at] = SAMPLE[rng_bits(&rng) % sizeof source];
        }
        Error error = outcome(source);
        if (error.kind == ERROR_NONE)
            continue;
        n_refused++;
        assert_true(error.kind == ERROR_PROGRAM || error.kind == ERROR_UNSUPPORTED);
        assert_int_equal(error.message[strlen(error.message) - 1], '^');
        assert_utf8(error.message);
    }
    assert_in_range(n_refused, n_trials / 2, n_trials - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caret_stands_under_the_fault),
        cmocka_unit_test(long_lines_and_messages_are_cut_between_characters),
        cmocka_unit_test(no_position_adds_nothing),
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(sizes_are_bounded),
        cmocka_unit_test(overloads_are_bounded),
        cmocka_unit_test(the_callers_budget_is_kept),
        cmocka_unit_test(damaged_programs_get_a_place_and_a_caret),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
