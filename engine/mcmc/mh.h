/* Metropolis-Hastings. */
#pragma once

#include "mcmc/kernel.h"

typedef enum {
    PROPOSAL_ADAPTIVE,
    PROPOSAL_UNIFORM,
    PROPOSAL_NORMAL,
    PROPOSAL_LOGNORMAL,
    PROPOSAL_INDEPENDENT,
    PROPOSAL_CUSTOM,
} ProposalType;

typedef enum { MOVE_DECLARED, MOVE_UNCONSTRAINED } ProposalSpace;

/* Each type reads only its own fields. */
typedef struct {
    ProposalType type;
    ProposalSpace space;
    double half_width, sigma;
    OptionVector scale, arguments;
    OptionMatrix covariance;
    const char *distribution, *draw, *density;
    bool symmetric;
} ProposalSettings;

typedef struct {
    SamplerSettings base;
    ProposalSettings proposal;
} MhSettings;

extern const OptionTable mh_options;
extern const KernelType mh_kernel;

/* Writes the lower Cholesky factor, column by column. False unless it is positive definite. */
bool mh_factor_covariance(OptionMatrix covariance, double *factor);
