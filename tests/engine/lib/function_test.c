/* Runs function_cases.txt, on constants and on symbols, and holds the registry to it. */
#include "lang/lang.h"
#include "lib/dist/registry.h"
#include "lib/func/rows.h"
#include "support/cases.h"
#include "support/files.h"
#include "support/stan.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

/* Each depends on the parameters p, which are 0. */
static const char VARIABLES[] =
    "real x = 0.3 + p[1]; real y = 1.7 + p[2]; int k = 2 + (p[1] > -1);\n"
    "vector[3] v = [0.4 + p[1], -1.2 + p[2], 2.5 - p[1]]';\n"
    "vector[3] w = [1.1 - p[2], 0.6 + p[1], 0.9]'; vector[3] s = softmax(v);\n"
    "array[3] real a = {2.2 + p[2], -0.7, 0.8 + p[1]}; array[3] vector[3] X = {v, w, s};\n"
    "matrix[3, 3] A = mat(3, 3, p); matrix[3, 2] B = mat(3, 2, p); matrix[3, 3] S = spd(3, p);\n"
    "matrix[3, 3] G = [s', softmax(w)', [0.5, 0, 0.5]];\n"
    "real inf = positive_infinity(); real nan = not_a_number();\n";

static const double ORIGIN[2] = {0};

static const char *fixtures;

static int load(void **state) {
    int status = suite_load(state, "tests/engine/lib/function_cases.txt");
    fixtures = file_text(&((Suite *)*state)->arena, "tests/engine/lib/function_fixtures.stan");
    return status;
}

/* The output r, or the density, is the expression's digest. */
static const char *program(Suite *suite, const Case *c, bool generated) {
    return arena_printf(&suite->arena,
                        "%s parameters { vector[2] p; }\n%s { real r; {\n%s r = digest(%s); } } %s",
                        fixtures, generated ? "generated quantities" : "transformed parameters",
                        VARIABLES, c->expression, generated ? "" : "model { target += r; }");
}

static double tolerance(const Case *c) {
    return c->kind == '~' ? 3e-5 : 1e-9;
}

static void compare(Suite *suite, const Case *c, const char *what, double found) {
    double expected = strtod(c->expected, NULL);
    bool close = isfinite(expected) ? fabs(found - expected) <= tolerance(c) * (1 + fabs(expected))
                                    : found == expected || (isnan(found) && isnan(expected));
    if (!close)
        suite_fault(suite, c->expression, what,
                    arena_printf(&suite->arena, "%.13g, not %s", found, c->expected));
}

static void check_generated(Suite *suite, const Case *c, bool compiled) {
    StanRun run;
    Rng rng = rng_stream(1, 1);
    double row[3];
    if (stan_open(&run, program(suite, c, true), compiled) &&
        run.target->outputs(run.target, SPACE_UNCONSTRAINED, ORIGIN, &rng, row, &run.error) ==
            EVAL_OK)
        compare(suite, c, compiled ? "wrong on symbols" : "wrong on constants", row[2]);
    else
        suite_fault(suite, c->expression, "failed", run.error.message);
    stan_close(&run);
}

static void values_match(void **state) {
    Suite *suite = *state;
    FOR_CASES("=~g") {
        check_generated(suite, c, false);
        check_generated(suite, c, true);
    }
    suite_finish(suite);
}

static void check_density(Suite *suite, const Case *c, StanRun *run) {
    double density, gradient[2];
    run->target->log_density(run->target, SPACE_UNCONSTRAINED, ORIGIN, &density, gradient,
                             &run->error);
    compare(suite, c, "wrong as a density", density);
    double error = stan_gradient_error(run, ORIGIN);
    if (error > 100 * tolerance(c))
        suite_fault(suite, c->expression, "wrong gradient",
                    arena_printf(&suite->arena, "by %g", error));
    /* The pattern of a sparse matrix shapes the result, which cannot be compiled. */
    if (!model_is_compiled(run->model, SPACE_UNCONSTRAINED) &&
        !strstr(c->expression, "csr_extract"))
        suite_fault(suite, c->expression, "slow", "it is interpreted");
}

static void gradients_match_differences(void **state) {
    Suite *suite = *state;
    FOR_CASES("=~j") {
        if (!isfinite(strtod(c->expected, NULL)))
            continue;
        StanRun run;
        if (stan_open(&run, program(suite, c, false), true))
            check_density(suite, c, &run);
        else
            suite_fault(suite, c->expression, "failed", run.error.message);
        stan_close(&run);
    }
    suite_finish(suite);
}

static void bad_arguments_are_explained(void **state) {
    Suite *suite = *state;
    FOR_CASES("!") {
        StanRun run;
        double density, gradient[2];
        if (stan_open(&run, program(suite, c, false), true) &&
            run.target->log_density(run.target, SPACE_UNCONSTRAINED, ORIGIN, &density, gradient,
                                    &run.error) == EVAL_REJECT)
            run.target->explain(run.target, SPACE_UNCONSTRAINED, ORIGIN, &run.error);
        suite_expect_message(suite, c, &run.error);
        stan_close(&run);
    }
    suite_finish(suite);
}

static void mark_rows(const Expr *expr, Functions rows, bool *used) {
    const Function *row = expr->callee.builtin;
    for (size_t i = 0; row && i < rows.count; i++)
        used[i] |= rows.rows[i].name == row->name && rows.rows[i].signatures == row->signatures;
    for (int i = 0; i < expr->n_args; i++)
        mark_rows(expr->args[i], rows, used);
}

/* These have their cases beside the distributions', with values from mpmath. */
static bool is_special(const Function *row) {
    for (size_t i = 0; i < special_functions.count; i++)
        if (strcmp(special_functions.rows[i].name, row->name) == 0)
            return true;
    return false;
}

static void every_row_has_a_case(void **state) {
    Suite *suite = *state;
    Functions rows = library_all(&suite->arena);
    rows.count -= distribution_all(&suite->arena).count;
    bool *used = ARENA_NEW(&suite->arena, bool, rows.count);
    FOR_CASES("=~gj") {
        Arena arena = {0};
        const StanProgram *parsed =
            stan_parse(&arena, program(suite, c, c->kind == 'g'), &suite->error);
        if (parsed) {
            BlockKind block =
                c->kind == 'g' ? BLOCK_GENERATED_QUANTITIES : BLOCK_TRANSFORMED_PARAMETERS;
            Statements local = parsed->blocks[block].items[1]->block;
            mark_rows(local.items[local.count - 1]->assignment.value, rows, used);
        }
        arena_free(&arena);
    }
    for (size_t i = 0; i < rows.count; i++) {
        const Function *row = &rows.rows[i];
        if (!used[i] && !is_special(row))
            suite_fault(suite, row->name, "no case", row->signatures);
        if (distribution_find(&suite->arena, row->name).count || library_left_out(row->name))
            suite_fault(suite, row->name, "listed twice", row->signatures);
    }
    suite_finish(suite);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_match),
        cmocka_unit_test(gradients_match_differences),
        cmocka_unit_test(bad_arguments_are_explained),
        cmocka_unit_test(every_row_has_a_case),
    };
    return cmocka_run_group_tests(tests, load, suite_unload);
}
