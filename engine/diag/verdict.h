/* Whether a job's draws can be trusted, and what to try if not. */
#pragma once

#include "diag/summary.h"

/* Decides which checks apply and what they advise. */
typedef enum {
    VERDICT_NUTS,
    VERDICT_HMC,
    VERDICT_SLICE,
    VERDICT_MH_ADAPTIVE,
    VERDICT_MH_UNIFORM,
    VERDICT_MH_NORMAL,
    VERDICT_MH_LOGNORMAL,
    VERDICT_MH_INDEPENDENT,
    VERDICT_MH_CUSTOM,
} VerdictSampler;

/* Counts cover the sampling phase, thinned iterations too. */
typedef struct {
    uint64_t draws, iterations;
    uint64_t divergences;
    uint64_t max_depth_hits;   /* NUTS trajectories cut off by max_depth */
    uint64_t failed_generated; /* draws whose generated quantities failed */
    double acceptance;         /* NaN if the sampler has none */
    double ebfmi;              /* NaN if the sampler has no energy */
    /* From before sampling. */
    size_t unit_masses;  /* that Hessian tuning left at 1 */
    bool missed_mode;    /* a MAP estimate was sought, and did not converge */
    bool wrong_gradient; /* the gradient check failed */
} VerdictChain;

typedef struct {
    VerdictSampler sampler;
    int max_depth;        /* NUTS only */
    double target_accept; /* NUTS and HMC; NaN if the step size was not adapted */
    const VerdictChain *chains;
    size_t n_chains;

    /* Every output, in order: parameters, transformed parameters, generated quantities. */
    const ColumnSummary *columns;
    size_t n_columns;
    size_t n_parameters;    /* columns that are parameters */
    size_t first_generated; /* n_columns if there is none */
    size_t dim;             /* unconstrained dimensions: at least so many parameters must vary */
    /* Writes a column's name, such as "m[2,1]". Called for a few columns only. */
    void (*column_name)(const void *context, size_t column, char *name, size_t capacity);
    const void *context;

    const char *generated_error; /* why generated quantities first failed; may be NULL */
} VerdictFacts;

typedef struct {
    /* no_draws, few_draws, stuck, divergences, rhat, low_ess, acceptance, max_depth, ebfmi,
     * gradient_check, map, mass, generated_quantities or nonfinite */
    const char *code;
    char message[1024];
} VerdictWarning;

/* The verdict is "ok" when there is no warning. Each code comes once at most, gravest first. */
typedef struct {
    VerdictWarning warnings[14];
    size_t n_warnings;
} Verdict;

void verdict_judge(const VerdictFacts *, Verdict *);
