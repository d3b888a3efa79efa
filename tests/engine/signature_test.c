/* The signature language, and the library's use of it. */
#include "lang/signature.h"
#include "lib/library.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static Error error;
static Trap trap = {.error = &error};
static Budget budget = {.limit = SIZE_MAX, .trap = &trap};
static Arena arena = {.budget = &budget};

static int free_arena(void **state) {
    (void)state;
    arena_free(&arena);
    return 0;
}

static bool is_well_formed(const Function *row) {
    if (setjmp(trap.jump))
        return false;
    signatures_parse(&arena, row);
    return true;
}

static const Signature *parse(const char *text) {
    Function row = {.name = "f", .signatures = text};
    assert_true(is_well_formed(&row));
    return signatures_parse(&arena, &row).items;
}

/* The operands are written as a signature's arguments. */
static const char *result_of(const char *signature, const char *operands, const char *callback) {
    const Signature *call = parse(arena_printf(&arena, "void(%s)", operands));
    Operand items[8];
    for (int i = 0; i < call->n_args; i++)
        items[i] = (Operand){call->args[i].type, call->args[i].is_data};
    Match match = signature_match(
        parse(signature), &(Operands){callback ? parse(callback) : NULL, items, call->n_args});
    if (!match.fits)
        return match.not_data ? arena_printf(&arena, "%d is not data", match.not_data) : "no";
    return arena_printf(&arena, "%s +%d", type_name(&arena, match.result), match.promotions);
}

static void calls_match_with_a_result_and_a_cost(void **state) {
    (void)state;
    static const char slices[] = "real(function<real(T[], int, ...)>, T[], ...)";
    static const char *const cases[][4] = {
        {"real()", "", "real +0"},
        {"real()", "int", "no"},
        {"int(real, real[,])", "int, int[,]", "int +2"},
        {"int(int)", "real", "no"},
        {"real(vector)", "row_vector", "no"},
        {"real(real, data real)", "real, real", "2 is not data"},
        {"T[,](T, int)", "vector[], int", "array[,,] vector +0"},
        {"T[](T[], T[])", "int[,], real[,]", "array[,] real +1"},
        {"T[](T[], T[])", "int[,], int[]", "no"},
        {"T(T[])", "vector", "no"},
        {"int(any)", "matrix[]", "int +0"},
        {"reals(reals, reals)", "int, real", "real +1"},
        {"ints(ints, reals)", "int, row_vector", "array[] int +0"},
        {"ints(ints)", "real[]", "no"},
        {"real(reals)", "matrix", "no"},
        {"vectors(vectors, matrix)", "row_vector, matrix", "vector +0"},
        {"vectors(vectors, matrix)", "vector[], matrix", "array[] vector +0"},
        {"each real(real)", "int[,]", "array[,] real +1"},
        {"each int(int)", "int[]", "array[] int +0"},
        {"each int(real)", "vector", "no"},
        {"each real(real, real)", "real, matrix[]", "array[] matrix +0"},
        {"each real(real, real)", "vector, row_vector", "no"},
        {"each real(real, real)", "vector, real[]", "no"},
        {"each real(int, real)", "int[], vector", "vector +0"},
        {"each real(real, int)", "matrix, int[,]", "matrix +0"},
        {"each real(int, real)", "vector, vector", "no"},
        {"arrayed matrix(vector, int)", "vector[,,,], int", "array[,,,] matrix +0"},
        {"arrayed matrix(vector, int)", "vector, int[]", "no"},
        {slices, "int[], int", "real +2", "real(real[], int, real)"},
        {slices, "real[]", "no", "real(int[], int)"},
        {slices, "real[]", "no", "int(real[], int)"},
        {slices, "real[], real", "no", "real(real[], int)"},
        {slices, "real[], real", "2 is not data", "real(real[], data int, data real)"},
        {slices, "real[]", "no"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *result = result_of(cases[i][0], cases[i][1], cases[i][3]);
        if (strcmp(result, cases[i][2]) != 0)
            fail_msg("%s with (%s) gives %s", cases[i][0], cases[i][1], result);
    }
}

static void signatures_are_shown_as_stan_writes_types(void **state) {
    (void)state;
    assert_string_equal(
        signature_text(&arena, "f", parse("vector[](function<T(real, ...)>, data int[,], ...)")),
        "f(function(real, ...) => T, data array[,] int, ...) => array[] vector");
}

static void malformed_signatures_are_caught(void **state) {
    (void)state;
    static const char *const texts[] = {"",
                                        "real",
                                        "real(reel)",
                                        "real(real",
                                        "real(real);",
                                        "real(real) real(int)",
                                        "real(reals[])",
                                        "real(..., int)"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_false(is_well_formed(&(Function){.name = "f", .signatures = texts[i]}));
        assert_int_equal(error.kind, ERROR_INTERNAL);
    }
}

static void every_row_of_the_library_is_well_formed(void **state) {
    (void)state;
    Functions library = library_all(&arena);
    assert_true(library.count > 0);
    for (size_t i = 0; i < library.count; i++)
        if (!is_well_formed(&library.rows[i]))
            fail_msg("%s", error.message);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_match_with_a_result_and_a_cost),
        cmocka_unit_test(signatures_are_shown_as_stan_writes_types),
        cmocka_unit_test(malformed_signatures_are_caught),

        cmocka_unit_test(every_row_of_the_library_is_well_formed),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
