#include "mcmc/sampler.h"

#include "mcmc/hmc.h"
#include "mcmc/kernel.h"
#include "mcmc/mh.h"
#include "mcmc/nuts.h"
#include "mcmc/slice.h"

/* The first is the default. */
static const OptionChoice methods[] = {
    {"nuts", &nuts_options, &nuts_kernel},
    {"hmc", &hmc_options, &hmc_kernel},
    {"mh", &mh_options, &mh_kernel},
    {"slice", &slice_options, &slice_kernel},
};

static const Option options[] = {
    {.name = "method",
     .type = OPTION_CHOICE,
     .offset = offsetof(SamplerSettings, method),
     .choices = methods,
     .n_choices = COUNT_OF(methods),
     .help = "The sampling algorithm."},
};

const OptionTable sampler_options = {options, COUNT_OF(options), SAMPLER_SETTINGS_BYTES, NULL};

const KernelType *sampler_kernel(const SamplerSettings *settings) {
    return methods[settings->method].data;
}

const char *sampler_name(const SamplerSettings *settings) {
    return methods[settings->method].name;
}

SamplerNeeds sampler_needs(const SamplerSettings *settings, InitKind init) {
    SamplerNeeds needs = {.space = SPACE_UNCONSTRAINED};
    sampler_kernel(settings)->needs(settings, &needs);
    needs.spaces[needs.space] = true;
    if (init == INIT_MAP)
        needs.spaces[SPACE_MODE] = needs.spaces[SPACE_UNCONSTRAINED] = true;
    return needs;
}

const SamplerColumn *sampler_columns(const SamplerSettings *settings, size_t *count) {
    *count = sampler_kernel(settings)->n_columns;
    return sampler_kernel(settings)->columns;
}
