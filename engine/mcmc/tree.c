/* The trajectory doubles in a random direction until it makes a U-turn. Each new half is built a
 * point at a time on a stack of spans, which merge like the carries of a binary counter. Points
 * stay where the integrator wrote them, in a pool; a span holds only the numbers of the three that
 * it needs, and a bit mask says which are in use. */
#include "mcmc/tree.h"

#include "mcmc/overrelax.h"
#include "mcmc/split.h"

#include <math.h>

/* Keeps weights finite. In equilibrium the energy falls this far with probability exp(-600). */
#define MAX_LOG_WEIGHT 600.0

typedef struct {
    int first, last; /* in the order of integration */
    int pick;        /* drawn from the span's points in proportion to their weights */
    uint64_t held;   /* the points that this span and those under it need */
    double weight;   /* the sum of exp(initial energy - energy) */
    const double *sum;
    int depth;
} Span;

struct Tree {
    Particle *pool, spare;
    double *sums; /* a vector for each place on the stack */
    /* The whole trajectory so far, then the parts of its next half. */
    Span stack[TREE_MAX_DEPTH + 1];
};

/* One transition's state. */
typedef struct {
    Tree *tree;
    Integrator integrator;
    const Dynamics *loops;
    TreePlan plan;
    double initial_energy;
    double acceptance_sum, balanced_sum, energy_rise;
    int64_t points;
} Walk;

typedef enum { GREW, TURNED, DIVERGED, FAILED } Growth;

/* The two smallest spans on a full stack hold fewer than three points. */
#define POOL_SIZE(max_depth) (3 * (max_depth) + 1)
_Static_assert(POOL_SIZE(TREE_MAX_DEPTH) <= 64, "a bit for each point");

Tree *tree_new(const Metric *metric, int max_depth, Arena *arena) {
    Tree *tree = ARENA_NEW(arena, Tree, 1);
    tree->sums = arena_alloc(arena, max_depth + 1, metric->padded * sizeof(double));
    tree->pool = ARENA_NEW(arena, Particle, POOL_SIZE(max_depth));
    for (int i = 0; i < POOL_SIZE(max_depth); i++)
        tree->pool[i] = particle_new(metric, arena);
    tree->spare = particle_new(metric, arena);
    return tree;
}

static uint64_t points_of(const Span *span) {
    return (uint64_t)1 << span->first | (uint64_t)1 << span->last | (uint64_t)1 << span->pick;
}

/* Extends the span at `place` by the one above it, and says whether they end the trajectory. */
static bool merge(Walk *walk, int place, bool take_late) {
    Tree *tree = walk->tree;
    Span *early = &tree->stack[place], *late = early + 1;
    const Particle *pool = tree->pool;
    Momenta a = {pool[early->first].momentum, pool[early->last].momentum, early->sum};
    Momenta b = {pool[late->first].momentum, pool[late->last].momentum, late->sum};
    double *sum = tree->sums + (size_t)place * walk->integrator.metric->padded;
    early->sum = sum;
    early->last = late->last;
    early->pick = take_late ? late->pick : early->pick;
    early->weight += late->weight;
    early->held = points_of(early) | (place ? early[-1].held : 0);
    early->depth++;
    return early->depth >= walk->plan.short_depth ||
           walk->loops->join(walk->integrator.metric->padded, &a, &b, sum);
}

static bool is_high(const TreePlan *plan, double energy) {
    return plan->high_divisor > 0 && energy > plan->high_energy;
}

/* Takes one step from the end of the span under `place`, and puts the new point there. */
static Growth push_point(Walk *walk, int place) {
    Tree *tree = walk->tree;
    const Span *under = &tree->stack[place - 1];
    int index = __builtin_ctzll(~under->held);
    Particle *point = &tree->pool[index];
    Split split = split_step(&walk->integrator, walk->plan.stride, &tree->pool[under->last], point);
    walk->points++;
    if (split == SPLIT_FAILED || split == SPLIT_ONE_WAY)
        return split == SPLIT_FAILED ? FAILED : TURNED;
    double log_weight = walk->initial_energy - point->energy;
    walk->energy_rise = MAX(walk->energy_rise, -log_weight);
    if (!(log_weight >= -DIVERGENT_ENERGY))
        return DIVERGED;
    double weight = exp(MIN(log_weight, MAX_LOG_WEIGHT));
    /* Splitting must not pass a step size off as good. */
    double acceptance = split == SPLIT_NEEDLESS ? MIN(weight, 1) : 0;
    walk->acceptance_sum += acceptance;
    walk->balanced_sum += 2 * acceptance / (1 + weight);
    if (is_high(&walk->plan, point->energy) != is_high(&walk->plan, walk->initial_energy))
        weight = 0;
    uint64_t held = under->held | (uint64_t)1 << index;
    tree->stack[place] = (Span){index, index, index, held, weight, point->momentum, 0};
    return GREW;
}

/* Leaves the next 2^depth points as one span, on top of the trajectory so far. */
static Growth build_half(Walk *walk, int depth) {
    const Span *stack = walk->tree->stack;
    int top = 0;
    for (uint32_t count = 1; count <= (uint32_t)1 << depth; count++) {
        Growth growth = push_point(walk, ++top);
        if (growth != GREW)
            return growth;
        for (int carries = __builtin_ctz(count); carries > 0; carries--) {
            double late = stack[top].weight, both = stack[--top].weight + late;
            if (merge(walk, top, rng_chance(&walk->integrator.chain->rng, late, both)))
                return TURNED;
        }
    }
    return GREW;
}

static void reverse(Walk *walk) {
    Span *whole = walk->tree->stack;
    int first = whole->first;
    whole->first = whole->last;
    whole->last = first;
    walk->plan.stride = stride_reversed(walk->plan.stride);
}

bool tree_transition(Tree *tree, Chain *chain, const Metric *metric, TreePlan plan,
                     Transition *transition, TreeResult *result, Error *error) {
    Particle *origin = tree->pool;
    particle_launch(origin, chain, metric);
    if (plan.start_kinetic > 0)
        particle_set_kinetic(origin, chain->dim, plan.start_kinetic);
    else
        overrelax_momentum(origin, chain, plan.kinetic);
    if (is_high(&plan, origin->energy)) {
        plan.stride = stride_part(plan.stride, plan.high_divisor);
        plan.short_depth = TREE_MAX_DEPTH;
    }
    Walk walk = {
        .tree = tree,
        .integrator = {chain, metric, &tree->spare, .may_split = plan.may_split, .error = error},
        .loops = SIMD_CHOOSE(dynamics),
        .plan = plan,
        .initial_energy = origin->energy};
    Span *whole = tree->stack, *half = whole + 1;
    *whole = (Span){.held = 1, .weight = 1, .sum = origin->momentum};

    uint64_t reversals = rng_bits(&chain->rng);
    Growth growth = GREW;
    int depth = 0;
    while (growth == GREW && depth < plan.max_depth) {
        if (reversals >> depth & 1)
            reverse(&walk);
        growth = build_half(&walk, depth);
        if (growth != GREW)
            break;
        depth++;
        /* Favouring the new half moves further, and still leaves the target invariant. */
        if (merge(&walk, 0, rng_chance(&chain->rng, half->weight, whole->weight)))
            growth = TURNED;
    }
    if (growth == FAILED)
        return false;

    const Particle *draw = &tree->pool[whole->pick];
    particle_accept(draw, chain);
    transition->acceptance = walk.acceptance_sum / (double)walk.points;
    transition->balanced_acceptance = walk.balanced_sum / (double)walk.points;
    transition->energy_rise = walk.energy_rise;
    transition->split_rise = walk.integrator.split_rise;
    transition->divergent = growth == DIVERGED;
    transition->hit_max_depth = growth == GREW;
    transition->energy = draw->energy;
    *result = (TreeResult){depth, walk.integrator.steps, walk.integrator.most_parts, draw->kinetic};
    return true;
}
