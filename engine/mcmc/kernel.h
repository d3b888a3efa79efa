/* The inside of a chain, for those who write samplers. A sampler is one file, which defines an
 * OptionTable and a KernelType, and one row in sampler.c. */
#pragma once

#include "base/arena.h"
#include "mcmc/chain.h"

/* Each chain has two random streams, numbered from here, and they share the one before. The model
 * may use lower ones with the same seed. */
#define CHAIN_STREAMS ((uint64_t)1 << 32)

/* A place in the space that the chain moves in. */
typedef struct {
    double *x;
    double *gradient; /* NULL for kernels that need none */
    double lp;
} Point;

/* What one transition reports. It is zeroed beforehand. */
typedef struct {
    double acceptance; /* in [0, 1] */
    bool divergent, hit_max_depth;
    /* For the pooled warm-up: the mean of 2 / (1 + exp|dH|). In equilibrium it has the same
     * expectation as `acceptance`, and less noise. */
    double balanced_acceptance;
    double energy_rise; /* for the pooled warm-up too: the most along the trajectory */
    double split_rise;  /* and the most that a step would have added, had it not been split */
    double energy;      /* Hamiltonian kernels only */
    double columns[SAMPLER_MAX_COLUMNS - 1]; /* those after lp__ */
} Transition;

/* A hook that fails must leave the point and the kernel's saved state as they were; the chain puts
 * back its Rng and its counts. Hooks marked optional may be NULL. */
typedef struct {
    const SamplerColumn *columns; /* lp__ first */
    size_t n_columns;
    int64_t default_warmup;
    /* Sets `space`, `gradient`, `proposal` and any further `spaces`. */
    void (*needs)(const SamplerSettings *, SamplerNeeds *);
    /* Checks the settings against the model's size, and allocates chain->kernel and all that it
     * will need from chain->arena, which throws when memory runs out. Evaluates nothing. */
    bool (*create)(Chain *, Error *);
    /* Optional. Work that evaluates the density but is no iteration, such as a Hessian or a search
     * for a step size. Runs as one chain_advance whenever chain->needs_setup is set, which it is
     * once the start is found. The flag is cleared first; set it again to be called again. The
     * phase is then PHASE_WARMUP: the first call may set PHASE_TUNING, and `planned_tuning`. */
    bool (*setup)(Chain *, Error *);
    /* Moves chain->point. */
    bool (*transition)(Chain *, Transition *, Error *);
    /* Optional. Follows each transition before sampling, which is already counted. It evaluates
     * nothing, and may set `phase` (to end PHASE_TUNING), `needs_setup` and `parked`. Sampling
     * begins once `warmup` iterations of PHASE_WARMUP are done and neither flag is set. */
    void (*adapt)(Chain *, const Transition *);
    /* Optional. Called with every chain parked; may change them all, `warmup` included. `scratch`
     * is freed afterwards. Its trap takes a lack of memory or a stop, before any chain changes. */
    void (*meet)(Chain *const *, size_t count, Arena *scratch);
    /* Optional. All of chain->kernel that outlives a transition. */
    void (*visit)(Chain *, Codec *);
    /* Optional. Adds what only the kernel knows. */
    void (*describe)(Chain *, ChainFacts *);
} KernelType;

/* Room for any method's settings struct. */
enum { SAMPLER_SETTINGS_BYTES = 512 };

const KernelType *sampler_kernel(const SamplerSettings *);

typedef struct {
    int64_t iterations, divergences, max_depth_hits;
    double acceptance_sum;
} PhaseTotals;

/* Running sums for E-BFMI. */
typedef struct {
    double last, mean, squares, jumps;
} EnergyTotals;

struct Chain {
    /* Fixed. */
    const ChainSettings *settings;
    const KernelType *type;
    size_t index;
    Target *target;
    Space space;
    size_t dim; /* of `space` */
    Arena *arena;
    void *kernel;

    /* Saved by the chain, for kernels to read and write. */
    Point point;
    Rng rng;
    Phase phase;
    int64_t warmup;         /* iterations of PHASE_WARMUP, as now planned */
    int64_t planned_tuning; /* iterations of PHASE_TUNING, for progress */
    double step_size;       /* as reported; NaN until a kernel sets it */
    bool needs_setup, parked;

    /* The chain's own. */
    PhaseTotals totals[PHASE_COUNT];
    EnergyTotals energy;
    int64_t iteration, draws, meetings, gradients, densities;
    int64_t since_draw; /* iterations; equal to `thin` while a row is still owed */
    Transition last;
    Rng output_rng;
    int64_t failed_outputs;
    Error first_failure;
    const double *init_values;
    ModeFacts mode;
    double *mode_values; /* room for them, with INIT_MAP */
    double *scratch;     /* for finding the start: dim + declared_dim values */
};

/* The target's density in the chain's space, counted. Kernels evaluate through this alone. */
static inline Eval chain_density(Chain *chain, const double *x, double *lp, double *gradient,
                                 Error *error) {
    ++*(gradient ? &chain->gradients : &chain->densities);
    return chain->target->log_density(chain->target, chain->space, x, lp, gradient, error);
}
