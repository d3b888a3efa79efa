/* New data for a fitted model, and expressions over its draws. */
#include "lang/lang.h"
#include "model/query.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

static const ModelSettings SETTINGS = {.limits = {.memory = 1 << 28, .recursion = 10}};
static const double VALUES[] = {1, 4, 2, 8, 5, 7, 3, 9, 6, 0, 2, 1, 7, 3, 5, 8, 4, 6, 9, 2, 1, 5};

static Model *model_on(const StanProgram *program, int rows, int first) {
    DataItem items[] = {{"x", 1, &rows, .values = VALUES + first},
                        {"y", 1, &rows, .values = VALUES}};
    Error error;
    Model *model = model_new(program, &(DataSet){items, 2}, &SETTINGS, &error);
    if (!model)
        fail_msg("%s", error.message);
    return model;
}

/* The field that is refused, or "". */
static void expect_verdict(const char *before, const char *term, const char *field) {
    Arena arena = {0};
    Error error = {0};
    const char *source = arena_printf(
        &arena,
        "data { int N; vector[N] x; vector[N] y; } transformed data { %s } parameters { real b; }"
        "model { b ~ normal(0, sd(y) + 1); y ~ normal(b * (%s), 1); }"
        "generated quantities { array[N] real z = normal_rng(b * (%s), 1); real m = mean(z) - "
        "max(y); }",
        before, term, term);
    const StanProgram *program = stan_parse(&arena, source, &error);
    assert_non_null(program);
    const int sizes[][2] = {{20, 1}, {20, 19}, {3, 2}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Model *fitted = model_on(program, sizes[i][0], 0),
              *updated = model_on(program, sizes[i][1], 2);
        if (model_check_prediction(fitted, updated, (double[]){0.5}, (Names){0}, &error) !=
                !*field ||
            strcmp(error.field, field) != 0)
            fail_msg("%s with %d rows: %s", term, sizes[i][0],
                     *error.field ? error.message : "accepted");
        model_free(fitted);
        model_free(updated);
    }
    arena_free(&arena);
}

static void work_row_by_row_is_accepted(void **state) {
    (void)state;
    expect_verdict("", "x", "");
    expect_verdict("vector[N] w; for (n in 1:size(x)) w[n] = x[n];", "w + rep_vector(1, rows(w))",
                   "");
    expect_verdict("vector[N] w = log1p(x) .* x - 3;", "w", "");
    expect_verdict("int n = size(x); real v; vector[n] w; for (i in 1:n) { v = x[i]; w[i] = v; }",
                   "w", "");
}

static void pooling_the_rows_is_refused(void **state) {
    (void)state;
    expect_verdict("real centre = mean(x);", "x - centre", "data.x");
    expect_verdict("vector[N] w = x / sd(x);", "w", "data.x");
    expect_verdict("", "x - mean(x)", "data.x");
    expect_verdict("real top = x[1]; for (v in x) if (v > top) top = v;", "x / top", "data.x");
    expect_verdict("real s = 0; for (n in 1:N) s += x[n];", "x - s / N", "data.x");
    expect_verdict("real scale = 1; if (x[1] > 1) scale = 10;", "x / scale", "data");
    expect_verdict("int n = size(x);", "x / n", "data.N");
    expect_verdict("", "x / N", "data.N");
    expect_verdict("", "x / size(x)", "data.N");
    expect_verdict("vector[N] t = linspaced_vector(rows(x), 0, 1);", "x .* t", "data.N");
}

static void parameters_keep_their_shapes(void **state) {
    (void)state;
    Arena arena = {0};
    Error error;
    const StanProgram *program =
        stan_parse(&arena, "data { int N; vector[N] x; } parameters { vector[N] e; }", &error);
    Model *fitted = model_on(program, 3, 0), *updated = model_on(program, 2, 0);
    assert_false(model_check_prediction(fitted, updated, VALUES, (Names){0}, &error));
    assert_string_equal(error.message,
                        "the new data changes a size of the parameter e from 3 to 2");
    model_free(fitted);
    model_free(updated);
    arena_free(&arena);
}

/* Output i has the value 10 i. */
static void a_query_reads_only_the_cells_that_it_names(void **state) {
    (void)state;
    const char *source =
        "data { int N; vector[N] x; } transformed data { array[2] int at = {3, 1}; }"
        "parameters { vector[5] v; array[2] matrix[2, 3] m; }";
    static const struct {
        const char *expression;
        size_t n_read;
        double value;
    } cases[] = {
        {"v[2]", 1, 10},
        {"v[N + 1] - v[at[2]] + v[4]", 2, 60},
        {"sum(v[2:N]) + sum(v[at])", 3, 50},
        {"m[2, 1, 3]", 1, 140},
        {"m[1][2][2] + sum(m[2, :, 1])", 3, 250},
        {"sum(v[3:2])", 0, 0},
        {"v[2] + sum(v)", 5, 110},
        {"v[1 + (v[3] > 0)]", 5, 10},
        {"m[2][1 + (v[3] > 0), 1]", 7, 80},
        {"(2 * v)[2]", 5, 20},
        {"v[size(v)]", 5, 40},
        {"N > 9 ? v[9] : v[2]", 5, 10},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arena arena = {0};
        Error error;
        Model *model =
            model_on(stan_parse_query(&arena, source, cases[i].expression, &error), 3, 0);
        ModelQuery *query = model_query_new(model, &error);
        size_t count;
        const size_t *outputs = model_query_outputs(query, &count);
        double cells[17], value;
        for (size_t k = 0; k < count; k++)
            cells[k] = 10 * (double)outputs[k];
        assert_int_equal(model_query_evaluate(query, cells, NULL, &value, &error), EVAL_OK);
        if (count != cases[i].n_read || value != cases[i].value)
            fail_msg("%s reads %zu cells and gives %g", cases[i].expression, count, value);
        model_query_free(query);
        model_free(model);
        arena_free(&arena);
    }
}

static void a_query_reads_only_its_variables(void **state) {
    (void)state;
    const char *source =
        "functions { real twice(real a) { return 2 * a; } } data { int N; vector[N] x; }"
        "parameters { real unused; matrix[2, 2] m; } generated quantities { int k = 1; }";
    Arena arena = {0};
    Error error;
    assert_null(stan_parse_query(&arena, source, "1 + m", &error));
    assert_non_null(strstr(error.message, "must give one number"));
    assert_null(stan_parse_query(&arena, source, "k; k", &error));
    assert_int_equal(error.position.column, 2);

    Model *model =
        model_on(stan_parse_query(&arena, source, "twice(m[1, k]) + x[2]", &error), 3, 0);
    ModelQuery *query = model_query_new(model, &error);
    size_t count;
    const size_t *outputs = model_query_outputs(query, &count);
    assert_true(count == 5 && outputs[0] == 1 && outputs[4] == 5);
    double value;
    assert_int_equal(
        model_query_evaluate(query, (double[]){10, 20, 30, 40, 2}, NULL, &value, &error), EVAL_OK);
    assert_true(value == 64);
    assert_int_equal(
        model_query_evaluate(query, (double[]){10, 20, 30, 40, 3}, NULL, &value, &error),
        EVAL_FAIL);
    assert_true(isnan(value) && strstr(error.message, "index 3"));
    model_query_free(query);
    model_free(model);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_row_by_row_is_accepted),
        cmocka_unit_test(pooling_the_rows_is_refused),
        cmocka_unit_test(parameters_keep_their_shapes),
        cmocka_unit_test(a_query_reads_only_the_cells_that_it_names),
        cmocka_unit_test(a_query_reads_only_its_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
