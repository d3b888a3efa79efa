/* Targets written in C, and a driver, for testing samplers without a model. */
#pragma once

#include "mcmc/chain.h"

typedef struct TestTarget TestTarget;

/* Returns the log density, and fills the gradient unless it is NULL. */
typedef double TestDensity(const TestTarget *, const double *x, double *gradient);

/* The density is the same in every Space, and a row of outputs is x, then one uniform number. */
struct TestTarget {
    Target target;
    TestDensity *density;
    const void *data; /* for the density */
    int64_t calls;    /* to log_density and outputs */
    int64_t gradients;
    int64_t stop_every;  /* if not 0, each call whose number is a multiple gives ERROR_STOPPED */
    double failure_rate; /* of generated quantities */
};

TestTarget test_target(size_t dim, TestDensity *, const void *data);

TestDensity density_standard_normal;
/* `data` is the precision matrix. */
TestDensity density_normal;
/* Coordinate i is the log of a Gamma(log_gamma_shape(i), 1) variable. */
TestDensity density_log_gammas;
/* Neal's funnel: x[0] ~ normal(0, FUNNEL_SD) is the log variance of the rest. */
TestDensity density_funnel;
#define FUNNEL_SD 3.0

static inline int log_gamma_shape(size_t i) {
    return i % 2 ? 5 : 2;
}

/* Default settings of a method, to be cast to its own struct. The caller frees them. */
SamplerSettings *test_sampler(const char *method);

/* Chains on copies of one target, and the draws that they have made. */
typedef struct {
    ChainSettings settings;
    TestTarget *targets;
    ChainSet *set;
    size_t row_size, first_output;
    double *rows; /* chain after chain, `settings.draws` rows each */
    Error error;
} TestRun;

/* These fail the test on any error. */
TestRun test_run_new(ChainSettings, TestTarget);
/* Runs every chain to its end. */
void test_run_finish(TestRun *);
/* Saves every chain, and loads them into a new set. */
void test_run_reload(TestRun *);
void test_run_free(TestRun *);

/* Advances one chain once, and holds the meeting if that leaves all parked. */
ChainStatus test_run_advance(TestRun *, size_t chain);
double *test_run_row(const TestRun *, size_t chain, int64_t draw);
/* Over all chains, of output `i` raised to a power. */
double test_run_moment(const TestRun *, size_t i, int power);
