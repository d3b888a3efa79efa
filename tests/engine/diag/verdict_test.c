#include "diag/verdict.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static VerdictChain chains[4];
static ColumnSummary columns[10000];
static VerdictFacts facts;

static void name_column(const void *context, size_t column, char *name, size_t capacity) {
    (void)context;
    (void)snprintf(name, capacity, "x[%zu]", column + 1);
}

/* A healthy job, with five parameters and five generated quantities. */
static int reset(void **state) {
    (void)state;
    for (size_t c = 0; c < COUNT_OF(chains); c++)
        chains[c] =
            (VerdictChain){.draws = 1000, .iterations = 1000, .acceptance = 0.4, .ebfmi = 1};
    for (size_t k = 0; k < COUNT_OF(columns); k++)
        columns[k] = (ColumnSummary){.sd = 1, .ess_bulk = 3000, .ess_tail = 2000, .rhat = 1.002};
    facts = (VerdictFacts){.sampler = VERDICT_NUTS,
                           .max_depth = 10,
                           .target_accept = 0.8,
                           .chains = chains,
                           .n_chains = 4,
                           .columns = columns,
                           .n_columns = 10,
                           .n_parameters = 5,
                           .first_generated = 5,
                           .dim = 5,
                           .column_name = name_column};
    return 0;
}

/* `codes` each end in a space; some message must hold `words`. */
static void expect(const char *codes, const char *words) {
    Verdict verdict;
    verdict_judge(&facts, &verdict);
    char actual[256] = "";
    bool found = !*words;
    for (size_t i = 0; i < verdict.n_warnings; i++) {
        size_t used = strlen(actual);
        (void)snprintf(actual + used, sizeof actual - used, "%s ", verdict.warnings[i].code);
        found |= strstr(verdict.warnings[i].message, words) != NULL;
    }
    assert_string_equal(actual, codes);
    if (!found)
        fail_msg("no '%s' in: %s", words, verdict.warnings[0].message);
}

static const ColumnSummary constant = {
    .ess_bulk = NAN, .ess_tail = NAN, .rhat = NAN, .still_chain = 1, .is_constant = true};

static void only_parameters_that_should_move_are_stuck(void **state) {
    (void)state;
    columns[7] = constant;
    columns[8].still_chain = 2;
    expect("", "");
    columns[0] = constant;
    expect("stuck ", "Only 4 of the model's 5");
    facts.dim = 4;
    expect("", "");
    columns[1].still_chain = 3;
    expect("stuck ", "Chain 3 did not move: x[2]");
    columns[1] = columns[2] = columns[3] = columns[4] = constant;
    expect("stuck ", "No chain moved");
    facts.dim = facts.n_parameters = 0;
    expect("", "");
}

static void rhat_is_excused_only_where_chance_explains_it(void **state) {
    (void)state;
    columns[3].rhat = 1.012;
    expect("rhat ", "for x[4], reaching 1.012");
    facts.n_columns = 10000;
    expect("", "");
    columns[9000].rhat = 1.021;
    expect("rhat ", "x[9001] and 1 other quantity");
    for (size_t k = 8500; k <= 9000; k++)
        columns[k].rhat = 1.011;
    expect("rhat ", "x[4] and 501 other quantities");
    columns[0].rhat = INFINITY;
    expect("rhat ", "separate modes");
}

static void low_ess_is_never_excused(void **state) {
    (void)state;
    facts.n_columns = 10000;
    columns[77].ess_tail = 150;
    expect("low_ess ", "x[78], down to 150 in the tails");
    facts.n_chains = 1;
    expect("", "");
}

static void advice_on_acceptance_suits_the_sampler(void **state) {
    (void)state;
    chains[1].acceptance = 0.03;
    facts.sampler = VERDICT_MH_UNIFORM;
    expect("acceptance ", "Chain 2 accepted only 3% of its proposals. Take smaller steps: lower "
                          "the proposal's half_width");
    facts.sampler = VERDICT_MH_INDEPENDENT;
    expect("acceptance ", "closer to the posterior");
    for (size_t c = 0; c < 4; c++)
        chains[c].acceptance = 0.97;
    columns[0].ess_bulk = 20;
    expect("low_ess ", "20 times as many draws");
    facts.sampler = VERDICT_MH_LOGNORMAL;
    expect("low_ess acceptance ", "Take larger steps: raise the proposal's sigma");
}

static void hamiltonian_faults_say_what_to_change(void **state) {
    (void)state;
    chains[2].divergences = 1;
    expect("divergences ", "1 of 4000 iterations (0.025%) diverged");
    facts.target_accept = NAN;
    expect("divergences ", "Lower step_size");
    chains[0].max_depth_hits = 400;
    chains[3].ebfmi = 0.1;
    expect("divergences max_depth ebfmi ", "0.10 in chain 4");
    chains[1].wrong_gradient = chains[2].missed_mode = true;
    chains[3].unit_masses = 2;
    expect("divergences max_depth ebfmi gradient_check map mass ", "for 2 of 5 parameters");
}

static void failed_generated_quantities_are_reported_once(void **state) {
    (void)state;
    chains[0].failed_generated = columns[6].n_nonfinite = 7;
    facts.generated_error = "scale is -1";
    expect("generated_quantities ", "The first failure: scale is -1");
    columns[8].n_nonfinite = 8;
    expect("generated_quantities nonfinite ", "draws of x[9] (8 of 4000");
}

static void a_constant_log_of_zero_is_no_fault(void **state) {
    (void)state;
    columns[8].n_nonfinite = 4000;
    expect("nonfinite ", "draws of x[9]");
    columns[8].is_constant = true;
    expect("", "");
}

static void short_jobs_are_never_ok(void **state) {
    (void)state;
    chains[3].draws = 0;
    expect("few_draws ", "1 of 4 chains");
    chains[0].draws = chains[1].draws = chains[2].draws = 3;
    expect("few_draws ", "more than 3 of the 10");
    chains[0].draws = chains[1].draws = chains[2].draws = 0;
    expect("no_draws ", "before any chain kept a draw");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_parameters_that_should_move_are_stuck, reset),
        cmocka_unit_test_setup(rhat_is_excused_only_where_chance_explains_it, reset),
        cmocka_unit_test_setup(low_ess_is_never_excused, reset),
        cmocka_unit_test_setup(advice_on_acceptance_suits_the_sampler, reset),
        cmocka_unit_test_setup(hamiltonian_faults_say_what_to_change, reset),
        cmocka_unit_test_setup(failed_generated_quantities_are_reported_once, reset),
        cmocka_unit_test_setup(a_constant_log_of_zero_is_no_fault, reset),
        cmocka_unit_test_setup(short_jobs_are_never_ok, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
