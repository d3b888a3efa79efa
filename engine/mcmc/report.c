/* What a chain tells of itself: progress while it runs, and facts for diagnostics. */
#include "mcmc/kernel.h"

#include <math.h>

const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {"starting", "optimizing", "tuning", "warmup",
                                                   "sampling"};
    return names[phase];
}

static double mean_acceptance(const Chain *chain, Phase phase) {
    const PhaseTotals *totals = &chain->totals[phase];
    if (totals->iterations == 0 || chain->dim == 0)
        return NAN;
    return totals->acceptance_sum / (double)totals->iterations;
}

static int64_t planned_iterations(const Chain *chain) {
    int64_t tuning = chain->totals[PHASE_TUNING].iterations;
    if (chain->phase <= PHASE_TUNING)
        tuning = MAX(tuning, chain->planned_tuning);
    return tuning + chain->warmup + chain->settings->draws * chain->settings->thin;
}

ChainProgress chain_progress(const Chain *chain) {
    int64_t planned = planned_iterations(chain);
    return (ChainProgress){
        .phase = chain->phase,
        .iteration = chain->iteration,
        .draws = chain->draws,
        .log_pdf = chain->phase == PHASE_STARTING ? NAN : chain->point.lp,
        .step_size = chain->step_size,
        .acceptance = mean_acceptance(chain, chain->phase),
        .divergences = chain->totals[chain->phase].divergences,
        .gradients = chain->gradients,
        .planned = planned,
        .fraction = chain->iteration < planned ? (double)chain->iteration / (double)planned : 1,
    };
}

ChainFacts chain_facts(Chain *chain) {
    const EnergyTotals *energy = &chain->energy;
    ChainFacts facts = {
        .gradients = chain->gradients,
        .densities = chain->densities,
        .step_size = chain->step_size,
        .ebfmi = energy->squares > 0 ? energy->jumps / energy->squares : NAN,
        .mode = chain->mode,
        .failed_outputs = chain->failed_outputs,
        .first_failure = chain->failed_outputs ? &chain->first_failure : NULL,
    };
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        const PhaseTotals *totals = &chain->totals[phase];
        facts.phases[phase] = (PhaseFacts){totals->iterations, totals->divergences,
                                           totals->max_depth_hits, mean_acceptance(chain, phase)};
    }
    if (chain->dim > 0 && chain->type->describe)
        chain->type->describe(chain, &facts);
    return facts;
}
