#include "mcmc/hmc.h"

#include <inttypes.h>
#include <math.h>

#define FIELD(Struct, field, kind) .name = #field, .type = (kind), .offset = offsetof(Struct, field)
#define CHOICES(list) .choices = (list), .n_choices = COUNT_OF(list)

#define MAX_ROUND_DRAWS 1e9

static bool check_iterative(void *values, Error *error) {
    const IterativeSettings *settings = values;
    if (settings->min_draws <= settings->max_draws)
        return true;
    error_set(error, ERROR_INVALID, "min_draws is %" PRId64 ", above max_draws, which is %" PRId64,
              settings->min_draws, settings->max_draws);
    return error_at_field(error, "min_draws");
}

static const Option iterative_options[] = {
    {FIELD(IterativeSettings, rounds, OPTION_INTEGER), .fallback = 5, .min = 1, .max = 1000,
     .help = "How many times the mass is estimated."},
    {FIELD(IterativeSettings, min_draws, OPTION_INTEGER), .fallback = 50, .min = 2,
     .max = MAX_ROUND_DRAWS, .help = "Draws in the first round; each round doubles them."},
    {FIELD(IterativeSettings, max_draws, OPTION_INTEGER), .fallback = 800, .min = 2,
     .max = MAX_ROUND_DRAWS, .help = "The most draws in a round."},
    {FIELD(IterativeSettings, regularizer, OPTION_REAL), .fallback = 1e-8, .max = INFINITY,
     .below_max = true, .help = "Each mass is 1 / (variance + regularizer)."},
    {FIELD(IterativeSettings, initial_multiplier, OPTION_REAL), .fallback = 1, OPTION_POSITIVE,
     .help = "Multiplies the mass of the first round."},
};

static const OptionTable iterative_table = {iterative_options, COUNT_OF(iterative_options),
                                            sizeof(IterativeSettings), check_iterative};

static const OptionChoice adaptations[] = {
    [STEP_DUAL_AVERAGING] = {.name = "dual_averaging"},
    [STEP_EMA] = {.name = "ema"},
    [STEP_FIXED] = {.name = "none"},
};

static const OptionChoice tunings[] = {
    [MASS_AUTO] = {.name = "auto"},
    [MASS_NONE] = {.name = "none"},
    [MASS_HESSIAN] = {.name = "hessian"},
    [MASS_ITERATIVE] = {.name = "iterative"},
};

static const Option options[] = {
    {FIELD(HmcSettings, step_size, OPTION_REAL), .fallback = 0.1, OPTION_POSITIVE,
     .help = "The leapfrog step size; only the initial one, unless step_adaptation is none."},
    {FIELD(HmcSettings, leapfrog_steps, OPTION_INTEGER), .fallback = 20, .min = 1, .max = 1e6,
     .help = "The mean number of leapfrog steps in a trajectory."},
    {FIELD(HmcSettings, jitter, OPTION_REAL), .fallback = 0.5, .max = 1,
     .help = "The number of steps varies at random by up to this fraction."},
    /* Nothing cuts a trajectory short, so at the usual 0.8 even a gamma distribution diverges. */
    {FIELD(HmcSettings, target_accept, OPTION_REAL), .fallback = 0.95, .max = 1, .above_min = true,
     .below_max = true, .help = "The mean acceptance that the step size aims for."},
    {FIELD(HmcSettings, step_adaptation, OPTION_CHOICE), CHOICES(adaptations),
     .help = "How warm-up tunes the step size."},
    {FIELD(HmcSettings, mass_tuning, OPTION_CHOICE), CHOICES(tunings),
     .help = "How the mass matrix is found; auto is the metric of nuts, unless mass is given."},
    {FIELD(HmcSettings, mass, OPTION_VECTOR), OPTION_POSITIVE,
     .help = "The diagonal of the mass matrix: inverse variances on the unconstrained scale."},
    {FIELD(HmcSettings, iterative, OPTION_OBJECT), .fields = &iterative_table,
     .help = "Settings for iterative mass tuning."},
    {FIELD(HmcSettings, check_gradient, OPTION_BOOL),
     .help = "Compare the gradient at each chain's start with finite differences."},
};

/* A mass that the user gives is never thrown away. */
static bool check(void *values, Error *error) {
    HmcSettings *settings = values;
    if (settings->mass.values && settings->mass_tuning == MASS_AUTO)
        settings->mass_tuning = MASS_NONE;
    if (!settings->mass.values || settings->mass_tuning != MASS_HESSIAN)
        return true;
    error_set(error, ERROR_INVALID,
              "mass_tuning \"hessian\" would replace the given mass; leave one of them out");
    return error_at_field(error, "mass");
}

const OptionTable hmc_options = {options, COUNT_OF(options), sizeof(HmcSettings), check};
