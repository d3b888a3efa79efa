/* The trees and types that the front end makes of valid programs. */
#include "lang/lang.h"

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

static const StanProgram *parse(const char *source) {
    Error error;
    const StanProgram *program = stan_parse(&arena, source, &error);
    if (!program)
        fail_msg("%s", error.message);
    return program;
}

static const Stmt *last_of(const StanProgram *program, BlockKind block) {
    return program->blocks[block].items[program->blocks[block].count - 1];
}

static const Stmt *statement(const char *functions, const char *text) {
    const char *source = arena_printf(
        &arena,
        "functions { %s } data { int i, j; real a, b, c; vector[2] v; row_vector[2] r;"
        " matrix[2, 2] m; array[2] int is; array[2] real xs; array[2, 2] matrix[2, 2] ms;"
        " array[2] vector[2] vs; } parameters { real p; } model { %s }",
        functions, text);
    return last_of(parse(source), BLOCK_MODEL);
}

static const Expr *expression(const char *functions, const char *text) {
    return statement(functions, arena_printf(&arena, "print(%s);", text))->args[0];
}

static const char *prefix_form(const Expr *e) {
    if (e->kind == EXPR_NUMBER)
        return arena_printf(&arena, "%g", e->number);
    if (e->kind == EXPR_VARIABLE)
        return e->symbol->name;
    const char *text = e->kind == EXPR_CALL ? e->callee.builtin->name : e->spelling;
    if (!text)
        text = e->kind == EXPR_INDEXED ? "at" : "?";
    for (int i = 0; i < e->n_args; i++)
        text = arena_printf(&arena, "%s %s", text, prefix_form(e->args[i]));
    return arena_printf(&arena, "(%s)", text);
}

static void operators_bind_as_the_manual_says(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"a + b * c", "(add a (multiply b c))"},
        {"a - b - c", "(subtract (subtract a b) c)"},
        {"a / b * c", "(multiply (divide a b) c)"},
        {"a ^ b ^ c", "(pow a (pow b c))"},
        {"-a ^ b", "(minus (pow a b))"},
        {"a ^ -b * c", "(multiply (pow a (minus b)) c)"},
        {"-a * b", "(multiply (minus a) b)"},
        {"a * v .* v", "(elt_multiply (multiply a v) v)"},
        {"v ./ v .^ 2", "(elt_divide v (pow v 2))"},
        {"m * m \\ v", "(multiply m (mdivide_left m v))"},
        {"i * j %/% 2 % 3", "(modulus (multiply i (int_divide j 2)) 3)"},
        {"-v'", "(minus (transpose v))"},
        {"r .^ v'", "(pow r (transpose v))"},
        {"m[1]'", "(transpose (at m))"},
        {"!i == j", "(logical_eq (logical_negation i) j)"},
        {"a < b != b >= c", "(logical_neq (logical_lt a b) (logical_gte b c))"},
        {"a<-b", "(logical_lt a (minus b))"},
        {"i || j && i", "(|| i (&& j i))"},
        {"i ? a : j ? b : c + 1", "(? i a (? j b (add c 1)))"},
        {"(a + b) * c", "(multiply (add a b) c)"},
        {"1_000 + .5e1 + 2.*a", "(add (add 1000 5) (multiply 2 a))"},
        {"a /* * b */ + // c\n 1E-2", "(add a 0.01)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(prefix_form(expression("", cases[i][0])), cases[i][1]);
}

static void expressions_have_stans_types(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"2147483647", "int"},
        {"1.", "real"},
        {"1e3", "real"},
        {"i / j", "int"},
        {"i / a", "real"},
        {"i ^ j", "real"},
        {"-is", "array[] int"},
        {"r * v", "real"},
        {"v * r", "matrix"},
        {"i ? 1 : 2.5", "real"},
        {"i ? is : xs", "array[] real"},
        {"{1, 2}", "array[] int"},
        {"{is, xs}", "array[,] real"},
        {"[]", "row_vector"},
        {"[1, a]", "row_vector"},
        {"[r, [1, 2]]", "matrix"},
        {"v[1]", "real"},
        {"v[is]", "vector"},
        {"v[]", "vector"},
        {"m[1]", "row_vector"},
        {"m[1, 1]", "real"},
        {"m[:, 1]", "vector"},
        {"m[1, is]", "row_vector"},
        {"m[2:, :1]", "matrix"},
        {"ms[1]", "array[] matrix"},
        {"ms[is, 1, , 1]", "array[] vector"},
        {"ms[, , 1, 1]", "array[,] real"},
        {"ms[1, 1][1][1]", "real"},
        {"exp(i)", "real"},
        {"exp(is)", "array[] real"},
        {"exp(ms)", "array[,] matrix"},
        {"abs(i)", "int"},
        {"sum(is)", "int"},
        {"rep_array(v, 1, 2)", "array[,] vector"},
        {"append_array(is, xs)", "array[] real"},
        {"normal_lupdf(v | xs, 1)", "real"},
        {"std_normal_lpdf(a)", "real"},
        {"std_normal_lpdf(a | )", "real"},
        {"target()", "real"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *type = type_name(&arena, expression("", cases[i][0])->type);
        if (strcmp(type, cases[i][1]) != 0)
            fail_msg("%s is %s, not %s", cases[i][0], type, cases[i][1]);
    }
}

static void indexes_keep_their_form(void **state) {
    (void)state;
    const Expr *e = expression("", "ms[i ? 1 : 2, is, 2:, :j]");
    assert_int_equal(e->n_indexes, 4);
    assert_int_equal(e->indexes[0].kind, INDEX_SINGLE);
    assert_int_equal(e->indexes[1].kind, INDEX_ARRAY);
    assert_int_equal(e->indexes[2].kind, INDEX_RANGE);
    assert_true(e->indexes[2].first && !e->indexes[2].last);
    assert_true(!e->indexes[3].first && e->indexes[3].last);
}

static void the_fewest_promotions_win(void **state) {
    (void)state;
    const char *functions = "int f(real x, real y) { return 1; }\n"
                            "int f(int x, real y) { return 2; }\n"
                            "int f(array[] real x, real y) { return 3; }\n"
                            "int sin(real x, real y) { return 4; }\n"
                            "int fma(int x, int y, int z) { return 5; }";
    static const struct {
        const char *call;
        int line;
    } cases[] = {{"f(a, i)", 1},      {"f(i, i)", 2}, {"f(is, i)", 3},    {"sin(1, 2)", 4},
                 {"fma(1, 2, 3)", 5}, {"sin(1)", 0},  {"fma(a, 2, 3)", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Callee callee = expression(functions, cases[i].call)->callee;
        assert_true(!callee.user != !callee.builtin);
        assert_int_equal(callee.user ? callee.user->position.line : 0, cases[i].line);
    }
    assert_non_null(expression("real add(vector x, int y) { return 1; }", "v + 1")->callee.builtin);
}

static void calls_reach_definitions_in_any_order(void **state) {
    (void)state;
    const StanProgram *program = parse("functions { int odd(int n);"
                                       " int even(int n) { return n == 0 || odd(n - 1); }"
                                       " int odd(int n) { return later(n); }"
                                       " int later(int n) { int k = n; return !even(k); } }");
    assert_int_equal(program->n_functions, 3);
    const Expr *either = program->functions[0]->body->block.items[0]->expr;
    assert_ptr_equal(either->args[1]->callee.user, program->functions[1]);
    assert_int_equal(program->functions[2]->n_slots, 2);
    assert_int_equal(program->n_slots, 0);
}

static void declarations_have_a_size_for_each_dimension(void **state) {
    (void)state;
    const StanProgram *program =
        parse("data { int K; } parameters { array[3] cov_matrix[K] S, U;"
              " vector<multiplier=2, offset=K - 1>[K] v; real<upper=(K > 1), lower=-1> x; }");
    Stmt **items = program->blocks[BLOCK_PARAMETERS].items;
    assert_int_equal(program->n_slots, 5);
    for (int i = 0; i < 2; i++) {
        const Declaration *d = &items[i]->declaration;
        assert_int_equal(d->constraint, CONSTRAINT_COV_MATRIX);
        assert_int_equal(d->symbol->slot, 1 + i);
        assert_string_equal(prefix_form(d->sizes[0]), "3");
        assert_string_equal(prefix_form(d->sizes[1]), "K");
        assert_string_equal(prefix_form(d->sizes[2]), "K");
    }
    assert_string_equal(prefix_form(items[2]->declaration.offset), "(subtract K 1)");
    assert_string_equal(prefix_form(items[2]->declaration.multiplier), "2");
    assert_string_equal(prefix_form(items[3]->declaration.lower), "(minus 1)");
    assert_string_equal(prefix_form(items[3]->declaration.upper), "(logical_gt K 1)");
}

static void distribution_statements_become_calls(void **state) {
    (void)state;
    const Tilde *t = &statement("", "v ~ normal(xs, 1) T[0, ];")->tilde;
    assert_string_equal(prefix_form(t->density), "(normal_lpdf v xs 1)");
    assert_string_equal(t->lccdf.builtin->name, "normal_lccdf");
    assert_true(!t->discrete && !t->lcdf.builtin && !t->upper);

    t = &statement("", "i ~ poisson(p) T[1, j];")->tilde;
    assert_string_equal(t->lcdf.builtin->name, "poisson_lcdf");
    assert_true(t->discrete && !t->lccdf.builtin);

    const char *both = "real d_lpdf(real y, vector w) { return 0; }"
                       "real d_lpmf(int y, vector w) { return 0; }"
                       "real d_lcdf(real y, vector w) { return 0; }";
    t = &statement(both, "a ~ d(v) T[, 1];")->tilde;
    assert_string_equal(t->density->callee.user->name, "d_lpdf");
    assert_string_equal(t->lcdf.user->name, "d_lcdf");
    assert_string_equal(statement(both, "i ~ d(v);")->tilde.density->callee.user->name, "d_lpmf");
    assert_string_equal(expression(both, "d_lupmf(i | v)")->callee.user->name, "d_lpmf");
}

static void a_brace_opens_a_block_or_an_array(void **state) {
    (void)state;
    const Stmt *s = statement("", "{ { {a, b} ~ normal(0, 1); {} } }")->block.items[0];
    assert_int_equal(s->block.count, 2);
    assert_int_equal(s->block.items[0]->tilde.density->args[0]->kind, EXPR_ARRAY);
    assert_int_equal(s->block.items[1]->kind, STMT_BLOCK);
    assert_int_equal(statement("", "{{a}, {b}}[1] ~ normal(0, 1);")->kind, STMT_TILDE);
}

static void statements_keep_their_parts(void **state) {
    (void)state;
    const Stmt *s = statement("", "if (i) if (j) ; else real x, y;");
    assert_null(s->otherwise);
    assert_int_equal(s->body->otherwise->block.count, 2);

    s = statement("", "matrix[2, 2] x; x[1][is] .*= r;");
    assert_string_equal(s->assignment.combine->name, "elt_multiply");
    assert_null(statement("", "real x; x = 1;")->assignment.combine);

    s = statement("", "for (w in vs) print(\"w // \", w);");
    assert_string_equal(type_name(&arena, s->variable->type), "vector");
    assert_string_equal(s->body->args[0]->text, "w // ");
    assert_ptr_equal(s->body->args[1]->symbol, s->variable);
    assert_int_equal(statement("", "for (x in m) ;")->variable->type.base, BASE_REAL);
}

static void a_function_argument_becomes_the_callback(void **state) {
    (void)state;
    const char *functions =
        "vector rhs(real t, vector y, data real k, real q) { return y; }\n"
        "vector rhs(real t, vector y) { return y; }\n"
        "real part_lpmf(array[] int y, int start, int end, real q) { return q; }";
    const Expr *e = expression(functions, "ode_rk45(rhs, v, 0, xs, i, p)");
    assert_int_equal(e->n_args, 5);
    assert_int_equal(e->callback->position.line, 1);
    assert_string_equal(type_name(&arena, e->type), "array[] vector");
    assert_int_equal(expression(functions, "ode_rk45(rhs, v, 0, xs)")->callback->position.line, 2);
    e = expression(functions, "reduce_sum(part_lupmf, is, 1, p)");
    assert_string_equal(e->callback->name, "part_lpmf");
}

static void unusual_programs_are_accepted(void **state) {
    (void)state;
    static const char *const sources[] = {
        "",
        "\xEF\xBB\xBF// caf\xE9\rmodel {\r\n\f}",
        "data { ; real T, beta, sum; } model { T ~ beta(beta, sum({sum})) T[T, ]; }",
        "model { real x; { real y; } { int y; } } generated quantities { real x; }",
        "transformed /* two words */ data { profile(\"p\") { real x = normal_rng(0, 1); } }",
        "transformed parameters { { int local; } jacobian += [1, 2]; real t = target(); }",
        "functions { real f(int n) { while (1) if (n) return 1; } }",
        "functions { real f(int n) { if (n) reject(n); else fatal_error(n); } }",
        "functions { void f(data real x) { return; } } model { real p; f(p > 0); }",
        "functions { void f(data real x) {} } generated quantities { real g = 1; f(g); }",
        "data { vector[2] l; array[2] int k; vector<lower=l>[2] v; array[2] real<upper=k> x; }",
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        assert_string_equal(parse(sources[i])->source, sources[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_the_manual_says),
        cmocka_unit_test(expressions_have_stans_types),
        cmocka_unit_test(indexes_keep_their_form),
        cmocka_unit_test(the_fewest_promotions_win),
        cmocka_unit_test(calls_reach_definitions_in_any_order),
        cmocka_unit_test(declarations_have_a_size_for_each_dimension),
        cmocka_unit_test(distribution_statements_become_calls),
        cmocka_unit_test(a_brace_opens_a_block_or_an_array),
        cmocka_unit_test(statements_keep_their_parts),
        cmocka_unit_test(a_function_argument_becomes_the_callback),
        cmocka_unit_test(unusual_programs_are_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
