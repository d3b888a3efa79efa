/* What chains do when they meet in warm-up: those that have reached the same level of density share
 * a metric and a step size, and all agree on what comes next. Positions are never exchanged, so
 * chains that disagree go on disagreeing, and R-hat shows it. */
#include "mcmc/fisher.h"
#include "mcmc/warmup.h"

#include <math.h>
#include <stdlib.h>

#define MIN_WINDOW 15
#define STEP_WINDOW 30
#define MIN_FITTING 80
enum { MAX_FITTING = 900 };

#define WINDOW_GROWTH 0.35
#define STEP_GAIN 2
#define MAX_RAISED_TARGET 0.97

/* Chains that are tuned together. */
typedef struct {
    Chain **chains;
    size_t count;
} Group;

static Warmup *warmup_of(const Chain *chain) {
    return chain->kernel;
}

static double level(const Chain *chain) {
    const Moments *window = &warmup_of(chain)->windows.current;
    return window->count > 0 ? window->mean[2 * chain->dim] : chain->point.lp;
}

static double level_variance(const Chain *chain) {
    const Moments *window = &warmup_of(chain)->windows.current;
    return window->squares[2 * chain->dim] / MAX(window->count - 1, 1);
}

static int highest_first(const void *left, const void *right) {
    const Chain *a = *(Chain *const *)left, *b = *(Chain *const *)right;
    if (level(a) != level(b))
        return level(a) > level(b) ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* The chains, in sorted order, whose log density is near that of the first. In a normal posterior
 * its variance is dim / 2. */
static Group first_group(Chain **chains, size_t count) {
    double reach = 4 * sqrt(MAX(level_variance(chains[0]), 0.5 * (double)chains[0]->dim));
    size_t members = 1;
    while (members < count && level(chains[0]) - level(chains[members]) <= reach)
        members++;
    return (Group){chains, members};
}

/* R-hat of the log density, with each chain's two windows as separate chains. */
static double level_rhat(Group group) {
    size_t at = 2 * group.chains[0]->dim;
    double count = 0, mean = 0, within = 0, between = 0;
    for (size_t c = 0; c < group.count; c++) {
        const Windows *windows = &warmup_of(group.chains[c])->windows;
        double n = windows->previous.count + windows->current.count;
        double offset = windows_mean(windows, at) - mean;
        count += n;
        mean += offset * n / MAX(count, 1);
        between += n * offset * (windows_mean(windows, at) - mean) + windows_squares(windows, at);
        within += windows->previous.squares[at] + windows->current.squares[at];
    }
    return within > 0 ? sqrt(between / within) : INFINITY;
}

static double window_gradients(Group group) {
    double gradients = 0;
    for (size_t c = 0; c < group.count; c++)
        gradients +=
            (double)(group.chains[c]->gradients - warmup_of(group.chains[c])->gradients_before);
    return gradients;
}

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
        double budget = 2 * window_gradients(group) * (cost + 20 * (double)first->dim);
        ShapeRequest request = {warmup->settings.metric, cost, budget};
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
    for (size_t c = 0; c < group.count; c++) {
        double own = dual_averaging_result(&warmup_of(group.chains[c])->averaging);
        group.chains[c]->step_size = MIN(exp(mean), 2 * own);
    }
}

typedef struct {
    WarmupStage stage;
    int64_t length;
    bool raise_target;
} Plan;

static Plan plan_fixed(const Warmup *warmup, int64_t done, int64_t total) {
    int64_t left = total - done, last = MAX(total / 8, MIN(STEP_WINDOW, total / 3));
    int64_t window = MAX(MIN_WINDOW, (int64_t)(WINDOW_GROWTH * (double)done));
    (void)warmup;
    if (left == 0)
        return (Plan){.stage = STAGE_DONE};
    if (left < last + MIN_WINDOW)
        return (Plan){.stage = STAGE_STEP, .length = left};
    return (Plan){.stage = STAGE_WINDOWS,
                  .length = left - last < 2 * window ? left - last : window};
}

static Plan plan_auto(Group all, int64_t done, bool agreed) {
    const Warmup *warmup = warmup_of(all.chains[0]);
    int64_t divergences = 0;
    for (size_t c = 0; c < all.count; c++)
        divergences += warmup_of(all.chains[c])->divergences;
    if (warmup->stage == STAGE_STEP) {
        if (divergences > 0 && warmup->settings.tunes_step &&
            warmup->target_accept < MAX_RAISED_TARGET)
            return (Plan){STAGE_STEP, STEP_WINDOW, true};
        return (Plan){.stage = STAGE_DONE};
    }
    double steps =
        window_gradients(all) / (double)all.count / (double)(done - warmup->window_start);
    bool settled =
        agreed && done >= MIN_FITTING && done >= MIN(15 * steps, 300) && level_rhat(all) < 1.15;
    if (settled || done >= MAX_FITTING)
        return (Plan){.stage = STAGE_STEP, .length = STEP_WINDOW};
    int64_t window = MAX(MIN_WINDOW, (int64_t)(WINDOW_GROWTH * (double)done));
    return (Plan){.stage = STAGE_WINDOWS, .length = MIN(window, MAX(MAX_FITTING - done, 100))};
}

static bool has_arrived(const Chain *chain) {
    const Moments *previous = &warmup_of(chain)->windows.previous;
    double rise = level(chain) - previous->mean[2 * chain->dim];
    return previous->count > 0 && rise < 10 + (double)chain->dim;
}

static void follow(Chain *chain, Plan plan, int64_t done) {
    Warmup *warmup = warmup_of(chain);
    if (plan.raise_target)
        warmup->target_accept = 1 - 0.5 * (1 - warmup->target_accept);
    if (warmup->settings.tunes_step && plan.stage == STAGE_STEP) {
        chain->step_size *= plan.raise_target ? 0.8 : 1;
        warmup_restart_step(chain, STEP_GAIN * 0.2 / (1 - warmup->target_accept));
    }
    if (warmup->stage != STAGE_STEP && plan.stage != STAGE_DONE)
        warmup->arrived = has_arrived(chain);
    chain->needs_setup = plan.stage == STAGE_WINDOWS;
    warmup->stage = plan.stage;
    warmup->window_start = done;
    warmup->window_end = done + plan.length;
    warmup->gradients_before = chain->gradients;
    warmup->divergences = 0;
    windows_turn(&warmup->windows);
    if (chain->settings->warmup == WARMUP_AUTO)
        chain->warmup = plan.stage == STAGE_WINDOWS
                            ? MAX(chain->warmup, warmup->window_end + STEP_WINDOW)
                            : warmup->window_end;
}

void warmup_meet(Chain *const *chains, size_t count, Arena *scratch) {
    Chain **sorted = arena_copy(scratch, chains, count * sizeof(Chain *));
    qsort(sorted, count, sizeof(Chain *), highest_first);
    const Warmup *warmup = warmup_of(chains[0]);
    int64_t done = warmup->window_end, total = chains[0]->settings->warmup;
    bool agreed = first_group(sorted, count).count == count;
    Plan plan = total == WARMUP_AUTO ? plan_auto((Group){sorted, count}, done, agreed)
                                     : plan_fixed(warmup, done, total);
    bool refit = warmup->stage != STAGE_STEP && plan.stage != STAGE_DONE;
    for (size_t first = 0; first < count;) {
        Group group = first_group(sorted + first, count - first);
        if (refit)
            share_metric(group, scratch);
        if (warmup->settings.tunes_step)
            share_step(group);
        first += group.count;
    }
    for (size_t c = 0; c < count; c++) {
        if (refit)
            warmup_of(chains[c])->tuned_apart = !agreed;
        follow(chains[c], plan, done);
    }
}
