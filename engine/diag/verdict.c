#include "diag/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define RHAT_LIMIT 1.01
#define ESS_PER_CHAIN 100
#define EBFMI_LIMIT 0.3
#define MIN_DRAWS 10
#define MAX_DEPTH_SHARE 0.01
#define HIGH_WALK_ACCEPTANCE 0.7
/* With more columns than this, chance alone lifts a few just past RHAT_LIMIT. */
#define MANY_COLUMNS 100
#define CHANCE_SHARE 0.05

typedef struct {
    double low_acceptance; /* 0 where acceptance says nothing */
    const char *smaller;   /* what to do when too few moves are accepted */
    const char *larger;    /* and when nearly all are; NULL if that is no fault */
    const char *faster;    /* and when the chains mix slowly */
} Advice;

#define REPARAMETERISE "reparameterise the model, or give it more informative priors"
#define USE_ADAPTIVE "raise thin, or use the adaptive proposal or the nuts method"
#define WALK_ADVICE(setting)                                                 \
    {                                                                        \
        0.1, "Take smaller steps: lower the proposal's " setting,            \
            "Take larger steps: raise the proposal's " setting, USE_ADAPTIVE \
    }

static const Advice advice_by_sampler[] = {
    [VERDICT_NUTS] = {0, "Take smaller steps: raise target_accept, or lengthen warmup", NULL,
                      REPARAMETERISE},
    [VERDICT_HMC] = {0.3, "Take smaller steps: lower step_size, or let a longer warmup adapt it",
                     NULL, "raise leapfrog_steps, tune the mass, or use the nuts method"},
    [VERDICT_SLICE] = {0, "Leave width out, so that it is adapted", NULL,
                       "raise thin, or use the nuts method, which copes with correlations"},
    [VERDICT_MH_ADAPTIVE] = {0.05, "Lengthen warmup, so that the proposal learns smaller steps",
                             "Lengthen warmup, so that the proposal learns larger steps",
                             "raise thin, or use the nuts method, which mixes far faster"},
    [VERDICT_MH_UNIFORM] = WALK_ADVICE("half_width"),
    [VERDICT_MH_NORMAL] = WALK_ADVICE("scale or covariance"),
    [VERDICT_MH_LOGNORMAL] = WALK_ADVICE("sigma"),
    [VERDICT_MH_INDEPENDENT] = {0.05,
                                "Propose from a distribution that is closer to the posterior, with "
                                "tails at least as heavy",
                                NULL, USE_ADAPTIVE},
    [VERDICT_MH_CUSTOM] = {0.05,
                           "Make the proposal take smaller steps, and check that its density "
                           "matches its generator",
                           NULL, USE_ADAPTIVE},
};

typedef struct {
    const VerdictFacts *facts;
    const Advice *advice;
    VerdictChain total;
    uint64_t longest;
    size_t n_drawing; /* chains that have draws */
    Verdict *verdict;
} Judge;

typedef struct {
    char text[160];
} Name;

static Name name_of(const Judge *judge, size_t column) {
    Name name = {""};
    judge->facts->column_name(judge->facts->context, column, name.text, sizeof name.text);
    return name;
}

/* "mu", or "mu and 3 other quantities". */
static Name name_among(const Judge *judge, size_t column, size_t count) {
    Name name = name_of(judge, column);
    size_t used = strlen(name.text);
    if (count > 1)
        (void)snprintf(name.text + used, sizeof name.text - used, " and %zu other %s", count - 1,
                       count == 2 ? "quantity" : "quantities");
    return name;
}

PRINTF_LIKE(3, 4) static void warn(Judge *judge, const char *code, const char *format, ...) {
    VerdictWarning *warning = &judge->verdict->warnings[judge->verdict->n_warnings++];
    warning->code = code;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(warning->message, sizeof warning->message, format, arguments);
    va_end(arguments);
}

static double percent(uint64_t part, uint64_t whole) {
    return 100 * (double)part / (double)MAX(whole, 1);
}

/* Some parameters are constant by their type, such as the diagonal of a correlation matrix, but at
 * least `dim` of them must vary. */
static void check_movement(Judge *judge) {
    const VerdictFacts *facts = judge->facts;
    size_t n_varying = 0;
    for (size_t k = 0; k < facts->n_parameters; k++) {
        const ColumnSummary *column = &facts->columns[k];
        n_varying += !column->is_constant;
        if (!column->is_constant && column->still_chain) {
            warn(judge, "stuck",
                 "Chain %" PRIu32 " did not move: %s has one value in all its draws, so the "
                 "summary is wrong. %s; or try another init.",
                 column->still_chain, name_of(judge, k).text, judge->advice->smaller);
            return;
        }
    }
    if (n_varying == 0 && facts->dim > 0)
        warn(judge, "stuck",
             "No chain moved: every draw is the same point, so the summary is wrong. %s; or try "
             "another init.",
             judge->advice->smaller);
    else if (n_varying < facts->dim)
        warn(judge, "stuck",
             "Only %zu of the model's %zu free parameters moved, so the summary is wrong; the "
             "others have an sd of zero. Check that the sampler's settings move every parameter, "
             "and that none is pressed against a bound.",
             n_varying, facts->dim);
}

static void check_divergences(Judge *judge) {
    if (judge->total.divergences == 0)
        return;
    double target = judge->facts->target_accept;
    const char *remedy = isnan(target)   ? "Lower step_size. If they remain, reparameterise"
                         : target < 0.94 ? "Raise target_accept to 0.95. If they remain, "
                                           "reparameterise"
                         : target < 0.99 ? "Raise target_accept to 0.99. If they remain, "
                                           "reparameterise"
                                         : "Steps are already small, so reparameterise";
    warn(judge, "divergences",
         "%" PRIu64 " of %" PRIu64 " iterations (%.3g%%) diverged: the sampler could not follow "
         "part of the posterior, so the estimates may be biased. %s: give hierarchical effects a "
         "non-centred form, and declare the bounds that the densities need.",
         judge->total.divergences, judge->total.iterations,
         percent(judge->total.divergences, judge->total.iterations), remedy);
}

/* Among many columns a few may pass the limit, by a margin that grows with their number: to 1.02
 * among a thousand or more. A lasting shift of that size also wrecks the ESS, which is always
 * checked. */
static bool is_chance_rhat(size_t n_defined, size_t n_high, double worst) {
    double widening = fmin(log10((double)n_defined / MANY_COLUMNS), 1);
    return (double)n_high <= CHANCE_SHARE * (double)n_defined &&
           worst <= RHAT_LIMIT + (RHAT_LIMIT - 1) * widening;
}

static bool check_rhat(Judge *judge) {
    const ColumnSummary *columns = judge->facts->columns;
    size_t n_defined = 0, n_high = 0, worst = 0;
    for (size_t k = 0; k < judge->facts->n_columns; k++) {
        n_defined += !isnan(columns[k].rhat);
        if (columns[k].rhat > RHAT_LIMIT &&
            (n_high++ == 0 || columns[k].rhat > columns[worst].rhat))
            worst = k;
    }
    if (n_high == 0 || is_chance_rhat(n_defined, n_high, columns[worst].rhat))
        return true;
    bool is_far = columns[worst].rhat > 1.1;
    warn(judge, "rhat",
         "R-hat is above %g for %s, reaching %.3f: the chains, or their halves, disagree, so they "
         "have not converged. %s; or %s.",
         RHAT_LIMIT, name_among(judge, worst, n_high).text, columns[worst].rhat,
         is_far ? "Compare the chains' draws: the posterior may have separate modes, or a "
                  "parameter that the data do not identify. Lengthen warmup"
                : "Take more draws",
         judge->advice->faster);
    return false;
}

static bool check_ess(Judge *judge) {
    double wanted = ESS_PER_CHAIN * (double)judge->n_drawing, least = wanted;
    size_t n_low = 0, worst = 0;
    for (size_t k = 0; k < judge->facts->n_columns; k++) {
        double ess = fmin(judge->facts->columns[k].ess_bulk, judge->facts->columns[k].ess_tail);
        n_low += ess < wanted;
        if (ess < least) {
            least = ess;
            worst = k;
        }
    }
    if (n_low == 0)
        return true;
    bool is_bulk = least == judge->facts->columns[worst].ess_bulk;
    warn(judge, "low_ess",
         "The effective sample size is under %.0f (%d a chain) for %s, down to %.0f in the %s, so "
         "%s are imprecise. Take at least %.0f times as many draws; or %s.",
         wanted, ESS_PER_CHAIN, name_among(judge, worst, n_low).text, floor(least),
         is_bulk ? "bulk" : "tails", is_bulk ? "means and medians" : "intervals",
         ceil(wanted / least), judge->advice->faster);
    return false;
}

static void check_acceptance(Judge *judge, bool mixes_well) {
    const VerdictFacts *facts = judge->facts;
    const VerdictChain *lowest = NULL;
    for (const VerdictChain *chain = facts->chains; chain < facts->chains + facts->n_chains;
         chain++)
        if (chain->draws >= MIN_DRAWS && (!lowest || chain->acceptance < lowest->acceptance))
            lowest = chain;
    if (!lowest)
        return;
    size_t number = (size_t)(lowest - facts->chains) + 1;
    if (lowest->acceptance < judge->advice->low_acceptance)
        warn(judge, "acceptance", "Chain %zu accepted only %.2g%% of its proposals. %s.", number,
             100 * lowest->acceptance, judge->advice->smaller);
    else if (!mixes_well && judge->advice->larger && lowest->acceptance > HIGH_WALK_ACCEPTANCE)
        warn(judge, "acceptance",
             "Every chain accepted at least %.0f%% of its proposals, and moved slowly; a random "
             "walk does best at 20%% to 45%%. %s.",
             floor(100 * lowest->acceptance), judge->advice->larger);
}

static void check_depth(Judge *judge) {
    uint64_t hits = judge->total.max_depth_hits;
    if ((double)hits > MAX_DEPTH_SHARE * (double)judge->total.iterations)
        warn(judge, "max_depth",
             "%" PRIu64 " of %" PRIu64 " trajectories (%.0f%%) were cut off at max_depth %d, which "
             "slows exploration. Raise max_depth, and look for parameters that are strongly "
             "correlated or that the data do not identify.",
             hits, judge->total.iterations, percent(hits, judge->total.iterations),
             judge->facts->max_depth);
}

static void check_energy(Judge *judge) {
    for (size_t c = 0; c < judge->facts->n_chains; c++) {
        const VerdictChain *chain = &judge->facts->chains[c];
        if (chain->draws >= MIN_DRAWS && chain->ebfmi < EBFMI_LIMIT) {
            warn(judge, "ebfmi",
                 "E-BFMI is %.2f in chain %zu, under %g: the sampler moves slowly between the "
                 "posterior's centre and its tails, and may miss part of it. Give hierarchical "
                 "effects a non-centred form, or use priors with lighter tails.",
                 chain->ebfmi, c + 1, EBFMI_LIMIT);
            return;
        }
    }
}

static void check_tuning(Judge *judge) {
    if (judge->total.wrong_gradient)
        warn(judge, "gradient_check",
             "The gradient disagrees with finite differences at a chain's start, which slows "
             "sampling. The diagnostics name the coordinate. Look for a jump or a kink in the "
             "density, or for a solver whose tolerance is loose.");
    if (judge->total.missed_mode)
        warn(judge, "map",
             "The search for the mode did not converge, so the reported MAP point is not a "
             "maximum. Many hierarchical models have none, and their draws are still valid. Use "
             "the posterior mean or median, and a random init.");
    if (judge->total.unit_masses > 0)
        warn(judge, "mass",
             "Hessian tuning found no mode, or no curvature there, for %zu of %zu parameters, and "
             "left their mass at 1. Use mass_tuning \"auto\" or \"iterative\".",
             judge->total.unit_masses, judge->facts->dim);
}

static void check_generated(Judge *judge) {
    const char *cause = judge->facts->generated_error;
    if (judge->total.failed_generated > 0)
        warn(judge, "generated_quantities",
             "Generated quantities failed in %" PRIu64 " of %" PRIu64 " draws and are NaN there, "
             "so they have no summary. The parameters are not affected. Guard the statement that "
             "fails.%s%s",
             judge->total.failed_generated, judge->total.draws,
             cause && *cause ? " The first failure: " : "", cause ? cause : "");
}

/* A column that is always -infinity is the log of something impossible, and is meant. */
static void check_finite(Judge *judge) {
    const VerdictFacts *facts = judge->facts;
    size_t count = 0, first = 0;
    for (size_t k = 0; k < facts->n_columns; k++) {
        uint64_t explained = k >= facts->first_generated ? judge->total.failed_generated : 0;
        const ColumnSummary *column = &facts->columns[k];
        if (column->n_nonfinite > explained && !column->is_constant && count++ == 0)
            first = k;
    }
    if (count > 0)
        warn(judge, "nonfinite",
             "There are NaN or infinite draws of %s (%zu of %" PRIu64 " for the first), whose "
             "statistics are therefore undefined. Look for an element that is never assigned, an "
             "overflow, or a function used outside its domain.",
             name_among(judge, first, count).text, facts->columns[first].n_nonfinite,
             judge->total.draws);
}

void verdict_judge(const VerdictFacts *facts, Verdict *verdict) {
    Judge judge = {facts, &advice_by_sampler[facts->sampler], .verdict = verdict};
    verdict->n_warnings = 0;
    for (const VerdictChain *chain = facts->chains; chain < facts->chains + facts->n_chains;
         chain++) {
        judge.total.draws += chain->draws;
        judge.total.iterations += chain->iterations;
        judge.total.divergences += chain->divergences;
        judge.total.max_depth_hits += chain->max_depth_hits;
        judge.total.failed_generated += chain->failed_generated;
        judge.total.unit_masses = MAX(judge.total.unit_masses, chain->unit_masses);
        judge.total.missed_mode |= chain->missed_mode;
        judge.total.wrong_gradient |= chain->wrong_gradient;
        judge.longest = MAX(judge.longest, chain->draws);
        judge.n_drawing += chain->draws > 0;
    }
    if (judge.total.draws == 0) {
        warn(&judge, "no_draws",
             "The job ended before any chain kept a draw, so there is nothing to summarise. Give "
             "it more time, or shorten warmup.");
        return;
    }
    size_t n_behind = 0;
    for (size_t c = 0; c < facts->n_chains; c++)
        n_behind += 2 * facts->chains[c].draws < judge.longest;

    bool can_judge = judge.longest >= MIN_DRAWS;
    if (!can_judge)
        warn(&judge, "few_draws",
             "No chain has more than %" PRIu64 " of the %d draws that it takes to check "
             "convergence. Take more draws.",
             judge.longest, MIN_DRAWS);
    else if (n_behind > 0)
        warn(&judge, "few_draws",
             "%zu of %zu chains stopped with under half the draws of the longest, and take no part "
             "in R-hat and ESS. They may be slow because they found another part of the posterior. "
             "Let the job run to its end.",
             n_behind, facts->n_chains);
    if (can_judge)
        check_movement(&judge);
    check_divergences(&judge);
    if (can_judge) {
        bool has_converged = check_rhat(&judge);
        bool is_precise = check_ess(&judge);
        check_acceptance(&judge, has_converged && is_precise);
    }
    check_depth(&judge);
    check_energy(&judge);
    check_tuning(&judge);
    check_generated(&judge);
    check_finite(&judge);
}
