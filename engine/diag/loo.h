/* Leave-one-out cross-validation by Pareto-smoothed importance sampling: Vehtari, Gelman and Gabry
 * (2017), and Vehtari, Simpson, Gelman, Yao and Gabry (2024). The length of the smoothed tail is
 * that for independent draws (r_eff = 1). */
#pragma once

#include "base/error.h"
#include "diag/series.h"

typedef struct {
    double elpd; /* the log density of the observation, given all the others */
    double lpd;  /* the same, given itself as well */
    /* Infinite if no tail could be fitted; NaN if the draws are all equal, and so need none. */
    double pareto_k;
} LooPoint;

/* Scratch memory for many observations. One thread at a time. */
typedef struct Loo Loo;
/* The fewest draws that give a tail of five. */
#define LOO_MIN_DRAWS 21

/* For LOO_MIN_DRAWS <= n_draws < 2^32. NULL when memory runs out. */
Loo *loo_new(size_t n_draws);
void loo_free(Loo *);

/* From the n_draws values of one observation's log likelihood. False if any is not finite. */
bool loo_point(Loo *, SeriesSet log_lik, LooPoint *);

/* Above this Pareto k, so many draws give no reliable estimate. */
double loo_k_threshold(size_t n_draws);

/* A sum over observations. Its standard error is NaN for a single one. */
typedef struct {
    double value, se;
} LooEstimate;

LooEstimate loo_elpd(const LooPoint *, size_t count);
/* The effective number of parameters. */
LooEstimate loo_p(const LooPoint *, size_t count);
/* The elpd of a model less that of a base, paired by observation. */
LooEstimate loo_difference(const LooPoint *model, const LooPoint *base, size_t count);
