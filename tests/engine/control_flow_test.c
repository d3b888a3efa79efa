/* Property test: random programs that branch and loop on their parameters give the same density,
 * gradient and outputs compiled as interpreted. */
#include "support/stan.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

enum { N_PROGRAMS = 1500, N_POINTS = 8, DIM = 3, N_OUTPUTS = DIM + 1, LONGEST_SOURCE = 1 << 16 };

/* A grammar: in a choice, # and a letter stand for a nested rule, and @ for a fresh number. */
typedef struct {
    char letter;
    size_t n_leaves; /* the first choices, which nest no deeper than they must */
    const char *choices[16];
} Rule;

static const Rule rules[] = {
    {'r',
     6,
     {"a", "b", "x[1]", "x[2]", "x[3]", "0.37", "v[#i]", "sin(#r + #r)", "(#r * 0.6 - #r)",
      "(#c ? #r : #r)", "(#i * tanh(#r))"}},
    {'i', 3, {"1", "2", "k", "(1 + (#c))", "(#c ? 3 : #i)", "(k + 2 * (#r > 0.83))"}},
    {'c', 3, {"#r > 0.113", "#r < -0.291", "k == 2", "(#c && #c)", "(#c || #c)", "!(#c)"}},
    {'s',
     4,
     {"a = #r;", "b += #r;", "{ int j@ = #i; v[j@] += #r; }", "k = 1 + (k + #i) % 3;",
      "if (#c) { #s #s }", "if (#c) { #s } else { #s #s }", "if (#c) return #r;",
      "if (#r > 1.6) reject(\"far\");", "for (i@ in 1:3) { #l #l }", "for (i@ in 1:#i) { #l }",
      "{ int n@ = 0; while (n@ < 9 * cos(a)) { n@ += 1; #l b += 0.01 * n@; } }",
      "{ real t@ = #r; #s a = t@; }"}},
    {'l', 1, {"#s", "if (#c) break;", "if (#c) { #s continue; }", "if (#c) { #l #l } else { #l }"}},
};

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
    }
    return want;
}

static void compiled_programs_agree_with_the_interpreter(void **state) {
    (void)state;
    static Writer w;
    int outcomes[3] = {0}, compiled = 0;
    for (int seed = 0; seed < N_PROGRAMS; seed++) {
        w.rng = rng_stream(seed, 0);
        w.length = 0;
        expand(&w,
               "functions { real f(vector x) { real a = x[1]; real b = 0.5; int k = 1; vector[3] v "
               "= x;\n"
               "#s\n#s\n#s\n#s\nreturn a + 2 * b + k + v[1] - v[2] + 3 * v[3]; } }\n"
               "parameters { vector[3] x; } model { target += f(x); }\n"
               "generated quantities { real y = f(x); }",
               4);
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
    assert_true(compiled > N_PROGRAMS / 3);
    assert_true(outcomes[EVAL_OK] > N_PROGRAMS * N_POINTS / 2 && outcomes[EVAL_REJECT] &&
                outcomes[EVAL_FAIL]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiled_programs_agree_with_the_interpreter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
