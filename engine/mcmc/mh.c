#include "mcmc/mh.h"

#include "mcmc/mh_adaptive.h"
#include "mcmc/mh_reach.h"
#include "mcmc/mh_rule.h"

#include <string.h>

typedef struct {
    const ProposalSettings *proposal;
    double *trial;
    double *factor; /* of a given covariance */
    AdaptiveWalk walk;
} Mh;

static const ProposalSettings *proposal_of(const SamplerSettings *settings) {
    return &((const MhSettings *)settings)->proposal;
}

static void needs(const SamplerSettings *settings, SamplerNeeds *result) {
    const ProposalSettings *proposal = proposal_of(settings);
    bool is_declared = proposal->type != PROPOSAL_ADAPTIVE && proposal->space == MOVE_DECLARED;
    result->space = is_declared ? SPACE_DECLARED : SPACE_UNCONSTRAINED;
    result->gradient = false;
    if (proposal->type == PROPOSAL_INDEPENDENT)
        result->proposal = (ModelProposal){.space = result->space,
                                           .distribution = proposal->distribution,
                                           .arguments = proposal->arguments.values,
                                           .n_arguments = proposal->arguments.count};
    if (proposal->type == PROPOSAL_CUSTOM)
        result->proposal = (ModelProposal){
            .space = result->space, .draw = proposal->draw, .density = proposal->density};
}

static bool wrong_size(const Chain *chain, const char *name, size_t size, Error *error) {
    error_set(error, ERROR_INVALID, "%s is for %zu values, but the proposal moves %zu", name, size,
              chain->dim);
    return error_at_field(error, "sampler.proposal.%s", name);
}

/* The step size that it reports is the geometric mean of its standard deviations. */
static bool create_normal(Mh *mh, Chain *chain, Error *error) {
    OptionVector scale = mh->proposal->scale;
    OptionMatrix covariance = mh->proposal->covariance;
    size_t dim = chain->dim;
    if (covariance.values ? covariance.rows != dim : scale.count != 1 && scale.count != dim)
        return covariance.values ? wrong_size(chain, "covariance", covariance.rows, error)
                                 : wrong_size(chain, "scale", scale.count, error);
    if (covariance.values) {
        mh->factor = ARENA_NEW(chain->arena, double, dim *dim);
        mh_factor_covariance(covariance, mh->factor);
    }
    double sum = 0;
    size_t count = covariance.values ? dim : scale.count;
    for (size_t i = 0; i < count; i++)
        sum += covariance.values ? log(covariance.values[i * dim + i]) / 2 : log(scale.values[i]);
    chain->step_size = scale.count == 1 ? scale.values[0] : exp(sum / (double)count);
    return true;
}

static bool create(Chain *chain, Error *error) {
    Mh *mh = chain->kernel = ARENA_NEW(chain->arena, Mh, 1);
    mh->proposal = proposal_of(chain->settings->sampler);
    mh->trial = ARENA_NEW(chain->arena, double, chain->dim);
    if (mh->proposal->type == PROPOSAL_NORMAL)
        return create_normal(mh, chain, error);
    if (mh->proposal->type == PROPOSAL_ADAPTIVE)
        adaptive_walk_init(&mh->walk, chain);
    if (mh->proposal->type == PROPOSAL_UNIFORM)
        chain->step_size = mh->proposal->half_width;
    if (mh->proposal->type == PROPOSAL_LOGNORMAL)
        chain->step_size = mh->proposal->sigma;
    return true;
}

/* log q(to | from); minus infinity where it is rejected. */
static Eval proposal_density(Chain *chain, const double *to, const double *from, double *lq,
                             Error *error) {
    Eval eval = chain->target->proposal_density(chain->target, to, from, lq, error);
    if (eval == EVAL_OK && isfinite(*lq))
        return EVAL_OK;
    if (eval == EVAL_OK)
        error_set(error, ERROR_REJECTED, "its log density is %g", *lq);
    *lq = -INFINITY;
    return eval == EVAL_FAIL ? EVAL_FAIL : EVAL_REJECT;
}

static Eval independent_reaches(Chain *chain, const double *x, Error *error) {
    double lq;
    return proposal_density(chain, x, x, &lq, error);
}

static size_t first_not_positive(const double *x, size_t dim) {
    size_t i = 0;
    while (i < dim && x[i] > 0)
        i++;
    return i;
}

static Eval lognormal_reaches(Chain *chain, const double *x, Error *error) {
    (void)error;
    return first_not_positive(x, chain->dim) == chain->dim ? EVAL_OK : EVAL_REJECT;
}

static Reaches *reach_of(const Mh *mh) {
    return mh->proposal->type == PROPOSAL_LOGNORMAL     ? lognormal_reaches
           : mh->proposal->type == PROPOSAL_INDEPENDENT ? independent_reaches
                                                        : NULL;
}

/* Turns the Error of a proposal's function into the job's. */
static bool blame_proposal(const char *what, Error *error) {
    error->kind = ERROR_RUNTIME;
    error_prepend(error, "%s: ", what);
    return error_at_field(error, "sampler.proposal");
}

/* Moves the chain to a draw of its independent proposal. Unless that succeeds, nothing changes. */
static Eval start_at_a_draw(Mh *mh, Chain *chain, Error *error) {
    enum { ATTEMPTS = 100 };
    Rng rng = chain->rng;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double lp;
        Eval eval = chain->target->propose(chain->target, chain->point.x, &rng, mh->trial, error);
        if (eval == EVAL_OK)
            eval = chain_density(chain, mh->trial, &lp, NULL, error);
        if (eval == EVAL_OK) {
            memcpy(chain->point.x, mh->trial, chain->dim * sizeof(double));
            chain->point.lp = lp;
            chain->rng = rng;
        }
        if (eval != EVAL_REJECT)
            return eval;
    }
    return EVAL_REJECT;
}

static bool check_start(Mh *mh, Chain *chain, Error *error) {
    const double *x = chain->point.x;
    Eval eval = reach_of(mh)(chain, x, error);
    if (eval == EVAL_REJECT && mh->proposal->type == PROPOSAL_INDEPENDENT && !chain->init_values)
        eval = start_at_a_draw(mh, chain, error);
    if (eval != EVAL_REJECT)
        return eval == EVAL_OK;
    size_t i = first_not_positive(x, chain->dim);
    if (mh->proposal->type == PROPOSAL_LOGNORMAL)
        error_set(error, ERROR_START,
                  "a lognormal proposal moves only positive values, but value %zu of the "
                  "parameters starts at %g; declare every parameter with lower=0 and start it "
                  "above 0, or use another proposal",
                  i + 1, x[i]);
    else
        blame_proposal("the independent proposal can never draw the chain's start, so the chain "
                       "could not leave it; choose a distribution that covers the whole "
                       "posterior, and an init inside it. At the start",
                       error);
    error->kind = ERROR_START;
    return error_at_field(error, "sampler.proposal");
}

static bool check_coverage(Mh *mh, Chain *chain, Error *error) {
    ReachGap gap;
    if (!mh_find_gap(chain, reach_of(mh), mh->trial, &gap, error))
        return false;
    if (!gap.found)
        return true;
    bool is_lognormal = mh->proposal->type == PROPOSAL_LOGNORMAL;
    error_set(error, ERROR_INVALID,
              "%s, but the posterior of value %zu of the parameters goes on beyond %.4g, and would "
              "be cut off there; use a proposal that covers it, or declare that bound",
              is_lognormal ? "a lognormal proposal moves only positive values"
                           : "the independent proposal has a limited range",
              gap.coordinate + 1, gap.edge);
    return error_at_field(error, "sampler.proposal");
}

static bool is_warm(const Chain *chain) {
    return chain->totals[PHASE_WARMUP].iterations >= chain->warmup;
}

/* Runs at the start, and again at the end of warm-up. */
static bool setup(Chain *chain, Error *error) {
    Mh *mh = chain->kernel;
    if (!reach_of(mh))
        return true;
    return check_start(mh, chain, error) && (!is_warm(chain) || check_coverage(mh, chain, error));
}

static void propose_normal(Mh *mh, Chain *chain) {
    size_t dim = chain->dim;
    if (mh->factor) {
        Directions columns = {.dim = dim, .factor = mh->factor};
        memcpy(mh->trial, chain->point.x, dim * sizeof(double));
        for (size_t j = 0; j < dim; j++)
            directions_move(&columns, j, mh->trial, rng_normal(&chain->rng), mh->trial);
        return;
    }
    OptionVector scale = mh->proposal->scale;
    for (size_t i = 0; i < dim; i++)
        mh->trial[i] =
            chain->point.x[i] + scale.values[scale.count > 1 ? i : 0] * rng_normal(&chain->rng);
}

/* Fills mh->trial. Adds the log Hastings correction, log q(x | trial) - log q(trial | x), where
 * that comes for free. */
static bool propose(Mh *mh, Chain *chain, double *correction, Error *error) {
    const double *x = chain->point.x;
    switch (mh->proposal->type) {
    case PROPOSAL_ADAPTIVE:
        adaptive_walk_propose(&mh->walk, chain, mh->trial);
        return true;
    case PROPOSAL_UNIFORM:
        for (size_t i = 0; i < chain->dim; i++)
            mh->trial[i] = x[i] + mh->proposal->half_width * (2 * rng_uniform(&chain->rng) - 1);
        return true;
    case PROPOSAL_NORMAL:
        propose_normal(mh, chain);
        return true;
    case PROPOSAL_LOGNORMAL:
        for (size_t i = 0; i < chain->dim; i++) {
            double step = mh->proposal->sigma * rng_normal(&chain->rng);
            mh->trial[i] = x[i] * exp(step);
            *correction += mh->trial[i] > 0 ? step : -INFINITY;
        }
        return true;
    default: {
        Eval eval = chain->target->propose(chain->target, x, &chain->rng, mh->trial, error);
        return eval == EVAL_REJECT ? blame_proposal("the proposal could not draw a move", error)
                                   : eval == EVAL_OK;
    }
    }
}

/* The two densities of the Hastings correction, for a proposal that the model evaluates. */
static bool weigh_move(Mh *mh, Chain *chain, double *forward, double *backward, Error *error) {
    const double *x = chain->point.x;
    Eval eval = proposal_density(chain, mh->trial, x, forward, error);
    if (eval == EVAL_REJECT)
        return blame_proposal("the proposal drew a move that its own density rules out", error);
    if (eval == EVAL_OK)
        eval = proposal_density(chain, x, mh->trial, backward, error);
    return eval != EVAL_FAIL;
}

static bool transition(Chain *chain, Transition *result, Error *error) {
    Mh *mh = chain->kernel;
    ProposalType type = mh->proposal->type;
    if (type == PROPOSAL_ADAPTIVE && adaptive_walk_is_sweeping(&mh->walk))
        return adaptive_walk_sweep(&mh->walk, chain, result, error);

    double correction = 0, forward = 0, backward = 0, lp;
    if (!propose(mh, chain, &correction, error))
        return false;
    Eval eval = chain_density(chain, mh->trial, &lp, NULL, error);
    if (eval != EVAL_OK)
        return eval == EVAL_REJECT;
    if ((type == PROPOSAL_INDEPENDENT || (type == PROPOSAL_CUSTOM && !mh->proposal->symmetric)) &&
        !weigh_move(mh, chain, &forward, &backward, error))
        return false;

    result->columns[0] = mh_probability(lp - chain->point.lp + correction + backward - forward);
    if (mh_accepts(result->columns[0], &chain->rng)) {
        memcpy(chain->point.x, mh->trial, chain->dim * sizeof(double));
        chain->point.lp = lp;
        result->acceptance = 1;
    }
    return true;
}

static void adapt(Chain *chain, const Transition *last) {
    Mh *mh = chain->kernel;
    if (mh->proposal->type == PROPOSAL_ADAPTIVE)
        adaptive_walk_adapt(&mh->walk, chain, last->columns[0]);
    chain->needs_setup = reach_of(mh) && is_warm(chain);
}

static void visit(Chain *chain, Codec *codec) {
    Mh *mh = chain->kernel;
    if (mh->proposal->type == PROPOSAL_ADAPTIVE)
        adaptive_walk_visit(&mh->walk, codec);
}

static const SamplerColumn columns[] = {{"lp__", false}, {"accept_stat__", false}};

const KernelType mh_kernel = {
    .columns = columns,
    .n_columns = COUNT_OF(columns),
    .default_warmup = 1000,
    .needs = needs,
    .create = create,
    .setup = setup,
    .transition = transition,
    .adapt = adapt,
    .visit = visit,
};
