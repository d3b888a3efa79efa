/* Expected values are from R's loo 2.9.0 with r_eff = 1, on the same simulated draws. */
#include "diag/loo.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_DRAWS = 4000 };

typedef struct {
    size_t draws;
    double y, sd;
    size_t hold; /* draws for which the chain stays at each value */
} Recipe;

static void expect_close(double actual, double expected) {
    if (actual != expected && !(fabs(actual - expected) <= 1e-9 * fmax(1, fabs(expected))))
        fail_msg("got %.13g, not %.13g", actual, expected);
}

/* y ~ normal(mu, sd), where mu is logistic, from the golden-ratio sequence. */
static void simulate(Recipe recipe, double *log_lik) {
    for (size_t i = 0; i < recipe.draws; i++) {
        size_t step = i / recipe.hold + 1;
        double u = fmod((double)step * 0.6180339887498949, 1);
        double z = (recipe.y - 0.2 * log(u / (1 - u))) / recipe.sd;
        log_lik[i] = -0.5 * z * z - log(recipe.sd);
    }
}

/* As chains of uneven length, one of them empty. */
static bool estimate(const double *log_lik, size_t draws, LooPoint *point) {
    Series chains[] = {{log_lik, draws / 3}, {NULL, 0}, {log_lik + draws / 3, draws - draws / 3}};
    Loo *loo = loo_new(draws);
    assert_non_null(loo);
    bool is_finite = loo_point(loo, (SeriesSet){chains, COUNT_OF(chains)}, point);
    loo_free(loo);
    return is_finite;
}

static LooPoint point_of(Recipe recipe, double shift) {
    double log_lik[MOST_DRAWS];
    simulate(recipe, log_lik);
    for (size_t i = 0; i < recipe.draws; i++)
        log_lik[i] += shift;
    LooPoint point;
    assert_true(estimate(log_lik, recipe.draws, &point));
    return point;
}

static void points_match_r_at_any_level(void **state) {
    (void)state;
    static const struct {
        Recipe recipe;
        double elpd, p, k;
    } cases[] = {
        {{4000, 0.3, 1, 1}, -0.1254307837385, 0.0255538772449, 0.3573234162326},
        {{4000, 3, 1, 1}, -5.402058301278, 1.373020717234, 0.7639735891456},
        {{4000, 6, 1, 1}, -21.88084155395, 6.402269644678, 1.300335115349},
        {{1000, 0.5, 20, 1}, -2.996207661215, 2.82009607222e-07, 0.1621306394041},
        {{1001, 2, 0.2, 1}, -122.3126243967, 114.4397843916, 10.09774419808},
        {{1000, 3, 0.05, 1}, -3939.015044772, 3508.658736876, INFINITY},
        {{100, 1, 1, 1}, -0.6445841638289, 0.1408348003329, 0.4565940818767},
        {{LOO_MIN_DRAWS, 1, 1, 1}, -0.5943443730993, 0.1083461201744, 0.4745109450603},
        {{1000, 1, 1, 7}, -0.6392041609691, 0.133623221299, 0.294222389846},
        {{1000, 1, 1, 250}, -0.4957240650635, 0.03986473189257, INFINITY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int shift = -1000; shift <= 1000; shift += 1000) {
            LooPoint point = point_of(cases[i].recipe, shift);
            expect_close(point.elpd - shift, cases[i].elpd);
            expect_close(point.lpd - point.elpd, cases[i].p);
            expect_close(point.pareto_k, cases[i].k);
        }
    }
}

static void totals_and_differences_match_r(void **state) {
    (void)state;
    static const double y[] = {-1.2, -0.4, 0.1, 0.7, 2.5};
    LooPoint narrow[COUNT_OF(y)], wide[COUNT_OF(y)];
    for (size_t i = 0; i < COUNT_OF(y); i++) {
        narrow[i] = point_of((Recipe){1000, y[i], 1, 1}, 0);
        wide[i] = point_of((Recipe){1000, y[i], 2, 1}, 0);
    }
    expect_close(loo_elpd(narrow, COUNT_OF(y)).value, -5.24355182980822);
    expect_close(loo_elpd(narrow, COUNT_OF(y)).se, 3.424060798509158);
    expect_close(loo_p(narrow, COUNT_OF(y)).value, 1.24756676641508);
    expect_close(loo_p(narrow, COUNT_OF(y)).se, 0.834516466360534);
    expect_close(loo_difference(narrow, wide, COUNT_OF(y)).value, -0.614228055297654);
    expect_close(loo_difference(narrow, wide, COUNT_OF(y)).se, 2.66673389800739);
    assert_true(isnan(loo_elpd(narrow, 1).se));
    expect_close(loo_k_threshold(100), 0.5);
    expect_close(loo_k_threshold(4000), 0.7);
}

static void equal_draws_are_exact_and_others_must_be_finite(void **state) {
    (void)state;
    double log_lik[50];
    for (size_t i = 0; i < COUNT_OF(log_lik); i++)
        log_lik[i] = -2.5;
    LooPoint point;
    assert_true(estimate(log_lik, COUNT_OF(log_lik), &point));
    assert_true(point.elpd == -2.5 && point.lpd == -2.5 && isnan(point.pareto_k));
    const double wrong[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        log_lik[49] = wrong[i];
        assert_false(estimate(log_lik, COUNT_OF(log_lik), &point));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_match_r_at_any_level),
        cmocka_unit_test(totals_and_differences_match_r),
        cmocka_unit_test(equal_draws_are_exact_and_others_must_be_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
