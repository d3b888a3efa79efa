#include "support/invariance.h"

#include "math/special.h"
#include "support/targets.h"

#include <math.h>
#include <stdlib.h>

#include <cmocka.h>

double exact_gamma_draw(Rng *rng, int shape) {
    double product = 1;
    for (int i = 0; i < shape; i++)
        product *= rng_uniform(rng);
    return -log(product);
}

/* The upper tail is the chance of fewer than `shape` Poisson events. */
double exact_gamma_score(double value, int shape) {
    double term = exp(-value), tail = 0;
    for (int i = 1; i <= shape; i++) {
        tail += term;
        term *= value / i;
    }
    return -normal_quantile(fmin(tail, 1 - 0x1p-53));
}

static void draw_log_gammas(Rng *rng, size_t dim, double *x) {
    for (size_t i = 0; i < dim; i++)
        x[i] = log(exact_gamma_draw(rng, log_gamma_shape(i)));
}

static void score_log_gammas(size_t dim, const double *x, double *z) {
    for (size_t i = 0; i < dim; i++)
        z[i] = exact_gamma_score(exp(x[i]), log_gamma_shape(i));
}

const ExactLaw law_log_gammas = {draw_log_gammas, score_log_gammas};

/* Returns whether the chain moved. */
static bool run_from_exact_draw(Chain *chain, TransitionFunction *transition, const ExactLaw *law,
                                int steps) {
    Point *point = &chain->point;
    Error error;
    law->draw(&chain->rng, chain->dim, point->x);
    assert_int_equal(chain_density(chain, point->x, &point->lp, point->gradient, &error), EVAL_OK);
    double start = point->x[0];
    for (int step = 0; step < steps; step++)
        if (!transition(chain, &(Transition){0}, &error))
            fail_msg("%s", error.message);
    return point->x[0] != start;
}

Invariance invariance_measure(Chain *chain, TransitionFunction *transition, const ExactLaw *law,
                              int replicates, int steps) {
    size_t dim = chain->dim;
    double *z = calloc(4 * dim, sizeof *z), moved = 0;
    assert_non_null(z);
    double *sums = z + dim; /* of terms with mean 0 and variance 1 */
    for (int replicate = 0; replicate < replicates; replicate++) {
        moved += run_from_exact_draw(chain, transition, law, steps);
        law->score(dim, chain->point.x, z);
        for (size_t i = 0; i < dim; i++) {
            sums[3 * i] += z[i];
            sums[3 * i + 1] += (z[i] * z[i] - 1) / M_SQRT2;
            sums[3 * i + 2] += i > 0 ? z[i] * z[i - 1] : 0;
        }
    }
    double largest = 0;
    for (size_t i = 0; i < 3 * dim; i++)
        largest = fmax(largest, isnan(sums[i]) ? INFINITY : fabs(sums[i]));
    free(z);
    return (Invariance){largest / sqrt(replicates), moved / replicates};
}
