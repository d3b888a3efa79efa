/* Holds docs/stan-functions.md to the registry. With MCMCD_REWRITE_DOCS set, it writes the page. */
#include "lang/signature.h"
#include "lib/dist/registry.h"
#include "support/files.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include <cmocka.h>

#define PAGE "docs/stan-functions.md"
#define REWRITE "MCMCD_REWRITE_DOCS=1 build/tests/engine/lib/manual_test"

static const char INTRODUCTION[] =
    "# Stan functions\n\n"
    "Every function that a program may call. Each means what Stan's Functions Reference says; "
    "[stan.md](stan.md) covers the language.\n\n"
    "This page is generated from the registry in `engine/lib`. After `make test`, rewrite it with\n"
    "`" REWRITE "`.\n\n"
    "## Reading a signature\n\n"
    "| Word | Meaning |\n|---|---|\n"
    "| `also cell by cell` | Any argument may be a container, and all containers have one shape |\n"
    "| `also over arrays` | The first argument may be an array of any rank, as the result then is "
    "|\n"
    "| `T` | Any type, the same wherever it stands |\n"
    "| `any` | Any type |\n"
    "| `reals`, `ints` | One value, or a one-dimensional container of them |\n"
    "| `vectors` | A vector or row vector, or an array of either |\n"
    "| `data` | The argument must not depend on parameters |\n"
    "| `...` | Further arguments, passed on to the function argument |\n\n"
    "An `int` may stand for a `real`. Operators are listed by their function names, such as `add` "
    "and `elt_multiply`.\n\n"
    "## Where results may differ from Stan's\n\n"
    "- Integer overflow rejects the point, where Stan does not detect it.\n"
    "- Eigenvectors and singular vectors are unique only up to sign. Here the first clear "
    "component "
    "of each eigenvector, and of each column of `svd_U`, is positive.\n"
    "- One [solver](engine.md#odes) serves every `ode_*` name, with Stan's default tolerances.\n"
    "- `reduce_sum` calls its function once, on the whole array, and `map_rect` runs its jobs in "
    "turn.\n";

static int compare_names(const void *a, const void *b) {
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

static void write_table(FILE *out, Arena *arena, const char *title, Functions rows) {
    const char **names = ARENA_NEW(arena, const char *, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        names[i] = rows.rows[i].name;
    qsort(names, rows.count, sizeof *names, compare_names);
    fprintf(out, "\n## %s\n\n| Name | Signatures |\n|---|---|\n", title);
    for (size_t i = 0; i < rows.count; i++) {
        if (i > 0 && strcmp(names[i], names[i - 1]) == 0)
            continue;
        fprintf(out, "| `%s` | ", names[i]);
        Functions overloads = library_find(arena, names[i]);
        assert_true(overloads.count > 0);
        for (size_t row = 0; row < overloads.count; row++) {
            Signatures list = signatures_parse(arena, &overloads.rows[row]);
            for (size_t k = 0; k < list.count; k++)
                fprintf(out, "%s`%s`", row || k ? "<br>" : "",
                        signature_text(arena, "", &list.items[k]));
        }
        fputs(" |\n", out);
    }
}

static void write_left_out(FILE *out) {
    size_t count;
    const LeftOut *parts = library_left_out_parts(&count);
    fputs("\n## Left out\n\nA program that calls one of these is refused at submission. "
          "A `*` stands for any ending.\n\n| Part of Stan | Functions |\n|---|---|\n",
          out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "| %s | `%s` |\n", parts[i].part, parts[i].names);
}

static void write_page(FILE *out, Arena *arena) {
    Functions functions = library_all(arena), distributions = distribution_all(arena);
    functions.count -= distributions.count;
    assert_non_null(out);
    fputs(INTRODUCTION, out);
    write_left_out(out);
    write_table(out, arena, "Functions and operators", functions);
    write_table(out, arena, "Distributions", distributions);
    assert_int_equal(fclose(out), 0);
}

static void the_page_lists_the_registry(void **state) {
    (void)state;
    Error error;
    Trap trap = {.error = &error};
    Budget budget = {.limit = SIZE_MAX, .trap = &trap};
    Arena arena = {.budget = &budget};
    if (setjmp(trap.jump))
        fail_msg("%s", error.message);
    if (getenv("MCMCD_REWRITE_DOCS"))
        write_page(fopen(PAGE, "we"), &arena);
    char *expected;
    size_t size;
    write_page(open_memstream(&expected, &size), &arena);
    bool same = strcmp(expected, file_text(&arena, PAGE)) == 0;
    free(expected);
    arena_free(&arena);
    if (!same)
        fail_msg(PAGE " is out of date; run " REWRITE);
}

static void left_out_names_match_whole_words_or_prefixes(void **state) {
    (void)state;
    assert_string_equal(library_left_out("qr"), "tuples");
    assert_string_equal(library_left_out("svd"), "tuples");
    assert_string_equal(library_left_out("integrate_1d"), "integrate_1d");
    assert_string_equal(library_left_out("integrate_1d_double_exponential"), "integrate_1d");
    assert_null(library_left_out("qr_Q"));
    assert_null(library_left_out("q"));
    assert_null(library_left_out("normal"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_lists_the_registry),
        cmocka_unit_test(left_out_names_match_whole_words_or_prefixes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
