/* The default sampler: multinomial NUTS with the pooled warm-up. */
#pragma once

#include "mcmc/kernel.h"
#include "mcmc/metric.h"

typedef struct {
    SamplerSettings sampler;
    double target_accept;
    int64_t max_depth;
    MetricKind metric;
} NutsSettings;

extern const OptionTable nuts_options;
extern const KernelType nuts_kernel;
