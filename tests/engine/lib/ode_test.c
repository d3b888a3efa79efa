/* The solvers on hard problems. Values are exact, or from SciPy's LSODA at a tolerance of 3e-14. */
#include "support/stan.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

typedef struct {
    const char *slope; /* of t, y and the parameter r, which is 1 */
    const char *call;  /* gives one number */
    double value, tolerance;
} Problem;

static void solve(const Problem *problem) {
    char source[1024];
    snprintf(source, sizeof source,
             "functions { vector f(real t, vector y, real r) { %s } }\n"
             "parameters { real r; } model { target += %s; }",
             problem->slope, problem->call);
    StanRun run;
    if (!stan_open(&run, source, true))
        fail_msg("%s", run.error.message);
    double r = 1, with_gradient, without, gradient;
    Target *target = run.target;
    target->log_density(target, SPACE_UNCONSTRAINED, &r, &without, NULL, &run.error);
    target->log_density(target, SPACE_UNCONSTRAINED, &r, &with_gradient, &gradient, &run.error);
    double gradient_error = stan_gradient_error(&run, &r);
    stan_close(&run);
    if (!(fabs(with_gradient / problem->value - 1) < problem->tolerance &&
          fabs(without / problem->value - 1) < problem->tolerance &&
          gradient_error < 1e4 * problem->tolerance))
        fail_msg("%s gives %.12g and %.12g, not %.12g; its gradient is off by %g", problem->call,
                 without, with_gradient, problem->value, gradient_error);
}

/* The limits on steps are far below what an explicit method would need. */
static void stiff_problems_take_few_steps(void **state) {
    (void)state;
    solve(&(Problem){
        "real a = 0.04 * r * y[1] - 1e4 * y[2] * y[3], b = 3e7 * y[2]^2; return [-a, a - b, b]';",
        "ode_bdf_tol(f, [1, 0, 0]', 0, {1e5}, 1e-10, 1e-14, 2000, r)[1, 1]", 0.0178659211422,
        1e-9});
    solve(&(Problem){"return [y[2], 1000 * r * (1 - y[1]^2) * y[2] - y[1]]';",
                     "ode_bdf_tol(f, [2, 0]', 0, {1e3}, 1e-10, 1e-10, 9000, r)[1, 1]",
                     -1.86364625481, 1e-8});
    solve(&(Problem){"return -1e9 * (y - sin(r * t)) + r * cos(r * t);",
                     "ode_bdf_tol(f, [1]', 0, {3.0}, 1e-10, 1e-10, 2000, r)[1, 1]", sin(3), 1e-8});
}

/* An explicit method would need 3e8 steps. */
static void any_solver_turns_implicit(void **state) {
    (void)state;
    solve(&(Problem){"return -1e9 * (y - sin(r * t)) + r * cos(r * t);",
                     "ode_rk45(f, [1]', 0, {0.5, 1.0}, r)[2, 1]", sin(1), 1e-6});
}

/* Once y is below the tolerance, long steps take their stages below 0. */
static void a_stage_may_leave_the_domain(void **state) {
    (void)state;
    const char *slope = "if (y[1] < 0) reject(\"negative\"); return [-r * y[1], r * y[1]]';";
    solve(&(Problem){slope, "ode_rk45(f, [r, 0]', 0, {60.0}, r)[1, 2]", 1, 1e-6});
    solve(&(Problem){slope, "ode_bdf(f, [r, 0]', 0, {60.0}, r)[1, 2]", 1, 1e-9});
}

static void a_branch_not_taken_may_be_nan(void **state) {
    (void)state;
    solve(&(Problem){"return [y[1] > 5 ? sqrt(y[1] - 5) : -r * y[1]]';",
                     "ode_rk45(f, [1]', 0, {1.0}, r)[1, 1]", exp(-1), 1e-5});
}

static void oscillations_keep_their_phase(void **state) {
    (void)state;
    const char *slope = "return y .* [0.55 * r - 0.028 * y[2], 0.024 * y[1] - 0.8]';";
    solve(&(Problem){slope, "ode_rk45_tol(f, [33 * r, 6]', 0, {20.0}, 1e-10, 1e-10, 2000, r)[1, 1]",
                     29.7129318241, 1e-9});
    solve(&(Problem){slope, "ode_bdf(f, [33 * r, 6]', 0, {20.0}, r)[1, 1]", 29.7129318241, 1e-9});
}

static void outputs_between_steps_are_accurate(void **state) {
    (void)state;
    solve(&(Problem){
        "return -r * y;",
        "ode_rk45_tol(f, [1]', 0, linspaced_array(500, 0.01, 5), 1e-10, 1e-10, 9, r)[123, 1]",
        exp(-1.23), 1e-9});
    solve(&(Problem){"return -r * y;",
                     "ode_rk45(f, [1]', 0, linspaced_array(500, 0.01, 5), r)[123, 1]", exp(-1.23),
                     1e-5});
}

static void a_dose_may_start_at_any_time(void **state) {
    (void)state;
    const char *slope = "return (t > 1 ? r : 0) - y;";
    solve(&(Problem){slope, "ode_adams(f, [0]', 0, {3.0}, r)[1, 1]", 1 - exp(-2), 1e-8});
    solve(&(Problem){slope, "ode_bdf(f, [0]', 0, {3.0}, r)[1, 1]", 1 - exp(-2), 1e-7});
}

/* From rest, and then in a slow decay, steps grow far longer than these doses last. */
static void brief_doses_are_never_missed(void **state) {
    (void)state;
    const char *slope =
        "real rate = 0; for (k in 1:20) if (t >= 12 * k && t < 12 * k + 0.01) rate = r;"
        "return rate - 0.01 * y;";
    double total = 0;
    for (int k = 1; k < 20; k++)
        total += 100 * expm1(1e-4) * exp(-0.12 * k);
    solve(&(Problem){slope, "ode_rk45(f, [0]', 0, {12.0, 240.0}, r)[2, 1]", total, 1e-5});
    solve(&(Problem){slope, "ode_bdf(f, [0]', 0, {12.0, 240.0}, r)[2, 1]", total, 1e-9});
    solve(&(Problem){"array[30] real at = linspaced_array(30, 1, 30); int k = 1;"
                     "while (k < 30 && t > at[k] + 0.001) k += 1; return [t > at[k] ? r : 0]';",
                     "ode_rk45(f, [0]', 0, {29.5}, r)[1, 1]", 0.029, 1e-9});
    solve(&(Problem){"return [fmod(t + 5, 12) < 0.01 ? r : 0]';",
                     "ode_rk45(f, [0]', -4, {300.0}, r)[1, 1]", 0.25, 1e-9});
    solve(&(Problem){"return [t - 0.7 * floor(t / 0.7) > 0.699 ? r : 0]';",
                     "ode_bdf(f, [0]', 0, {70.0}, r)[1, 1]", 0.1, 1e-9});
    solve(&(Problem){"return [r * fmax(0, 1 - 100 * abs(t - 7))]';",
                     "ode_bdf(f, [0]', 0, {20.0}, r)[1, 1]", 0.01, 1e-6});
    solve(&(Problem){
        "return [(t + 1e6 > 1e6 + 3 && t < 3.5) * r - 1e7 * (y[1] - y[2]), 1e7 * (y[1] - y[2])]';",
        "ode_bdf(f, [0, 0]', -50, {90.0}, r)[1, 1]", 0.25, 1e-8});
}

/* Nothing foretells these, and a solution at rest would let the steps grow without limit. */
static void pulses_at_output_times_are_seen(void **state) {
    (void)state;
    const char *calls[] = {"ode_rk45(f, [0, 0]', 0, {10.0, 26.0, 26.0, 90.0}, r)[4, 1]",
                           "ode_bdf(f, [0, 0]', 0, {10.0, 26.0, 26.0, 90.0}, r)[4, 1]"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        solve(&(Problem){"return [r * exp(-square(t - 25)), 0]';", calls[i], sqrt(M_PI), 1e-4});
        solve(&(Problem){"return [r * exp(-square(y[2] - 25)), 1]';", calls[i], sqrt(M_PI), 1e-4});
    }
    solve(&(Problem){"return [r * (round(t) == 26), 0]';", calls[1], 1, 1e-6});
}

/* y[1] = sin t is above the threshold four times. A jump has no gradient, so r only scales. */
static void a_brief_stay_past_a_threshold_is_seen(void **state) {
    (void)state;
    solve(&(Problem){"return [y[2], -y[1], r * (y[1] > 0.9998)]';",
                     "ode_bdf(f, [0, 1, 0]', 0, {25.0}, r)[1, 3]", 8 * acos(0.9998), 1e-4});
}

static void switches_count_as_steps(void **state) {
    (void)state;
    StanRun run;
    assert_true(
        stan_open(&run,
                  "functions { vector f(real t, vector y, real r) { return [fmod(t, r)]'; } }"
                  "parameters { real r; }"
                  "model { target += ode_rk45_tol(f, [0]', 0, {1.0}, 1e-6, 1e-6, 100, r)[1, 1]; }",
                  true));
    Target *target = run.target;
    double slow = 0.1, fast = 1e-4, value;
    assert_int_equal(
        target->log_density(target, SPACE_UNCONSTRAINED, &slow, &value, NULL, &run.error), EVAL_OK);
    assert_true(fabs(value - 0.05) < 1e-9);
    assert_int_equal(
        target->log_density(target, SPACE_UNCONSTRAINED, &fast, &value, NULL, &run.error),
        EVAL_REJECT);
    stan_close(&run);
}

/* The last of a chain is a Poisson term. A fast state beside it takes the solver to LAPACK. */
static void large_systems_solve(void **state) {
    (void)state;
    solve(&(Problem){
        "return append_row(r * (append_row(0, y[1:19]) - y[1:20]), 1e6 * (y[20] - y[21]));",
        "ode_bdf(f, one_hot_vector(21, 1), 0, {20.0}, r)[1, 20]",
        exp(19 * log(20) - 20) / tgamma(20), 1e-8});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stiff_problems_take_few_steps),
        cmocka_unit_test(any_solver_turns_implicit),
        cmocka_unit_test(a_stage_may_leave_the_domain),
        cmocka_unit_test(a_branch_not_taken_may_be_nan),
        cmocka_unit_test(oscillations_keep_their_phase),
        cmocka_unit_test(outputs_between_steps_are_accurate),
        cmocka_unit_test(a_dose_may_start_at_any_time),
        cmocka_unit_test(brief_doses_are_never_missed),
        cmocka_unit_test(pulses_at_output_times_are_seen),
        cmocka_unit_test(a_brief_stay_past_a_threshold_is_seen),
        cmocka_unit_test(switches_count_as_steps),
        cmocka_unit_test(large_systems_solve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
