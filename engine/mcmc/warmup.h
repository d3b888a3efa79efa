/* The pooled warm-up of a Hamiltonian sampler: it tunes a metric and a step size.
 *
 * Make a Warmup the first member of chain->kernel, call warmup_create, and use the functions below
 * as the KernelType's hooks, or from them. Transitions use `metric` and chain->step_size, and
 * report `balanced_acceptance` and `energy_rise`. warmup.c is one chain's part, and meeting.c what
 * chains share. */
#pragma once

#include "mcmc/step_size.h"
#include "mcmc/window.h"

/* For KernelType.default_warmup; each meeting revises it. */
enum { WARMUP_USUAL_LENGTH = 150 };

typedef struct {
    MetricKind metric;
    double target_accept;
    bool tunes_step;     /* if not, chain->step_size is left to the kernel */
    bool matched_stride; /* may choose stride_matched over stride_plain */
} WarmupSettings;

typedef enum {
    STAGE_LOST,    /* is to start again, where scout.h says */
    STAGE_FAR,     /* is at its start */
    STAGE_FRESH,   /* has no metric yet */
    STAGE_ALONE,   /* heads for the typical set, refitting a diagonal metric at every draw */
    STAGE_WINDOWS, /* has its metric refitted at each meeting */
    STAGE_STEP,    /* tunes only the step size */
    STAGE_DONE,
    STAGE_COUNT
} WarmupStage;

/* Of the window under way. */
typedef struct {
    int64_t start, end;       /* in iterations of warm-up */
    int64_t gradients_before; /* the chain's count at its start */
    int64_t rough;            /* trajectories that diverged, or nearly */
    double acceptance_sum;
} WindowTotals;

enum { WARMUP_MAX_REPEATS = 8 };

typedef struct {
    WarmupSettings settings;
    Particle scratch[2];

    /* What it has tuned, besides chain->step_size. */
    Metric metric;
    bool matched;     /* steps take the matched stride */
    bool near_normal; /* one step goes about a quarter of the way round, and is mostly accepted */
    int repeats;      /* trajectories that an iteration should take, to mix well */
    double usual_energy; /* the mean; NaN until it is known */
    bool tuned_apart;

    WarmupStage stage;
    int64_t started_at;   /* the iteration of the chain's latest start */
    double target_accept; /* as raised by rough trajectories */
    DualAveraging averaging;
    Windows windows;
    WindowTotals window;
} Warmup;

/* A step size that the kernel has already set is where the first search starts. */
bool warmup_create(Chain *, WarmupSettings, Error *);
bool warmup_setup(Chain *, Error *);
void warmup_adapt(Chain *, const Transition *);
void warmup_meet(Chain *const *, size_t count, Arena *scratch);
void warmup_visit(Chain *, Codec *);
void warmup_describe(Chain *, ChainFacts *);

/* Whether rough trajectories have raised the target. */
static inline bool warmup_is_wary(const Warmup *warmup) {
    return warmup->target_accept > warmup->settings.target_accept;
}

Stride warmup_stride(const Chain *, double step_size);
/* Long trajectories are wasted while the metric is poor, so early ones double fewer times. */
int warmup_depth_limit(const Chain *, int max_depth);

/* The longest matched step, which is a quarter of a standard normal's period. */
#define QUARTER_STEP 1.4142

/* For meeting.c: restarts step size adaptation from chain->step_size. */
void warmup_restart_step(Chain *, double gain);
