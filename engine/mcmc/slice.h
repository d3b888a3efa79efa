/* Slice sampling (Neal 2003), by stepping out and shrinking along one direction at a time. */
#pragma once

#include "mcmc/kernel.h"

typedef struct {
    SamplerSettings base;
    double width; /* NaN: warm-up learns the directions, and a width for each */
} SliceSettings;

extern const OptionTable slice_options;
extern const KernelType slice_kernel;
