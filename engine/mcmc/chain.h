/* The chains of one job, driven by the caller one iteration at a time.
 *
 * Threads. There are none here, and no locks. Different chains may be used by different threads at
 * once, each by one at a time. A chain_set_ function that takes a non-const set needs every chain
 * to be at rest.
 *
 * Meetings. Chains pool their warm-up. At fixed iterations each one parks; when all have, the
 * caller holds the meeting, on any thread, and all go on. Every chain parks at every meeting, even
 * a lone one, and the last meeting comes before any chain's first draw. Draws depend on the seed
 * and the number of chains, never on the order in which chains were advanced.
 *
 * Checkpoints. A chain's saved bytes hold all that it needs; the set has no state of its own.
 * Between two meetings chains are independent, so each may be saved at any time and at its own
 * iteration, parked or not. The one rule: checkpoints that are loaded together must follow the
 * same meeting, and a chain without one starts afresh. So save every chain straight after
 * chain_set_meet, and store those checkpoints all at once. */
#pragma once

#include "base/codec.h"
#include "mcmc/sampler.h"

#include <stdatomic.h>

enum { WARMUP_AUTO = -1 };

/* Draws that were made earlier. `read` fills a draw's sampler_columns(), then its `declared_dim`
 * parameters. Each chain asks for its own in order, on whichever thread has it. */
typedef struct {
    bool (*read)(void *context, size_t chain, int64_t draw, double *row, Error *);
    void *context;
} ChainReplay;

typedef struct {
    const SamplerSettings *sampler; /* borrowed for the life of the set */
    size_t chains;
    int64_t draws, thin;
    int64_t warmup; /* or WARMUP_AUTO */
    uint64_t seed;
    InitKind init;
    /* NULL, or for each chain NULL or `declared_dim` values from model_bind_init. Copied. */
    const double *const *init_values;
    size_t memory;           /* a limit in bytes on the set, apart from its targets; 0 for none */
    const atomic_bool *stop; /* the targets' stop flag, for meetings; may be NULL */
    /* If it has a `read`, chains go through its draws instead of sampling; `thin` is then 1. */
    ChainReplay replay;
} ChainSettings;

typedef struct ChainSet ChainSet;
typedef struct Chain Chain;

/* Borrows one target for each chain. Evaluates nothing: a chain finds its start when it is first
 * advanced. Fails on memory, or on settings that do not fit the model's size (with a field such
 * as "sampler.mass"). */
ChainSet *chain_set_new(const ChainSettings *, Target *const *targets, Error *);
void chain_set_free(ChainSet *);

/* Counted from 0. */
Chain *chain_set_chain(const ChainSet *, size_t index);
/* Doubles in a draw's row: sampler_columns(), then Target.outputs. */
size_t chain_set_row_size(const ChainSet *);
/* Bytes held from chain_set_new on; a meeting takes some more while it lasts. */
size_t chain_set_memory(const ChainSet *);

typedef enum {
    CHAIN_MOVED,  /* did an iteration, or a piece of set-up, with no draw to keep */
    CHAIN_DREW,   /* did an iteration and filled the row */
    CHAIN_PARKED, /* did nothing: waits for chain_set_meet */
    CHAIN_DONE,   /* did nothing: has all its draws */
    /* The Error says why. After ERROR_STOPPED the chain is as it was before the interrupted work:
     * it can be saved, or advanced again, and gives the same bits. */
    CHAIN_FAILED,
} ChainStatus;

ChainStatus chain_advance(Chain *, double *row, Error *);

bool chain_is_parked(const Chain *);
bool chain_is_done(const Chain *);
/* Transitions so far, in all phases. Cheap, for `report_every`. */
int64_t chain_iteration(const Chain *);
/* Draws kept so far. */
int64_t chain_draws(const Chain *);

/* Call when every chain is parked. Evaluates no density. Fails if memory runs out, or with
 * ERROR_STOPPED, and then the meeting can be held again to the same effect. */
bool chain_set_meet(ChainSet *, Error *);

/* Changes the draws a chain, for /extend and `until`: the bits are those of a job that asked for
 * that many at first. Loading checkpoints into a set made with more draws does the same. */
void chain_set_extend(ChainSet *, int64_t draws);

/* On success the caller frees `saved->bytes`, of `saved->size`. Sampling chains take about
 * 50 bytes a parameter, more with a dense metric; in warm-up they also hold recent draws. */
bool chain_save(Chain *, Codec *saved, Error *);
/* Into a chain of a new set with the same settings (`draws` may differ) and model. Damaged bytes
 * give ERROR_INTERNAL, and the set must then be freed. */
bool chain_load(Chain *, const void *bytes, size_t size, Error *);

/* In order; a chain skips those that it does not need. */
typedef enum {
    PHASE_STARTING,
    PHASE_OPTIMIZING,
    PHASE_TUNING, /* before warm-up: rounds of mass tuning */
    PHASE_WARMUP,
    PHASE_SAMPLING, /* also once it is done */
    PHASE_COUNT
} Phase;

/* "starting", "optimizing", "tuning", "warmup", "sampling". */
const char *phase_name(Phase);

/* Plain data. What is undefined is NaN. */
typedef struct {
    Phase phase;
    int64_t iteration; /* in all phases */
    int64_t draws;
    double log_pdf, step_size;
    double acceptance;   /* in this phase */
    int64_t divergences; /* in this phase */
    int64_t gradients;   /* in all phases */
    /* Iterations in all, as now planned; warm-up may still lengthen itself. */
    int64_t planned;
    double fraction;
} ChainProgress;

ChainProgress chain_progress(const Chain *);

typedef struct {
    int64_t iterations, divergences;
    int64_t max_depth_hits;
    double acceptance; /* the mean; NaN with no iterations */
} PhaseFacts;

typedef struct {
    const double *values; /* `declared_dim` of them; NULL if no mode was sought */
    double log_density;   /* without the Jacobian */
    int64_t iterations;
    bool converged;
} ModeFacts;

typedef struct {
    bool done, passed;
    double max_error; /* against central differences */
    size_t worst;     /* the unconstrained coordinate that has it, from 0 */
} GradientCheck;

/* For diagnostics and warnings. Pointers are into the chain, and hold until it is next used. */
typedef struct {
    PhaseFacts phases[PHASE_COUNT];
    int64_t gradients, densities; /* evaluations with and without a gradient */
    double step_size;             /* for Metropolis-Hastings, the proposal's scale */
    /* For Hamiltonian samplers; otherwise NULL, 0 or NaN. */
    const char *metric; /* "unit", "diagonal", "low_rank" or "dense" */
    size_t metric_rank;
    const double *inverse_mass; /* the diagonal of the inverse of M: `dim` variances */
    int64_t max_depth;
    double raised_target; /* the target acceptance, if warm-up raised it; otherwise 0 */
    double ebfmi;         /* over every iteration of sampling */
    /* The chains disagreed to the end of warm-up, so each was tuned by itself. */
    bool tuned_apart;
    size_t unit_masses; /* left at 1 by Hessian tuning, for want of a mode or of curvature */
    ModeFacts mode;
    GradientCheck gradient_check;
    int64_t failed_outputs;     /* kept draws whose generated quantities failed */
    const Error *first_failure; /* of those; NULL if none */
} ChainFacts;

ChainFacts chain_facts(Chain *);
