/* Each constrained type: its round trip, and its Jacobian beside a numerical determinant. */
#include "lib/dense.h"
#include "support/stan.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

enum { MOST = 64, POINTS = 5 };

typedef struct {
    const char *declarations;
    /* A 1 for each output that is free of the others; NULL if all are. */
    const char *free_cells;
    /* Stan leaves this out of the log Jacobian of the free cells. */
    double dropped;
} Case;

#define LOG3 1.0986122886681098

static const Case CASES[] = {
    {"real<lower=-2> x;", NULL, 0},
    {"array[2] row_vector<upper=3>[2] x;", NULL, 0},
    {"matrix<lower=-1, upper=4>[2, 3] x;", NULL, 0},
    {"vector<lower=[negative_infinity(), 0, negative_infinity(), 1]', upper=[1, "
     "positive_infinity(), positive_infinity(), 2]'>[4] x;",
     NULL, 0},
    {"real a; real<lower=a> b; vector<lower=a, upper=b>[2] x;", NULL, 0},
    {"real a; real<lower=(a > 0 ? negative_infinity() : a), upper=(abs(a) > 0.7 ? "
     "positive_infinity() : 2)> x;",
     NULL, 0},
    {"vector<lower=0>[2] s; vector<offset=s[1], multiplier=s>[2] x;", NULL, 0},
    {"ordered[4] x;", NULL, 0},
    {"array[2] positive_ordered[3] x;", NULL, 0},
    {"simplex[1] x; real y;", "01", 0},
    {"simplex[5] x;", "11110", 0},
    {"array[2] simplex[3] x;", "111100", 0},
    {"sum_to_zero_vector[3] x;", "110", -LOG3 / 2},
    {"sum_to_zero_matrix[3, 3] x;", "110110000", -2 * LOG3},
    {"column_stochastic_matrix[3, 2] x;", "110110", 0},
    {"row_stochastic_matrix[2, 4] x;", "11111100", 0},
    {"cholesky_factor_corr[4] x;", "0111001100010000", 0},
    {"corr_matrix[4] x;", "0111001100010000", 0},
    {"cholesky_factor_cov[4, 2] x;", "11110111", 0},
    {"cov_matrix[3] x;", "111011001", 0},
};

static void open_case(StanRun *run, const Case *c) {
    char source[512];
    snprintf(source, sizeof source, "parameters { %s }", c->declarations);
    if (!stan_open(run, source, true))
        fail_msg("%s: %s", c->declarations, run->error.message);
}

static void constrain(StanRun *run, const double *q, double *x) {
    assert_int_equal(run->target->constrain(run->target, q, x, &run->error), EVAL_OK);
}

static void require_close(const Case *c, double found, double expected, double tolerance) {
    if (!(fabs(found - expected) <= tolerance * (1 + fabs(expected))))
        fail_msg("%s: %.12g, not %.12g", c->declarations, found, expected);
}

static double numerical_log_jacobian(StanRun *run, const Case *c, double *q) {
    size_t dim = run->target->dim, at = 0;
    double jacobian[MOST * MOST], up[MOST], down[MOST], h = 1e-5, total = 0;
    for (size_t j = 0; j < dim; j++) {
        double centre = q[j];
        q[j] = centre + h;
        constrain(run, q, up);
        q[j] = centre - h;
        constrain(run, q, down);
        q[j] = centre;
        for (size_t i = 0; i < run->target->declared_dim; i++)
            if (!c->free_cells || c->free_cells[i] == '1')
                jacobian[at++] = (up[i] - down[i]) / (2 * h);
    }
    assert_int_equal(at, dim * dim);
    int pivots[MOST];
    dense_lu((int)dim, jacobian, pivots);
    for (size_t j = 0; j < dim; j++)
        total += log(fabs(jacobian[j * dim + j]));
    return total;
}

static void transforms_invert_and_give_their_jacobians(void **state) {
    (void)state;
    Rng rng = rng_stream(5, 0);
    for (const Case *c = CASES; c < CASES + COUNT_OF(CASES); c++) {
        StanRun run;
        open_case(&run, c);
        Target *target = run.target;
        for (int point = 0; point < POINTS; point++) {
            double q[MOST], x[MOST], back[MOST] = {0}, density;
            for (size_t i = 0; i < target->dim; i++)
                q[i] = rng_normal(&rng);
            constrain(&run, q, x);
            assert_int_equal(target->unconstrain(target, x, back, &run.error), EVAL_OK);
            for (size_t i = 0; i < target->dim; i++)
                require_close(c, back[i], q[i], 1e-9);
            target->log_density(target, SPACE_UNCONSTRAINED, q, &density, NULL, &run.error);
            require_close(c, density + c->dropped, numerical_log_jacobian(&run, c, q), 1e-6);
            require_close(c, stan_gradient_error(&run, q), 0, 1e-7);
        }
        stan_close(&run);
    }
}

/* Far out, where 1 - tanh^2 and 1 - inv_logit round to 0. */
static void jacobians_stay_finite_in_the_tails(void **state) {
    (void)state;
    static const Case cases[] = {{"real<lower=0, upper=1> x;", NULL, 0},
                                 {"cholesky_factor_corr[2] x;", NULL, 0},
                                 {"simplex[2] x;", NULL, 0}};
    const double expected[] = {-100, 2 * M_LN2 - 200, M_LN2 / 2 - 100 * M_SQRT2};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        StanRun run;
        double q = i % 2 ? 100 : -100, density, gradient;
        open_case(&run, &cases[i / 2]);
        run.target->log_density(run.target, SPACE_UNCONSTRAINED, &q, &density, &gradient,
                                &run.error);
        require_close(&cases[i / 2], density, expected[i / 2], 1e-13);
        stan_close(&run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transforms_invert_and_give_their_jacobians),
        cmocka_unit_test(jacobians_stay_finite_in_the_tails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
