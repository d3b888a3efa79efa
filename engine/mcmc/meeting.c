/* What chains do when they meet in warm-up. Those at the same level of density share a metric and a
 * step size, and all agree on the next window. Positions are never exchanged, so chains in separate
 * modes go on disagreeing, and R-hat shows it. */
#include "mcmc/pool.h"

#include <math.h>

/* Lengths, in iterations. */
#define MIN_WINDOW 15
#define STEP_WINDOW 30
#define MIN_FITTING 80
#define MAX_FITTING 900
#define MIN_LOST_AGE 60
/* A window's length beside all that went before it. */
#define WINDOW_GROWTH 0.35
/* While trajectories are long a better metric may pay, so fitting lasts this many iterations for
 * each of their steps, up to a limit. */
#define FITTING_PER_STEP 12
#define MAX_FITTING_FOR_STEPS 300
/* Fitting goes on until each chain has had this many independent draws, and R-hat is this low. */
#define SETTLED_DRAWS 6
#define SETTLED_RHAT 1.15

/* Of dual averaging, once the metric is fixed. */
#define STEP_GAIN 2
/* A mode with this much less log mass than another, and 1 more a dimension for the estimate's
 * error, is no part of the answer. */
#define NEGLIGIBLE_LOG_MASS 15

typedef struct {
    Chain **chains; /* highest first */
    size_t count;
    Group *groups;
    Metric *metrics; /* newly fitted, for each group */
    size_t n_groups;
    int64_t done, total; /* iterations of warm-up so far, and as the user set them */
} Meeting;

/* The next window. */
typedef struct {
    WarmupStage stage;
    int64_t length;
} Plan;

/* Whether a randomly started chain has settled where the posterior has next to no mass. A unit
 * metric may take too long to cross a mode for its width to show. */
static bool is_lost(const Chain *chain, double log_mass_deficit) {
    return !chain->init_values && chain->settings->init == INIT_RANDOM &&
           warmup_of(chain)->settings.metric != METRIC_UNIT &&
           warmup_of(chain)->window.end - warmup_of(chain)->started_at >= MIN_LOST_AGE &&
           chain_level_rise(chain) < 0.1 * log_mass_deficit &&
           log_mass_deficit > NEGLIGIBLE_LOG_MASS + (double)chain->dim;
}

static void restart_lost_chains(const Meeting *meeting) {
    size_t n_highest = meeting->groups[0].count;
    if (n_highest == meeting->count)
        return;
    double found = -INFINITY;
    for (size_t c = 0; c < n_highest; c++)
        found = fmax(found, chain_least_log_mass(meeting->chains[c]));
    for (size_t c = n_highest; c < meeting->count; c++)
        if (is_lost(meeting->chains[c], found - chain_most_log_mass(meeting->chains[c])))
            warmup_of(meeting->chains[c])->stage = STAGE_LOST;
}

/* Iterations since the latest start of any chain. */
static int64_t youngest_age(Chain *const *chains, size_t count) {
    int64_t age = INT64_MAX;
    for (size_t c = 0; c < count; c++) {
        const Warmup *warmup = warmup_of(chains[c]);
        age = MIN(age, warmup->stage == STAGE_LOST ? 0 : warmup->window.end - warmup->started_at);
    }
    return age;
}

static int64_t usual_window(int64_t age) {
    return MAX(MIN_WINDOW, (int64_t)(WINDOW_GROWTH * (double)age));
}

/* The last third, for the step size, comes in up to four windows, so that it can be revised. */
static Plan plan_fixed(int64_t done, int64_t total, int64_t age) {
    int64_t left = total - done, last = total / 3, window = usual_window(age);
    int64_t step_window = MAX(STEP_WINDOW, last / 4);
    if (left == 0)
        return (Plan){STAGE_DONE, 0};
    if (left < last + MIN_WINDOW)
        return (Plan){STAGE_STEP, 2 * left < 3 * step_window ? left : step_window};
    return (Plan){STAGE_WINDOWS, left - last < 2 * window ? left - last : window};
}

/* Rough trajectories are rare events, and slow chains are long in reaching where they happen. */
static Plan plan_step(const Meeting *meeting) {
    Group all = {meeting->chains, meeting->count};
    bool is_hard = group_roughness(all) > 0 || group_slowness(all) > WANTED_SLOWNESS;
    return (Plan){STAGE_STEP, is_hard ? 2 * STEP_WINDOW : STEP_WINDOW};
}

static bool has_settled(Group all, int64_t age) {
    double worthwhile = MIN(FITTING_PER_STEP * group_gradients(all), MAX_FITTING_FOR_STEPS);
    return age >= MIN_FITTING && (double)age >= worthwhile && group_rhat(all) < SETTLED_RHAT &&
           (double)age >= SETTLED_DRAWS * group_slowness(all);
}

/* Ends a window that tuned the metric. */
static Plan refit(const Meeting *meeting) {
    int64_t done = meeting->done, total = meeting->total;
    if (done == total)
        return (Plan){STAGE_DONE, 0};
    for (const Group *group = meeting->groups; group < meeting->groups + meeting->n_groups;
         group++) {
        for (size_t c = 0; c < group->count; c++) {
            const Chain *chain = group->chains[c];
            Warmup *warmup = warmup_of(chain);
            metric_copy(&warmup->metric, &meeting->metrics[group - meeting->groups]);
            /* On a long slope the matched stride gains energy, and the chain would stall. */
            bool has_arrived = chain_level_rise(chain) < 10 + (double)chain->dim;
            warmup->matched = warmup->settings.matched_stride && has_arrived;
            warmup->tuned_apart = meeting->n_groups > 1;
            warmup->stage = STAGE_WINDOWS;
        }
    }
    /* A chain that starts again needs time to catch up. */
    if (3 * done < (total == WARMUP_AUTO ? 2 * MAX_FITTING : total))
        restart_lost_chains(meeting);
    int64_t age = youngest_age(meeting->chains, meeting->count);
    Plan plan = {STAGE_WINDOWS, MIN(usual_window(age), MAX(MAX_FITTING - done, 100))};
    if (total != WARMUP_AUTO)
        plan = plan_fixed(done, total, age);
    else if (done >= MAX_FITTING ||
             (meeting->n_groups == 1 && has_settled(meeting->groups[0], age)))
        plan = plan_step(meeting);
    for (size_t g = 0; g < meeting->n_groups && plan.stage == STAGE_STEP; g++)
        if (age >= MIN_FITTING && group_roughness(meeting->groups[g]) > 0)
            pool_revise_step(meeting->groups[g]);
    return plan;
}

/* Ends a window that tuned only the step size. */
static Plan review(const Meeting *meeting) {
    bool revised = false;
    for (size_t g = 0; g < meeting->n_groups && meeting->done != meeting->total; g++)
        revised |= pool_revise_step(meeting->groups[g]) ||
                   (meeting->done < MAX_FITTING && pool_is_off_target(meeting->groups[g]));
    Plan plan = revised ? plan_step(meeting) : (Plan){STAGE_DONE, 0};
    if (meeting->total != WARMUP_AUTO)
        plan = plan_fixed(meeting->done, meeting->total, meeting->done);
    for (size_t g = 0; g < meeting->n_groups && plan.stage == STAGE_DONE; g++)
        pool_repeats(meeting->groups[g]);
    return plan;
}

static void follow(Chain *chain, Plan plan) {
    Warmup *warmup = warmup_of(chain);
    int64_t done = warmup->window.end;
    /* Near a high target, acceptance says less about the step, which must answer more strongly. */
    if (warmup->settings.tunes_step && plan.stage == STAGE_STEP)
        warmup_restart_step(chain, warmup->target_accept > 0.85 ? 2 * STEP_GAIN : STEP_GAIN);
    chain->needs_setup = plan.stage == STAGE_WINDOWS;
    if (warmup->stage != STAGE_LOST)
        warmup->stage = plan.stage;
    warmup->window = (WindowTotals){done, done + plan.length, .gradients_before = chain->gradients};
    windows_turn(&warmup->windows);
    if (chain->settings->warmup != WARMUP_AUTO)
        return;
    chain->warmup = plan.stage == STAGE_WINDOWS
                        ? MAX(chain->warmup, warmup->window.end + STEP_WINDOW)
                        : warmup->window.end;
}

void warmup_meet(Chain *const *chains, size_t count, Arena *scratch) {
    const Warmup *warmup = warmup_of(chains[0]);
    Meeting meeting = {.chains = arena_copy(scratch, chains, count * sizeof(Chain *)),
                       .count = count,
                       .groups = ARENA_NEW(scratch, Group, count),
                       .metrics = ARENA_NEW(scratch, Metric, count),
                       .done = warmup->window.end,
                       .total = chains[0]->settings->warmup};
    meeting.n_groups = groups_form(meeting.chains, count, meeting.groups);
    /* All that can fail comes before any chain is changed. */
    bool refits = warmup->stage != STAGE_STEP && meeting.done != meeting.total;
    for (size_t g = 0; g < meeting.n_groups && refits; g++)
        meeting.metrics[g] = pool_fit_metric(meeting.groups[g], scratch);
    for (size_t g = 0; g < meeting.n_groups && warmup->settings.tunes_step; g++)
        pool_step(meeting.groups[g]);
    Plan plan = warmup->stage == STAGE_STEP ? review(&meeting) : refit(&meeting);
    for (size_t c = 0; c < count; c++)
        follow(chains[c], plan);
}
