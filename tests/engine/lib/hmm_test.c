/* hmm_latent_rng beside the probability of every path, found by enumeration. */
#include "support/stan.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { STEPS = 3, PATHS = 1 << STEPS, DRAWS = 20000 };

static const char PROGRAM[] = "generated quantities { array[3] int z = hmm_latent_rng(log([[0.5, "
                              "0.1, 0.7], [0.2, 0.6, 0.4]]),"
                              "[[0.8, 0.2], [0.35, 0.65]], [0.3, 0.7]'); }";

/* Bit t of a path is its state at step t. */
static double weight(int path) {
    static const double omega[2][STEPS] = {{0.5, 0.1, 0.7}, {0.2, 0.6, 0.4}};
    static const double gamma[2][2] = {{0.8, 0.2}, {0.35, 0.65}}, rho[2] = {0.3, 0.7};
    double product = 1;
    for (int t = 0; t < STEPS; t++) {
        int state = path >> t & 1;
        product *= omega[state][t] * (t ? gamma[path >> (t - 1) & 1][state] : rho[state]);
    }
    return product;
}

static void paths_are_drawn_from_their_posterior(void **state) {
    (void)state;
    StanRun run;
    assert_true(stan_open(&run, PROGRAM, true));
    Rng rng = rng_stream(3, 0);
    double counts[PATHS] = {0}, total = 0, chi_square = 0, z[STEPS];
    for (int draw = 0; draw < DRAWS; draw++) {
        assert_int_equal(
            run.target->outputs(run.target, SPACE_UNCONSTRAINED, z, &rng, z, &run.error), EVAL_OK);
        counts[(z[0] == 2) + 2 * (z[1] == 2) + 4 * (z[2] == 2)]++;
    }
    stan_close(&run);
    for (int path = 0; path < PATHS; path++)
        total += weight(path);
    for (int path = 0; path < PATHS; path++) {
        double expected = DRAWS * weight(path) / total;
        chi_square += pow(counts[path] - expected, 2) / expected;
    }
    assert_true(chi_square < 30); /* p = 1e-4 at 7 degrees of freedom */
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths_are_drawn_from_their_posterior)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
