/* Chains that are tuned together, and what their latest windows of warm-up say. */
#pragma once

#include "mcmc/warmup.h"

typedef struct {
    Chain **chains;
    size_t count;
} Group;

static inline Warmup *warmup_of(const Chain *chain) {
    return chain->kernel;
}

/* The mean log density in the chain's last window, and how far that is above the one before. */
double chain_level(const Chain *);
double chain_level_rise(const Chain *);

/* Sorts the chains by level, highest first, and cuts them into groups of about one level. Returns
 * how many; `groups` has room for one a chain. */
size_t groups_form(Chain **chains, size_t count, Group *groups);

/* Of all its chains, in the last window. */
double group_iterations(Group);
/* Means over the group's last window, for one iteration. */
double group_gradients(Group);
double group_acceptance(Group);
double group_roughness(Group);

/* R-hat of the log density, with each chain's two windows as separate chains. */
double group_rhat(Group);
/* Iterations for one independent draw of the slowest coordinate, from its lag-1 autocorrelation. */
double group_slowness(Group);
/* The same for the energy, from the variance of the log density, if momentum is drawn afresh. */
double group_energy_slowness(Group);

/* Bounds on the log of the posterior mass around a chain, up to one constant. */
double chain_least_log_mass(const Chain *);
double chain_most_log_mass(Chain *);
