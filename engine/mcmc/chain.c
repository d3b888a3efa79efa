/* Making chains and moving them on. checkpoint.c saves them, and report.c describes them. */
#include "mcmc/kernel.h"
#include "mcmc/replay.h"
#include "mcmc/start.h"
#include "mcmc/start_mode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Keeps what different threads write on different cache lines. */
enum { CHAIN_GAP_BYTES = 128 };

struct ChainSet {
    ChainSettings settings;
    Budget budget;
    Arena arena;
    Chain **chains;
};

static Chain *make_chain(ChainSet *set, size_t index, Target *target) {
    const ChainSettings *settings = &set->settings;
    const KernelType *type = sampler_kernel(settings->sampler);
    SamplerNeeds needs = sampler_needs(settings->sampler, settings->init);
    Arena *arena = &set->arena;
    arena_alloc(arena, CHAIN_GAP_BYTES, 1);
    Chain *chain = ARENA_NEW(arena, Chain, 1);
    *chain = (Chain){
        .settings = settings,
        .type = type,
        .index = index,
        .target = target,
        .space = needs.space,
        .dim = needs.space == SPACE_DECLARED ? target->declared_dim : target->dim,
        .arena = arena,
        .point.lp = NAN,
        .rng = rng_stream(settings->seed, CHAIN_STREAMS + 2 * index),
        .output_rng = rng_stream(settings->seed, CHAIN_STREAMS + 2 * index + 1),
        .warmup = settings->warmup == WARMUP_AUTO ? type->default_warmup : settings->warmup,
        .step_size = NAN,
    };
    if (settings->replay.read)
        replay_adopt(chain);
    chain->point.x = ARENA_NEW(arena, double, chain->dim + 1);
    if (needs.gradient && !settings->replay.read)
        chain->point.gradient = ARENA_NEW(arena, double, chain->dim + 1);
    chain->scratch = ARENA_NEW(arena, double, target->dim + target->declared_dim + 1);
    if (settings->init_values && settings->init_values[index] && target->declared_dim > 0)
        chain->init_values =
            arena_copy(arena, settings->init_values[index], target->declared_dim * sizeof(double));
    if (settings->init == INIT_MAP && chain->dim > 0)
        chain->mode_values = ARENA_NEW(arena, double, target->declared_dim);
    if (chain->dim == 0)
        chain->warmup = 0;
    return chain;
}

static bool make_chains(ChainSet *set, Target *const *targets, Error *error) {
    Trap trap = {.error = error};
    if (setjmp(trap.jump))
        return error_prepend(error, "the sampler cannot hold its chains: ");
    set->budget.trap = &trap;
    set->chains = ARENA_NEW(&set->arena, Chain *, set->settings.chains);
    bool made = true;
    for (size_t i = 0; made && i < set->settings.chains; i++) {
        Chain *chain = set->chains[i] = make_chain(set, i, targets[i]);
        made = chain->dim == 0 || chain->type->create(chain, error);
    }
    set->budget.trap = NULL;
    return made;
}

ChainSet *chain_set_new(const ChainSettings *settings, Target *const *targets, Error *error) {
    ChainSet *set = calloc(1, sizeof *set);
    if (!set) {
        out_of_memory(error);
        return NULL;
    }
    set->settings = *settings;
    set->budget.limit = settings->memory ? settings->memory : SIZE_MAX;
    set->arena.budget = &set->budget;
    if (!make_chains(set, targets, error)) {
        chain_set_free(set);
        return NULL;
    }
    set->settings.init_values = NULL;
    return set;
}

void chain_set_free(ChainSet *set) {
    if (set)
        arena_free(&set->arena);
    free(set);
}

Chain *chain_set_chain(const ChainSet *set, size_t index) {
    return set->chains[index];
}

size_t chain_set_row_size(const ChainSet *set) {
    return set->chains[0]->type->n_columns + set->chains[0]->target->n_outputs;
}

size_t chain_set_memory(const ChainSet *set) {
    return set->budget.used;
}

void chain_set_extend(ChainSet *set, int64_t draws) {
    set->settings.draws = draws;
}

static void end_warmup_if_due(Chain *chain) {
    if (chain->phase == PHASE_WARMUP && chain->totals[PHASE_WARMUP].iterations >= chain->warmup &&
        !chain->parked && !chain->needs_setup)
        chain->phase = PHASE_SAMPLING;
}

typedef struct {
    ChainSet *set;
    Arena scratch;
} MeetingRoom;

static void run_meeting(void *context) {
    MeetingRoom *room = context;
    const ChainSet *set = room->set;
    if (set->chains[0]->type->meet)
        set->chains[0]->type->meet(set->chains, set->settings.chains, &room->scratch);
}

bool chain_set_meet(ChainSet *set, Error *error) {
    Budget budget = {.limit = set->budget.limit - set->budget.used};
    MeetingRoom room = {set, {.budget = &budget}};
    bool met = budget_try(&budget, run_meeting, &room, error);
    arena_free(&room.scratch);
    if (!met)
        return error_prepend(error, "the sampler cannot tune its metric: ");
    for (size_t i = 0; i < set->settings.chains; i++) {
        Chain *chain = set->chains[i];
        chain->parked = false;
        chain->meetings++;
        end_warmup_if_due(chain);
    }
    return true;
}

static bool start(Chain *chain, Error *error) {
    bool is_placed = chain->phase == PHASE_OPTIMIZING;
    if (!(is_placed ? start_from_mode : start_find)(chain, error))
        return false;
    if (!is_placed && chain->mode_values) {
        chain->phase = PHASE_OPTIMIZING;
        return true;
    }
    chain->phase = PHASE_WARMUP;
    chain->needs_setup = chain->dim > 0 && chain->type->setup;
    return true;
}

static bool set_up(Chain *chain, Error *error) {
    chain->needs_setup = false;
    if (chain->type->setup(chain, error))
        return true;
    chain->needs_setup = true;
    return false;
}

/* Welford's update, and the squared jumps. */
static void count_energy(EnergyTotals *totals, double energy, int64_t count) {
    double jump = count > 1 ? energy - totals->last : 0, offset = energy - totals->mean;
    totals->jumps += jump * jump;
    totals->mean += offset / (double)count;
    totals->squares += offset * (energy - totals->mean);
    totals->last = energy;
}

static bool iterate(Chain *chain, Error *error) {
    Transition *transition = &chain->last;
    *transition = (Transition){0};
    if (chain->dim > 0 && !chain->type->transition(chain, transition, error))
        return false;
    PhaseTotals *totals = &chain->totals[chain->phase];
    chain->iteration++;
    totals->iterations++;
    totals->acceptance_sum += transition->acceptance;
    totals->divergences += transition->divergent;
    totals->max_depth_hits += transition->hit_max_depth;
    if (chain->phase == PHASE_SAMPLING) {
        chain->since_draw++;
        if (chain->point.gradient)
            count_energy(&chain->energy, transition->energy, totals->iterations);
    } else if (chain->type->adapt) {
        chain->type->adapt(chain, transition);
    }
    return true;
}

/* Does the next piece of work, or none of it. */
static bool work(Chain *chain, Error *error) {
    Rng rng = chain->rng;
    int64_t gradients = chain->gradients, densities = chain->densities;
    bool done = chain->phase <= PHASE_OPTIMIZING ? start(chain, error)
                : chain->needs_setup             ? set_up(chain, error)
                                                 : iterate(chain, error);
    if (done) {
        end_warmup_if_due(chain);
        return true;
    }
    chain->rng = rng;
    chain->gradients = gradients;
    chain->densities = densities;
    return false;
}

static bool fill_row(Chain *chain, double *row, Error *error) {
    size_t n_columns = chain->type->n_columns;
    Rng rng = chain->output_rng;
    Eval eval = chain->target->outputs(chain->target, chain->space, chain->point.x,
                                       &chain->output_rng, row + n_columns, error);
    if (eval == EVAL_FAIL) {
        chain->output_rng = rng;
        return false;
    }
    if (eval == EVAL_REJECT && chain->failed_outputs++ == 0)
        chain->first_failure = *error;
    if (eval == EVAL_REJECT && chain->settings->replay.read)
        replay_mend_outputs(chain, row + n_columns);
    row[0] = chain->point.lp;
    for (size_t i = 1; i < n_columns; i++)
        row[i] = chain->last.columns[i - 1];
    chain->since_draw = 0;
    chain->draws++;
    return true;
}

ChainStatus chain_advance(Chain *chain, double *row, Error *error) {
    int64_t thin = chain->settings->thin;
    if (chain->parked)
        return CHAIN_PARKED;
    if (chain_is_done(chain))
        return CHAIN_DONE;
    if (chain->since_draw < thin && !work(chain, error))
        return CHAIN_FAILED;
    if (chain->since_draw < thin)
        return CHAIN_MOVED;
    return fill_row(chain, row, error) ? CHAIN_DREW : CHAIN_FAILED;
}

bool chain_is_parked(const Chain *chain) {
    return chain->parked;
}

bool chain_is_done(const Chain *chain) {
    return chain->phase == PHASE_SAMPLING && chain->draws >= chain->settings->draws;
}

int64_t chain_iteration(const Chain *chain) {
    return chain->iteration;
}

int64_t chain_draws(const Chain *chain) {
    return chain->draws;
}
