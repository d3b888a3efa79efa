/* Hamiltonian Monte Carlo with a given number of leapfrog steps. */
#pragma once

#include "mcmc/hmc_step.h"

typedef enum { MASS_AUTO, MASS_NONE, MASS_HESSIAN, MASS_ITERATIVE } MassTuning;

typedef struct {
    int64_t rounds, min_draws, max_draws;
    double regularizer, initial_multiplier;
} IterativeSettings;

typedef struct {
    SamplerSettings base;
    double step_size, target_accept, jitter;
    int64_t leapfrog_steps;
    StepAdaptation step_adaptation;
    MassTuning mass_tuning;
    OptionVector mass;
    IterativeSettings iterative;
    bool check_gradient;
} HmcSettings;

extern const OptionTable hmc_options;
extern const KernelType hmc_kernel;
