#include "mcmc/pool.h"

#include "mcmc/fisher.h"

#include <math.h>

/* Operations that a fit may take for each one spent on its window, and for each step by which
 * trajectories are longer than short ones. Dense products run some 25 times faster than a
 * gradient's operations. */
#define FIT_BUDGET_PER_STEP 3.5
#define SHORT_TRAJECTORY 7
#define MAX_FIT_BUDGET 60
/* A step that is this much of the longest has reached it. */
#define NEARLY 0.92
/* A near-normal posterior takes steps of this much of the longest, and may reject so many of them,
 * for each root of its dimension and at most. Past the last figure it takes two for each draw. */
#define NORMAL_STEP 0.8
#define NORMAL_MISSES 0.05
#define MAX_NORMAL_MISSES 0.25
#define SINGLE_STEP_MISSES 0.13
#define STEP_CUT 0.8
#define MAX_RAISED_TARGET 0.97
/* The energy's slowness is 3 in a normal posterior. Above this, the target is raised past that. */
#define FUNNEL_SLOWNESS 7
#define FUNNEL_TARGET 0.94
/* So many rough trajectories come from a wall of rejected points, which no step is small enough
 * for. */
#define WALL_ROUGHNESS 0.4
/* The plain stride leaves heavy tails sooner than the matched one, whose own gain grows with the
 * dimension. It is taken up to these, by posteriors that are not near normal, or that are rough. */
#define MAX_SKEWED_PLAIN_DIM 5
#define MAX_ROUGH_PLAIN_DIM 30
/* A limit on the gradients of one iteration, for repeats. */
#define MAX_REPEATED_GRADIENTS 200
/* Past this, as between separate modes, repeats would only delay the warning. */
#define HOPELESS_SLOWNESS 60

static double fit_budget(Group group) {
    const Chain *first = group.chains[0];
    double steps = group_gradients(group);
    double spent =
        group_iterations(group) * steps * (first->target->gradient_cost + 20 * (double)first->dim);
    return spent * MIN(FIT_BUDGET_PER_STEP * (steps - SHORT_TRAJECTORY), MAX_FIT_BUDGET);
}

Metric pool_fit_metric(Group group, Arena *scratch) {
    const Chain *first = group.chains[0];
    const Warmup *warmup = warmup_of(first);
    Metric metric = metric_new(scratch, first->dim, warmup->metric.max_rank);
    metric_copy(&metric, &warmup->metric);
    if (warmup->settings.metric == METRIC_UNIT)
        return metric;
    ArenaMark mark = arena_mark(scratch);
    const Windows **windows = ARENA_NEW(scratch, const Windows *, group.count);
    for (size_t c = 0; c < group.count; c++)
        windows[c] = &warmup_of(group.chains[c])->windows;
    fisher_fit_scale(&metric, windows, group.count);
    ShapeRequest request = {warmup->settings.metric, first->target->gradient_cost,
                            fit_budget(group), first->settings->stop};
    if (metric.max_rank > 0)
        fisher_fit_shape(&metric, windows, group.count, request, scratch);
    arena_release(scratch, mark);
    return metric;
}

void pool_step(Group group) {
    double mean = 0, level = 0, dim = (double)group.chains[0]->dim;
    for (size_t c = 0; c < group.count; c++) {
        mean += warmup_of(group.chains[c])->averaging.log_average / (double)group.count;
        level += chain_level(group.chains[c]) / (double)group.count;
    }
    double allowed = fmin(NORMAL_MISSES * sqrt(dim), MAX_NORMAL_MISSES);
    bool near_normal =
        exp(mean) > NORMAL_STEP * QUARTER_STEP && 1 - group_acceptance(group) < allowed;
    for (size_t c = 0; c < group.count; c++) {
        Warmup *warmup = warmup_of(group.chains[c]);
        group.chains[c]->step_size = MIN(exp(mean), 2 * dual_averaging_result(&warmup->averaging));
        warmup->usual_energy = 0.5 * dim - level;
        warmup->near_normal = near_normal && warmup->matched;
    }
}

/* Warm-up is too short to find a funnel's neck, but the energy's spread gives the funnel away. */
static bool needs_smaller_steps(Group group) {
    const Chain *chain = group.chains[0];
    const Warmup *warmup = warmup_of(chain);
    double roughness = group_roughness(group);
    if (roughness > 0)
        return roughness < WALL_ROUGHNESS;
    return warmup->stage == STAGE_STEP && warmup->target_accept < FUNNEL_TARGET &&
           chain->dim > MAX_SKEWED_PLAIN_DIM && group_energy_slowness(group) > FUNNEL_SLOWNESS;
}

bool pool_revise_step(Group group) {
    if (!warmup_of(group.chains[0])->settings.tunes_step)
        return false;
    bool is_rough = needs_smaller_steps(group), revised = false;
    for (size_t c = 0; c < group.count; c++) {
        Chain *chain = group.chains[c];
        Warmup *warmup = warmup_of(chain);
        bool raise = is_rough && warmup->target_accept < MAX_RAISED_TARGET;
        bool unmatch =
            warmup->matched && ((raise && chain->dim <= MAX_ROUGH_PLAIN_DIM) ||
                                (!warmup->near_normal && chain->dim <= MAX_SKEWED_PLAIN_DIM));
        if (raise)
            warmup->target_accept = 1 - 0.5 * (1 - warmup->target_accept);
        if (unmatch)
            warmup->matched = false;
        if (raise || unmatch) {
            chain->step_size *= STEP_CUT;
            warmup->near_normal = false;
            revised = true;
        }
    }
    return revised;
}

bool pool_is_off_target(Group group) {
    const Chain *chain = group.chains[0];
    double misses = (1 - group_acceptance(group)) / (1 - warmup_of(chain)->target_accept);
    return misses > 2 || (misses < 0.25 && fabs(chain->step_size / QUARTER_STEP - 1) > 1 - NEARLY);
}

static double wanted_repeats(Group group) {
    const Warmup *warmup = warmup_of(group.chains[0]);
    double slowness = group_slowness(group);
    if (slowness >= HOPELESS_SLOWNESS)
        return 1;
    if (warmup->near_normal && 1 - group_acceptance(group) > SINGLE_STEP_MISSES)
        return 2;
    /* Windows are too short to show how long chains linger, above all in rough places. */
    slowness *= warmup_is_wary(warmup) ? 2 : 1.5;
    return round(fmax(slowness, group_energy_slowness(group)) / WANTED_SLOWNESS);
}

void pool_repeats(Group group) {
    double affordable = MIN(MAX_REPEATED_GRADIENTS / group_gradients(group), WARMUP_MAX_REPEATS);
    int repeats = (int)fmax(fmin(wanted_repeats(group), affordable), 1);
    for (size_t c = 0; c < group.count; c++)
        warmup_of(group.chains[c])->repeats = repeats;
}
