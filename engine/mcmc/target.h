/* What a sampler knows of a model. A Target is private to one chain. */
#pragma once

#include "base/error.h"
#include "math/rng.h"

#include <stddef.h>

typedef enum {
    EVAL_OK,
    EVAL_REJECT, /* ordinary sampling: the point has density zero */
    EVAL_FAIL,   /* the job cannot go on, or was told to stop; the Error says which */
} Eval;

/* The coordinates of a point, and the density on them. */
typedef enum {
    SPACE_UNCONSTRAINED, /* `dim` values, with the Jacobian */
    SPACE_MODE,          /* the same values, without the Jacobian: for optimising */
    SPACE_DECLARED,      /* `declared_dim` values in output order; out of bounds is a rejection */
    SPACE_COUNT
} Space;

/* What Target.propose and Target.proposal_density do. Zeroed means no proposal. */
typedef struct {
    Space space;                /* of the values that it moves */
    const char *draw, *density; /* user functions; no density means symmetric */
    const char *distribution;   /* or else each value is drawn from this, independently */
    const double *arguments;
    size_t n_arguments;
} ModelProposal;

typedef struct Target Target;
struct Target {
    size_t dim, declared_dim;
    size_t n_outputs;     /* parameters, then transformed parameters, then generated quantities */
    double gradient_cost; /* counted floating-point operations; never a timing */

    /* `gradient` may be NULL, and then costs nothing. EVAL_OK means a finite density and gradient.
     * EVAL_REJECT is quick, sets *lp to -infinity and leaves the Error alone. Every call looks at
     * the stop flag. The result depends on x alone. */
    Eval (*log_density)(Target *, Space, const double *x, double *lp, double *gradient, Error *);
    /* Says, slowly, why log_density rejected x: the line, the cause and any remedy. */
    void (*explain)(Target *, Space, const double *x, Error *);

    Eval (*constrain)(Target *, const double *q, double *declared, Error *);
    /* Variables that are NaN in `declared` keep the values that q has on entry. On EVAL_REJECT the
     * Error names the value that breaks its constraint. */
    Eval (*unconstrain)(Target *, const double *declared, double *q, Error *);

    /* One draw's row. EVAL_REJECT means that generated quantities failed: the row is valid, with
     * NaN for them, and the Error says why. */
    Eval (*outputs)(Target *, Space, const double *x, Rng *, double *row, Error *);

    /* The model's own Metropolis-Hastings proposal, or NULL; both fill the Error unless EVAL_OK. */
    Eval (*propose)(Target *, const double *from, Rng *, double *to, Error *);
    Eval (*proposal_density)(Target *, const double *to, const double *from, double *lq, Error *);

    void (*destroy)(Target *);
};
