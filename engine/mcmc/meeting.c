/* What chains do when they meet in warm-up. Those at the same level of density share a metric and a
 * step size, and all agree on the next window. Positions are never exchanged, so chains in separate
 * modes go on disagreeing, and R-hat shows it. */
#include "mcmc/fisher.h"
#include "mcmc/group.h"

#include <math.h>

/* Lengths, in iterations. */
#define MIN_WINDOW 15
#define STEP_WINDOW 30
#define MIN_FITTING 80
#define MAX_FITTING 900
/* A window's length beside all that went before it. */
#define WINDOW_GROWTH 0.35
/* While trajectories are long a better metric may pay, so fitting lasts this many iterations for
 * each of their steps, up to a limit. */
#define FITTING_PER_STEP 15
#define MAX_FITTING_FOR_STEPS 300
#define SETTLED_RHAT 1.15

/* Operations that a fit may take for each one spent on its window; they run several times faster.
 */
#define FIT_BUDGET 2
/* Of dual averaging, once the metric is fixed. */
#define STEP_GAIN 2
#define MAX_RAISED_TARGET 0.97
#define MAX_ROUGHNESS 0
/* Up to this dimension the plain stride mixes skewed tails better than the matched one. */
#define MAX_PLAIN_DIM 30
/* Repeats aim at this many iterations for an independent draw, within a limit on gradients. */
#define WANTED_SLOWNESS 3
#define MAX_REPEATED_GRADIENTS 200
/* A mode with this much less log mass than another, and a margin for error, is no part of the
 * answer. */
#define NEGLIGIBLE_LOG_MASS 15

/* The next window. */
typedef struct {
    WarmupStage stage;
    int64_t length;
} Plan;

static void share_metric(Group group, Arena *scratch) {
    Chain *first = group.chains[0];
    Warmup *warmup = warmup_of(first);
    if (warmup->settings.metric == METRIC_UNIT)
        return;
    ArenaMark mark = arena_mark(scratch);
    const Windows **windows = ARENA_NEW(scratch, const Windows *, group.count);
    for (size_t c = 0; c < group.count; c++)
        windows[c] = &warmup_of(group.chains[c])->windows;
    fisher_fit_scale(&warmup->metric, windows, group.count);
    if (warmup->metric.max_rank > 0) {
        double cost = first->target->gradient_cost;
        double iterations =
            (double)group.count * (double)(warmup->window.end - warmup->window.start);
        double spent = iterations * group_gradients(group) * (cost + 20 * (double)first->dim);
        ShapeRequest request = {warmup->settings.metric, cost, FIT_BUDGET * spent};
        fisher_fit_shape(&warmup->metric, windows, group.count, request, scratch);
    }
    for (size_t c = 1; c < group.count; c++)
        metric_copy(&warmup_of(group.chains[c])->metric, &warmup->metric);
    arena_release(scratch, mark);
}

/* The geometric mean, but no chain gets much more than it found for itself. */
static void share_step(Group group) {
    double mean = 0;
    for (size_t c = 0; c < group.count; c++)
        mean += warmup_of(group.chains[c])->averaging.log_average / (double)group.count;
    double allowed = fmin(0.05 * sqrt((double)group.chains[0]->dim), 0.2);
    bool near_normal = exp(mean) > 0.92 * QUARTER_STEP && 1 - group_acceptance(group) < allowed;
    for (size_t c = 0; c < group.count; c++) {
        Warmup *warmup = warmup_of(group.chains[c]);
        group.chains[c]->step_size = MIN(exp(mean), 2 * dual_averaging_result(&warmup->averaging));
        warmup->near_normal = near_normal && warmup->matched;
    }
}

/* Takes smaller steps after rough trajectories, or changes stride; true if it did either. */
static bool revise_step(Group group) {
    bool is_rough = group_roughness(group) > MAX_ROUGHNESS, revised = false;
    for (size_t c = 0; c < group.count; c++) {
        Chain *chain = group.chains[c];
        Warmup *warmup = warmup_of(chain);
        bool raise = is_rough && warmup->target_accept < MAX_RAISED_TARGET;
        bool unmatch =
            warmup->matched && (raise || !warmup->near_normal) && chain->dim <= MAX_PLAIN_DIM;
        if (raise)
            warmup->target_accept = 1 - 0.5 * (1 - warmup->target_accept);
        if (unmatch)
            warmup->matched = false;
        if (raise || unmatch) {
            chain->step_size *= 0.8;
            warmup->near_normal = false;
            revised = true;
        }
    }
    return revised;
}

static void choose_repeats(Group group) {
    double affordable = MIN(MAX_REPEATED_GRADIENTS / group_gradients(group), WARMUP_MAX_REPEATS);
    double wanted = round(group_slowness(group) / WANTED_SLOWNESS);
    for (size_t c = 0; c < group.count; c++)
        warmup_of(group.chains[c])->repeats = (int)fmax(fmin(wanted, affordable), 1);
}

/* Whether a randomly started chain has settled where the posterior has next to no mass. */
static bool is_lost(const Chain *chain, double log_mass_deficit) {
    return !chain->init_values && chain->settings->init == INIT_RANDOM &&
           warmup_of(chain)->fits >= 2 && chain_level_rise(chain) < 0.1 * log_mass_deficit &&
           log_mass_deficit > NEGLIGIBLE_LOG_MASS + 0.5 * (double)chain->dim;
}

static void restart_lost_chains(const Group *groups, size_t n_groups) {
    for (size_t g = 1; g < n_groups; g++) {
        double deficit = group_log_mass(groups[0]) - group_log_mass(groups[g]);
        for (size_t c = 0; c < groups[g].count; c++)
            if (is_lost(groups[g].chains[c], deficit))
                warmup_of(groups[g].chains[c])->stage = STAGE_LOST;
    }
}

static int64_t usual_window(int64_t done) {
    return MAX(MIN_WINDOW, (int64_t)(WINDOW_GROWTH * (double)done));
}

/* The last part, for the step size, comes in up to four windows, so that it can be revised. */
static Plan plan_fixed(int64_t done, int64_t total) {
    int64_t left = total - done, last = total / 3, window = usual_window(done);
    int64_t step_window = MAX(STEP_WINDOW, last / 4);
    if (left == 0)
        return (Plan){STAGE_DONE, 0};
    if (left < last + MIN_WINDOW)
        return (Plan){STAGE_STEP, 2 * left < 3 * step_window ? left : step_window};
    return (Plan){STAGE_WINDOWS, left - last < 2 * window ? left - last : window};
}

static Plan plan_fitting(Group top, int64_t done, bool agreed) {
    double worthwhile = MIN(FITTING_PER_STEP * group_gradients(top), MAX_FITTING_FOR_STEPS);
    bool settled = agreed && done >= MIN_FITTING && (double)done >= worthwhile &&
                   group_rhat(top) < SETTLED_RHAT;
    if (settled || done >= MAX_FITTING)
        return (Plan){STAGE_STEP, STEP_WINDOW};
    return (Plan){STAGE_WINDOWS, MIN(usual_window(done), MAX(MAX_FITTING - done, 100))};
}

/* Ends a window that tuned the metric. */
static Plan refit(const Group *groups, size_t n_groups, Arena *scratch) {
    const Chain *first = groups[0].chains[0];
    int64_t done = warmup_of(first)->window.end, total = first->settings->warmup;
    Plan plan = total == WARMUP_AUTO ? plan_fitting(groups[0], done, n_groups == 1)
                                     : plan_fixed(done, total);
    for (size_t g = 0; g < n_groups && plan.stage != STAGE_DONE; g++) {
        share_metric(groups[g], scratch);
        for (size_t c = 0; c < groups[g].count; c++) {
            const Chain *chain = groups[g].chains[c];
            Warmup *warmup = warmup_of(chain);
            /* On a long slope the matched stride gains energy, and the chain would stall. */
            bool has_arrived = chain_level_rise(chain) < 10 + (double)chain->dim;
            warmup->matched = warmup->settings.matched_stride && has_arrived;
            warmup->tuned_apart = n_groups > 1;
            warmup->fits++;
        }
    }
    return plan;
}

/* Ends a window that tuned only the step size. */
static Plan review(const Group *groups, size_t n_groups) {
    const Chain *first = groups[0].chains[0];
    int64_t done = warmup_of(first)->window.end, total = first->settings->warmup;
    bool revised = false;
    for (size_t g = 0; g < n_groups && done != total; g++)
        revised |= revise_step(groups[g]);
    Plan plan = total != WARMUP_AUTO ? plan_fixed(done, total)
                : revised            ? (Plan){STAGE_STEP, STEP_WINDOW}
                                     : (Plan){STAGE_DONE, 0};
    for (size_t g = 0; g < n_groups && plan.stage == STAGE_DONE; g++)
        choose_repeats(groups[g]);
    return plan;
}

static void follow(Chain *chain, Plan plan) {
    Warmup *warmup = warmup_of(chain);
    int64_t done = warmup->window.end;
    if (warmup->settings.tunes_step && plan.stage == STAGE_STEP)
        warmup_restart_step(chain, STEP_GAIN * fmin(0.2 / (1 - warmup->target_accept), 2));
    chain->needs_setup = plan.stage == STAGE_WINDOWS;
    warmup->stage = plan.stage;
    warmup->window = (WindowTotals){done, done + plan.length, .gradients_before = chain->gradients};
    if (chain->settings->warmup != WARMUP_AUTO)
        return;
    chain->warmup = plan.stage == STAGE_WINDOWS
                        ? MAX(chain->warmup, warmup->window.end + STEP_WINDOW)
                        : warmup->window.end;
}

/* A chain that starts again needs time to catch up. */
static bool has_time_to_restart(const Chain *chain) {
    int64_t total = chain->settings->warmup, done = warmup_of(chain)->window.start;
    return 3 * done < (total == WARMUP_AUTO ? 2 * MAX_FITTING : total);
}

void warmup_meet(Chain *const *chains, size_t count, Arena *scratch) {
    const Warmup *warmup = warmup_of(chains[0]);
    Group *groups = ARENA_NEW(scratch, Group, count);
    size_t n_groups =
        groups_form(arena_copy(scratch, chains, count * sizeof(Chain *)), count, groups);
    for (size_t g = 0; g < n_groups && warmup->settings.tunes_step; g++)
        share_step(groups[g]);
    Plan plan =
        warmup->stage == STAGE_STEP ? review(groups, n_groups) : refit(groups, n_groups, scratch);
    for (size_t c = 0; c < count; c++)
        follow(chains[c], plan);
    if (plan.stage == STAGE_WINDOWS && has_time_to_restart(chains[0]))
        restart_lost_chains(groups, n_groups);
    for (size_t c = 0; c < count; c++)
        windows_turn(&warmup_of(chains[c])->windows);
}
