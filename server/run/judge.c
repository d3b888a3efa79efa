#include "run/judge.h"

#include "mcmc/mh.h"

#include <math.h>
#include <string.h>

/* One of the chosen method's options, or NULL. */
static const Option *find_option(const SamplerSettings *sampler, const char *name) {
    const OptionTable *table = option_variant(&sampler_options.options[0], sampler);
    for (size_t i = 0; table && i < table->count; i++)
        if (!strcmp(table->options[i].name, name))
            return &table->options[i];
    return NULL;
}

static double target_accept(const SamplerSettings *sampler) {
    const Option *target = find_option(sampler, "target_accept");
    const Option *adaptation = find_option(sampler, "step_adaptation");
    if (!target ||
        (adaptation &&
         !strcmp(adaptation->choices[*(int *)option_place(adaptation, sampler)].name, "none")))
        return NAN;
    return *(double *)option_place(target, sampler);
}

static VerdictSampler verdict_sampler(const SamplerSettings *sampler) {
    static const VerdictSampler by_proposal[] = {
        [PROPOSAL_ADAPTIVE] = VERDICT_MH_ADAPTIVE,
        [PROPOSAL_UNIFORM] = VERDICT_MH_UNIFORM,
        [PROPOSAL_NORMAL] = VERDICT_MH_NORMAL,
        [PROPOSAL_LOGNORMAL] = VERDICT_MH_LOGNORMAL,
        [PROPOSAL_INDEPENDENT] = VERDICT_MH_INDEPENDENT,
        [PROPOSAL_CUSTOM] = VERDICT_MH_CUSTOM,
    };
    const char *name = sampler_name(sampler);
    if (!strcmp(name, "mh"))
        return by_proposal[((const MhSettings *)sampler)->proposal.type];
    if (!strcmp(name, "slice"))
        return VERDICT_SLICE;
    return !strcmp(name, "hmc") ? VERDICT_HMC : VERDICT_NUTS;
}

static void name_column(const void *layout, size_t column, char *name, size_t capacity) {
    layout_output_name(layout, column, name, capacity);
}

static VerdictChain describe_chain(const ChainReport *report) {
    const PhaseFacts *sampling = &report->facts.phases[PHASE_SAMPLING];
    return (VerdictChain){.draws = (uint64_t)report->snapshot.progress.draws,
                          .iterations = (uint64_t)sampling->iterations,
                          .divergences = (uint64_t)sampling->divergences,
                          .max_depth_hits = (uint64_t)sampling->max_depth_hits,
                          .failed_generated = (uint64_t)report->facts.failed_outputs,
                          .acceptance = sampling->acceptance,
                          .ebfmi = report->facts.ebfmi,
                          .unit_masses = report->facts.unit_masses,
                          .missed_mode = report->facts.mode.values && !report->facts.mode.converged,
                          .wrong_gradient = report->facts.gradient_check.done &&
                                            !report->facts.gradient_check.passed};
}

bool judge_add_warning(JobWarning warning, Arena *arena, JobSummary *summary, Error *error) {
    JobWarning *warnings = ARENA_NEW(arena, JobWarning, summary->n_warnings + 1);
    if (!warnings)
        return out_of_memory(error);
    summary->warnings = memcpy(warnings, summary->warnings, summary->n_warnings * sizeof *warnings);
    warnings[summary->n_warnings++] = warning;
    return true;
}

bool judge_job(const SamplerSettings *sampler, const JobLayout *layout, const ChainReport *reports,
               size_t n_chains, Arena *arena, JobSummary *summary, Error *error) {
    VerdictChain *chains = ARENA_NEW(arena, VerdictChain, n_chains);
    Verdict *verdict = ARENA_NEW(arena, Verdict, 1);
    summary->warnings = ARENA_NEW(arena, JobWarning, COUNT_OF(verdict->warnings));
    if (!chains || !verdict || !summary->warnings)
        return out_of_memory(error);
    VerdictFacts facts = {.sampler = verdict_sampler(sampler),
                          .max_depth = (int)reports[0].facts.max_depth,
                          .target_accept = target_accept(sampler),
                          .chains = chains,
                          .n_chains = n_chains,
                          .columns = summary->columns,
                          .n_columns = summary->n_columns,
                          .dim = layout->dim,
                          .column_name = name_column,
                          .context = layout};
    for (size_t c = 0; c < n_chains; c++)
        if (reports[c].facts.raised_target > facts.target_accept)
            facts.target_accept = reports[c].facts.raised_target;
    for (size_t v = 0; v < layout->n_variables; v++) {
        const Variable *variable = &layout->variables[v];
        facts.n_parameters += variable->kind == VARIABLE_PARAMETER ? variable->count : 0;
        facts.first_generated += variable->kind != VARIABLE_GENERATED ? variable->count : 0;
    }
    for (size_t c = 0; c < n_chains; c++) {
        chains[c] = describe_chain(&reports[c]);
        if (!facts.generated_error && reports[c].facts.first_failure)
            facts.generated_error = reports[c].facts.first_failure->message;
    }
    verdict_judge(&facts, verdict);
    summary->n_warnings = verdict->n_warnings;
    for (size_t i = 0; i < verdict->n_warnings; i++)
        summary->warnings[i] =
            (JobWarning){verdict->warnings[i].code, verdict->warnings[i].message};
    return true;
}
