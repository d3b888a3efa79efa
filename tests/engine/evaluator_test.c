/* Runs the cases in tests/stan, each compiled and interpreted. A case starts at `// case: NAME`,
 * and states what it expects in comments:
 *
 *   // interpreted              it cannot be compiled; every other case must be
 *   // refused: TEXT            preparing it fails with this in the message
 *   // at POINT: lp NUMBER      at these unconstrained values; the gradient is checked too
 *   // at POINT: row NUMBERS    the outputs
 *   // at POINT: rejects TEXT, fails TEXT, warns TEXT or prints TEXT */
#include "support/files.h"
#include "support/stan.h"

#include <glob.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST_NUMBERS = 64 };
static const char CASE[] = "// case: ";

static size_t read_numbers(const char *text, double *numbers) {
    size_t count = 0;
    for (char *end; count < MOST_NUMBERS; text = end, count++) {
        numbers[count] = strtod(text, &end);
        if (end == text)
            break;
    }
    return count;
}

static void expect_text(const char *name, const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("%s: \"%s\" lacks \"%s\"", name, text, part);
}

static void expect_numbers(const char *name, const double *got, size_t count, const char *text) {
    double want[MOST_NUMBERS] = {0};
    assert_int_equal(read_numbers(text, want), count);
    for (size_t i = 0; i < count; i++)
        if (isnan(want[i]) ? !isnan(got[i])
                           : !(fabs(got[i] - want[i]) <= 1e-9 * (1 + fabs(want[i]))))
            fail_msg("%s: value %zu is %.12g, not %.12g", name, i + 1, got[i], want[i]);
}

static void expect_eval(const char *name, StanRun *run, Eval got, Eval want) {
    if (got != want)
        fail_msg("%s: the outcome is %d, not %d (%s)", name, got, want, run->error.message);
}

static void check_claim(const char *name, StanRun *run, const char *claim) {
    Target *t = run->target;
    double x[MOST_NUMBERS], row[MOST_NUMBERS], gradient[MOST_NUMBERS], lp;
    assert_int_equal(read_numbers(claim, x), t->dim);
    const char *verb = strchr(claim, ':') + 2, *rest = strchr(verb, ' ') + 1;
    run->printed[0] = '\0';
    Eval eval = t->log_density(t, SPACE_UNCONSTRAINED, x, &lp, gradient, &run->error);
    if (eval == EVAL_REJECT)
        t->explain(t, SPACE_UNCONSTRAINED, x, &run->error);
    bool rejects = strncmp(verb, "rejects", 7) == 0, fails = strncmp(verb, "fails", 5) == 0;
    expect_eval(name, run, eval, rejects ? EVAL_REJECT : fails ? EVAL_FAIL : EVAL_OK);
    if (rejects || fails) {
        expect_text(name, run->error.message, rest);
    } else if (strncmp(verb, "lp", 2) == 0) {
        expect_numbers(name, &lp, 1, rest);
        if (!(stan_gradient_error(run, x) < 1e-7))
            fail_msg("%s: wrong gradient at %s", name, claim);
    } else {
        Rng rng = rng_stream(1, 1);
        bool warns = strncmp(verb, "warns", 5) == 0;
        eval = t->outputs(t, SPACE_UNCONSTRAINED, x, &rng, row, &run->error);
        expect_eval(name, run, eval, warns ? EVAL_REJECT : EVAL_OK);
        if (strncmp(verb, "row", 3) == 0)
            expect_numbers(name, row, t->n_outputs, rest);
        else
            expect_text(name, warns ? run->error.message : run->printed, rest);
        if (warns)
            assert_true(isnan(row[t->n_outputs - 1]) && (t->dim == 0 || row[0] == x[0]));
    }
}

static char *rest_of_line(Arena *arena, const char *text) {
    return arena_printf(arena, "%.*s", (int)strcspn(text, "\n"), text);
}

static void run_case(const char *source, bool compiled) {
    StanRun run;
    bool opened = stan_open(&run, source, compiled);
    const char *name = rest_of_line(&run.arena, source), *refusal = strstr(source, "// refused: ");
    if (opened == (refusal != NULL))
        fail_msg("%s: %s", name, opened ? "not refused" : run.error.message);
    if (refusal) {
        expect_text(name, run.error.message, rest_of_line(&run.arena, refusal + 12));
    } else {
        if (compiled && model_is_compiled(run.model, SPACE_UNCONSTRAINED) ==
                            (strstr(source, "// interpreted") != NULL))
            fail_msg("%s: compiled or interpreted, against expectation", name);
        assert_non_null(strstr(source, "// at "));
        for (const char *at = source; (at = strstr(at, "// at ")); at++)
            check_claim(name, &run, rest_of_line(&run.arena, at + 6));
    }
    stan_close(&run);
}

static void cases_meet_their_expectations(void **state) {
    (void)state;
    Arena arena = {0};
    glob_t files;
    assert_int_equal(glob("tests/stan/*.stan", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = file_text(&arena, files.gl_pathv[i]);
        for (char *start = strstr(text, CASE), *next; start; start = next) {
            next = strstr(start + 1, CASE);
            if (next)
                next[-1] = '\0';
            run_case(start, false);
            run_case(start, true);
        }
    }
    globfree(&files);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cases_meet_their_expectations)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
