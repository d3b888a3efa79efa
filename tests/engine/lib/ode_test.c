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
}

static void a_dose_may_start_at_any_time(void **state) {
    (void)state;
    const char *slope = "return (t > 1 ? r : 0) - y;";
    solve(&(Problem){slope, "ode_adams(f, [0]', 0, {3.0}, r)[1, 1]", 1 - exp(-2), 1e-8});
    solve(&(Problem){slope, "ode_bdf(f, [0]', 0, {3.0}, r)[1, 1]", 1 - exp(-2), 1e-7});
}

/* Twenty states take the solver's matrices to LAPACK. The last of a chain is a Poisson term. */
static void large_systems_solve(void **state) {
    (void)state;
    solve(&(Problem){"return r * (append_row(0, y[1:19]) - y);",
                     "ode_bdf(f, one_hot_vector(20, 1), 0, {20.0}, r)[1, 20]",
                     exp(19 * log(20) - 20) / tgamma(20), 1e-8});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stiff_problems_take_few_steps),
        cmocka_unit_test(oscillations_keep_their_phase),
        cmocka_unit_test(outputs_between_steps_are_accurate),
        cmocka_unit_test(a_dose_may_start_at_any_time),
        cmocka_unit_test(large_systems_solve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
