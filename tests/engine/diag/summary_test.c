#include "diag/autocovariance.h"
#include "diag/describe.h"
#include "diag/order.h"
#include "diag/summary.h"
#include "math/rng.h"
#include "math/special.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define assert_near(actual, expected, tolerance)                                               \
    do {                                                                                       \
        if (!(fabs((actual) - (expected)) <= (tolerance)))                                     \
            fail_msg("%s is %.12g, not %.12g", #actual, (double)(actual), (double)(expected)); \
    } while (0)

static double plain(double v) {
    return v;
}

static double whole(double v) {
    return floor(3 * v);
}

static double skewed(double v) {
    return exp(40 * v);
}

static double remote(double v) {
    return 1e9 + v;
}

typedef struct {
    size_t chains, length;
    double memory, shift;
    double (*shape)(double);
} Recipe;

/* Autoregressions on the Park-Miller generator, which R can repeat exactly. */
static double *simulate(Recipe recipe) {
    double *x = malloc(recipe.chains * recipe.length * sizeof *x);
    assert_non_null(x);
    uint64_t state = 1;
    for (size_t c = 0; c < recipe.chains; c++) {
        double v = 0;
        for (size_t i = 0; i < recipe.length; i++) {
            state = state * 48271 % 2147483647;
            v = recipe.memory * v + (double)state / 2147483647 - 0.5;
            x[c * recipe.length + i] = recipe.shape(v + recipe.shift * (double)c);
        }
    }
    return x;
}

typedef struct {
    ColumnSummary column;
    double quantiles[3];
} Result;

static Result summarize_set(void **state, SeriesSet draws) {
    Result result;
    Error error;
    assert_true(summarize_column(*state, draws, (double[]){0.05, 0.5, 0.975}, 3, &result.column,
                                 result.quantiles, &error));
    return result;
}

static Result summarize(void **state, const double *x, size_t n_chains, size_t length) {
    Series chains[4];
    for (size_t c = 0; c < n_chains; c++)
        chains[c] = (Series){x + c * length, length};
    return summarize_set(state, (SeriesSet){chains, n_chains});
}

/* From R's posterior 1.6.1: mean, sd, mcse_mean, mcse_sd, ess_bulk, ess_tail, rhat, and quantiles.
 */
static const struct {
    Recipe recipe;
    double expected[10];
} references[] = {
    {{4, 1000, 0, 0, plain},
     {0.005777502431, 0.2898412035, 0.00442773927, 0.002062722421, 4188.107288, 4097.561803,
      1.000651294, -0.4535275213, 0.01265941631, 0.4720652901}},
    {{4, 400, 0.5, 0, plain},
     {-0.002680760494, 0.3350106587, 0.01423248459, 0.005735175972, 544.4028257, 790.757245,
      1.001996205, -0.5452123086, 0.003139419531, 0.6293340347}},
    {{2, 600, -0.75, 0, plain},
     {-0.002662549312, 0.4462323853, 0.007340959641, 0.01279202831, 3695.017495, 947.1969738,
      0.9987337503, -0.7392321015, 0.003595864653, 0.8414387926}},
    {{4, 1500, 0.9921875, 0, plain},
     {0.4548380906, 2.445176182, 0.5947301713, 0.2958589471, 16.01136199, 34.18216484, 1.181970753,
      -3.850780793, 0.5487442018, 5.241730945}},
    {{3, 201, 0.5, 0.25, plain},
     {0.2381190036, 0.3884544988, 0.1050649762, 0.0146346811, 13.72024662, 106.5323501, 1.174247309,
      -0.4042100466, 0.2183330624, 1.009684096}},
    {{1, 333, 0.25, 0, plain},
     {0.005200833622, 0.3001266992, 0.02181780324, 0.00867981624, 186.1699699, 264.9805841,
      0.9973929991, -0.4483760435, -0.01677170219, 0.5414856494}},
    {{2, 12, 0.25, 0, plain},
     {0.0881438665, 0.3244256921, 0.08484842468, 0.03807643935, 15.38143124, 11.73913043,
      1.094544301, -0.4798948442, 0.06877734909, 0.5760576439}},
    {{2, 7, 0, 0, plain},
     {-0.02165706014, 0.3156635857, 0.1288691192, 0.05452206624, 6, 6, 1.037327401, -0.4447210408,
      0.03768287624, 0.4431437639}},
    {{4, 250, 0.875, 0, whole},
     {-0.509, 1.816926036, 0.2561456019, 0.08792387805, 49.66394581, 105.4522413, 1.067126285, -3,
      -1, 3}},
    {{4, 500, 0.5, 0, skewed},
     {1.195611644e+11, 1.818347616e+12, 4.910972343e+10, 6.292131653e+11, 690.5807738, 1076.480488,
      1.003016034, 3.656194685e-10, 1.079518583, 9.604048827e+10}},
    {{4, 300, 0.5, 0, remote},
     {1000000000, 0.3362753226, 0.01698554076, 0.00680984992, 382.2704527, 643.9579093, 1.009645547,
      999999999.5, 1000000000, 1000000001}},
    {{2, 60000, 0.5, 0, plain},
     {-2.634015402e-05, 0.3328524624, 0.00166739391, 0.0007049424808, 39062.27316, 62780.22956,
      1.000052961, -0.5416596754, -0.0001572120822, 0.6133985584}},
};

static void statistics_match_posterior(void **state) {
    for (size_t k = 0; k < COUNT_OF(references); k++) {
        Recipe recipe = references[k].recipe;
        double *x = simulate(recipe);
        Result r = summarize(state, x, recipe.chains, recipe.length);
        free(x);
        double actual[] = {r.column.mean,    r.column.sd,       r.column.mcse_mean,
                           r.column.mcse_sd, r.column.ess_bulk, r.column.ess_tail,
                           r.column.rhat,    r.quantiles[0],    r.quantiles[1],
                           r.quantiles[2]};
        for (size_t i = 0; i < COUNT_OF(actual); i++) {
            double expected = references[k].expected[i];
            if (!(fabs(actual[i] - expected) <= 1e-7 * fabs(expected)))
                fail_msg("case %zu, statistic %zu: %.10g, not %.10g", k, i, actual[i], expected);
        }
    }
}

static void statistics_follow_the_scale_to_the_ends_of_the_range(void **state) {
    double *x = simulate((Recipe){4, 100, 0.5, 0, plain}), scaled[400];
    ColumnSummary usual = summarize(state, x, 4, 100).column;
    for (int exponent = -1000; exponent <= 1023; exponent += 119) {
        for (size_t i = 0; i < COUNT_OF(scaled); i++)
            scaled[i] = ldexp(x[i], exponent);
        ColumnSummary column = summarize(state, scaled, 4, 100).column;
        assert_near(ldexp(column.mean, -exponent), usual.mean, 1e-12);
        assert_near(ldexp(column.mcse_sd, -exponent), usual.mcse_sd, 1e-12);
        assert_near(column.ess_bulk, usual.ess_bulk, 1e-9);
    }
    free(x);
}

static void rounding_noise_is_constant(void **state) {
    double ones[40], zeros[40], small[40];
    for (size_t i = 0; i < 40; i++) {
        ones[i] = 1 + (i < 20 ? DBL_EPSILON : -(double)(i % 3) * DBL_EPSILON);
        zeros[i] = ((double)(i % 5) - 2) * DBL_EPSILON;
        small[i] = 1e-20 * sin((double)i);
    }
    ColumnSummary column = summarize(state, ones, 2, 20).column;
    assert_true(column.is_constant);
    assert_near(column.mean, 1, 1e-15);
    assert_true(isnan(column.rhat) && isnan(column.ess_bulk) && isnan(column.mcse_mean));
    assert_true(summarize(state, zeros, 2, 20).column.is_constant);
    assert_false(summarize(state, small, 2, 20).column.is_constant);
}

static void chains_that_stand_still_are_found(void **state) {
    double *x = simulate((Recipe){4, 50, 0, 0, plain});
    assert_int_equal(summarize(state, x, 4, 50).column.still_chain, 0);
    for (size_t i = 100; i < 150; i++)
        x[i] = 0.25;
    assert_int_equal(summarize(state, x, 4, 50).column.still_chain, 3);
    for (size_t i = 0; i < 200; i++)
        x[i] = i < 100;
    assert_true(summarize(state, x, 4, 50).column.rhat > 100);
    free(x);
}

static void nonfinite_draws_leave_statistics_undefined(void **state) {
    double *x = simulate((Recipe){2, 101, 0, 0, plain});
    x[201] = INFINITY;
    x[3] = -INFINITY;
    Result result = summarize(state, x, 2, 101);
    assert_int_equal(result.column.n_nonfinite, 2);
    assert_true(isnan(result.column.mean) && isnan(result.column.rhat));
    assert_near(result.quantiles[1], 0, 0.1);
    assert_false(result.column.is_constant);
    double zeros[] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    assert_true(summarize(state, zeros, 2, 2).column.is_constant);
    zeros[2] = 0;
    assert_false(summarize(state, zeros, 2, 2).column.is_constant);
    x[50] = NAN;
    result = summarize(state, x, 2, 101);
    assert_int_equal(result.column.n_nonfinite, 3);
    assert_true(isnan(result.quantiles[1]));
    free(x);
}

static void unequal_chains_use_every_draw_that_they_can(void **state) {
    double *x = simulate((Recipe){1, 260, 0.5, 0, plain});
    Series ragged[] = {{x, 140}, {NULL, 0}, {x + 140, 101}, {x + 241, 19}};
    Series cut[] = {{x, 101}, {x + 140, 101}};
    Result result = summarize_set(state, (SeriesSet){ragged, 4}), all = summarize(state, x, 1, 260);
    assert_near(result.column.mean, all.column.mean, 1e-14);
    assert_near(result.column.sd, all.column.sd, 1e-14);
    assert_memory_equal(result.quantiles, all.quantiles, sizeof all.quantiles);
    assert_true(result.column.ess_bulk ==
                summarize_set(state, (SeriesSet){cut, 2}).column.ess_bulk);

    assert_true(isnan(summarize(state, x, 2, 0).column.mean));
    result = summarize(state, x, 1, 1);
    assert_true(result.column.mean == x[0] && result.quantiles[2] == x[0] &&
                isnan(result.column.sd));
    assert_true(isnan(summarize(state, x, 4, 5).column.rhat));
    free(x);
}

static double awkward_value(Rng *rng, int kind) {
    double u = rng_uniform(rng), sign = rng_bits(rng) % 2 ? 1 : -1;
    switch (kind) {
    case 0:
        return sign * exp(1400 * (u - 0.5));
    case 1:
        return u < 0.01 ? 1e300 : 1 + floor(u * 300) * DBL_EPSILON;
    case 2:
        return sign * floor(4 * u) * DBL_TRUE_MIN;
    case 3:
        return sign * (u < 0.1 ? INFINITY : u * DBL_MAX);
    default:
        return tan(M_PI * u);
    }
}

static void sorting_copes_with_any_spread(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 2, 25, 600, 9000, 110000};
    Rng rng = rng_stream(1, 0);
    for (size_t k = 0; k < 5 * COUNT_OF(sizes); k++) {
        size_t n = sizes[k / 5];
        double *x = calloc(2 * n, sizeof *x), low = INFINITY, high = -INFINITY;
        uint64_t *items = malloc(2 * n * sizeof *items);
        for (size_t i = 0; i < n; i++) {
            x[i] = awkward_value(&rng, (int)(k % 5));
            low = fmin(low, x[i]);
            high = fmax(high, x[i]);
        }
        Order order = {x + n, items, items + n};
        order_sort(x, n, low, high, order);
        for (size_t i = 0; i < n; i++) {
            assert_true(i == 0 || order.values[i - 1] <= order.values[i]);
            assert_true(order.values[i] == x[order_origin(items[i])]);
            x[order_origin(items[i])] = NAN;
        }
        free(x);
        free(items);
    }
}

static void quantiles_alone_are_those_of_the_summary(void **state) {
    static const size_t sizes[] = {0, 1, 2, 25, 600, 70000};
    double probabilities[40] = {1, 0}, alone[40], all[40];
    Rng rng = rng_stream(2, 0);
    for (size_t i = 2; i < COUNT_OF(probabilities); i++)
        probabilities[i] = rng_uniform(&rng);
    for (size_t k = 0; k < 6 * COUNT_OF(sizes); k++) {
        size_t n = sizes[k / 6];
        double *x = calloc(n + 1, sizeof *x);
        for (size_t i = 0; i < n; i++)
            x[i] = k % 6 == 5 ? rng_normal(&rng) : awkward_value(&rng, (int)(k % 6));
        SeriesSet draws = {(Series[]){{x, n / 3}, {NULL, 0}, {x + n / 3, n - n / 3}}, 3};
        Error error;
        assert_true(summarize_quantiles(*state, draws, probabilities, 40, alone, &error));
        assert_true(
            summarize_column(*state, draws, probabilities, 40, &(ColumnSummary){0}, all, &error));
        for (size_t i = 0; i < COUNT_OF(all); i++)
            assert_true(alone[i] == all[i] || (isnan(alone[i]) && isnan(all[i])));
        free(x);
    }
}

static void a_grid_of_scores_is_as_exact_as_each_alone(void **state) {
    (void)state;
    enum { COUNT = 100000 };
    double *grid = malloc(COUNT * sizeof *grid), step = 0.5 / COUNT;
    normal_quantile_grid(step, step, COUNT, grid);
    for (size_t i = 0; i < COUNT; i++)
        assert_near(grid[i], normal_quantile((double)(i + 1) * step), 4e-15);
    free(grid);
}

/* Lags on both sides of each change of method, for odd and even numbers of series. */
static void autocovariances_equal_their_sums(void **state) {
    (void)state;
    static const size_t lags[] = {0, 7, 8, 30, 63, 64, 511, 512, 8191, 8192, 45000};
    static const size_t shapes[][2] = {{1, 513}, {2, 8192}, {3, 45001}, {2200, 65}};
    Autocovariance a = {0};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        size_t m = shapes[k][0], n = shapes[k][1];
        double *x = simulate((Recipe){m, n, 0.99, 1, plain});
        autocovariance_load(&a, x, m, n);
        for (const size_t *lag = lags; lag < lags + COUNT_OF(lags) && *lag < n; lag++) {
            double sum = 0;
            for (const double *row = x; row < x + m * n; row += n) {
                double mean = describe_mean((SeriesSet){&(Series){row, n}, 1});
                for (size_t i = *lag; i < n; i++)
                    sum += (row[i] - mean) * (row[i - *lag] - mean);
            }
            assert_near(autocovariance_at(&a, *lag), sum / (double)(m * n), 1e-11);
        }
        free(x);
    }
    autocovariance_free(&a);
}

static void autocorrelations_match_r(void **state) {
    (void)state;
    double *x = simulate((Recipe){1, 500, 0.875, 0, plain}), acf[502];
    Error error;
    assert_true(describe_autocorrelation((Series){x, 500}, 502, acf, &error));
    assert_true(acf[0] == 1 && !isnan(acf[499]) && isnan(acf[500]));
    assert_near(acf[1], 0.8775517193, 1e-9);
    assert_near(acf[10], 0.2803196979, 1e-9);
    assert_near(acf[200], 0.003387382889, 1e-9);
    free(x);
}

static void histograms_count_every_finite_draw(void **state) {
    (void)state;
    uint64_t counts[4];
    Series chains[] = {{(double[]){0.5, 0.6, NAN, 2.5}, 4}, {(double[]){1.5, INFINITY}, 2}};
    Histogram histogram = describe_histogram((SeriesSet){chains, 2}, 4, counts);
    assert_true(histogram.low == 0.5 && histogram.high == 2.5 && histogram.n_bins == 4);
    assert_memory_equal(counts, ((uint64_t[]){2, 0, 1, 1}), sizeof counts);

    chains[0] = (Series){(double[]){0, 1, 2, 4}, 4};
    histogram = describe_histogram((SeriesSet){chains, 1}, 4, counts);
    assert_true(histogram.low == -0.5 && histogram.high == 5.5 && histogram.n_bins == 3);
    assert_memory_equal(counts, ((uint64_t[]){2, 1, 1}), 3 * sizeof *counts);

    chains[0] = (Series){(double[]){NAN}, 1};
    assert_int_equal(describe_histogram((SeriesSet){chains, 1}, 4, counts).n_bins, 0);
}

static void covariance_follows_its_formula(void **state) {
    Series a[] = {{(double[]){1e9 + 1, 1e9 + 2}, 2}, {(double[]){1e9 + 6}, 1}};
    Series b[] = {{(double[]){4, 2}, 2}, {(double[]){0}, 1}};
    double matrix[4];
    describe_covariance((SeriesSet[]){{a, 2}, {b, 2}}, 2, NULL, matrix);
    for (size_t i = 0; i < COUNT_OF(matrix); i++)
        assert_near(matrix[i], ((double[]){7, -5, -5, 4})[i], 1e-12);

    /* Longer than a stretch; and a NaN spoils only its own row and column. */
    double *x = simulate((Recipe){1, 20000, 0.5, 0, remote}), *y = calloc(20000, sizeof *y);
    y[9000] = NAN;
    describe_covariance((SeriesSet[]){{&(Series){x, 20000}, 1}, {&(Series){y, 20000}, 1}}, 2, NULL,
                        matrix);
    assert_near(sqrt(matrix[0]), summarize(state, x, 1, 20000).column.sd, 1e-9);
    assert_true(isnan(matrix[1]) && isnan(matrix[2]) && isnan(matrix[3]));
    free(x);
    free(y);
}

static int make_summarizer(void **state) {
    *state = summarizer_new();
    return *state == NULL;
}

static int free_summarizer(void **state) {
    summarizer_free(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_match_posterior),
        cmocka_unit_test(statistics_follow_the_scale_to_the_ends_of_the_range),
        cmocka_unit_test(rounding_noise_is_constant),
        cmocka_unit_test(chains_that_stand_still_are_found),
        cmocka_unit_test(nonfinite_draws_leave_statistics_undefined),
        cmocka_unit_test(unequal_chains_use_every_draw_that_they_can),
        cmocka_unit_test(sorting_copes_with_any_spread),
        cmocka_unit_test(quantiles_alone_are_those_of_the_summary),
        cmocka_unit_test(a_grid_of_scores_is_as_exact_as_each_alone),
        cmocka_unit_test(autocovariances_equal_their_sums),
        cmocka_unit_test(autocorrelations_match_r),
        cmocka_unit_test(histograms_count_every_finite_draw),
        cmocka_unit_test(covariance_follows_its_formula),
    };
    return cmocka_run_group_tests(tests, make_summarizer, free_summarizer);
}
