/* Runs distribution_cases.txt, whose head explains it, and holds the registry to it. */
#include "lib/dist/registry.h"
#include "lib/func/rows.h"
#include "support/cases.h"
#include "support/stan.h"

#include <ctype.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { N_PARAMETERS = 4, MAX_POINTS = 9, COMPILED_DRAWS = 20000, INTERPRETED_DRAWS = 400 };

static const char FUNCTIONS[] =
    "functions { matrix gram(matrix a) { return tcrossprod(a); }\n"
    "matrix corr(matrix a) { return quad_form_diag(gram(a), inv_sqrt(rows_dot_self(a))); }\n"
    "matrix factor(matrix a) { return cholesky_decompose(gram(a)); }\n"
    "real whitened(vector x, matrix a) { return dot_self(a \\ x); }\n"
    "matrix big(int n, real x) { return gp_exp_quad_cov(linspaced_array(n, 1, n), x, x); } }\n";

static const double ORIGIN[N_PARAMETERS] = {0};

static int load(void **state) {
    return suite_load(state, "tests/engine/lib/distribution_cases.txt");
}

/* Which literals come to depend on the parameters. The variate is what stands before "|". */
enum { VARY_VARIATE = 1, VARY_REST = 2, VARY_INTEGERS = 4, VARY_REALS = VARY_VARIATE | VARY_REST };

static const char *varied(Arena *arena, const char *expression, unsigned what) {
    const char *text = "", *bar = strchr(expression, '|'), *copied = expression;
    int count = 0;
    for (const char *at = expression; *at; at++) {
        if (!isdigit(*at) || (at > expression && (isalnum(at[-1]) || at[-1] == '_')))
            continue;
        char *end;
        strtod(at, &end);
        int length = (int)(end - at), before = (int)(at - copied);
        bool integer = strspn(at, "0123456789") == (size_t)length, variate = bar && at < bar;
        if (integer ? what & VARY_INTEGERS && variate
                    : what & (variate ? VARY_VARIATE : VARY_REST)) {
            text = arena_printf(
                arena, integer ? "%s%.*s(%.*s + (p[%d] > 9))" : "%s%.*s(%.*s * (1 + p[%d] / 64))",
                text, before, copied, length, at, count++ % N_PARAMETERS + 1);
            copied = end;
        }
        at = end - 1;
    }
    return arena_printf(arena, "%s%s", text, copied);
}

/* The expression is the last output, or the log density. */
static bool open_case(Suite *suite, StanRun *run, const char *expression, unsigned what,
                      bool generated) {
    const char *source = arena_printf(
        &suite->arena, "%s parameters { vector[%d] p; } %s %s; }", FUNCTIONS, N_PARAMETERS,
        generated ? "generated quantities { real r =" : "model { target +=",
        varied(&suite->arena, expression, what));
    return stan_open(run, source, what != 0);
}

static double output(StanRun *run, Rng *rng) {
    double row[N_PARAMETERS + 1];
    Eval status =
        run->target->outputs(run->target, SPACE_UNCONSTRAINED, ORIGIN, rng, row, &run->error);
    return status == EVAL_OK ? row[N_PARAMETERS] : NAN;
}

static void values_match(void **state) {
    static const unsigned ways[] = {0, VARY_REST, VARY_REALS | VARY_INTEGERS};
    Suite *suite = *state;
    FOR_CASES("=~v") {
        double expected = strtod(c->expected, NULL);
        double tolerance = (c->kind == '~' ? 1e-7 : 2e-11) * fabs(expected);
        for (size_t i = 0; i < COUNT_OF(ways); i++) {
            StanRun run;
            Rng rng = rng_stream(1, 1);
            double found =
                open_case(suite, &run, c->expression, ways[i], true) ? output(&run, &rng) : NAN;
            if (found != expected && !(isfinite(expected) && fabs(found - expected) <= tolerance))
                suite_fault(
                    suite, c->expression,
                    arena_printf(&suite->arena, "%.15g, not %s, in way %zu", found, c->expected, i),
                    run.error.message);
            stan_close(&run);
        }
    }
    suite_finish(suite);
}

/* The density is scaled to make the error a relative one, however near 0 the value is. */
static void gradients_match_differences(void **state) {
    Suite *suite = *state;
    FOR_CASES("=~") {
        const char *scaled = arena_printf(&suite->arena, "64.0 * (%s) / exp(%.0f)", c->expression,
                                          log(fabs(strtod(c->expected, NULL))));
        for (unsigned what = VARY_REST; what <= VARY_REALS; what++) {
            StanRun run;
            bool opened = open_case(suite, &run, scaled, what, false);
            double error = opened ? stan_gradient_error(&run, ORIGIN) : INFINITY;
            if (error > (c->kind == '~' ? 1e-3 : 1e-6))
                suite_fault(suite, c->expression,
                            arena_printf(&suite->arena, "gradient off by %g", error),
                            run.error.message);
            else if (!model_is_compiled(run.model, SPACE_UNCONSTRAINED))
                suite_fault(suite, c->expression, "slow", "it is interpreted");
            stan_close(&run);
        }
    }
    suite_finish(suite);
}

static void bad_arguments_are_explained(void **state) {
    Suite *suite = *state;
    FOR_CASES("!") {
        for (unsigned what = 0; what <= VARY_REALS; what += VARY_REALS) {
            StanRun run;
            Rng rng = rng_stream(1, 1);
            if (open_case(suite, &run, c->expression, what, true))
                output(&run, &rng);
            suite_expect_message(suite, c, &run.error);
            stan_close(&run);
        }
    }
    suite_finish(suite);
}

static void check_draws(Suite *suite, const Case *c, StanRun *run, int draws) {
    double points[MAX_POINTS], chances[MAX_POINTS];
    int count = 0, below[MAX_POINTS] = {0};
    for (char *at = (char *)c->expected; *at && count < MAX_POINTS; count++) {
        points[count] = strtod(at, &at);
        chances[count] = strtod(at + 1, &at);
    }
    Rng rng = rng_stream(7, c - suite->cases.items);
    for (int n = 0; n < draws; n++) {
        double x = output(run, &rng);
        if (isnan(x)) {
            suite_fault(suite, c->expression, "no draw", run->error.message);
            return;
        }
        for (int i = 0; i < count; i++)
            below[i] += x <= points[i];
    }
    for (int i = 0; i < count; i++) {
        double mean = draws * chances[i], sd = sqrt(mean * (1 - chances[i]));
        if (fabs(below[i] - mean) > 4.5 * sd + (sd > 0))
            suite_fault(
                suite, c->expression, "wrong distribution",
                arena_printf(&suite->arena, "%d up to %g, not %g", below[i], points[i], mean));
    }
}

static void draws_follow_their_distributions(void **state) {
    Suite *suite = *state;
    FOR_CASES("r") {
        for (unsigned what = 0; what <= VARY_REALS; what += VARY_REALS) {
            StanRun run;
            if (open_case(suite, &run, c->expression, what, true))
                check_draws(suite, c, &run, what ? COMPILED_DRAWS : INTERPRETED_DRAWS);
            else
                suite_fault(suite, c->expression, "failed", run.error.message);
            stan_close(&run);
        }
    }
    suite_finish(suite);
}

static bool has_case(const Suite *suite, const char *name, const char *kinds) {
    FOR_CASES(kinds) {
        const char *at = strstr(c->expression, name);
        if (at && at[strlen(name)] == '(' && (at == c->expression || strchr("( ", at[-1])))
            return true;
    }
    return false;
}

static void expect_cases(Suite *suite, Functions rows) {
    static const char cannot_fail[] = " std_normal_rng Phi_approx erf erfc owens_t lgamma digamma "
                                      "trigamma lmgamma beta ";
    for (size_t i = 0; i < rows.count; i++) {
        const char *name = rows.rows[i].name;
        if (!has_case(suite, name, strstr(name, "_rng") ? "r" : "=~"))
            suite_fault(suite, name, "no case", "of a value or of draws");
        if (!has_case(suite, name, "!") &&
            !strstr(cannot_fail, arena_printf(&suite->arena, " %s ", name)))
            suite_fault(suite, name, "no case", "of a bad argument");
        if (library_find(&suite->arena, name).count == 0)
            suite_fault(suite, name, "not found", "by its name");
    }
}

static void every_row_has_cases(void **state) {
    Suite *suite = *state;
    expect_cases(suite, distribution_all(&suite->arena));
    expect_cases(suite, special_functions);
    suite_finish(suite);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_match),
        cmocka_unit_test(gradients_match_differences),
        cmocka_unit_test(bad_arguments_are_explained),
        cmocka_unit_test(draws_follow_their_distributions),
        cmocka_unit_test(every_row_has_cases),
    };
    return cmocka_run_group_tests(tests, load, suite_unload);
}
