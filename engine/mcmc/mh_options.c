#include "mcmc/mh.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool mh_factor_covariance(OptionMatrix covariance, double *factor) {
    lapack_int n = (lapack_int)covariance.rows;
    memcpy(factor, covariance.values, covariance.rows * covariance.rows * sizeof *factor);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, factor, n) != 0)
        return false;
    /* Rounding lets some singular matrices through, whose moves would never leave a plane. */
    for (size_t at = 0; at < covariance.rows * covariance.rows; at += covariance.rows + 1)
        if (factor[at] * factor[at] <= 1e-14 * covariance.values[at])
            return false;
    return true;
}

static bool check_covariance(OptionMatrix covariance, Error *error) {
    size_t n = covariance.rows;
    const double *c = covariance.values;
    if (n == 0 || covariance.columns != n)
        return error_set(error, ERROR_INVALID, "covariance must be square, but it is %zu by %zu", n,
                         covariance.columns);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            if (fabs(c[i * n + j] - c[j * n + i]) >
                1e-8 * sqrt(fabs(c[i * n + i])) * sqrt(fabs(c[j * n + j])))
                return error_set(error, ERROR_INVALID,
                                 "covariance must be symmetric, but [%zu,%zu] is %.10g and "
                                 "[%zu,%zu] is %.10g",
                                 i + 1, j + 1, c[i * n + j], j + 1, i + 1, c[j * n + i]);
    double *factor = malloc(n * n * sizeof *factor);
    if (!factor)
        return out_of_memory(error);
    bool is_definite = mh_factor_covariance(covariance, factor);
    free(factor);
    return is_definite ||
           error_set(error, ERROR_INVALID,
                     "covariance is not positive definite: its variances must be positive, and "
                     "its correlations consistent and strictly between -1 and 1");
}

static bool check_normal(void *values, Error *error) {
    static const double unit_scale = 1;
    ProposalSettings *proposal = values;
    if (!proposal->covariance.values) {
        if (!proposal->scale.values)
            proposal->scale = (OptionVector){&unit_scale, 1};
        return true;
    }
    if (proposal->scale.values)
        error_set(error, ERROR_INVALID, "give scale or covariance, not both");
    else if (check_covariance(proposal->covariance, error))
        return true;
    return error_at_field(error, "covariance");
}

/* Leaving the Hastings correction out must be a choice, never an oversight. */
static bool check_custom(void *values, Error *error) {
    const ProposalSettings *proposal = values;
    if (proposal->symmetric == !proposal->density)
        return true;
    error_set(error, ERROR_INVALID,
              proposal->symmetric
                  ? "give density or \"symmetric\": true, not both"
                  : "a custom proposal needs density, the name of a function real f_lpdf(vector "
                    "to, vector from); or \"symmetric\": true, if every move is as likely as its "
                    "reverse");
    return error_at_field(error, "density");
}

#define FIELD(field, kind) \
    .name = #field, .type = (kind), .offset = offsetof(ProposalSettings, field)
#define TABLE(options, check)                                       \
    &(const OptionTable) {                                          \
        options, COUNT_OF(options), sizeof(ProposalSettings), check \
    }

static const OptionChoice spaces[] = {
    [MOVE_DECLARED] = {.name = "declared"},
    [MOVE_UNCONSTRAINED] = {.name = "unconstrained"},
};

#define SPACE_OPTION                                                                  \
    {                                                                                 \
        FIELD(space, OPTION_CHOICE),                                                  \
            .choices = spaces, .n_choices = COUNT_OF(spaces),                         \
            .help = "Move the parameters as declared, or on the unconstrained scale." \
    }

static const Option uniform_options[] = {
    {FIELD(half_width, OPTION_REAL), .fallback = 1, OPTION_POSITIVE,
     .help = "Each value moves by up to this much, either way."},
    SPACE_OPTION,
};

static const Option normal_options[] = {
    {FIELD(scale, OPTION_VECTOR), OPTION_POSITIVE,
     .help = "The standard deviation of a step: one number, or one for each value. Default 1."},
    {FIELD(covariance, OPTION_MATRIX), .help = "The covariance of a step, in place of scale."},
    SPACE_OPTION,
};

static const Option lognormal_options[] = {
    {FIELD(sigma, OPTION_REAL), .fallback = 1, OPTION_POSITIVE,
     .help = "The standard deviation of a step in the logarithm of each value."},
    SPACE_OPTION,
};

static const Option independent_options[] = {
    {FIELD(distribution, OPTION_STRING), .required = true,
     .help = "The Stan distribution from which each value is drawn."},
    {FIELD(arguments, OPTION_VECTOR), .help = "The distribution's arguments."},
    SPACE_OPTION,
};

static const Option custom_options[] = {
    {FIELD(draw, OPTION_STRING), .required = true,
     .help = "The program's function vector f_rng(vector from)."},
    {FIELD(density, OPTION_STRING),
     .help = "The program's function real f_lpdf(vector to, vector from)."},
    {FIELD(symmetric, OPTION_BOOL),
     .help = "In place of density: every move is as likely as its reverse."},
    SPACE_OPTION,
};

static const OptionChoice types[] = {
    [PROPOSAL_ADAPTIVE] = {.name = "adaptive"},
    [PROPOSAL_UNIFORM] = {.name = "uniform", .variant = TABLE(uniform_options, NULL)},
    [PROPOSAL_NORMAL] = {.name = "normal", .variant = TABLE(normal_options, check_normal)},
    [PROPOSAL_LOGNORMAL] = {.name = "lognormal", .variant = TABLE(lognormal_options, NULL)},
    [PROPOSAL_INDEPENDENT] = {.name = "independent", .variant = TABLE(independent_options, NULL)},
    [PROPOSAL_CUSTOM] = {.name = "custom", .variant = TABLE(custom_options, check_custom)},
};

static const Option proposal_options[] = {
    {FIELD(type, OPTION_CHOICE), .choices = types, .n_choices = COUNT_OF(types),
     .help = "How moves are proposed."},
};

static const Option options[] = {
    {.name = "proposal",
     .type = OPTION_OBJECT,
     .offset = offsetof(MhSettings, proposal),
     .fields = TABLE(proposal_options, NULL),
     .help = "The proposal distribution."},
};

const OptionTable mh_options = {options, COUNT_OF(options), sizeof(MhSettings), NULL};
