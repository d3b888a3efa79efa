/* The integrator, the metrics and their fit, where the right answer is exact. */
#include "math/random.h"
#include "mcmc/fisher.h"
#include "mcmc/overrelax.h"
#include "support/targets.h"

#include <math.h>
#include <string.h>

#include <cmocka.h>

/* Not a multiple of the lanes, and more than one block of them. */
enum { DIM = 21 };

static Arena arena;
static Error error;

static Chain bare_chain(TestTarget *target) {
    size_t dim = target->target.dim;
    Chain chain = {.target = &target->target, .dim = dim, .rng = rng_stream(1, 0)};
    chain.point = (Point){ARENA_NEW(&arena, double, dim), ARENA_NEW(&arena, double, dim), 0};
    return chain;
}

static void scatter(Chain *chain) {
    Point *point = &chain->point;
    for (size_t i = 0; i < chain->dim; i++)
        point->x[i] = rng_normal(&chain->rng);
    assert_int_equal(chain_density(chain, point->x, &point->lp, point->gradient, &error), EVAL_OK);
}

/* Its directions are the rows of a reflection. */
static Metric tilted_metric(size_t rank) {
    Metric metric = metric_new(&arena, DIM, DIM);
    double directions[DIM * DIM], variances[DIM];
    for (size_t k = 0; k < DIM; k++) {
        for (size_t i = 0; i < DIM; i++)
            directions[k * DIM + i] = (i == k) - 2.0 / DIM;
        variances[k] = 0.3 + 0.1 * (double)k;
        metric.scale[k] = 0.3 + 0.01 * (double)k;
    }
    metric_set_shape(&metric, directions, variances, rank, &arena);
    return metric;
}

static Particle travel(Chain *chain, const Metric *metric, Stride stride, const Particle *from,
                       int steps) {
    Particle to = particle_new(metric, &arena);
    for (int i = 0; i < steps; i++)
        assert_true(leapfrog(chain, metric, stride, i ? &to : from, &to, &error));
    return to;
}

static void leapfrog_reverses_and_is_of_second_order(void **state) {
    (void)state;
    TestTarget target = test_target(DIM, density_log_gammas, NULL);
    Chain chain = bare_chain(&target);
    const size_t ranks[] = {0, 3, DIM};
    for (size_t r = 0; r < COUNT_OF(ranks); r++) {
        Metric metric = tilted_metric(ranks[r]);
        Particle start = particle_new(&metric, &arena);
        scatter(&chain);
        particle_launch(&start, &chain, &metric);
        Particle far = travel(&chain, &metric, stride_matched(0.3), &start, 10);
        Particle back = travel(&chain, &metric, stride_matched(-0.3), &far, 10);
        for (size_t i = 0; i < DIM; i++)
            assert_true(fabs(back.x[i] - start.x[i]) < 1e-10 && far.x[i] != start.x[i]);
        double coarse = travel(&chain, &metric, stride_plain(0.02), &start, 50).energy;
        double fine = travel(&chain, &metric, stride_plain(0.01), &start, 100).energy;
        assert_true(fabs((coarse - start.energy) / (fine - start.energy) - 4) < 0.02);
    }
}

static void the_matched_stride_is_exact_for_a_standard_normal(void **state) {
    (void)state;
    TestTarget target = test_target(DIM, density_standard_normal, NULL);
    Chain chain = bare_chain(&target);
    Metric metric = metric_new(&arena, DIM, 0);
    Particle start = particle_new(&metric, &arena);
    scatter(&chain);
    particle_launch(&start, &chain, &metric);
    Particle quarter = travel(&chain, &metric, stride_matched(M_SQRT2), &start, 1);
    assert_true(fabs(quarter.energy - start.energy) < 1e-12);
    for (size_t i = 0; i < DIM; i++)
        assert_true(fabs(quarter.x[i] - start.momentum[i]) < 1e-12);
}

/* The largest entry of A' P A - I. */
static double whitening_error(Chain *chain, const Metric *metric) {
    Particle from = particle_new(metric, &arena), to = particle_new(metric, &arena);
    double worst = 0;
    for (size_t j = 0; j < chain->dim; j++) {
        from.momentum[j] = 1;
        assert_true(leapfrog(chain, metric, (Stride){0, 1}, &from, &to, &error));
        for (size_t i = 0; i < chain->dim; i++)
            worst = fmax(worst, fabs(to.force[i] + from.momentum[i]));
        from.momentum[j] = 0;
    }
    return worst;
}

static Metric fit_to_scatter(Chain *chain, size_t draws, size_t max_rank, MetricKind kind) {
    Windows windows = windows_new(&arena, chain->dim, draws);
    for (size_t i = 0; i < draws; i++) {
        scatter(chain);
        windows_add(&windows, &chain->point);
        if (i == draws / 3)
            windows_turn(&windows);
    }
    Metric metric = metric_new(&arena, chain->dim, max_rank);
    const Windows *pooled = &windows;
    fisher_fit_scale(&metric, &pooled, 1);
    fisher_fit_shape(&metric, &pooled, 1, (ShapeRequest){kind, 1e4, 1e12, NULL}, &arena);
    return metric;
}

static void a_normal_is_recovered_from_atypical_points(void **state) {
    (void)state;
    /* The precision of an autoregression with uneven scales. */
    double precision[DIM * DIM] = {0};
    for (size_t i = 0; i < DIM; i++) {
        precision[i * DIM + i] = 2.0 * (double)((i + 1) * (i + 1));
        if (i > 0)
            precision[i * DIM + i - 1] = precision[(i - 1) * DIM + i] = -(double)(i * (i + 1));
    }
    TestTarget target = test_target(DIM, density_normal, precision);
    Chain chain = bare_chain(&target);
    Metric metric = fit_to_scatter(&chain, 3 * DIM, DIM, METRIC_DENSE);
    assert_true(whitening_error(&chain, &metric) < 1e-5);
    /* The second difference's inverse has the diagonal i (n + 1 - i) / (n + 1). */
    const double *variances = metric_variances(&metric);
    for (size_t i = 1; i <= DIM; i++)
        assert_true(fabs(variances[i - 1] * (double)i * (DIM + 1) / (double)(DIM + 1 - i) - 1) <
                    1e-4);
    metric = fit_to_scatter(&chain, 5 * DIM, DIM, METRIC_AUTO);
    assert_int_equal(metric.kind, METRIC_DENSE);
}

static void independent_coordinates_get_a_diagonal(void **state) {
    (void)state;
    TestTarget target = test_target(100, density_log_gammas, NULL);
    Chain chain = bare_chain(&target);
    assert_int_equal(fit_to_scatter(&chain, 50, 100, METRIC_AUTO).kind, METRIC_DIAGONAL);
}

/* Kinetic energy is Gamma(dim / 2): its mean and variance are dim / 2, and its third central moment
 * is dim. */
static void overrelaxed_energies_alternate_and_keep_their_distribution(void **state) {
    (void)state;
    enum { FEW = 8, COUNT = 400000 };
    TestTarget target = test_target(FEW, density_standard_normal, NULL);
    Chain chain = bare_chain(&target);
    Metric metric = metric_new(&arena, FEW, 0);
    Particle particle = particle_new(&metric, &arena);
    double previous = 1e6, moments[3] = {0}, jumps = 0;
    for (int i = 0; i < COUNT; i++) {
        particle_launch(&particle, &chain, &metric);
        overrelax_momentum(&particle, &chain, previous);
        double kinetic = 0;
        for (size_t k = 0; k < FEW; k++)
            kinetic += 0.5 * particle.momentum[k] * particle.momentum[k];
        assert_true(fabs(particle.energy - kinetic) < 1e-12 && kinetic < 50);
        for (int power = 1; power <= 3; power++)
            moments[power - 1] += pow(kinetic - 0.5 * FEW, power) / COUNT;
        jumps += i ? pow(kinetic - previous, 2) / COUNT : 0;
        previous = kinetic;
    }
    assert_float_equal(moments[0], 0, 0.015);
    assert_float_equal(moments[1], 0.5 * FEW, 0.1);
    assert_float_equal(moments[2], FEW, 0.5);
    assert_float_equal(jumps / overrelax_jump_variance(FEW), 1, 0.12);
}

/* The log of the exact density of u = cbrt(kinetic) over its normal approximation, in the bulk. */
static double approximation_gap(double shape, double kinetic) {
    double u = cbrt(kinetic), mean = cbrt(shape - 1.0 / 3), z = (u - mean) * 3 * sqrt(mean);
    double gap = (3 * shape - 1) * log(u / mean) - (kinetic - mean * mean * mean) + z * z / 2;
    return fabs(z) < 3 ? gap : 0;
}

/* The approximation is too close for moments to tell it from the truth. But a move that kept it,
 * and not the gamma distribution, would lower the mean of their gap. */
static void overrelaxation_corrects_its_approximation(void **state) {
    (void)state;
    enum { FEW = 8, COUNT = 1000000 };
    TestTarget target = test_target(FEW, density_standard_normal, NULL);
    Chain chain = bare_chain(&target);
    Metric metric = metric_new(&arena, FEW, 0);
    Particle particle = particle_new(&metric, &arena);
    double total = 0, squares = 0;
    for (int i = 0; i < COUNT; i++) {
        double previous = random_gamma(&chain.rng, 0.5 * FEW);
        particle_launch(&particle, &chain, &metric);
        overrelax_momentum(&particle, &chain, previous);
        double change =
            approximation_gap(0.5 * FEW, particle.kinetic) - approximation_gap(0.5 * FEW, previous);
        total += change;
        squares += change * change;
    }
    assert_float_equal(total / sqrt(squares), 0, 3.5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overrelaxed_energies_alternate_and_keep_their_distribution),
        cmocka_unit_test(overrelaxation_corrects_its_approximation),
        cmocka_unit_test(leapfrog_reverses_and_is_of_second_order),
        cmocka_unit_test(the_matched_stride_is_exact_for_a_standard_normal),
        cmocka_unit_test(a_normal_is_recovered_from_atypical_points),
        cmocka_unit_test(independent_coordinates_get_a_diagonal),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
