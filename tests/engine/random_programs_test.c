/* Property test: random programs that branch, loop and index on their parameters give the same
 * density, gradient and outputs compiled as interpreted, and the gradient of finite differences.
 * MCMCD_RANDOM_PROGRAMS sets their number. */
#include "support/stan.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { N_POINTS = 8, DIM = 3, N_OUTPUTS = DIM + 1, LONGEST_SOURCE = 1 << 16 };

/* A grammar: in a choice, # and a letter stand for a nested rule, and @ for a fresh number. */
typedef struct {
    char letter;
    size_t n_leaves; /* the first choices, which nest no deeper than they must */
    const char *choices[24];
} Rule;

// clang-format off
static const Rule rules[] = {
    /* A real. */
    {'r', 6, {"a", "b", "x[1]", "x[2]", "x[3]", "0.37", "v[#i]", "sin(#r + #r)", "(#r * 0.6 - #r)",
              "(#c ? #r : #r)", "(#i * tanh(#r))", "m[#i, #i]", "w[2][#i]", "fmin(#r, #r)",
              "(#r / (1 + square(#r)))", "max(#v)", "mean(#v .* #v)", "log_sum_exp(#v)",
              "0.1 * normal_lpdf(#v | #v, 1 + abs(#r))", "sum(v[2:k])", "mean(head(#v, k))",
              "(a > 0.21 ? log(a) : #r)"}},
    /* An index, sometimes out of range. */
    {'i', 3, {"1", "2", "k", "(1 + (#c))", "(#c ? 3 : #i)", "(k + 2 * (#r > 0.83))", "p[#i]"}},
    /* A condition. */
    {'c', 3, {"#r > 0.113", "#r < -0.291", "k == 2", "(#c && #c)", "(#c || #c)", "!(#c)"}},
    /* A vector of three. */
    {'v', 6, {"v", "x", "w[1]", "m[ : , 2]", "m[3]'", "v[{3, 1, 1}]", "v[p]", "m[#i]'",
              "(#c ? #v : #v)", "(#v - 0.7 * #v)", "tanh(m * #v)", "[#r, #r, #r]'",
              "append_row((#v)[2:], #r)", "reverse(#v)", "cumulative_sum(#v)", "sort_asc(#v)",
              "g(#v, #r)", "simplex_constrain((#v)[:2])", "lower_upper_bound_constrain(#v, -1, 2)",
              "m[{2, 3, 1}, 2:][ : , 1]"}},
    /* An assignment, whose two sides often overlap. */
    {'a', 4, {"a = #r;", "b += sin(#r);", "{ int j@ = #i; v[j@] += b; }", "k = 1 + (k + #i) % 3;",
              "v = #v;", "v[2:3] = v[1:2];", "v[{2, 3, 1}] = #v;", "v .*= tanh(#v);", "m = m';",
              "m[ : , 1] -= sin(#v);", "m[2] = #v';", "m[1:2, 2:3] = m[2:3, 1:2];", "w[2] = #v;",
              "w[{2, 1}] = w;", "w[ : , 2] = {#r, #r};", "p = p[{3, 1, 2}];", "v[p] = v;",
              "{ int j@ = #i; m[j@] = #v'; }", "{ int j@ = #i; v[j@:k] = x[j@:k]; }"}},
    /* A statement. */
    {'s', 1, {"#a", "#a #a", "#a #s", "if (#c) { #s #s }", "if (#c) { #s } else { #s #s }",
              "if (#c) return #r;", "if (#r > 1.6) reject(\"far\");", "for (i@ in 1:3) { #l #l }",
              "for (i@ in k:#i) { #l }", "for (e@ in #v) { #l b += 0.3 * e@; }",
              "for (e@ in w) { #l a = e@[2]; }", "{ real t@ = #r; #s a = t@; }",
              "for (i@ in 1:40) { b = tanh(x[1]) * b + sin(i@ + v[2]); a += 0.01 * sin(b); }",
              "{ int n@ = 0; while (n@ < 9 * cos(a)) { n@ += 1; #l b += 0.01 * n@; } }"}},
    /* Further calls, enough to fill vectors. */
    {'n', 8, {"0", "0", "0", "0", "0", "0", "0", "18"}},
    /* A statement in a loop. */
    {'l', 1, {"#s", "if (#c) break;", "if (#c) { #s continue; }", "if (#c) { #l #l } else { #l }"}},
};

static const char PROGRAM[] =
    "functions {\n"
    "vector g(vector u, real c) { if (c > u[1] + 0.07) return u; return sin(u + c); }\n"
    "real f(vector x) {\n"
    "real a = x[1]; real b = 0.5; int k = 1; array[3] int p = {2, 3, 1}; vector[3] v = x;\n"
    "matrix[3, 3] m = x * [0.2, -0.5, 0.9] + 0.15; array[2] vector[3] w = {cos(x), 0.4 * x};\n"
    "#s\n#s\n#s\n#s\n"
    "return a + 2 * b + k + p[1] + [1, -1, 3] * (v + m * [1, 0.3, -2]' + w[1] - 0.6 * w[2]); } }\n"
    "parameters { vector[3] x; }\n"
    "model { for (n in 0:#n) target += f(x + 0.1 * sin([1, 2, 3]' * n)); }\n"
    "generated quantities { real y = f(x); }";
// clang-format on

typedef struct {
    Rng rng;
    char text[LONGEST_SOURCE];
    size_t length;
    int names;
} Writer;

static void expand(Writer *w, const char *pattern, int depth) {
    int name = w->names++;
    for (const char *c = pattern; *c; c++) {
        assert_true(w->length + 16 < sizeof w->text);
        if (*c == '@') {
            w->length += (size_t)snprintf(w->text + w->length, 16, "%d", name);
        } else if (*c != '#') {
            w->text[w->length++] = *c;
        } else {
            const Rule *rule = rules;
            for (c++; rule->letter != *c;)
                rule++;
            size_t count = rule->n_leaves;
            while (depth > 0 && rule->choices[count])
                count++;
            expand(w, rule->choices[rng_bits(&w->rng) % count], depth - 1);
        }
    }
    w->text[w->length] = '\0';
}

static void expect_same(const char *source, const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!(fabs(a[i] - b[i]) <= 1e-8 * (1 + fabs(b[i]))))
            fail_msg("compiled %.12g, interpreted %.12g:\n%s", a[i], b[i], source);
}

/* A branch may flip within the differences' step, but hardly at three points in a row. */
static void expect_true_gradient(const char *source, StanRun *run, const double *x) {
    for (int i = 0; i < 3; i++) {
        double nearby[DIM] = {x[0] + 0.003 * i, x[1] - 0.005 * i, x[2] + 0.007 * i};
        double error = stan_gradient_error(run, nearby);
        if (error < 1e-5 || isinf(error))
            return;
    }
    fail_msg("wrong gradient at %.17g %.17g %.17g:\n%s", x[0], x[1], x[2], source);
}

/* Returns the outcome that both agree on. */
static Eval compare_at(const char *source, StanRun *runs, const double *x) {
    double results[2][1 + DIM], rows[2][N_OUTPUTS], plain;
    Eval evals[2];
    for (int i = 0; i < 2; i++) {
        Target *t = runs[i].target;
        evals[i] =
            t->log_density(t, SPACE_UNCONSTRAINED, x, results[i], results[i] + 1, &runs[i].error);
        if (evals[i] == EVAL_OK)
            assert_int_equal(t->outputs(t, SPACE_UNCONSTRAINED, x, NULL, rows[i], &runs[i].error),
                             EVAL_OK);
    }
    Target *interpreted = runs[1].target;
    Eval want =
        interpreted->log_density(interpreted, SPACE_UNCONSTRAINED, x, &plain, NULL, &runs[1].error);
    if (evals[0] != want || evals[1] != want)
        fail_msg("outcomes %d and %d, not %d:\n%s", evals[0], evals[1], want, source);
    if (want == EVAL_OK) {
        expect_same(source, results[0], &plain, 1);
        expect_same(source, results[0], results[1], 1 + DIM);
        expect_same(source, rows[0], rows[1], N_OUTPUTS);
        if (fabs(plain) < 1e4) /* or differences have too few digits */
            expect_true_gradient(source, &runs[0], x);
    }
    return want;
}

static void compiled_programs_agree_with_the_interpreter(void **state) {
    (void)state;
    static Writer w;
    const char *wanted = getenv("MCMCD_RANDOM_PROGRAMS");
    int n_programs = wanted ? (int)strtol(wanted, NULL, 10) : 600, outcomes[3] = {0}, compiled = 0;
    for (int seed = 0; seed < n_programs; seed++) {
        w.rng = rng_stream(seed, 0);
        w.length = 0;
        expand(&w, PROGRAM, 4);
        StanRun runs[2];
        if (!stan_open(&runs[0], w.text, true) || !stan_open(&runs[1], w.text, false))
            fail_msg("%s\n%s", runs[0].error.message, w.text);
        compiled += model_is_compiled(runs[0].model, SPACE_UNCONSTRAINED);
        for (int point = 0; point < N_POINTS; point++) {
            double x[DIM];
            for (int i = 0; i < DIM; i++)
                x[i] = 1.3 * rng_normal(&w.rng);
            outcomes[compare_at(w.text, runs, x)]++;
        }
        stan_close(&runs[0]);
        stan_close(&runs[1]);
    }
    assert_true(compiled > n_programs / 4);
    assert_true(outcomes[EVAL_OK] > n_programs * N_POINTS / 2 && outcomes[EVAL_REJECT] &&
                outcomes[EVAL_FAIL]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiled_programs_agree_with_the_interpreter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
