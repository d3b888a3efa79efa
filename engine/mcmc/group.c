#include "mcmc/group.h"

#include <math.h>
#include <stdlib.h>

/* How far below its highest chain a group reaches, in standard deviations of the log density. */
#define GROUP_REACH 4
/* A chain with fewer independent draws than this has seen only part of its mode, which may be wider
 * by this much along every axis. */
#define EXPLORING_DRAWS 6
#define UNSEEN_LOG_WIDTH 10
/* Among more than this some look slow by chance, so both halves of the chains must agree. */
#define MANY_COORDINATES 1000

static size_t level_place(const Chain *chain) {
    return 2 * chain->dim;
}

double chain_level(const Chain *chain) {
    const Moments *window = &warmup_of(chain)->windows.current;
    return window->count > 0 ? window->mean[level_place(chain)] : chain->point.lp;
}

double chain_level_rise(const Chain *chain) {
    const Moments *before = &warmup_of(chain)->windows.previous;
    return before->count > 0 ? chain_level(chain) - before->mean[level_place(chain)] : 0;
}

/* At least that of a normal posterior. */
static double level_sd(const Chain *chain) {
    const Moments *window = &warmup_of(chain)->windows.current;
    double variance = window->squares[level_place(chain)] / MAX(window->count - 1, 1);
    return sqrt(MAX(variance, 0.5 * (double)chain->dim));
}

static int highest_first(const void *left, const void *right) {
    const Chain *a = *(Chain *const *)left, *b = *(Chain *const *)right;
    if (chain_level(a) != chain_level(b))
        return chain_level(a) > chain_level(b) ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

size_t groups_form(Chain **chains, size_t count, Group *groups) {
    qsort(chains, count, sizeof(Chain *), highest_first);
    size_t n_groups = 0;
    double floor = 0;
    for (size_t c = 0; c < count; c++) {
        if (c == 0 || chain_level(chains[c]) < floor) {
            groups[n_groups++] = (Group){chains + c, 0};
            floor = chain_level(chains[c]) - GROUP_REACH * level_sd(chains[c]);
        }
        groups[n_groups - 1].count++;
    }
    return n_groups;
}

double group_iterations(Group group) {
    const WindowTotals *window = &warmup_of(group.chains[0])->window;
    return (double)group.count * (double)(window->end - window->start);
}

double group_gradients(Group group) {
    int64_t sum = 0;
    for (size_t c = 0; c < group.count; c++)
        sum += group.chains[c]->gradients - warmup_of(group.chains[c])->window.gradients_before;
    return (double)sum / group_iterations(group);
}

double group_acceptance(Group group) {
    double sum = 0;
    for (size_t c = 0; c < group.count; c++)
        sum += warmup_of(group.chains[c])->window.acceptance_sum;
    return sum / group_iterations(group);
}

double group_roughness(Group group) {
    int64_t sum = 0;
    for (size_t c = 0; c < group.count; c++)
        sum += warmup_of(group.chains[c])->window.rough;
    return (double)sum / group_iterations(group);
}

/* Of quantity `i`, from its mean over every chain and both windows. */
static double squared_deviations(Group group, size_t i) {
    double count = 0, mean = 0, squares = 0;
    for (size_t c = 0; c < group.count; c++) {
        const Windows *windows = &warmup_of(group.chains[c])->windows;
        double n = windows_count(windows), own = windows_mean(windows, i);
        double offset = own - mean;
        count += n;
        mean += offset * n / MAX(count, 1);
        squares += n * offset * (own - mean) + windows_squares(windows, i);
    }
    return squares;
}

double group_rhat(Group group) {
    size_t place = level_place(group.chains[0]);
    double within = 0;
    for (size_t c = 0; c < group.count; c++) {
        const Windows *windows = &warmup_of(group.chains[c])->windows;
        within += windows->previous.squares[place] + windows->current.squares[place];
    }
    double total = squared_deviations(group, place);
    return total > 0 ? sqrt(total / within) : 1;
}

/* The mean squared jump is 2 (1 - r) times the variance, and the time is (1 + r) / (1 - r). */
static double slowness_of(Group group, size_t i) {
    double jumps = 0;
    for (size_t c = 0; c < group.count; c++) {
        const Windows *windows = &warmup_of(group.chains[c])->windows;
        jumps += windows->previous.jumps[i] + windows->current.jumps[i];
    }
    return jumps > 0 ? 4 * squared_deviations(group, i) / jumps - 1 : 1;
}

double group_slowness(Group group) {
    size_t dim = group.chains[0]->dim, half = dim > MANY_COORDINATES ? group.count / 2 : 0;
    Group first = {group.chains, half}, rest = {group.chains + half, group.count - half};
    double slowest = 1;
    for (size_t i = 0; i < dim; i++) {
        double slowness = slowness_of(rest, i);
        if (half > 0 && slowness > slowest)
            slowness = fmin(slowness, slowness_of(first, i));
        slowest = fmax(slowest, slowness);
    }
    return slowest;
}

/* The energy has variance var(lp) + dim / 2, and its mean squared jump is dim. */
double group_energy_slowness(Group group) {
    double count = 0, dim = (double)group.chains[0]->dim;
    for (size_t c = 0; c < group.count; c++)
        count += windows_count(&warmup_of(group.chains[c])->windows);
    return 4 * squared_deviations(group, level_place(group.chains[0])) / MAX(count - 1, 1) / dim +
           1;
}

/* The log mass is the mean log density plus the entropy. Up to one constant, the entropy is at most
 * the sum of log sd(x), and at least that of -log sd(gradient) (Stam 1959), whatever the shape. */
static double log_mass_bound(const Chain *chain, bool upper) {
    const Warmup *warmup = warmup_of(chain);
    const Windows *windows = &warmup->windows;
    double count = MAX(windows_count(windows) - 1, 1);
    double bound = chain_level(chain);
    for (size_t i = 0; i < chain->dim; i++) {
        double spread = sqrt(windows_squares(windows, i) / count);
        double steepness = sqrt(windows_squares(windows, chain->dim + i) / count);
        /* A chain may not have moved, and a hard edge does not show in the gradient. */
        bound += log(upper ? fmax(spread, warmup->metric.scale[i]) : fmin(spread, 1 / steepness));
    }
    return bound;
}

double chain_least_log_mass(const Chain *chain) {
    return log_mass_bound(chain, false);
}

double chain_most_log_mass(Chain *chain) {
    const Windows *windows = &warmup_of(chain)->windows;
    double draws = windows_count(windows) / group_slowness((Group){&chain, 1});
    double unseen = draws < EXPLORING_DRAWS ? UNSEEN_LOG_WIDTH : 0;
    return log_mass_bound(chain, true) + unseen * (double)chain->dim;
}
