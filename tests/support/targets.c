#include "support/targets.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static bool stopped(TestTarget *self, Error *error) {
    self->calls++;
    if (self->stop_every == 0 || self->calls % self->stop_every != 0)
        return false;
    error_set(error, ERROR_STOPPED, "stopped");
    return true;
}

static Eval log_density(Target *target, Space space, const double *x, double *lp, double *gradient,
                        Error *error) {
    (void)space;
    TestTarget *self = (TestTarget *)target;
    if (stopped(self, error))
        return EVAL_FAIL;
    self->gradients += gradient != NULL;
    *lp = self->density(self, x, gradient);
    for (size_t i = 0; gradient && i < target->dim; i++)
        if (!isfinite(gradient[i]))
            *lp = NAN;
    if (isfinite(*lp))
        return EVAL_OK;
    *lp = -INFINITY;
    return EVAL_REJECT;
}

static void explain(Target *target, Space space, const double *x, Error *error) {
    (void)target, (void)space, (void)x;
    error_set(error, ERROR_REJECTED, "outside the support");
    error->position = (Position){3, 5};
}

static Eval copy_known(Target *target, const double *from, double *to, Error *error) {
    (void)error;
    for (size_t i = 0; i < target->dim; i++)
        if (!isnan(from[i]))
            to[i] = from[i];
    return EVAL_OK;
}

static Eval outputs(Target *target, Space space, const double *x, Rng *rng, double *row,
                    Error *error) {
    (void)space;
    TestTarget *self = (TestTarget *)target;
    double uniform = rng_uniform(rng);
    if (stopped(self, error))
        return EVAL_FAIL;
    memcpy(row, x, target->dim * sizeof *row);
    row[target->dim] = uniform;
    if (uniform >= self->failure_rate)
        return EVAL_OK;
    row[target->dim] = NAN;
    error_set(error, ERROR_REJECTED, "drew %.17g", uniform);
    return EVAL_REJECT;
}

TestTarget test_target(size_t dim, TestDensity *density, const void *data) {
    return (TestTarget){
        .target = {.dim = dim,
                   .declared_dim = dim,
                   .n_outputs = dim + 1,
                   .gradient_cost = 100 * (double)dim,
                   .log_density = log_density,
                   .explain = explain,
                   .constrain = copy_known,
                   .unconstrain = copy_known,
                   .outputs = outputs},
        .density = density,
        .data = data,
    };
}

double density_standard_normal(const TestTarget *self, const double *x, double *gradient) {
    double lp = 0;
    for (size_t i = 0; i < self->target.dim; i++) {
        lp -= 0.5 * x[i] * x[i];
        if (gradient)
            gradient[i] = -x[i];
    }
    return lp;
}

double density_normal(const TestTarget *self, const double *x, double *gradient) {
    const double *precision = self->data;
    size_t dim = self->target.dim;
    double lp = 0;
    for (size_t i = 0; i < dim; i++) {
        double slope = 0;
        for (size_t j = 0; j < dim; j++)
            slope -= precision[i * dim + j] * x[j];
        lp += 0.5 * x[i] * slope;
        if (gradient)
            gradient[i] = slope;
    }
    return lp;
}

double density_log_gammas(const TestTarget *self, const double *x, double *gradient) {
    double lp = 0;
    for (size_t i = 0; i < self->target.dim; i++) {
        double value = exp(x[i]);
        lp += log_gamma_shape(i) * x[i] - value;
        if (gradient)
            gradient[i] = log_gamma_shape(i) - value;
    }
    return lp;
}

double density_funnel(const TestTarget *self, const double *x, double *gradient) {
    double precision = exp(-x[0]), slope = -x[0] / (FUNNEL_SD * FUNNEL_SD), lp = 0.5 * slope * x[0];
    for (size_t i = 1; i < self->target.dim; i++) {
        lp -= 0.5 * (x[0] + precision * x[i] * x[i]);
        slope -= 0.5 * (1 - precision * x[i] * x[i]);
        if (gradient)
            gradient[i] = -precision * x[i];
    }
    if (gradient)
        gradient[0] = slope;
    return lp;
}

SamplerSettings *test_sampler(const char *method) {
    SamplerSettings *settings = calloc(1, sampler_options.size);
    Error error;
    assert_non_null(settings);
    option_defaults(&sampler_options, settings);
    assert_true(option_set_text(sampler_options.options, settings, method, &error));
    return settings;
}

static ChainSet *make_set(TestRun *run) {
    Target **targets = calloc(run->settings.chains, sizeof *targets);
    assert_non_null(targets);
    for (size_t c = 0; c < run->settings.chains; c++)
        targets[c] = &run->targets[c].target;
    ChainSet *set = chain_set_new(&run->settings, targets, &run->error);
    free(targets);
    if (!set)
        fail_msg("%s", run->error.message);
    return set;
}

TestRun test_run_new(ChainSettings settings, TestTarget target) {
    TestRun run = {.settings = settings, .targets = calloc(settings.chains, sizeof target)};
    assert_non_null(run.targets);
    for (size_t c = 0; c < settings.chains; c++)
        run.targets[c] = target;
    run.set = make_set(&run);
    run.row_size = chain_set_row_size(run.set);
    sampler_columns(settings.sampler, &run.first_output);
    run.rows = calloc(settings.chains * (size_t)settings.draws + 1, run.row_size * sizeof(double));
    assert_non_null(run.rows);
    return run;
}

void test_run_free(TestRun *run) {
    chain_set_free(run->set);
    free(run->targets);
    free(run->rows);
}

double *test_run_row(const TestRun *run, size_t chain, int64_t draw) {
    return run->rows + (chain * (size_t)run->settings.draws + (size_t)draw) * run->row_size;
}

ChainStatus test_run_advance(TestRun *run, size_t index) {
    Chain *chain = chain_set_chain(run->set, index);
    ChainStatus status =
        chain_advance(chain, test_run_row(run, index, chain_draws(chain)), &run->error);
    for (size_t c = 0; c < run->settings.chains; c++)
        if (!chain_is_parked(chain_set_chain(run->set, c)))
            return status;
    return chain_set_meet(run->set, &run->error) ? status : CHAIN_FAILED;
}

void test_run_finish(TestRun *run) {
    for (size_t done = 0, c = 0; done < run->settings.chains; c = (c + 1) % run->settings.chains) {
        ChainStatus status = test_run_advance(run, c);
        if (status == CHAIN_FAILED)
            fail_msg("%s", run->error.message);
        done = status == CHAIN_DONE ? done + 1 : 0;
    }
}

void test_run_reload(TestRun *run) {
    ChainSet *set = make_set(run);
    for (size_t c = 0; c < run->settings.chains; c++) {
        Codec saved;
        assert_true(chain_save(chain_set_chain(run->set, c), &saved, &run->error));
        assert_true(chain_load(chain_set_chain(set, c), saved.bytes, saved.size, &run->error));
        free(saved.bytes);
    }
    chain_set_free(run->set);
    run->set = set;
}

double test_run_moment(const TestRun *run, size_t i, int power) {
    int64_t rows = (int64_t)run->settings.chains * run->settings.draws;
    double sum = 0;
    for (int64_t row = 0; row < rows; row++)
        sum += pow(test_run_row(run, 0, row)[run->first_output + i], power);
    return sum / (double)rows;
}
